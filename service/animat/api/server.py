"""The server process: from an open database and port to a clean stop."""

import asyncio
import errno
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from threading import Thread
from typing import Any, cast

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from animat.api.service import Service
from animat.errors import Unusable, some
from animat.runtime.host import Host
from animat.runtime.upkeep import Limits
from animat.storage.database import Database
from animat.storage.location import address_path
from animat_proto import animat_pb2, animat_pb2_grpc

SERVICE_NAME = animat_pb2.DESCRIPTOR.services_by_name["AnimatService"].full_name
GRACE_SECONDS = 0.2  # for calls in progress at a stop. Streams never end by themselves, and clients resend

Stop = Callable[[], object]

OPTIONS = {
    "grpc.so_reuseport": 0,  # or a second server would silently share the port
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.min_ping_interval_without_data_ms": 500,
    "grpc.keepalive_time_ms": 60_000,
}


def _check_address(listen: str) -> str:
    """Returns the host. gRPC would report any fault here as one vague error, with noise on stderr."""
    host, _, port = listen.rpartition(":")
    if not (host and port.isascii() and port.isdigit() and int(port) < 65536):
        raise Unusable(f"listen: expected HOST:PORT, such as 127.0.0.1:7420, got {some([listen])}")
    try:
        family, _, _, _, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        busy = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "the port is in use; stop what holds it or choose another" if busy else error
        raise Unusable(f"listen: cannot listen on {listen}: {cause}") from None
    return host


async def _serve(database: Database, listen: str, limits: Limits, ready: Callable[[str, Stop], None]) -> None:
    host_name, stop, loop = _check_address(listen), asyncio.Event(), asyncio.get_running_loop()
    request_stop = partial(loop.call_soon_threadsafe, stop.set)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: request_stop())

    host = Host(database, limits)
    service, server = Service(host), grpc.aio.server(options=list(OPTIONS.items()))
    health_service = health.aio.HealthServicer()
    animat_pb2_grpc.add_AnimatServiceServicer_to_server(cast(Any, service), server)
    health_pb2_grpc.add_HealthServicer_to_server(health_service, server)
    reflection.enable_server_reflection([SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    await host.start()
    try:
        address = f"{host_name}:{server.add_insecure_port(listen)}"
    except RuntimeError:
        raise Unusable(f"listen: cannot listen on {listen}") from None
    await server.start()
    await health_service.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
    ready(address, request_stop)

    await stop.wait()
    await health_service.enter_graceful_shutdown()
    await server.stop(GRACE_SECONDS)
    await service.finish()
    await host.stop()


def serve(location: str, listen: str, limits: Limits, watch: Callable[[Stop], None] | None = None) -> None:
    """Serves until SIGTERM or Ctrl-C, or until `watch`, which runs in a thread, calls the stop it is given."""
    # A checkpoint's thread would otherwise keep the GIL from the tick path for 5 ms at a time.
    sys.setswitchinterval(0.0005)
    with closing(Database(location)) as database:
        published = address_path(database.path) if database.path else None
        if published:
            published.unlink(missing_ok=True)  # left by a server that was killed

        def ready(address: str, stop: Stop) -> None:
            if published:
                published.write_text(address)
            print(f"listening on {address}", flush=True)
            if watch:
                Thread(target=watch, args=[stop], daemon=True).start()

        if sys.platform == "win32":
            run = asyncio.run
        else:
            from uvloop import run
        try:
            run(_serve(database, listen, limits, ready))
        finally:
            if published:
                published.unlink(missing_ok=True)
