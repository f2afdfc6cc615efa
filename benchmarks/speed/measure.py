"""`make bench-speed`. Usage: python -m benchmarks.speed.measure [LOAD ...]; naming loads publishes nothing."""

import sys

from benchmarks.reporting import report
from benchmarks.speed import interfaces
from benchmarks.speed.game import game, many_players
from benchmarks.speed.loads import crowds, database_size, herd, many_streams, one_session, shared_animat

LOADS = [herd, one_session, many_streams, game, many_players, shared_animat, crowds, database_size]


def shown(rows) -> list[list[str]]:
    return [print(*row, sep=" | ", flush=True) or row for row in rows]


if __name__ == "__main__":
    chosen = [load for load in LOADS if load.__name__ in sys.argv[1:]]
    rows = shown(row for load in chosen or LOADS for row in load())
    if not chosen:
        report("speed", ["Load", "Animat", "Against", "Ratio"], rows, rows)
        rows = shown(interfaces.measure())
        report("speed-interfaces", interfaces.HEADER, rows, rows)
