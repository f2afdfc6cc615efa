"""The server's health, and the HTTP endpoint that shows it beside the metrics."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from grpc_health.v1 import health, health_pb2
from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from animat.api.access import Address
from animat.errors import Unavailable
from animat.runtime.host import Host
from animat_proto import animat_pb2

SERVICE_NAME = animat_pb2.DESCRIPTOR.services_by_name["AnimatService"].full_name
CHECK_SECONDS = 1.0
PATIENCE_SECONDS = 15.0  # for a check that gets no answer

log = logging.getLogger(__name__)


class Health:
    def __init__(self, host: Host) -> None:
        self.service, self._host = health.aio.HealthServicer(), host
        self._good_until = 0.0

    @property
    def is_good(self) -> bool:
        return time.monotonic() < self._good_until

    async def publish(self, good: bool) -> None:
        self._good_until = good * (time.monotonic() + PATIENCE_SECONDS)
        status = (
            health_pb2.HealthCheckResponse.SERVING if good else health_pb2.HealthCheckResponse.NOT_SERVING
        )
        for name in "", SERVICE_NAME:
            await self.service.set(name, status)

    async def watch(self) -> None:
        """Raises Unusable once the database has been migrated."""
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            check = asyncio.create_task(self._host.check())
            if not (await asyncio.wait([check], timeout=PATIENCE_SECONDS))[0]:
                await self.publish(False)
            try:
                await asyncio.shield(check)
            except Unavailable as error:
                if self.is_good:
                    log.error("not serving: %s", error)
                await self.publish(False)
            else:
                await self.publish(True)


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def monitoring(address: Address, state: Health) -> Iterator[None]:
    metrics = make_wsgi_app()

    def answer(request: dict[str, Any], start: Any) -> Iterable[bytes]:
        if request["PATH_INFO"] == "/metrics":
            return metrics(request, start)  # type: ignore[no-any-return]
        healthy = "200 OK" if state.is_good else "503 Service Unavailable"
        start(
            status := healthy if request["PATH_INFO"] == "/health" else "404 Not Found",
            [("Content-Type", "text/plain")],
        )
        return [status.encode()]

    with make_server(address.host, address.port, answer, ThreadingWSGIServer, _Quiet) as server:
        Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
