"""What every load needs: a server, and the form of its rows."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import uvloop

from benchmarks.servers import ServerProcess, postgres_cluster

# One loop for all, since gRPC may still have callbacks for a loop that has closed.
run = asyncio.Runner(loop_factory=uvloop.new_event_loop).run


@contextmanager
def server_on(database: str) -> Iterator[ServerProcess]:
    if database == "Postgres":
        with postgres_cluster() as cluster, ServerProcess(cluster.new_database()) as process:
            yield process
    else:
        with tempfile.TemporaryDirectory() as folder, ServerProcess(f"{folder}/animat.db") as process:
            yield process


def rate(what: str, ours: float, peer: str, theirs: float) -> list[str]:
    return [what, f"{ours:,.0f}/s", f"{peer} {theirs:,.0f}/s", f"{ours / theirs:.2f}"]


def duration(what: str, ours: float, peer: str, theirs: float) -> list[str]:
    return [what, f"{1000 * ours:.2f} ms", f"{peer} {1000 * theirs:.2f} ms", f"{ours / theirs:.2f}"]


def memory(what: str, process: ServerProcess) -> list[str]:
    return [f"{what}: the server's peak memory", f"{process.peak_bytes() >> 20:,} MiB", "", ""]
