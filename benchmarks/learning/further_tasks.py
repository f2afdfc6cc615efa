"""Tasks of other kinds, on which no peer is run."""

from functools import partial

import numpy as np
from gymnasium.wrappers import TimeLimit

from benchmarks.learning.practice_worlds import PRACTICE_TASKS
from benchmarks.learning.tasks import Task, gym
from benchmarks.learning.worlds import Flags, Maze, Quiz, cut, minigrid_view, multiplexer, one_hot

WINDING_MAZE = """
#########
#.#....F#
#..#.##.#
#.#.....#
#...##..#
#.#.#..##
#.#..#..#
#.....#.#
#########
"""


def _blackjack(hand: tuple[int, int, int]) -> np.ndarray:
    return np.concatenate([hand[0] > np.arange(4, 21), hand[1] > np.arange(1, 10), [hand[2]]])


def _noisy_maze() -> Flags:
    return Flags(TimeLimit(Maze(WINDING_MAZE), 50), np.asarray, noise=64)


MOUNTAIN_CAR = gym("MountainCar-v0", cut([-1.2, -0.07], [0.6, 0.07], 15))
LAKE = gym("FrozenLake8x8-v1", one_hot(8, 8), 16)
EMPTY_ROOM = gym("minigrid:MiniGrid-Empty-Random-6x6-v0", minigrid_view, agent_view_size=5)

FURTHER_TASKS = PRACTICE_TASKS | {
    "multiplexer-37": Task(partial(multiplexer, 5), 0.9, 0.98, 20_000, 2000, 0.9),
    "parity of 3 among 16": Task(
        partial(Quiz, 16, lambda bits: bits[[2, 7, 11]].sum() % 2), 0.9, 0.98, 20_000, 1000, 0.9
    ),
    "majority of 7": Task(partial(Quiz, 12, lambda bits: bits[:7].sum() > 3), 0.9, 0.98, 20_000, 1000, 0.9),
    "winding maze, 64 lights": Task(_noisy_maze, 0.9, -6, 10_000, 200, -15, scores_moves=True),
    "FrozenLake 8x8, 16 lights": Task(LAKE, 0.99, 0.7, 40_000, 200, 0.4),
    "Blackjack": Task(gym("Blackjack-v1", _blackjack), 0.99, -0.08, 20_000, 5000, -0.16),
    "MountainCar": Task(MOUNTAIN_CAR, 0.99, -160, 30_000, 30, -195),
    "MiniGrid empty room": Task(EMPTY_ROOM, 0.95, 0.9, 10_000, 50, 0.5),
}
