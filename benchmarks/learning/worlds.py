"""Worlds that only the benchmarks use, and the wrapper that turns any observation into flags."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiBinary

MAZE4 = """
########
#..#..F#
##..#..#
##.#..##
#......#
##.#...#
#....#.#
########
"""
COMPASS = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]


class Quiz(gymnasium.Env):
    """One question per episode: random bits, and a reward of 1 for the answer that `rule` gives."""

    def __init__(self, bits: int, rule: Callable[[np.ndarray], int], answers: int = 2) -> None:
        self.observation_space, self.action_space = MultiBinary(bits), Discrete(answers)
        self.rule = rule

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.bits = self.np_random.integers(2, size=self.observation_space.n, dtype=np.int8)
        return self.bits, {}

    def step(self, action: int) -> tuple:
        return self.bits, float(action == self.rule(self.bits)), True, False, {}


def multiplexer(address_bits: int) -> Quiz:
    place_values = 1 << np.arange(address_bits)
    return Quiz(
        address_bits + 2**address_bits, lambda bits: bits[address_bits + bits[:address_bits] @ place_values]
    )


class Maze(gymnasium.Env):
    """A classifier-system maze: eight moves, and each neighbouring cell seen as wall, food or neither."""

    def __init__(self, layout: str) -> None:
        self.grid = np.array([list(line) for line in layout.split()])
        self.starts = np.argwhere(self.grid == ".")
        self.observation_space, self.action_space = MultiBinary(16), Discrete(8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.place = self.starts[self.np_random.integers(len(self.starts))]
        return self._observe(), {}

    def step(self, action: int) -> tuple:
        ahead = self.place + COMPASS[action]
        cell = self.grid[tuple(ahead)]
        if cell == ".":
            self.place = ahead
        return self._observe(), float(cell == "F"), bool(cell == "F"), False, {}

    def _observe(self) -> np.ndarray:
        around = self.grid[tuple((self.place + COMPASS).T)]
        return np.concatenate([around == "#", around == "F"], dtype=np.int8)


class TwoParts(gymnasium.Env):
    """One body in two places: the cat's world or, while `away`, a maze. Each leaves the other's sensors off."""

    def __init__(self, away: bool = False) -> None:
        self.away = away
        self.home = gymnasium.make("animat_client.worlds:animat/Cat-v0", mortal=False)
        self.maze = gymnasium.wrappers.TimeLimit(Maze(MAZE4), 50)
        self.observation_space, self.action_space = MultiBinary(39 + 16), Discrete(5)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        self.part = self.maze if self.away else self.home
        if seed is not None:
            self.home.reset(seed=seed)
            self.maze.reset(seed=seed)
        return self._observe(self.part.reset()[0]), {}

    def step(self, action: int) -> tuple:
        # In the maze, the four moves go along the compass and the fifth action goes north-east.
        flags, *outcome = self.part.step([0, 4, 6, 2, 1][action] if self.part is self.maze else action)
        return self._observe(flags), *outcome

    def _observe(self, flags: np.ndarray) -> np.ndarray:
        observation = np.zeros(self.observation_space.n, np.int8)
        observation[slice(39, None) if self.part is self.maze else slice(39)] = flags
        return observation


class Flags(gymnasium.ObservationWrapper):
    """Shows a world as the flags that `encode` makes, followed by noise lights, each on a quarter of the time."""

    def __init__(self, env: gymnasium.Env, encode: Callable[[Any], np.ndarray], noise: int = 0) -> None:
        super().__init__(env)
        self.encode, self.noise = encode, noise
        self.lights = np.random.default_rng(0)
        self.observation_space = MultiBinary(len(encode(env.reset(seed=0)[0])) + noise)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        if seed is not None:
            self.lights = np.random.default_rng([seed, 1])
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> np.ndarray:
        lights = self.lights.random(self.noise) < 0.25
        return np.concatenate([self.encode(observation), lights], dtype=np.int8)


class Flicker(gymnasium.ObservationWrapper):
    """Adds noise lights that each flip with this chance per tick, and go on from one episode to the next."""

    def __init__(self, env: gymnasium.Env, lights: int, chance: float) -> None:
        super().__init__(env)
        self.chance, self.random, self.lights = chance, np.random.default_rng(0), np.zeros(lights, bool)
        self.observation_space = MultiBinary(int(env.observation_space.n) + lights)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        if seed is not None:
            self.random = np.random.default_rng([seed, 2])
            self.lights = self.random.random(len(self.lights)) < 0.5
        return super().reset(seed=seed, options=options)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        self.lights ^= self.random.random(len(self.lights)) < self.chance
        return np.concatenate([observation, self.lights], dtype=np.int8)


class History(gymnasium.Wrapper):
    """Adds the flags and the action of each of the last ticks, latest first. Before the episode, all are off."""

    def __init__(self, env: gymnasium.Env, ticks: int) -> None:
        super().__init__(env)
        self.actions = np.eye(env.action_space.n, dtype=np.int8)
        flags = int(env.observation_space.n)
        self.recalled = ticks * (flags + len(self.actions))
        self.observation_space = MultiBinary(flags + self.recalled)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        flags, info = self.env.reset(seed=seed, options=options)
        self.shown = np.concatenate([flags, np.zeros(self.recalled, np.int8)], dtype=np.int8)
        return self.shown, info

    def step(self, action: int) -> tuple:
        flags, *outcome = self.env.step(action)
        past = np.concatenate([self.actions[action], self.shown])[: self.recalled]
        self.shown = np.concatenate([flags, past], dtype=np.int8)
        return self.shown, *outcome


def one_hot(*sizes: int) -> Callable[[int], np.ndarray]:
    """Splits a state number into factors of these sizes, and gives each a flag per value."""
    factors = np.unravel_index(np.arange(np.prod(sizes)), sizes)
    table = np.hstack([np.eye(size, dtype=bool)[factor] for size, factor in zip(sizes, factors, strict=True)])
    return table.__getitem__


def cut(low: list[float], high: list[float], cuts: int) -> Callable[[np.ndarray], np.ndarray]:
    """Gives each number a flag per evenly spaced cut point, on when the number is above it."""
    points = np.linspace(low, high, cuts + 2, axis=1)[:, 1:-1]
    return lambda numbers: (numbers[:, None] > points).ravel()


def minigrid_view(observation: dict) -> np.ndarray:
    """Twelve flags per visible cell: MiniGrid's eleven object types, and whether a door is shut."""
    image = observation["image"]
    return np.concatenate([image[..., :1] == np.arange(11), image[..., 2:] > 0], axis=2).ravel()
