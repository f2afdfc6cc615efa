"""How near the default learner comes to the optimum of a solved world: 0 is random play, and 1 is optimal."""

from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.learning.ours import Ours
from benchmarks.learning.solved_worlds import Problem, SolvedWorld
from benchmarks.learning.tasks import Task

TICKS = 20_000
GOOD, POOR = 0.95, 0.8
QUESTIONS = 4000  # at least, over all states, to read a policy
RANDOM_TICKS = 3000


class Nearness(NamedTuple):
    evaluation: float
    training: float  # over its last fifth


def trained(problem: Problem, seed: int, ticks: int = TICKS) -> Ours:
    agent = Ours(Task(partial(SolvedWorld, problem), problem.discount, 0, ticks, 0, 0), seed)
    agent.train_for(ticks)
    return agent


def policy_of(agent: Ours, problem: Problem) -> np.ndarray:
    """How often evaluation sessions take each action in each state, among random lights."""
    chance, states = np.random.default_rng(0), np.arange(len(problem.flags))
    sessions, rounds = agent.animat.sessions(len(states), learn=False), max(4, QUESTIONS // len(states))
    policy, levels = np.zeros(problem.prizes.shape), problem.levels if problem.levels.size else None
    for _ in range(rounds):
        flags = np.hstack([problem.flags, chance.integers(2, size=(len(states), problem.lights))])
        policy[states, sessions.rows(flags, levels)] += 1 / rounds
        sessions.rows(flags, levels, truncated=np.ones(len(states)))
    return policy


def random_regret(problem: Problem) -> float:
    """What random play gives away in a tick."""
    world = SolvedWorld(problem)
    world.reset(seed=0)
    for action in world.np_random.integers(world.action_space.n, size=RANDOM_TICKS):
        if any(world.step(action)[2:4]):
            world.reset()
    return float(np.mean(world.given_away))


def nearness(problem: Problem, seed: int, ticks: int = TICKS) -> Nearness:
    agent = trained(problem, seed, ticks)
    return Nearness(
        1 - problem.loss(policy_of(agent, problem)) / problem.random_loss,
        1 - float(np.mean(agent.env.given_away[-ticks // 5 :])) / random_regret(problem),
    )
