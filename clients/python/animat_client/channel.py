"""What every connection has: its options, and its patience. Every request is safe to resend."""

import os
import re
import time
from os import PathLike
from pathlib import Path
from typing import Any

import grpc

from animat_client.errors import (
    AccessDenied,
    AnimatError,
    Conflict,
    Damaged,
    InvalidInput,
    NotFound,
    ServerUnavailable,
    show,
)

DEFAULT_ADDRESS = "127.0.0.1:7420"
POPULATION_HEADER = "animat-population"
POPULATION_NAME = re.compile(r"[A-Za-z0-9._-]{1,128}")
POPULATION_RULE = "1 to 128 letters, digits, '.', '_' or '-'"
CALL_DEADLINE = 600  # seconds. A first call may wait for kernels to compile; keepalive notices a dead server

_OPTIONS = {
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.min_reconnect_backoff_ms": 2000,  # despite its name, how long one attempt to connect may take
    "grpc.max_reconnect_backoff_ms": 500,
    "grpc.keepalive_time_ms": 2000,
    "grpc.keepalive_timeout_ms": 4000,
    "grpc.http2.ping_timeout_ms": 4000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_retries": 0,
    "grpc.max_receive_message_length": -1,
}
_LOOPBACK = re.compile(r"(localhost|0\.0\.0\.0|127\.[0-9.]+|\[::1\]):\d+", re.IGNORECASE)
_FINAL = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidInput,
    grpc.StatusCode.RESOURCE_EXHAUSTED: InvalidInput,
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.FAILED_PRECONDITION: Conflict,
    grpc.StatusCode.DATA_LOSS: Damaged,
    grpc.StatusCode.UNAUTHENTICATED: AccessDenied,
    grpc.StatusCode.PERMISSION_DENIED: AccessDenied,
}
_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.UNKNOWN)

Tls = bool | str | PathLike[str] | None


class StreamEnded(Exception):
    pass


class Link:
    """The part of a transport that does not depend on how it waits."""

    def __init__(self, address: str, population: str, token: str | None, retry_for: float, tls: Tls) -> None:
        if not isinstance(address, str) or not re.fullmatch(r"[^\s/]+:\d{1,5}", address):
            raise InvalidInput(f"address: expected HOST:PORT, such as 127.0.0.1:7420, got {show(address)}")
        if not isinstance(population, str) or not POPULATION_NAME.fullmatch(population):
            raise InvalidInput(f"population: expected {POPULATION_RULE}, got {show(population)}")
        if token is not None and not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
            raise InvalidInput("token: expected printable ASCII without spaces")
        self.address, self._retry_for = address, retry_for
        self._headers = (
            (POPULATION_HEADER, population),
            *([("authorization", f"Bearer {token}")] if token else []),
        )
        local = bool(_LOOPBACK.fullmatch(address))
        self._options = list((_OPTIONS | ({"grpc.enable_http_proxy": 0} if local else {})).items())
        self._credentials = _credentials(not local if tls is None else tls)
        self._process: int | None = os.getpid()

    def _open_channel(self, library: Any) -> Any:
        if self._credentials:
            return library.secure_channel(self.address, self._credentials, self._options)
        return library.insecure_channel(self.address, self._options)

    @property
    def closed(self) -> bool:
        return self._process != os.getpid()

    def _check_open(self) -> None:
        if self._process is None:
            raise AnimatError("the connection is closed")
        if self._process != os.getpid():
            raise AnimatError("a connection cannot be used after a fork; connect again")


def _credentials(tls: Tls) -> grpc.ChannelCredentials | None:
    if tls is None or isinstance(tls, bool):
        return grpc.ssl_channel_credentials() if tls else None
    try:
        return grpc.ssl_channel_credentials(Path(tls).read_bytes())
    except OSError as error:
        raise InvalidInput(f"tls: cannot read {tls}: {error.strerror}") from None


class Patience:
    """How long to go on resending one request, counted from its first failure."""

    def __init__(self, link: Link, patient: bool) -> None:
        self._address, self._pause = link.address, 0.005
        self._give_up_at = time.monotonic() + link._retry_for * patient

    def pause_after(self, error: Any) -> float:
        """Raises if the error is final, or if time is up."""
        cause = "the stream ended"
        if isinstance(error, grpc.RpcError):
            code, cause = error.code(), error.details() or ""
            if code not in _PASSING and "RST_STREAM" not in cause and "Stream removed" not in cause:
                raise _FINAL.get(code, AnimatError)(cause or code.name) from None
        if time.monotonic() >= self._give_up_at:
            raise ServerUnavailable(
                f"no answer from {self._address}; is `animat serve` running there? ({cause})"
            ) from None
        self._pause = min(2 * self._pause, 0.2)
        return self._pause
