"""The tasks that every agent is measured on, each with the same flags and rewards for all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import gymnasium
from gymnasium.wrappers import TimeLimit

from benchmarks.learning.worlds import MAZE4, Flags, Flicker, Maze, minigrid_view, multiplexer, one_hot


@dataclass(frozen=True)
class Task:
    make: Callable[[], gymnasium.Env]
    discount: float
    target: float
    budget: int
    episodes: int  # per evaluation
    hopeless: float  # an evaluation stops after a fifth of its episodes if their mean is below this
    reward_scale: float = 1.0  # the size of a typical large return, for peers that need to be told
    scores_moves: bool = False  # the score is minus the episode's length, not its return
    memory: int = 0  # how many earlier ticks' flags and actions every agent is given


def cat(**settings: object) -> gymnasium.Env:
    return gymnasium.make("animat_client.worlds:animat/Cat-v0", **{"mortal": False, **settings})


def gym(name: str, encode: Callable, noise: int = 0, **settings: object) -> Callable[[], gymnasium.Env]:
    return lambda: Flags(gymnasium.make(name, disable_env_checker=True, **settings), encode, noise)


TAXI = one_hot(5, 5, 5, 4)
CLIFF = gym("CliffWalking-v1", one_hot(4, 12), 32, max_episode_steps=100)
DOORKEY = gym("minigrid:MiniGrid-DoorKey-5x5-v0", minigrid_view, agent_view_size=5)

TASKS = {
    "cat": Task(cat, 0.9, 4.0, 20_000, 100, 3.0),
    "cat-1024": Task(partial(cat, noise=1024), 0.9, 4.0, 20_000, 100, 3.0),
    "multiplexer-11": Task(partial(multiplexer, 3), 0.9, 0.98, 20_000, 2000, 0.9),
    "multiplexer-20": Task(partial(multiplexer, 4), 0.9, 0.98, 40_000, 2000, 0.9),
    "maze4": Task(lambda: TimeLimit(Maze(MAZE4), 50), 0.9, -4.5, 20_000, 300, -8, scores_moves=True),
    "frozenlake": Task(gym("FrozenLake-v1", one_hot(16)), 0.99, 0.65, 30_000, 500, 0.45),
    "cliff-noise": Task(CLIFF, 0.99, -17, 30_000, 50, -60, reward_scale=20),
    "taxi": Task(gym("Taxi-v4", TAXI), 0.95, 6, 60_000, 300, -15, reward_scale=20),
    "taxi-noise": Task(gym("Taxi-v4", TAXI, 32), 0.95, 6, 60_000, 300, -15, reward_scale=20),
    "doorkey": Task(DOORKEY, 0.95, 0.9, 40_000, 50, 0.5),
}

FLICKER = replace(TASKS["maze4"], make=lambda: Flicker(TASKS["maze4"].make(), 24, 0.1))
