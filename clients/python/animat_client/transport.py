"""The connection to a server. Every request is safe to resend, so a lost one is simply sent again."""

import os
import queue
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import grpc

from animat_client.errors import (
    AnimatError,
    Conflict,
    Damaged,
    InvalidInput,
    NotFound,
    ServerUnavailable,
    show,
)
from animat_proto import animat_pb2 as pb
from animat_proto.animat_pb2_grpc import AnimatServiceStub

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
_LOOPBACK = re.compile(r"(localhost|127\.[0-9.]+|\[::1\]):\d+", re.IGNORECASE)
_FINAL = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidInput,
    grpc.StatusCode.RESOURCE_EXHAUSTED: InvalidInput,
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.FAILED_PRECONDITION: Conflict,
    grpc.StatusCode.DATA_LOSS: Damaged,
}
_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.UNKNOWN)

Result = TypeVar("Result")


class _Stream:
    def __init__(self, open_stream: Callable[[Iterator[pb.StreamStepsRequest]], Any]) -> None:
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._responses = open_stream(iter(self._requests.get, None))

    def exchange(self, request: pb.StreamStepsRequest) -> pb.StreamStepsResponse | None:
        self._requests.put(request)
        return next(self._responses, None)

    def close(self) -> None:
        self._requests.put(None)  # ends gRPC's thread that waits for requests
        self._responses.cancel()


class _StreamEnded(Exception):
    pass


class Transport:
    """Safe to share between threads: each gets a stream of its own while it waits."""

    def __init__(self, address: str, population: str, token: str | None, retry_for: float) -> None:
        if not isinstance(address, str) or not re.fullmatch(r"[^\s/]+:\d{1,5}", address):
            raise InvalidInput(f"address: expected HOST:PORT, such as 127.0.0.1:7420, got {show(address)}")
        if not isinstance(population, str) or not POPULATION_NAME.fullmatch(population):
            raise InvalidInput(f"population: expected {POPULATION_RULE}, got {show(population)}")
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise InvalidInput("token: expected printable ASCII without spaces")
        self.address, self._retry_for = address, retry_for
        self._headers = (
            (POPULATION_HEADER, population),
            *([("authorization", f"Bearer {token}")] if token else []),
        )
        direct = {"grpc.enable_http_proxy": 0} if _LOOPBACK.fullmatch(address) else {}
        self._channel = grpc.insecure_channel(address, list((_OPTIONS | direct).items()))
        self.stub = AnimatServiceStub(self._channel)
        self._idle: list[_Stream] = []
        self._process: int | None = os.getpid()

    def call(
        self, method: "grpc.UnaryUnaryMultiCallable[Any, Result]", request: object, patient: bool = True
    ) -> Result:
        return self._retrying(lambda: method(request, timeout=CALL_DEADLINE, metadata=self._headers), patient)

    def exchange(self, request: pb.StreamStepsRequest) -> pb.StreamStepsResponse:
        return self._retrying(lambda: self._exchange_once(request))

    def _exchange_once(self, request: pb.StreamStepsRequest) -> pb.StreamStepsResponse:
        try:
            stream = self._idle.pop()
        except IndexError:
            stream = _Stream(lambda requests: self.stub.StreamSteps(requests, metadata=self._headers))
        response = None
        try:
            response = stream.exchange(request)
        finally:
            # After an interrupt too: the late response must not be taken for the next one.
            if response is None:
                stream.close()
        if response is None:
            raise _StreamEnded
        self._idle.append(stream)
        return response

    def _retrying(self, attempt: Callable[[], Result], patient: bool = True) -> Result:
        give_up_at, pause = None, 0.01
        while True:
            if self._process != os.getpid():
                closed = self._process is None
                raise AnimatError(
                    "the connection is closed"
                    if closed
                    else "a connection cannot be used after a fork; connect again"
                )
            try:
                return attempt()
            except _StreamEnded:
                cause = "the stream ended"
            except grpc.RpcError as error:
                code, cause = error.code(), error.details() or ""
                if code not in _PASSING and "RST_STREAM" not in cause:
                    raise _FINAL.get(code, AnimatError)(cause or code.name) from None
            give_up_at = give_up_at or time.monotonic() + (self._retry_for if patient else 0)
            if time.monotonic() >= give_up_at:
                raise ServerUnavailable(
                    f"no answer from {self.address}; is `animat serve` running there? ({cause})"
                )
            time.sleep(pause)
            pause = min(2 * pause, 0.2)

    @property
    def closed(self) -> bool:
        return self._process != os.getpid()

    def close(self) -> None:
        if not self.closed:
            self._process = None
            while self._idle:
                self._idle.pop().close()
            self._channel.close()
