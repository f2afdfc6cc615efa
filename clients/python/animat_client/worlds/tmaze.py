"""A world that needs short-term memory."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.int8]


class TMaze(gymnasium.Env[Observation, np.int64]):
    """A cue in the first tick says which way to turn at a junction, `length` steps forward. The right turn pays 1."""

    def __init__(self, length: int = 3) -> None:
        self.length = length
        self.sensor_names = ["cue_left", "cue_right", "junction"]
        self.action_names = ["forward", "left", "right"]
        self.observation_space = gymnasium.spaces.MultiBinary(len(self.sensor_names))
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.goal, self.place = "left" if self.np_random.random() < 0.5 else "right", 0
        return np.array([self.goal == "left", self.goal == "right", False], np.int8), {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        name = self.action_names[action]
        turned = self.place == self.length and name != "forward"
        self.place = min(self.length, self.place + (name == "forward"))
        return (
            np.array([False, False, self.place == self.length], np.int8),
            float(turned and name == self.goal),
            turned,
            False,
            {},
        )
