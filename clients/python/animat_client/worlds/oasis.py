"""A world with two needs."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

PLACES = ["orchard", "meadow", "dunes", "pond"]
DECAY, PORTION, HARM = 0.01, 0.2, 0.2
MURKY_PROBABILITY = 0.3

Observation = NDArray[np.int8]


class Oasis(gymnasium.Env[Observation, np.int64]):
    """A path leads from an orchard to a pond. Food and water both run down, and either at 0 is death.

    The pond is sometimes murky, and drinking then costs water. Jumping off the path is lethal.

    Args:
        ripe: the chance in each tick that the orchard has fruit. Below about 0.05 nothing lives long.
    """

    def __init__(self, ripe: float = 1.0) -> None:
        self.ripe = ripe
        self.sensor_names = [*PLACES, "fruit", "murky"]
        self.action_names = ["left", "right", "eat", "drink", "jump"]
        self.need_names = ["food", "water"]
        self.observation_space = gymnasium.spaces.MultiBinary(len(self.sensor_names))
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(len(PLACES)))
        self.needs = {"food": 1.0, "water": 1.0}
        return self._observe(), {"needs": self.needs}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        name, change = self.action_names[action], dict.fromkeys(self.needs, -DECAY)
        if name == "eat" and self.fruit:
            change["food"] += PORTION
        elif name == "drink" and PLACES[self.place] == "pond":
            change["water"] += -HARM if self.murky else PORTION
        self.place = min(len(PLACES) - 1, max(0, self.place + (name == "right") - (name == "left")))
        self.needs = {
            need: min(1.0, max(0.0, round(level + change[need], 9))) for need, level in self.needs.items()
        }
        dead = name == "jump" or 0 in self.needs.values()
        return self._observe(), float(not dead), dead, False, {"needs": self.needs}

    def _observe(self) -> Observation:
        here, chances = PLACES[self.place], self.np_random.random(2)
        self.fruit = here == "orchard" and chances[0] < self.ripe
        self.murky = here == "pond" and chances[1] < MURKY_PROBABILITY
        return np.array([*(place == here for place in PLACES), self.fruit, self.murky], np.int8)
