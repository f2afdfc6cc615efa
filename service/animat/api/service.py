"""The handlers of AnimatService."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, TypeVar

import grpc

from animat.api import messages
from animat.api.statuses import call_status
from animat.api.steps import take_steps
from animat.errors import Invalid, some
from animat.runtime.admission import ACTION, SEQUENCE
from animat.runtime.host import Host
from animat.runtime.population import Population
from animat_client.transport import POPULATION_HEADER, POPULATION_NAME, POPULATION_RULE
from animat_proto import animat_pb2 as pb

DEFAULT_PAGE, MAX_PAGE = 100, 1000

Request = TypeVar("Request")
Response = TypeVar("Response")
Context = grpc.aio.ServicerContext[Any, Any]


def unary(
    handle: Callable[["Service", Request, Population], Awaitable[Response]],
) -> Callable[["Service", Request, Context], Coroutine[Any, Any, Response]]:
    @wraps(handle)
    async def handler(service: "Service", request: Request, context: Context) -> Response:
        async def call() -> Response:
            population = await service.population(context)
            response = await handle(service, request, population)
            population.ledger.check()
            return response

        try:
            return await service.to_the_end(call())
        except Exception as error:
            await context.abort(*call_status(error))

    return handler


class Service:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._running: set[asyncio.Task[Any]] = set()

    async def population(self, context: Context) -> Population:
        named = [value for key, value in context.invocation_metadata() or () if key == POPULATION_HEADER]
        name = str(named[0]) if named else "default"
        if not POPULATION_NAME.fullmatch(name):
            raise Invalid(f"population: expected {POPULATION_RULE}, got {some([name])}")
        return await self._host.population(name)

    def to_the_end(self, work: Coroutine[Any, Any, Response]) -> Awaitable[Response]:
        """Work that goes on if its client hangs up: a write must not be left half done."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return asyncio.shield(task)

    async def finish(self) -> None:
        await asyncio.gather(*self._running, return_exceptions=True)

    @unary
    async def CreateAnimat(
        self, request: pb.CreateAnimatRequest, population: Population
    ) -> pb.CreateAnimatResponse:
        animat = await population.create(
            request.name,
            messages.decode_body(request.body),
            request.learner or None,
            request.seed if request.HasField("seed") else None,
            messages.decode_struct(request.settings),
        )
        return pb.CreateAnimatResponse(animat=messages.encode_animat(animat))

    @unary
    async def GetAnimat(self, request: pb.GetAnimatRequest, population: Population) -> pb.GetAnimatResponse:
        return pb.GetAnimatResponse(animat=messages.encode_animat(await population.get(request.name)))

    @unary
    async def ListAnimats(
        self, request: pb.ListAnimatsRequest, population: Population
    ) -> pb.ListAnimatsResponse:
        size, token = request.page_size or DEFAULT_PAGE, request.page_token or "0"
        if not 0 < size <= MAX_PAGE:
            raise Invalid(f"page_size: expected 0 to {MAX_PAGE}, got {size}")
        if not (token.isascii() and token.isdigit() and len(token) <= 18):
            raise Invalid(f"page_token: expected a next_page_token, got {some([token])}")
        records = await population.page(int(token), size + 1)
        return pb.ListAnimatsResponse(
            animats=map(messages.encode_record, records[:size]),
            next_page_token=str(records[size - 1].id) if len(records) > size else "",
        )

    @unary
    async def UpdateAnimat(
        self, request: pb.UpdateAnimatRequest, population: Population
    ) -> pb.UpdateAnimatResponse:
        settings = messages.decode_struct(request.settings)
        animat = await population.update(request.animat_id, settings, request.request_id)
        return pb.UpdateAnimatResponse(animat=messages.encode_animat(animat))

    @unary
    async def DeleteAnimat(
        self, request: pb.DeleteAnimatRequest, population: Population
    ) -> pb.DeleteAnimatResponse:
        await population.delete(request.animat_id)
        return pb.DeleteAnimatResponse()

    @unary
    async def SyncAnimat(
        self, request: pb.SyncAnimatRequest, population: Population
    ) -> pb.SyncAnimatResponse:
        return pb.SyncAnimatResponse(tick=await population.sync(request.animat_id))

    @unary
    async def OpenSession(
        self, request: pb.OpenSessionRequest, population: Population
    ) -> pb.OpenSessionResponse:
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
            state=b"" if session.learns else session.packed_state(),
        )

    @unary
    async def CloseSession(
        self, request: pb.CloseSessionRequest, population: Population
    ) -> pb.CloseSessionResponse:
        await population.close_session(request.session_id)
        return pb.CloseSessionResponse()

    @unary
    async def Step(self, request: pb.StepRequest, population: Population) -> pb.StepResponse:
        response = pb.StepResponse()
        await take_steps(population, request, response)
        return response

    async def StreamSteps(self, _requests: object, context: Context) -> None:
        # The stream keeps the population that it began with, and ends if that is dropped. It must not
        # claim it back: the proxy may be sending new requests to another server by now.
        try:
            population = await self.to_the_end(self.population(context))
            while (request := await context.read()) is not grpc.aio.EOF:
                response = pb.StreamStepsResponse()
                await take_steps(population, request, response)
                await context.write(response)
        except grpc.aio.InternalError:
            pass  # the client went away during a write
        except Exception as error:
            await context.abort(*call_status(error))
