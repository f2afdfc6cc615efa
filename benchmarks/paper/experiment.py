"""`make bench-paper`: the experiment of Mäkeläinen, Torén and Strannegård (2018), with its Figures 4 and 5.

Usage: python -m benchmarks.paper.experiment [AGENT ...]. Agents that are not named keep their stored runs.
"""

import json
import sys
from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import numpy as np

from animat_client.worlds.cat import CatWorld
from benchmarks.paper.agents import Animat, Dqn, QLearner, Random
from benchmarks.reporting import DOCS, RESULTS, in_parallel, report

RUNS, EPISODES, EPISODE_TICKS, TESTS, TEST_TICKS = 20, 30, 200, 20, 100
SHOWN_AT = [1000, 3000, EPISODES * EPISODE_TICKS]
AGENTS = {
    "Forest": partial(Animat, "forest"),
    "New Animat": partial(Animat, "merge"),
    "Old Animat": partial(Animat, "surprise"),
    "DQN": Dqn,
    "Q-learner": QLearner,
    "Random": Random,
}


def train(agent, world: CatWorld) -> None:
    """A cat that dies is replaced, and its last step is bootstrapped like any other."""
    flags, _ = world.reset()
    for tick in range(EPISODE_TICKS):
        flags, _, dead, _, _ = world.step(agent.act(flags, world.energy))
        if dead or tick == EPISODE_TICKS - 1:
            agent.end(flags, world.energy)
            flags, _ = world.reset()


def test(agent, worlds: list[CatWorld]) -> float:
    """The mean energy over all ticks of all test runs. A dead cat has none."""
    flags, total = np.array([world.reset()[0] for world in worlds]), 0.0
    agent.begin_tests(len(worlds))
    for _ in range(TEST_TICKS):
        if not any(world.energy for world in worlds):
            break
        for cat, (world, action) in enumerate(zip(worlds, agent.test(flags), strict=True)):
            if world.energy:
                flags[cat] = world.step(action)[0]
                total += world.energy
    return total / TEST_TICKS / len(worlds)


def experiment(name: str, seed: int) -> list[tuple[float, int]]:
    """Energy and size after each training episode."""
    home, *test_worlds = worlds = [CatWorld() for _ in range(1 + TESTS)]
    for number, world in enumerate(worlds):
        world.reset(seed=1000 * seed + number)
    agent, curve = AGENTS[name](home, seed), []
    for _ in range(EPISODES):
        train(agent, home)
        curve.append((round(test(agent, test_worlds), 4), agent.size()))
    return curve


def plot(curves: dict[str, np.ndarray]) -> None:
    figure, (energy, size) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    ticks = EPISODE_TICKS * np.arange(1, EPISODES + 1)
    for (number, (name, runs)), (column, axes) in product(
        enumerate(curves.items()), enumerate([energy, size])
    ):
        mean, deviation = runs[..., column].mean(axis=0), runs[..., column].std(axis=0)
        if mean.any():
            axes.plot(ticks, mean, label=name, color=f"C{number}")
            axes.fill_between(
                ticks, mean - deviation, mean + deviation, color=f"C{number}", alpha=0.15, linewidth=0
            )
    energy.set(title="Figure 4: energy in tests", xlabel="ticks of training", ylim=(0, 1))
    size.set(
        title="Figure 5: concepts, or the Q-learner's states", xlabel="ticks of training", ylim=(0, 3000)
    )
    figure.legend(*energy.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(DOCS / "paper.png", dpi=100)


def main() -> None:
    chosen, rows = sys.argv[1:] or list(AGENTS), []
    runs = np.array(in_parallel(experiment, product(chosen, range(1, RUNS + 1))))
    curves = {name: np.array(own) for name, own in json.loads((RESULTS / "paper.json").read_text()).items()}
    curves |= zip(chosen, runs.reshape(len(chosen), RUNS, EPISODES, 2), strict=True)
    for name, own in curves.items():
        shown = own[:, [ticks // EPISODE_TICKS - 1 for ticks in SHOWN_AT]]
        means, errors = shown.mean(axis=0), shown.std(axis=0, ddof=1) / RUNS**0.5
        energies = (
            f"{mean:.2f} ± {error:.2f}" for mean, error in zip(means[:, 0], errors[:, 0], strict=True)
        )
        rows.append([name, *energies, *(f"{size:,.0f}" if size else "" for size in means[:, 1])])
    header = ["Agent", *(f"{what} at {ticks:,}" for what in ("Energy", "Size") for ticks in SHOWN_AT)]
    report("paper", header, rows, {name: own.tolist() for name, own in curves.items()})
    plot(curves)


if __name__ == "__main__":
    main()
