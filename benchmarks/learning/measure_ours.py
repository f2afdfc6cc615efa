"""`make bench-learning`: measures the default learner, and sets it beside the peers' stored results.

Usage: python -m benchmarks.learning.measure_ours [tasks] [held-out] [further] [solved] [pitfalls] [abilities].
Without arguments it runs all parts.
"""

import json
import sys
from dataclasses import asdict
from functools import partial
from itertools import product
from statistics import geometric_mean, median

from benchmarks.learning.abilities import ABILITIES
from benchmarks.learning.further_tasks import FURTHER_TASKS
from benchmarks.learning.held_out import HELD_OUT
from benchmarks.learning.optimality import GOOD, POOR, nearness
from benchmarks.learning.ours import Ours
from benchmarks.learning.pitfalls import PITFALLS
from benchmarks.learning.protocol import PEER_RESULTS, SEEDS, Evaluator, measure
from benchmarks.learning.solved_worlds import generate
from benchmarks.learning.tasks import TASKS, Task
from benchmarks.reporting import in_parallel, report

PEERS = ["dqn", "ppo", "xcsf", "tabular"]
FRESH_WORLDS = range(2000, 2200)  # the defaults were chosen on worlds below these
ONE_SEED = {"memory over 5 million ticks"}  # it measures sizes, which hardly vary


def run_task(name: str, seed: int) -> dict:
    task = (TASKS | HELD_OUT | FURTHER_TASKS)[name]
    agent = Ours(task, seed)
    run = measure(agent, task, seed)
    if run.ticks and name not in FURTHER_TASKS:
        agent.train_for(10 * run.ticks - run.curve[-1][0])
    return asdict(run) | {"later_score": Evaluator(task, seed).score(agent)}


def run_tasks(tasks: dict) -> dict[str, list[dict]]:
    runs = iter(in_parallel(run_task, product(tasks, SEEDS)))
    return {name: [next(runs) for _ in SEEDS] for name in tasks}


def shown(ticks: int, runs: list[dict]) -> tuple[int, str]:
    """A median, and its text in a table."""
    never = sum(run["ticks"] is None for run in runs) > len(SEEDS) / 2
    return ticks, "never" if never else f"{ticks:,}"


def our_ticks(runs: list[dict], budget: int) -> tuple[int, str]:
    return shown(median(run["ticks"] or budget for run in runs), runs)


def peer_ticks(name: str, peer: str) -> tuple[int, str]:
    stored = json.loads((PEER_RESULTS / f"{name}.{peer}.json").read_text())
    return shown(stored["ticks"], stored["runs"])


def against_peers(table: str, tasks: dict[str, Task]) -> None:
    results, rows, ratios = run_tasks(tasks), [], []
    for name, task in tasks.items():
        ours, our_text = our_ticks(results[name], task.budget)
        peers = [peer_ticks(name, peer) for peer in PEERS]
        ratios.append(min(peers)[0] / ours)
        later = median(run["later_score"] for run in results[name])
        rows.append(
            [
                name,
                *(text for _, text in peers),
                our_text,
                f"{ratios[-1]:.1f}",
                task.target,
                f"{later:.3g}",
            ]
        )
    rows.append(["geometric mean", *[""] * 5, f"{geometric_mean(ratios):.1f}", "", ""])
    header = ["Task", "DQN", "PPO", "XCSF", "Tabular", "Forest", "Ratio", "Target", "Score at 10x"]
    report(table, header, rows, results)


def on_further_tasks() -> None:
    results = run_tasks(FURTHER_TASKS)
    rows = [
        [
            name,
            task.target,
            f"{task.budget:,}",
            our_ticks(results[name], task.budget)[1],
            " ".join(str(run["ticks"] or "never") for run in results[name]),
        ]
        for name, task in FURTHER_TASKS.items()
    ]
    report("learning-further", ["Task", "Target", "Budget", "Median ticks", "Each seed"], rows, results)


def run_solved_world(seed: int) -> dict:
    problem = generate(seed)
    return {"seed": seed, **problem.kind, **nearness(problem, seed)._asdict()}


def on_solved_worlds() -> None:
    runs, rows = in_parallel(run_solved_world, [(seed,) for seed in FRESH_WORLDS]), []
    kinds = {
        kind: [run for run in runs if run["rewards"] == kind]
        for kind in sorted({run["rewards"] for run in runs})
    }
    for kind, own in (kinds | {"all": runs}).items():
        scores = [run["evaluation"] for run in own]
        good, poor = sum(score >= GOOD for score in scores), sum(score < POOR for score in scores)
        rows.append(
            [
                kind,
                len(own),
                good,
                poor,
                f"{min(scores):.2f}",
                f"{median(run['training'] for run in own):.2f}",
            ]
        )
    header = ["Rewards", "Worlds", "Within 5%", "Below 80%", "Worst", "Training, median"]
    report("learning-solved", header, rows, runs)


def run_ability(name: str, seed: int) -> dict:
    return {figure: float(value) for figure, value in (ABILITIES | PITFALLS)[name](seed).items()}


def experiments(table: str, chosen: dict) -> None:
    # The longest first, so that no core is left with one at the end.
    jobs = [(name, seed) for name in reversed(chosen) for seed in (SEEDS[:1] if name in ONE_SEED else SEEDS)]
    results, rows = {name: [] for name in chosen}, []
    for (name, _), figures in zip(jobs, in_parallel(run_ability, jobs), strict=True):
        results[name].append(figures)
    for name, runs in results.items():
        for figure in runs[0]:
            each = [round(run[figure], 2) for run in runs]
            rows.append([name, figure, f"{median(each):g}", " ".join(f"{value:g}" for value in each)])
    report(table, ["Experiment", "Figure", "Median", "Each seed"], rows, results)


if __name__ == "__main__":
    parts = {
        "tasks": partial(against_peers, "learning-tasks", TASKS),
        "held-out": partial(against_peers, "learning-held-out", HELD_OUT),
        "further": on_further_tasks,
        "solved": on_solved_worlds,
        "pitfalls": partial(experiments, "learning-pitfalls", PITFALLS),
        "abilities": partial(experiments, "learning-abilities", ABILITIES),
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
