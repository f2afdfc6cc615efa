"""`make bench-rules`: what each of the default learner's rules is worth, by switching it off.

It uses other seeds than the published figures, and none of the held-out tasks.
"""

from dataclasses import replace
from math import inf
from statistics import geometric_mean, mean

from animat.learning.forest.learner import Forest
from animat.learning.tuning import Tuning
from benchmarks.learning import pitfalls, teaching
from benchmarks.learning.abilities import swap, ticks_needed
from benchmarks.learning.optimality import GOOD, nearness
from benchmarks.learning.practice_worlds import PRACTICE_TASKS
from benchmarks.learning.solved_worlds import generate
from benchmarks.learning.tasks import TASKS
from benchmarks.reporting import in_parallel, report

SEEDS, WORLDS, WORLD_TICKS = (11, 12, 13), range(16), 10_000
# A run that takes over half the best peer's ticks has failed anyway. Taxi with noise differs little from Taxi.
BUDGETS = {"cat": 5000, "cat-1024": 5000, "maze4": 3000, "taxi": 22_000, "doorkey": 11_000}
TRIED = {
    name: replace(task, budget=BUDGETS.get(name, 10_000), episodes=max(30, task.episodes // 3))
    for name, task in TASKS.items()
    if name != "taxi-noise"
} | PRACTICE_TASKS
RULES = {
    "None": {},
    "Hope for the untried": {"hope": 0},
    "Confidence bound": {"confidence": 0},
    "Babbling": {"babble": 0},
    "Jolts": {"jolt": 0},
    "Margins": {"tie": 0},
    "Late credit": {"trace": 0},
    "Planning for levels": {"level_values": 0},
    "Wariness of death": {"caution": 0, "daring": 1},
    "Change detection": {"evidence": inf},
    "Benefit of the doubt": {"enough": 1, "chance": Tuning().chance * Tuning().enough},
    "Crowding": {"crowded": inf},
    "Audition": {"audition": 0},
    "Several trees": {"trees": 1},
    "Favour for earlier features": {"foresight": 0},
    "Splitting on lessons": {"imitation": 0},
}
OTHERS = {
    "Chain": lambda seed: pitfalls.score_after(pitfalls.Chain, 1000, seed),
    "Late reward": lambda seed: pitfalls.score_after(lambda: pitfalls.Umbrella(False), 12_000, seed),
    "Swap": lambda seed: swap(3000, seed, budget=5000)["ticks"],
    "Deaths": lambda seed: pitfalls.lethal_game(seed)["deaths per 1,000, last 400 frames"],
    "Lessons": lambda seed: teaching.after_lessons(teaching.CLIFF(seed), 50, 1),
}


def run(rule: str, name: str, seed: int) -> float:
    Forest.tuning = Tuning(**{constant: float(value) for constant, value in RULES[rule].items()})
    if name in TRIED:
        return ticks_needed(TRIED[name], seed)
    return OTHERS[name](seed) if name in OTHERS else nearness(generate(seed), seed, WORLD_TICKS).evaluation


def main() -> None:
    seeds = dict.fromkeys([*TRIED, *OTHERS], SEEDS) | {"solved": WORLDS}
    runs = iter(
        in_parallel(run, [(rule, name, seed) for rule in RULES for name in seeds for seed in seeds[name]])
    )
    results, rows = {rule: {name: [next(runs) for _ in seeds[name]] for name in seeds} for rule in RULES}, []
    for rule, own in results.items():
        slower = {name: geometric_mean(own[name]) / geometric_mean(results["None"][name]) for name in TRIED}
        worst = max(slower, key=slower.get)
        rows.append(
            [
                rule,
                f"{geometric_mean(slower.values()):.2f}",
                f"{worst} {slower[worst]:.1f}" if RULES[rule] else "",
                sum(score >= GOOD for score in own["solved"]),
                *(f"{round(mean(own[name]), 2):.4g}" for name in OTHERS),
            ]
        )
    header = ["Switched off", "Ticks", "Slowed most", f"Solved of {len(WORLDS)}", *OTHERS]
    report("learning-rules", header, rows, results, page="learners.md")


if __name__ == "__main__":
    main()
