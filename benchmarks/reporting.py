"""Running a benchmark's jobs on every core, and publishing its table."""

import json
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from rich.progress import track

RESULTS = Path(__file__).parent / "results"
DOCS = Path(__file__).parent.parent / "docs"


def in_parallel(work: Callable, jobs: Iterable[tuple]) -> list:
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return [future.result() for future in track([pool.submit(work, *job) for job in jobs], work.__name__)]


def report(
    name: str, header: list[str], rows: list[list], details: object, page: str = "benchmarks.md"
) -> None:
    """Prints the table, stores the details, and puts the table in its place in the docs."""
    table = "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])
    print(table, flush=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(details) + "\n")
    place = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    (DOCS / page).write_text(place.sub(lambda found: found[1] + table + found[2], (DOCS / page).read_text()))
