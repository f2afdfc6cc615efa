"""`make bench-speed`. Usage: python -m benchmarks.speed.measure [LOAD ...] [interfaces].

A load measures its own peers, so one can be run again alone.
"""

import json
import sys

from benchmarks.reporting import RESULTS, report
from benchmarks.speed import interfaces
from benchmarks.speed.game import game, many_players
from benchmarks.speed.loads import crowds, database_size, herd, many_streams, one_session, shared_animat

LOADS = [herd, one_session, many_streams, game, many_players, shared_animat, crowds, database_size]


def shown(rows) -> list[list[str]]:
    return [print(*row, sep=" | ", flush=True) or row for row in rows]


def is_chosen(name: str) -> bool:
    return name in sys.argv[1:] or not sys.argv[1:]


if __name__ == "__main__":
    if chosen := [load for load in LOADS if is_chosen(load.__name__)]:
        by_load = json.loads((RESULTS / "speed.json").read_text())
        by_load |= {load.__name__: shown(load()) for load in chosen}
        rows = [row for load in LOADS for row in by_load[load.__name__]]
        report("speed", ["Load", "Animat", "Against", "Ratio"], rows, by_load)
    if is_chosen("interfaces"):
        rows = shown(interfaces.measure())
        report("speed-interfaces", interfaces.HEADER, rows, rows)
