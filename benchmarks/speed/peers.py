"""What the server is compared with: in-process learners that store nothing, a bare echo and a bare commit."""

import asyncio
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue

import grpc
import numpy as np

from benchmarks.speed.cats import Cats

ECHO = "/Echo/Stream"
MESSAGE = bytes(48)  # about the size of a cat's tick


def vowpal_wabbit(noise: int = 32, ticks: int = 50_000) -> float:
    """Ticks per second of predict and learn. The world's time and that of writing its features are left out."""
    import vowpalwabbit

    cats, lines = Cats(1000, noise), []
    while len(lines) < ticks:
        lines += ["| " + " ".join(f"f{flag}" for flag in np.flatnonzero(row)) for row in cats.sensors]
        cats.act(np.arange(cats.count) % 5)
    learner, started = vowpalwabbit.Workspace("--cb_explore 5 --quiet"), time.perf_counter()
    for tick, line in enumerate(lines):
        chances = learner.predict(line)
        action = chances.index(max(chances))
        learner.learn(f"{action + 1}:{0.03 if tick % 7 else -0.28}:{chances[action]} {line}")
    return len(lines) / (time.perf_counter() - started)


def dqn(ticks: int = 4000) -> float:
    """Stable-Baselines3's defaults, on one thread."""
    import stable_baselines3
    import torch

    from benchmarks.learning.tasks import cat

    torch.set_num_threads(1)
    model = stable_baselines3.DQN("MlpPolicy", cat(), gamma=0.9, device="cpu").learn(300)
    started = time.perf_counter()
    model.learn(ticks, reset_num_timesteps=False)
    return ticks / (time.perf_counter() - started)


def _committer(folder: Path) -> Callable[[], object]:
    connection = sqlite3.connect(folder / f"{os.getpid()}.db", isolation_level=None)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (payload)")
    return lambda: connection.execute("INSERT INTO t VALUES (?)", [MESSAGE])


def commit_seconds(folder: Path) -> float:
    return float(np.median(timed(_committer(folder), 3000)))


def timed(work, times: int) -> np.ndarray:
    moments = [time.perf_counter()]
    for _ in range(times):
        work()
        moments.append(time.perf_counter())
    return np.diff(moments)


@contextmanager
def echo_server(*folder: Path) -> Iterator[str]:
    """Given a folder, it commits there before each answer."""
    with subprocess.Popen(
        [sys.executable, "-m", __name__, *folder], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield f"127.0.0.1:{process.stdout.readline().strip()}"
        finally:
            process.kill()


def echo_seconds(address: str) -> float:
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        requests = SimpleQueue()
        responses = channel.stream_stream(ECHO)(iter(requests.get, None))
        seconds = timed(lambda: (requests.put(MESSAGE), next(responses)), 3000)
        requests.put(None)
        return float(np.median(seconds))


async def _serve_echo() -> None:
    commit = _committer(Path(sys.argv[1])) if sys.argv[1:] else lambda: None

    async def echo(_requests, context) -> None:
        while (message := await context.read()) is not grpc.aio.EOF:
            commit()
            await context.write(message)

    server = grpc.aio.server()
    handlers = {"Stream": grpc.stream_stream_rpc_method_handler(echo)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Echo", handlers)])
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    await server.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    import uvloop

    uvloop.run(_serve_echo())
