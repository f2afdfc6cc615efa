"""The cat world of Mäkeläinen, Torén and Strannegård (2018), section 2."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

SIDE = 3
FISH = 3
MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
DECAY, MOVE, MEAL, POISON, EMPTY_BITE = -0.02, -0.01, 0.3, -0.3, -0.015
NOISE_PROBABILITY = 0.25

Cell = tuple[int, int]
Observation = NDArray[np.int8]
CELLS = [(row, column) for row in range(SIDE) for column in range(SIDE)]


class CatWorld(gymnasium.Env[Observation, np.int64]):
    """A cat on a 3x3 grid smells fish in neighbouring cells. A fish feeds it only under the green light.

    Args:
        noise: the number of lights that mean nothing.
        redraw: each noise light's chance of being drawn afresh in a tick. Low values make them drift.
        mortal: if true, energy is a need: it is clipped to [0, 1], the reward is its change, and 0 ends
            the episode. If false, the reward is the unclipped energy gained and the cat cannot die.
        swapped: if true, red means food and green means poison. It can be changed while the world runs.
    """

    def __init__(self, noise: int = 32, redraw: float = 1.0, mortal: bool = True, swapped: bool = False):
        if noise < 0 or not 0 <= redraw <= 1:
            raise ValueError(f"expected noise >= 0 and redraw in [0, 1], got {noise} and {redraw}")
        self.noise, self.redraw, self.mortal, self.swapped = noise, redraw, mortal, swapped
        self.sensor_names = ["fish", "green", "red", *(f"smell_{move}" for move in MOVES)]
        self.sensor_names += [f"noise_{light}" for light in range(noise)]
        self.action_names = [*MOVES, "eat"]
        self.need_names = ["energy"] if mortal else []
        self.observation_space = gymnasium.spaces.MultiBinary(len(self.sensor_names))
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.cat = CELLS[self.np_random.integers(len(CELLS))]
        self.fish = {CELLS[cell] for cell in self.np_random.permutation(len(CELLS))[:FISH]}
        self.energy = 1.0
        self.lights = self.np_random.random(self.noise) < NOISE_PROBABILITY
        return self._observe(), self._info()

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        name = self.action_names[action]
        reward = DECAY + (self._eat() if name == "eat" else self._move(name))
        if self.mortal:
            # Rounding lets a run of small losses reach exactly 0.
            energy = min(1.0, max(0.0, round(self.energy + reward, 9)))
            reward, self.energy = energy - self.energy, energy
        return self._observe(), reward, self.energy == 0, False, self._info()

    def _neighbour(self, move: str) -> Cell:
        return self.cat[0] + MOVES[move][0], self.cat[1] + MOVES[move][1]

    def _move(self, move: str) -> float:
        if self._neighbour(move) in CELLS:
            self.cat = self._neighbour(move)
        return MOVE

    def _eat(self) -> float:
        if self.cat not in self.fish:
            return EMPTY_BITE
        empty = [cell for cell in CELLS if cell not in self.fish]
        self.fish ^= {self.cat, empty[self.np_random.integers(len(empty))]}
        return MEAL if self.green != self.swapped else POISON

    def _observe(self) -> Observation:
        self.green = self.np_random.random() < 0.5
        draw = self.np_random.random(self.noise)
        self.lights = np.where(draw < self.redraw, draw < self.redraw * NOISE_PROBABILITY, self.lights)
        smells = [self._neighbour(move) in self.fish for move in MOVES]
        senses = [self.cat in self.fish, self.green, not self.green, *smells]
        return np.concatenate([senses, self.lights], dtype=np.int8)

    def _info(self) -> dict[str, Any]:
        return {"needs": {"energy": self.energy}} if self.mortal else {}
