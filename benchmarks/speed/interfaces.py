"""Each learner through each interface, on both databases, narrow and wide, young and mature."""

import time
from collections.abc import Callable, Iterator
from itertools import count, product

import grpc
import numpy as np

import animat_client
from animat_client.worlds.grid import MOVES, Grid
from animat_client.worlds.robot import Robot
from animat_proto import animat_pb2 as pb
from animat_proto.animat_pb2_grpc import AnimatServiceStub
from benchmarks.speed import peers
from benchmarks.speed.cats import Cats
from benchmarks.speed.loads import alone
from benchmarks.speed.rows import run, server_on

SECONDS, BATCH, MATURE = 0.4, 64, 10_000
HEADER = [
    "Learner",
    "Database",
    "Sensors",
    "Age",
    "Blocking",
    "asyncio",
    "Unary",
    "Batch of 64",
    "Vowpal Wabbit",
    "Batch / VW",
]


def per_second(tick: Callable[[], object]) -> float:
    started, ticks = time.perf_counter(), 0
    while time.perf_counter() - started < SECONDS:
        tick()
        ticks += 1
    return ticks / (time.perf_counter() - started)


def _blocking(process, server, animat, noise: int) -> float:
    life, cats = animat.session(), Cats(1, noise)
    return per_second(lambda: alone(life, cats))


def _asyncio(process, server, animat, noise: int) -> float:
    async def measure() -> float:
        async with animat_client.aio.connect(process.address) as client:
            life, cats, ticks = await (await client.animat(animat.name)).session(), Cats(1, noise), 0
            started = time.perf_counter()
            while time.perf_counter() - started < SECONDS:
                cats.act(
                    np.array(
                        [
                            animat.actions.index(
                                await life.step(cats.sensors[0], reward=float(cats.rewards[0]))
                            )
                        ]
                    )
                )
                ticks += 1
            return ticks / (time.perf_counter() - started)

    return run(measure())


def _unary(process, server, animat, noise: int) -> float:
    """As a client in another language would: by name, and a call per tick."""
    with grpc.insecure_channel(process.address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub, cats, sequence, names = (
            AnimatServiceStub(channel),
            Cats(1, noise),
            count(1),
            np.array(list(animat.sensors)),
        )
        session = stub.OpenSession(pb.OpenSessionRequest(animat_id=animat.id)).session_id

        def tick() -> None:
            named = pb.Tick(
                session_id=session,
                sequence=next(sequence),
                flags=names[cats.sensors[0]],
                reward=cats.rewards[0],
            )
            cats.act(
                np.array([animat.actions.index(stub.Step(pb.StepRequest(ticks=[named])).replies[0].action)])
            )

        return per_second(tick)


def _batch(process, server, animat, noise: int) -> float:
    batch, cats = server.batch(animat.session() for _ in range(BATCH)), Cats(BATCH, noise)
    return BATCH * per_second(lambda: cats.live(batch, 1))


def measure() -> Iterator[list[str]]:
    vowpal = {noise: peers.vowpal_wabbit(noise, 10_000) for noise in (32, 1024)}
    for database in "SQLite", "Postgres":
        with server_on(database) as process, process.connect() as server:
            for learner, noise in product(["forest", "merge"], vowpal):
                cats = Cats(BATCH, noise)
                model = server.animat("model", **cats.body, learner=learner, seed=1)
                # The merge learner counts every pair of sensors that are on, so a wide one is kept younger.
                for age in 0, MATURE // (50 if (learner, noise) == ("merge", 1024) else 1):
                    if age:
                        cats.live(server.batch(model.session() for _ in range(BATCH)), age // BATCH)
                    rates = []
                    for interface in _blocking, _asyncio, _unary, _batch:
                        rates.append(interface(process, server, copy := model.fork("copy"), noise))
                        copy.delete()
                    figures = (f"{figure:,.0f}" for figure in (7 + noise, age, *rates, vowpal[noise]))
                    yield [learner, database, *figures, f"{rates[-1] / vowpal[noise]:.2f}"]
                model.delete()
            robot = server.animat("robot", learner="explorer", moves=MOVES, seed=1)
            life = Robot(Grid.named("training")).live(robot.session())
            for age in 0, MATURE // 2:
                for _ in range(age):
                    next(life)
                yield ["explorer", database, "0", f"{age:,}", f"{per_second(life.__next__):,.0f}", *[""] * 5]
