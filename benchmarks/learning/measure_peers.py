"""Tunes each peer on each task, measures its best setting, and stores the results.

Usage: python -m benchmarks.learning.measure_peers. Results that are already stored are kept; delete
a file in benchmarks/results/peers to measure it again.
"""

import json
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict
from importlib.metadata import version
from multiprocessing import get_context

from benchmarks.learning.peers import PEERS
from benchmarks.learning.protocol import PEER_RESULTS, SEEDS, Run, measure, median_ticks
from benchmarks.learning.tasks import TASKS

LIBRARIES = ["stable-baselines3", "torch", "xcsf", "gymnasium", "minigrid", "numpy"]


def tune_and_measure(peer: str, name: str) -> str:
    task, (make, grid) = TASKS[name], PEERS[peer]

    def rank(run: Run) -> tuple[float, float]:
        return run.ticks or float("inf"), -max(score for _, score in run.curve)

    tuning: list[Run] = []
    for settings in grid:
        fewest = min((run.ticks for run in tuning if run.ticks), default=None)
        tuning.append(measure(make(task, SEEDS[0], settings), task, SEEDS[0], give_up_after=fewest))
    best = min(range(len(grid)), key=lambda index: rank(tuning[index]))

    # The winning tuning run counts as the first seed, which favours the peer.
    runs = [tuning[best]]
    for seed in SEEDS[1:]:
        if sum(run.ticks is None for run in runs) > len(SEEDS) / 2:
            break  # the median is the budget, whatever the other seeds do
        runs.append(measure(make(task, seed, grid[best]), task, seed))

    result = {
        "ticks": median_ticks(runs, task),
        "settings": grid[best],
        "seeds": SEEDS[: len(runs)],
        "versions": {library: version(library) for library in LIBRARIES},
        "runs": [asdict(run) for run in runs],
        "tuning": [{"settings": settings, **asdict(run)} for settings, run in zip(grid, tuning, strict=True)],
    }
    (PEER_RESULTS / f"{name}.{peer}.json").write_text(json.dumps(result) + "\n")
    return f"{name} {peer}: {result['ticks']} {[run.ticks for run in runs]}"


def main() -> None:
    PEER_RESULTS.mkdir(parents=True, exist_ok=True)
    wanted = [(peer, name) for peer in PEERS for name in TASKS]
    missing = [(peer, name) for peer, name in wanted if not (PEER_RESULTS / f"{name}.{peer}.json").exists()]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for done in as_completed([pool.submit(tune_and_measure, *job) for job in missing]):
            print(done.result(), flush=True)


if __name__ == "__main__":
    main()
