"""The server process: from an open database and port to a clean stop."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from animat.api.access import Exposure, ReflectionGuard, free_address
from animat.api.monitor import SERVICE_NAME, Health, monitoring
from animat.api.service import Service
from animat.errors import Unusable
from animat.runtime.host import Host
from animat.runtime.upkeep import Limits
from animat.storage.database import Database
from animat_proto import animat_pb2_grpc

GRACE_SECONDS = 0.2  # for calls in progress at a stop. Streams never end by themselves, and clients resend

Announce = Callable[[str, Callable[[], object]], AbstractContextManager[object]]

OPTIONS = {
    "grpc.so_reuseport": 0,  # or a second server would silently share the port
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.min_ping_interval_without_data_ms": 500,
    "grpc.keepalive_time_ms": 60_000,
}


@dataclass(frozen=True)
class Options:
    db: str
    exposure: Exposure
    limits: Limits
    monitor: str | None = None


def _add_port(server: grpc.aio.Server, exposure: Exposure) -> int:
    try:
        if exposure.tls_cert and exposure.tls_key:
            pair = exposure.tls_key.read_bytes(), exposure.tls_cert.read_bytes()
            return server.add_secure_port(exposure.listen, grpc.ssl_server_credentials([pair]))
        return server.add_insecure_port(exposure.listen)
    except RuntimeError:
        raise Unusable(f"listen: cannot listen on {exposure.listen}") from None


async def _serve(options: Options, announce: Announce) -> None:
    (address, tokens), stop, loop = options.exposure.check(), asyncio.Event(), asyncio.get_running_loop()
    request_stop = partial(loop.call_soon_threadsafe, stop.set)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: request_stop())

    with ExitStack() as stack:
        host = Host(stack.enter_context(closing(Database(options.db))), options.limits)
        service, state = Service(host, tokens), Health(host)
        guards = [ReflectionGuard(tokens)] if tokens.required else []
        server = grpc.aio.server(interceptors=guards, options=list(OPTIONS.items()))
        animat_pb2_grpc.add_AnimatServiceServicer_to_server(cast(Any, service), server)
        health_pb2_grpc.add_HealthServicer_to_server(state.service, server)
        reflection.enable_server_reflection(
            [SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME], server
        )
        if options.monitor:
            stack.enter_context(monitoring(free_address("monitor", options.monitor), state))
        port = _add_port(server, options.exposure)
        await host.start()
        await server.start()
        await state.publish(True)
        gc.freeze()  # what has been loaded so far stays, and would make each full collection a long pause
        stack.enter_context(announce(f"{address.host}:{port}", request_stop))

        watching = asyncio.create_task(state.watch())
        watching.add_done_callback(lambda _: stop.set())
        await stop.wait()
        watching.cancel()
        await state.publish(False)
        await server.stop(GRACE_SECONDS)
        await service.finish()
        await host.stop()
        with suppress(asyncio.CancelledError):
            await watching


def serve(options: Options, announce: Announce) -> None:
    """Serves until SIGTERM or Ctrl-C, inside `announce`, which gets its address and a way to stop it."""
    # Another thread would otherwise keep the GIL from the tick path for 5 ms at a time.
    sys.setswitchinterval(0.0002)
    if sys.platform == "win32":
        run = asyncio.run
    else:
        from uvloop import run
    run(_serve(options, announce))
