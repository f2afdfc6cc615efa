"""The loads with a target. Each yields rows: what was measured, our figure, the peer's, and their ratio."""

import asyncio
import random
import statistics
import time
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path

import grpc
import numpy as np

import animat_client
from benchmarks.learning.protocol import checkpoints
from benchmarks.servers import fetch, inspector
from benchmarks.speed import peers
from benchmarks.speed.cats import EPISODE, Cats
from benchmarks.speed.rows import duration, memory, rate, run, server_on

HERD, YOUTH = 256, 3000
SETTLING = 200  # more ticks than any consolidation of a young cat takes to come into effect
STREAMS = 500
BYTES_IN_USE = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""


def born(server: animat_client.Server, cats: Cats) -> list[animat_client.Animat]:
    return [server.animat(f"cat_{number}", **cats.body, seed=number) for number in range(cats.count)]


def herd() -> Iterator[list[str]]:
    rates = {}
    for database in "SQLite", "Postgres":
        with server_on(database) as process, process.connect() as server:
            animats = born(server, cats := Cats(HERD))
            batch, started = server.batch(animat.session() for animat in animats), time.perf_counter()
            cats.live(batch, YOUTH + SETTLING)
            rates[database] = HERD * YOUTH / (time.perf_counter() - started)
            yield memory(f"256 cats on {database}", process)
            if database == "SQLite":
                for animat in animats:
                    animat.sync()
                batch, started = (
                    server.batch(animat.session(learn=False) for animat in animats),
                    time.perf_counter(),
                )
                score = Cats(HERD).live(batch, 20 * (EPISODE + 1))
                evaluation = HERD * 20 * (EPISODE + 1) / (time.perf_counter() - started)
    vowpal = statistics.median(peers.vowpal_wabbit() for _ in range(3))
    yield rate("256 cats learning from birth", rates["SQLite"], "Vowpal Wabbit", vowpal)
    yield rate("The same", rates["SQLite"], "DQN", peers.dqn())
    yield rate("The same on Postgres", rates["Postgres"], "SQLite", rates["SQLite"])
    yield rate(f"Evaluating them (mean score {score:.1f})", evaluation, "Vowpal Wabbit", vowpal)


def alone(session: animat_client.Session, cats: Cats) -> float:
    """One tick of one cat. Returns the seconds that the call took."""
    sensors, reward, started = cats.sensors[0], float(cats.rewards[0]), time.perf_counter()
    action = (session.step if cats.truncated is None else session.end)(sensors, reward=reward)
    seconds = time.perf_counter() - started
    cats.act(np.array([cats.body["actions"].index(action or "eat")]))
    return seconds


def _neighbour(address: str, running) -> None:
    cats = Cats(1, noise=1024)
    with (
        animat_client.connect(address) as server,
        server.animat("wide", **cats.body, seed=1).session() as life,
    ):
        running.set()
        while running.is_set():
            alone(life, cats)


def one_session() -> Iterator[list[str]]:
    cats, context = Cats(1), get_context("spawn")
    with server_on("SQLite") as process, process.connect() as server, peers.echo_server() as echo:
        bare = peers.echo_seconds(echo) + peers.commit_seconds(Path(process.db).parent)
        with peers.echo_server(Path(process.db).parent) as committing:
            joined = peers.echo_seconds(committing)
        with server.animat("first", **cats.body, seed=1).session() as life:
            quiet = np.median([alone(life, cats) for _ in range(5000)])
        neighbour = context.Process(target=_neighbour, args=(process.address, running := context.Event()))
        neighbour.start()
        running.wait()
        with server.animat("second", **cats.body, seed=1).session() as life:
            median, slow = np.percentile([alone(life, cats) for _ in range(10_000)], [50, 99])
        running.clear()
        neighbour.join()
    yield duration("One session, median tick", quiet, "echo + commit", bare)
    yield duration("The same", quiet, "an echo that commits", joined)
    yield duration("The same beside a learner with 1,031 sensors", median, "echo + commit", bare)
    yield duration("Its 99th percentile", slow, "median", median)


async def _total_rate(exchanges: list, seconds: float = 4) -> float:
    async def go_on(exchange, until: float) -> int:
        count = 0
        while time.perf_counter() < until:
            await exchange()
            count += 1
        return count

    await asyncio.gather(*(exchange() for exchange in exchanges))
    started = time.perf_counter()
    counts = await asyncio.gather(*(go_on(exchange, started + seconds) for exchange in exchanges))
    return sum(counts) / (time.perf_counter() - started)


async def _streams(address: str, echo: str) -> tuple[float, float]:
    def echoing(stream):
        async def exchange() -> None:
            await stream.write(peers.MESSAGE)
            await stream.read()

        return exchange

    async with grpc.aio.insecure_channel(echo, [("grpc.enable_http_proxy", 0)]) as channel:
        bare = await _total_rate([echoing(channel.stream_stream(peers.ECHO)()) for _ in range(STREAMS)])
    cats = Cats(4096)
    async with animat_client.aio.connect(address) as server:
        animat = await server.animat("shared", **cats.body, seed=1)
        sessions = [await animat.session() for _ in range(STREAMS)]
        steps = [
            lambda life=life: life.step(random.choice(cats.sensors), reward=random.random())
            for life in sessions
        ]
        return await _total_rate(steps), bare


def many_streams() -> Iterator[list[str]]:
    with server_on("SQLite") as process, peers.echo_server() as echo:
        ours, bare = run(_streams(process.address, echo))
    yield rate("500 streams", ours, "echo", bare)


def shared_animat() -> Iterator[list[str]]:
    def ticks_per_session(server, sessions: int, seed: int) -> float:
        cats = Cats(sessions, seed=seed)
        animat, done, passed = server.animat(f"{sessions}_{seed}", **cats.body, seed=seed), 0, None
        batch = server.batch(animat.session() for _ in range(sessions))
        judges = server.batch(animat.session(learn=False, seed=number) for number in range(100))
        for ticks in (total // sessions for total in checkpoints(20_000)):
            cats.live(batch, ticks - done)
            done, good = ticks, Cats(100, seed=1000 + ticks).live(judges, EPISODE + 1) >= 4
            if good and passed:
                return passed
            passed = ticks if good else None
        return done

    with server_on("SQLite") as process, process.connect() as server:
        one, eight = (
            statistics.median(ticks_per_session(server, n, seed) for seed in range(1, 6)) for n in (1, 8)
        )
    yield [
        "8 sessions on one cat: ticks each to the target",
        f"{eight}",
        f"one session {one}",
        f"{eight / one:.2f}",
    ]


def seconds_to_fetch(address: str, page: str) -> float:
    started = time.perf_counter()
    if (status := fetch(address, page)[0]) != 200:
        raise RuntimeError(f"{page} gave status {status}")
    return time.perf_counter() - started


def crowds() -> Iterator[list[str]]:
    with server_on("SQLite") as process, process.connect() as server:
        cats = Cats(1000)
        cats.live(server.batch(animat.session() for animat in born(server, cats)), 1500)
        for name, _, _ in server.animats():
            server.animat(name).sync()
        yield memory("1,000 cats of 1,500 ticks, live and checkpointed", process)
    cat, figures = Cats(1), []
    with server_on("SQLite") as process, process.connect() as server:
        for numbers in range(1000), range(1000, 10_000):
            for number in numbers:
                server.animat(f"cat_{number}", **cat.body)
            process.stop()
            started = time.perf_counter()
            process.start()
            with server.animat(f"cat_{numbers[-1]}").session() as life:
                figures.append(
                    (time.perf_counter() - started, np.median([alone(life, cat) for _ in range(3000)]))
                )
        with inspector(process.db) as address:
            slowest = max(seconds_to_fetch(address, page) for page in ("/", "/?page=399", "/?search=9999"))
    yield ["The inspector's slowest list of 10,000 animats", f"{1000 * slowest:.0f} ms", "", ""]
    for what, few, many in zip(["Start and first session", "Median tick"], *figures, strict=True):
        yield duration(f"{what} with 10,000 stored animats", many, "with 1,000", few)


def database_size() -> Iterator[list[str]]:
    with server_on("SQLite") as process, process.connect() as server:
        cats, sizes = Cats(256), []
        animat = server.animat("old", **cats.body, seed=1)
        batch = server.batch(animat.session() for _ in range(cats.count))
        for _ in range(4):
            cats.live(batch, 2000)
            animat.sync()
            while process.sql("SELECT 1 FROM animat_journal LIMIT 1"):
                time.sleep(0.1)
            sizes.append(process.sql(BYTES_IN_USE)[0][0] / 2**20)
        file_size = Path(process.db).stat().st_size / 2**20
    yield [
        "The tables after 2 million ticks of one cat",
        f"{sizes[3]:.1f} MiB",
        f"after 1 million {sizes[1]:.1f} MiB",
        f"{sizes[3] / sizes[1]:.2f}",
    ]
    yield [
        "Their file, which keeps room for the longest that the journal was",
        f"{file_size:.1f} MiB",
        "",
        "",
    ]
