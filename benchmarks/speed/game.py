"""A game's load: many sessions with two needs and number sensors, each ticking at a steady rate."""

import asyncio
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import animat_client
from animat_client import Number
from benchmarks.servers import ServerProcess, fetch, inspector
from benchmarks.speed.cats import Cats
from benchmarks.speed.loads import alone, seconds_to_fetch
from benchmarks.speed.rows import duration, memory, run, server_on

PLAYERS, GAME_PERIOD = 200, 0.1


class Player:
    """Walks a plane between food and water, and senses where each is as two numbers."""

    SENSORS = {f"{thing}_{axis}": Number(-1, 1) for thing in ("food", "water") for axis in "xy"}  # noqa: RUF012
    STEPS = {"right": 0.1, "up": 0.1j, "left": -0.1, "down": -0.1j, "eat": 0, "drink": 0}  # noqa: RUF012

    def __init__(self, seed: int) -> None:
        self._chance, self.needs = random.Random(seed), [1.0, 1.0]
        self._ways = [self._somewhere(), self._somewhere()]

    def _somewhere(self) -> complex:
        return complex(self._chance.uniform(-0.7, 0.7), self._chance.uniform(-0.7, 0.7))

    @property
    def sensors(self) -> np.ndarray:
        return np.array([part for way in self._ways for part in (way.real, way.imag)])

    def act(self, action: str) -> None:
        for need, remedy in enumerate(["eat", "drink"]):
            way = self._ways[need] - self.STEPS[action]
            fed = action == remedy and abs(way) < 0.2
            self._ways[need] = self._somewhere() if fed or abs(way) > 1 else way
            self.needs[need] = (
                min(1.0, self.needs[need] - 0.005 + 0.2 * fed) if self.needs[need] > 0.01 else 0.5
            )


def _trained(server: animat_client.Server, name: str, ticks: int) -> animat_client.Animat:
    animat = server.animat(
        name, sensors=Player.SENSORS, needs=["food", "water"], actions=Player.STEPS, seed=1
    )
    batch, players = server.batch(animat.session() for _ in range(16)), [Player(seed) for seed in range(16)]
    for _ in range(ticks // 16):
        actions = batch.step([player.sensors for player in players], [player.needs for player in players])
        for player, action in zip(players, actions, strict=True):
            player.act(animat.actions[action])
    for session in batch.sessions:
        session.close()
    return animat


async def _game(address: str, names: list[str], seconds: float = 20) -> float:
    """Each tick is timed from when it was due, so a late one counts for all that it delays."""

    async def play(number: int, life, start: float) -> list[float]:
        player, delays = Player(number), []
        for due in np.arange(start + GAME_PERIOD * number / PLAYERS, start + seconds, GAME_PERIOD):
            await asyncio.sleep(due - time.perf_counter())
            player.act(await life.step(player.sensors, player.needs))
            delays.append(time.perf_counter() - due)
        return delays

    async with animat_client.aio.connect(address) as server:
        lives = [await (await server.animat(name)).session() for name in names]
        start = time.perf_counter() + 1
        return np.percentile(
            np.concatenate(await asyncio.gather(*(play(*own, start) for own in enumerate(lives)))), 99
        )


def _inspected(process: ServerProcess, name: str) -> Iterator[list[str]]:
    pages = [f"/{page}?name={name}" for page in ("animat", "live", "rules", "what-if")]
    with inspector(process.db) as address, process.connect() as server, ThreadPoolExecutor(1) as pool:
        life, cat = server.animat("cat", **Cats(1).body).session(), Cats(1)
        quiet = np.percentile([alone(life, cat) for _ in range(3000)], 99)
        fetch(address, pages[-1])  # the first loads the learner's kernels
        browsing, ticks = pool.submit(lambda: max(seconds_to_fetch(address, page) for page in pages * 3)), []
        while not browsing.done():
            ticks.append(alone(life, cat))
    yield ["The inspector's slowest page for it", f"{1000 * browsing.result():.0f} ms", "", ""]
    yield duration("Another animat's 99th percentile meanwhile", np.percentile(ticks, 99), "before", quiet)


def _played(process: ServerProcess, on: str, names: list[str]) -> list[str]:
    return duration(
        f"A game on {on}, 99th percentile", run(_game(process.address, names)), "period", GAME_PERIOD
    )


def game() -> Iterator[list[str]]:
    with server_on("SQLite") as process, process.connect() as server:
        _trained(server, "player", 40_000)
        [(concepts,)] = process.sql("SELECT concepts FROM animats")
        yield _played(process, f"one animat of {concepts:,} concepts", ["player"] * PLAYERS)
        yield from _inspected(process, "player")


def many_players() -> Iterator[list[str]]:
    for age in 0, 2000:
        with server_on("SQLite") as process, process.connect() as server:
            player = _trained(server, "player", age)
            [(concepts,)] = process.sql("SELECT concepts FROM animats")
            names = [player.fork(f"fork_{seed}", seed=seed).name for seed in range(PLAYERS)]
            yield _played(
                process, f"200 forks of one of {concepts:,} concepts" if age else "200 new animats", names
            )
            yield memory("That game", process)
