"""How the ticks that an agent needs are measured. A tick here is one action taken while learning."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

import gymnasium
import numpy as np

from benchmarks.learning.tasks import Task
from benchmarks.reporting import RESULTS

SEEDS = [1, 2, 3, 4, 5]
PEER_RESULTS = RESULTS / "peers"
SIDE_BY_SIDE = 50  # evaluation episodes that run at once, so that an agent can decide for them together

# Takes the flags of each world and which worlds have just begun an episode; returns an action for each.
Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Agent(Protocol):
    def train(self, go_on: Callable[[], bool]) -> None:
        """Learns, calling `go_on` after every tick, until that returns false."""

    def policy(self, worlds: int) -> Policy:
        """Its policy for this many worlds at once, with learning and exploration off."""


@dataclass
class Run:
    ticks: int | None = None  # the first checkpoint that met the target, if the next one did too
    curve: list[tuple[int, float]] = field(default_factory=list)


def checkpoints(budget: int) -> list[int]:
    """60 ticks and every factor of 1.41 up to the budget, then one more to confirm the last."""
    ladder = (round(60 * 2 ** (step / 2)) for step in range(64))
    return [*(ticks for ticks in ladder if ticks < budget), budget, round(budget * 2**0.5)]


class Evaluator:
    def __init__(self, task: Task, seed: int) -> None:
        self.task = task
        self.worlds = [task.make() for _ in range(min(SIDE_BY_SIDE, task.episodes // 5))]
        for index, world in enumerate(self.worlds):
            world.reset(seed=1_000_000 + 1000 * seed + index)

    def score(self, agent: Agent) -> float:
        policy, scores = agent.policy(len(self.worlds)), []
        while len(scores) < self.task.episodes:
            scores.extend(self._episodes(policy, self.worlds))
            if len(scores) >= self.task.episodes / 5 and np.mean(scores) < self.task.hopeless:
                break
        return float(np.mean(scores))

    def _episodes(self, policy: Policy, worlds: list[gymnasium.Env]) -> np.ndarray:
        flags = np.array([world.reset()[0] for world in worlds])
        scores, running = np.zeros(len(worlds)), np.ones(len(worlds), bool)
        starting = running.copy()
        while running.any():
            actions = policy(flags, starting)
            starting[:] = False
            for index in np.flatnonzero(running):
                flags[index], reward, terminated, truncated, _ = worlds[index].step(int(actions[index]))
                scores[index] += -1 if self.task.scores_moves else reward
                running[index] = not (terminated or truncated)
        return scores


def measure(agent: Agent, task: Task, seed: int, give_up_after: int | None = None) -> Run:
    """Trains until two checkpoints in a row meet the target, or until it is too late for that."""
    evaluator, run = Evaluator(task, seed), Run()
    clock, pauses = count(1), set(checkpoints(task.budget))

    def go_on() -> bool:
        ticks = next(clock)
        if ticks not in pauses:
            return True
        run.curve.append((ticks, round(evaluator.score(agent), 4)))
        passed = [ticks for ticks, score in run.curve[-2:] if score >= task.target]
        if len(passed) == 2:
            run.ticks = passed[0]
            return False
        return ticks in passed or ticks < (give_up_after or task.budget)

    agent.train(go_on)
    return run


def median_ticks(runs: list[Run], task: Task) -> int:
    """A run that never met the target counts as the budget."""
    return int(np.median([run.ticks or task.budget for run in runs]))
