"""The client for asyncio. It has the names of the blocking one, and each call to the server is awaited.

async with animat_client.aio.connect("127.0.0.1:7420") as server:
    tom = await server.animat("tom")
    async with tom.session() as life:
        action = await life.step({"fish"}, {"energy": 0.8})
"""

import asyncio
from collections.abc import Callable, Coroutine, Generator, Iterable
from contextlib import suppress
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


class Transport(Link):
    """For one event loop. Each task gets a stream of its own while it waits."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._channel = self._open_channel(grpc.aio)
        self._stub: Any = AnimatServiceStub(self._channel)
        self._idle: list[Any] = []

    async def run(self, plan: Plan[Result]) -> Result:
        try:
            effect = next(plan)
            while True:
                try:
                    response = await self._persist(effect)
                except BaseException as error:
                    effect = plan.throw(error)
                else:
                    effect = plan.send(response)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    async def _persist(self, effect: Effect) -> object:
        patience = None
        while True:
            self._check_open()
            try:
                return await self._attempt(effect)
            except (grpc.RpcError, StreamEnded) as error:
                patience = patience or Patience(self, getattr(effect, "patient", True))
                await asyncio.sleep(patience.pause_after(error))

    async def _attempt(self, effect: Effect) -> object:
        if isinstance(effect, pb.StreamStepsRequest):
            return await self._exchange(effect)
        options = {"timeout": CALL_DEADLINE, "metadata": self._headers}
        if isinstance(effect, Call):
            return await getattr(self._stub, effect.method)(effect.request, **options)
        if isinstance(effect, Download):
            effect.restart()
            async for piece in self._stub.ExportAnimats(effect.request, **options):
                effect.file.write(piece.data)
            return None
        return await self._stub.ImportAnimats(effect.pieces(), **options)

    async def _exchange(self, request: pb.StreamStepsRequest) -> object:
        stream = self._idle.pop() if self._idle else self._stub.StreamSteps(metadata=self._headers)
        response = grpc.aio.EOF
        try:
            # A write fails vaguely on a stream that has ended. The read then raises its real status.
            with suppress(asyncio.InvalidStateError, grpc.RpcError):
                await stream.write(request)
            response = await stream.read()
        except grpc.aio.AioRpcError as error:
            raise (
                StreamEnded
                if error.code() == grpc.StatusCode.INTERNAL and "Core" in str(error.details())
                else error
            ) from None
        finally:
            # After a cancellation too: the late response must not be taken for the next one.
            if response is grpc.aio.EOF:
                stream.cancel()
        if response is grpc.aio.EOF:
            raise StreamEnded
        self._idle.append(stream)
        return response

    async def close(self) -> None:
        if not self.closed:
            self._process = None
            while self._idle:
                self._idle.pop().cancel()
            await self._channel.close()


def awaitable(
    plan: Callable[Concatenate[Owner, Arguments], Plan[Result]],
) -> Callable[Concatenate[Owner, Arguments], Coroutine[Any, Any, Result]]:
    @wraps(plan)
    async def method(self: Any, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return await self._transport.run(plan(self, *arguments, **keywords))  # type: ignore[no-any-return]

    return method


class Session(BaseSession):
    step = awaitable(BaseSession._step)
    end = awaitable(BaseSession._end)
    explain = awaitable(BaseSession._explain)
    close = awaitable(BaseSession._close)
    __aexit__ = awaitable(BaseSession._exit)

    async def __aenter__(self) -> Self:
        return self


class ExplorerSession(BaseExplorerSession, Session):
    step = awaitable(BaseExplorerSession._explore)  # type: ignore[arg-type]
    follow = awaitable(BaseExplorerSession._follow)


class Batch(BaseBatch[Session]):
    step = awaitable(BaseBatch[Session]._step)


class _Opening:
    """A session on its way: for `await`, or for `async with`."""

    def __init__(self, opening: Coroutine[Any, Any, Session]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, Session]:
        return self._opening.__await__()

    async def __aenter__(self) -> Session:
        self._session = await self._opening
        return self._session

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._session.__aexit__(kind)


_Animat = BaseAnimat[Session]


class Animat(_Animat):
    _transport: Transport
    _session_type, _explorer_session_type = Session, ExplorerSession
    set = awaitable(_Animat._set)
    add = awaitable(_Animat._add)
    export = awaitable(_Animat._export)
    explain = awaitable(_Animat._explain)
    history = awaitable(_Animat._history)
    record_score = awaitable(_Animat._record_score)
    sync = awaitable(_Animat._sync)
    delete = awaitable(_Animat._delete)

    def session(
        self, name: str | None = None, *, resume: bool = False, learn: bool = True, seed: int | None = None
    ) -> _Opening:
        return _Opening(awaitable(_Animat._session)(self, name, resume=resume, learn=learn, seed=seed))

    @property
    async def tick(self) -> int:
        return await self._transport.run(self._tick())

    @property
    async def settings(self) -> dict[str, Any]:
        return await self._transport.run(self._settings())

    async def fork(self, name: str, *, seed: int | None = None) -> "Animat":
        return await self._transport.run(self._fork(name, seed=seed))


class Server(BaseServer[Animat]):
    _transport: Transport
    _animat_type = Animat
    animat = awaitable(BaseServer[Animat]._animat)
    animats = awaitable(BaseServer[Animat]._animats)
    export = awaitable(BaseServer[Animat]._export)
    delete = awaitable(BaseServer[Animat]._delete)
    import_animats = awaitable(BaseServer[Animat]._import_animats)
    restore = awaitable(BaseServer[Animat]._restore)

    def batch(self, sessions: Iterable[Session] = ()) -> Batch:
        return Batch(self._transport, sessions)

    async def close(self) -> None:
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def connect(
    address: str = DEFAULT_ADDRESS,
    *,
    population: str = "default",
    token: str | None = None,
    retry_for: float = 30,
    tls: Tls = None,
) -> Server:
    """As `animat_client.connect`. Call it inside the event loop that will use it."""
    return Server(Transport(address, population, token, retry_for, tls))
