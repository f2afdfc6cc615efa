"""The handlers of AnimatService."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import grpc

from animat.api import messages
from animat.api.access import Tokens
from animat.api.explanations import explain
from animat.api.statuses import call_status
from animat.api.steps import take_steps
from animat.errors import READ_ONLY, Forbidden, Invalid, some
from animat.runtime import copying, lifecycle
from animat.runtime.admission import ACTION, SEQUENCE
from animat.runtime.host import Host
from animat.runtime.population import Population
from animat.storage import archive
from animat_client.channel import POPULATION_HEADER, POPULATION_NAME, POPULATION_RULE
from animat_proto import animat_pb2 as pb

DEFAULT_PAGE, MAX_PAGE = 100, 1000
READINGS_PER_PAGE = 8000  # of remembered steps, so that a page fits a message
PIECE_BYTES = 1 << 20

Request = TypeVar("Request")
Response = TypeVar("Response")
Context = grpc.aio.ServicerContext[Any, Any]


class Caller(NamedTuple):
    population: Population
    may_write: bool

    def writing(self) -> Population:
        if not self.may_write:
            raise Forbidden(READ_ONLY)
        return self.population


@asynccontextmanager
async def reporting(context: Context) -> AsyncIterator[None]:
    """Ends the call with the status of any error."""
    try:
        yield
    except grpc.aio.InternalError:
        pass  # the client went away during a write
    except Exception as error:
        await context.abort(*call_status(error))


def unary(
    handle: Callable[["Service", Request, Caller], Awaitable[Response]],
) -> Callable[["Service", Request, Context], Coroutine[Any, Any, Response | None]]:
    @wraps(handle)
    async def handler(service: "Service", request: Request, context: Context) -> Response | None:
        async def call() -> Response:
            caller = await service.caller(context)
            response = await handle(service, request, caller)
            caller.population.ledger.check()
            return response

        async with reporting(context):
            return await service.to_the_end(call())
        return None

    return handler


class Service:
    def __init__(self, host: Host, tokens: Tokens) -> None:
        self._host, self._tokens = host, tokens
        self._running: set[asyncio.Task[Any]] = set()

    async def caller(self, context: Context) -> Caller:
        headers = dict(reversed(tuple(context.invocation_metadata() or ())))
        name = str(headers.get(POPULATION_HEADER, "default"))
        grant = self._tokens.grant(headers.get("authorization"))
        if not POPULATION_NAME.fullmatch(name):
            raise Invalid(f"population: expected {POPULATION_RULE}, got {some([name])}")
        grant.check(name)
        return Caller(await self._host.population(name), grant.may_write)

    def to_the_end(self, work: Coroutine[Any, Any, Response]) -> Awaitable[Response]:
        """Work that goes on if its client hangs up: a write must not be left half done."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return asyncio.shield(task)

    async def finish(self) -> None:
        await asyncio.gather(*self._running, return_exceptions=True)

    @unary
    async def CreateAnimat(self, request: pb.CreateAnimatRequest, caller: Caller) -> pb.CreateAnimatResponse:
        animat = await lifecycle.create(
            caller.population,
            request.name,
            messages.decode_body(request.body),
            request.learner or None,
            request.seed if request.HasField("seed") else None,
            messages.decode_struct(request.settings),
            caller.may_write,
        )
        return pb.CreateAnimatResponse(animat=messages.encode_animat(animat))

    @unary
    async def GetAnimat(self, request: pb.GetAnimatRequest, caller: Caller) -> pb.GetAnimatResponse:
        return pb.GetAnimatResponse(animat=messages.encode_animat(await caller.population.get(request.name)))

    @unary
    async def ListAnimats(self, request: pb.ListAnimatsRequest, caller: Caller) -> pb.ListAnimatsResponse:
        size, token = request.page_size or DEFAULT_PAGE, request.page_token or "0"
        if not 0 < size <= MAX_PAGE:
            raise Invalid(f"page_size: expected 0 to {MAX_PAGE}, got {size}")
        if not (token.isascii() and token.isdigit() and len(token) <= 18):
            raise Invalid(f"page_token: expected a next_page_token, got {some([token])}")
        records = await caller.population.page(int(token), size + 1)
        return pb.ListAnimatsResponse(
            animats=map(messages.encode_record, records[:size]),
            next_page_token=str(records[size - 1].id) if len(records) > size else "",
        )

    @unary
    async def UpdateAnimat(self, request: pb.UpdateAnimatRequest, caller: Caller) -> pb.UpdateAnimatResponse:
        settings = messages.decode_struct(request.settings)
        additions = messages.decode_body(request.additions)
        animat = await lifecycle.update(
            caller.writing(), request.animat_id, settings, additions, request.request_id
        )
        return pb.UpdateAnimatResponse(animat=messages.encode_animat(animat))

    @unary
    async def DeleteAnimat(self, request: pb.DeleteAnimatRequest, caller: Caller) -> pb.DeleteAnimatResponse:
        await lifecycle.delete(caller.writing(), request.animat_id)
        return pb.DeleteAnimatResponse()

    @unary
    async def SyncAnimat(self, request: pb.SyncAnimatRequest, caller: Caller) -> pb.SyncAnimatResponse:
        return pb.SyncAnimatResponse(tick=await caller.population.sync(request.animat_id))

    @unary
    async def OpenSession(self, request: pb.OpenSessionRequest, caller: Caller) -> pb.OpenSessionResponse:
        population = caller.population if request.evaluate else caller.writing()
        session, animat = await population.open_session(
            request.animat_id,
            request.session_id,
            request.name or None,
            learns=not request.evaluate,
            resume=request.resume,
            seed=request.seed if request.HasField("seed") else None,
            restore=request.restore,
        )
        action = session.state[ACTION]
        return pb.OpenSessionResponse(
            session_id=session.id,
            sequence=session.state[SEQUENCE],
            action=animat.body.actions[action] if action >= 0 else "",
            state=b"" if session.learns else animat.packed_state(session),
            body_size=len(animat.body.sensors) + len(animat.body.actions),
        )

    @unary
    async def CloseSession(self, request: pb.CloseSessionRequest, caller: Caller) -> pb.CloseSessionResponse:
        await caller.population.close_session(request.session_id, caller.may_write)
        return pb.CloseSessionResponse()

    @unary
    async def ForkAnimat(self, request: pb.ForkAnimatRequest, caller: Caller) -> pb.ForkAnimatResponse:
        seed = request.seed if request.HasField("seed") else None
        animat = await copying.fork(
            caller.writing(), request.animat_id, request.name, seed, request.request_id
        )
        return pb.ForkAnimatResponse(animat=messages.encode_animat(animat))

    async def ExportAnimats(self, request: pb.ExportAnimatsRequest, context: Context) -> None:
        async with reporting(context):
            population = (await self.to_the_end(self.caller(context))).population
            with tempfile.TemporaryFile() as file:
                await copying.export(population, request.animat_id or None, file)
                file.seek(0)
                while piece := file.read(PIECE_BYTES):
                    await context.write(pb.ExportAnimatsResponse(data=piece))

    async def ImportAnimats(self, _requests: object, context: Context) -> pb.ImportAnimatsResponse | None:
        async with reporting(context):
            population = (await self.to_the_end(self.caller(context))).writing()
            with tempfile.TemporaryFile() as file:
                first = None
                while (request := await context.read()) is not grpc.aio.EOF:
                    first = first or request
                    if file.write(request.data) and file.tell() > archive.MAX_BYTES:
                        raise Invalid(f"import: expected at most {archive.MAX_BYTES >> 20} MiB")
                first = first or pb.ImportAnimatsRequest()
                work = copying.import_(population, file, first.name or None, first.restore, first.request_id)
                return pb.ImportAnimatsResponse(names=await self.to_the_end(work))
        return None

    @unary
    async def Explain(self, request: pb.ExplainRequest, caller: Caller) -> pb.ExplainResponse:
        return explain(
            await caller.population.residents.animat(request.animat_id),
            request,
            caller.population.residents.sessions,
        )

    @unary
    async def ListSteps(self, request: pb.ListStepsRequest, caller: Caller) -> pb.ListStepsResponse:
        if request.offset < 0:
            raise Invalid(f"offset: expected 0 or more, got {request.offset}")
        animat = await caller.population.residents.animat(request.animat_id)
        size = max(1, min(MAX_PAGE, READINGS_PER_PAGE // max(1, len(animat.body.readings))))
        steps = animat.learner.remembered(request.offset, min(2**62, request.offset + size))
        return pb.ListStepsResponse(steps=[messages.encode_step(step, animat.body) for step in steps])

    @unary
    async def RecordScore(self, request: pb.RecordScoreRequest, caller: Caller) -> pb.RecordScoreResponse:
        returns, ledger = list(request.returns), caller.writing().ledger
        if request.tick < 0 or not returns or not all(abs(value) <= 1e100 for value in returns):
            raise Invalid("score: expected a tick of 0 or more, and at least one return, all finite")
        animat = await caller.population.residents.animat(request.animat_id)
        await ledger.write(lambda: ledger.store.save_score(animat.id, request.tick, returns))
        return pb.RecordScoreResponse()

    @unary
    async def Step(self, request: pb.StepRequest, caller: Caller) -> pb.StepResponse:
        response = pb.StepResponse()
        await take_steps(caller.population, request, response, caller.may_write)
        return response

    async def StreamSteps(self, _requests: object, context: Context) -> None:
        # The stream keeps the population that it began with, and ends if that is dropped. It must not
        # claim it back: the proxy may be sending new requests to another server by now.
        async with reporting(context):
            population, may_write = await self.to_the_end(self.caller(context))
            while (request := await context.read()) is not grpc.aio.EOF:
                response = pb.StreamStepsResponse()
                await take_steps(population, request, response, may_write)
                await context.write(response)
