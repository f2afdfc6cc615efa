"""Tunes each peer on each task, measures its best setting, and stores the results.

Usage: python -m benchmarks.learning.measure_peers. It runs only the settings that a stored result lacks;
delete a file in benchmarks/results/peers to measure it again.
"""

import json
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict
from importlib.metadata import version
from multiprocessing import get_context

from benchmarks.learning.held_out import HELD_OUT
from benchmarks.learning.peers import PEERS, for_peers
from benchmarks.learning.protocol import PEER_RESULTS, SEEDS, Run, measure, median_ticks
from benchmarks.learning.tasks import FLICKER, TASKS

LIBRARIES = ["stable-baselines3", "torch", "xcsf", "gymnasium", "minigrid", "numpy"]
DQN_ONLY = {"maze4-flicker": FLICKER}
ALL_TASKS = DQN_ONLY | HELD_OUT | TASKS


def run_once(peer: str, name: str, settings: dict, seed: int, give_up_after: int | None = None) -> Run:
    task, (make, _) = for_peers(ALL_TASKS[name]), PEERS[peer]
    return measure(make(task, seed, settings), task, seed, give_up_after)


def on_every_seed(peer: str, name: str, tuned: dict) -> dict:
    # The winning tuning run counts as the first seed, which favours the peer.
    runs = [Run(tuned["ticks"], tuned["curve"])]
    for seed in SEEDS[1:]:
        if sum(run.ticks is None for run in runs) > len(SEEDS) / 2:
            break  # the median is the budget, whatever the other seeds do
        runs.append(run_once(peer, name, tuned["settings"], seed))
    return {
        "ticks": median_ticks(runs, ALL_TASKS[name]),
        "settings": tuned["settings"],
        "seeds": SEEDS[: len(runs)],
        "versions": {library: version(library) for library in LIBRARIES},
        "runs": [asdict(run) for run in runs],
    }


def tuning_rank(run: dict) -> tuple[float, float]:
    return run["ticks"] or float("inf"), -max(score for _, score in run["curve"])


def result_rank(result: dict) -> tuple[int, bool]:
    """Meeting the target at the budget is better than never, which has the same median."""
    return result["ticks"], sum(run["ticks"] is None for run in result["runs"]) > len(SEEDS) / 2


def tune_and_measure(peer: str, name: str) -> str:
    path = PEER_RESULTS / f"{name}.{peer}.json"
    result = json.loads(path.read_text()) if path.exists() else None
    tuning = result["tuning"] if result else []
    tried = [run["settings"] for run in tuning]
    lacking = [settings for settings in PEERS[peer][1] if settings not in tried]
    for settings in lacking:
        fewest = min((run["ticks"] for run in tuning if run["ticks"]), default=None)
        tuning.append({"settings": settings, **asdict(run_once(peer, name, settings, SEEDS[0], fewest))})

    best = min(tuning, key=tuning_rank)
    if best["settings"] in lacking:
        # One seed can flatter a setting. The stored one stays unless it is beaten, so a peer never gets weaker.
        challenger = on_every_seed(peer, name, best)
        result = min(result, challenger, key=result_rank) if result else challenger
    if lacking:
        path.write_text(json.dumps(result | {"tuning": tuning}) + "\n")
    return f"{name} {peer}: {result['ticks']} {[run['ticks'] for run in result['runs']]}"


def main() -> None:
    PEER_RESULTS.mkdir(parents=True, exist_ok=True)
    jobs = [("dqn", name) for name in DQN_ONLY]
    jobs += [(peer, name) for tasks in (HELD_OUT, TASKS) for peer in PEERS for name in tasks]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for done in as_completed([pool.submit(tune_and_measure, *job) for job in jobs]):
            print(done.result(), flush=True)


if __name__ == "__main__":
    main()
