"""The client whose calls block. Their documentation is with the plans that they run."""

import queue
import time
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import grpc

from animat_client.animats import BaseAnimat
from animat_client.batches import BaseBatch
from animat_client.channel import CALL_DEADLINE, DEFAULT_ADDRESS, Link, Patience, StreamEnded, Tls
from animat_client.plans import Call, Download, Effect, Plan, Result
from animat_client.server import BaseServer
from animat_client.sessions import BaseExplorerSession, BaseSession
from animat_proto import animat_pb2 as pb
from animat_proto.animat_pb2_grpc import AnimatServiceStub

Owner = TypeVar("Owner")
Arguments = ParamSpec("Arguments")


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


class Transport(Link):
    """Safe to share between threads: each gets a stream of its own while it waits."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._channel = self._open_channel(grpc)
        self._stub, self._idle = AnimatServiceStub(self._channel), list[_Stream]()

    def run(self, plan: Plan[Result]) -> Result:
        try:
            effect = next(plan)
            while True:
                try:
                    response = self._persist(effect)
                except BaseException as error:
                    effect = plan.throw(error)
                else:
                    effect = plan.send(response)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    def _persist(self, effect: Effect) -> object:
        patience = None
        while True:
            self._check_open()
            try:
                return self._attempt(effect)
            except (grpc.RpcError, StreamEnded) as error:
                patience = patience or Patience(self, getattr(effect, "patient", True))
                time.sleep(patience.pause_after(error))

    def _attempt(self, effect: Effect) -> object:
        if isinstance(effect, pb.StreamStepsRequest):
            return self._exchange(effect)
        options: dict[str, Any] = {"timeout": CALL_DEADLINE, "metadata": self._headers}
        if isinstance(effect, Call):
            return getattr(self._stub, effect.method)(effect.request, **options)
        if isinstance(effect, Download):
            effect.restart()
            return effect.file.writelines(
                piece.data for piece in self._stub.ExportAnimats(effect.request, **options)
            )
        return self._stub.ImportAnimats(effect.pieces(), **options)

    def _exchange(self, request: pb.StreamStepsRequest) -> pb.StreamStepsResponse:
        try:
            stream = self._idle.pop()
        except IndexError:
            stream = _Stream(lambda requests: self._stub.StreamSteps(requests, metadata=self._headers))
        response = None
        try:
            response = stream.exchange(request)
        finally:
            # After an interrupt too: the late response must not be taken for the next one.
            if response is None:
                stream.close()
        if response is None:
            raise StreamEnded
        self._idle.append(stream)
        return response

    def close(self) -> None:
        if not self.closed:
            self._process = None
            while self._idle:
                self._idle.pop().close()
            self._channel.close()


def blocking(
    plan: Callable[Concatenate[Owner, Arguments], Plan[Result]],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    @wraps(plan)
    def method(self: Any, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return self._transport.run(plan(self, *arguments, **keywords))  # type: ignore[no-any-return]

    return method


class Session(BaseSession):
    step = blocking(BaseSession._step)
    end = blocking(BaseSession._end)
    explain = blocking(BaseSession._explain)
    close = blocking(BaseSession._close)
    __exit__ = blocking(BaseSession._exit)

    def __enter__(self) -> Self:
        return self


class ExplorerSession(BaseExplorerSession, Session):
    step = blocking(BaseExplorerSession._explore)  # type: ignore[arg-type]
    follow = blocking(BaseExplorerSession._follow)


class Batch(BaseBatch[Session]):
    step = blocking(BaseBatch[Session]._step)


_Animat = BaseAnimat[Session]


class Animat(_Animat):
    _transport: Transport
    _session_type, _explorer_session_type = Session, ExplorerSession
    session = blocking(_Animat._session)
    set = blocking(_Animat._set)
    add = blocking(_Animat._add)
    export = blocking(_Animat._export)
    explain = blocking(_Animat._explain)
    history = blocking(_Animat._history)
    record_score = blocking(_Animat._record_score)
    sync = blocking(_Animat._sync)
    delete = blocking(_Animat._delete)

    @property
    def tick(self) -> int:
        return self._transport.run(self._tick())

    @property
    def settings(self) -> dict[str, Any]:
        return self._transport.run(self._settings())

    def fork(self, name: str, *, seed: int | None = None) -> "Animat":
        return self._transport.run(self._fork(name, seed=seed))


class Server(BaseServer[Animat]):
    _transport: Transport
    _animat_type = Animat
    animat = blocking(BaseServer[Animat]._animat)
    animats = blocking(BaseServer[Animat]._animats)
    export = blocking(BaseServer[Animat]._export)
    delete = blocking(BaseServer[Animat]._delete)
    import_animats = blocking(BaseServer[Animat]._import_animats)
    restore = blocking(BaseServer[Animat]._restore)

    def batch(self, sessions: Iterable[Session] = ()) -> Batch:
        return Batch(self._transport, sessions)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    address: str = DEFAULT_ADDRESS,
    *,
    population: str = "default",
    token: str | None = None,
    retry_for: float = 30,
    tls: Tls = None,
) -> Server:
    """Connects on first use. While the server is away, each call waits and resends for `retry_for` seconds.

    `tls` is True, False, or the file of a certificate to trust. By default it is on unless the address is loopback.
    """
    return Server(Transport(address, population, token, retry_for, tls))
