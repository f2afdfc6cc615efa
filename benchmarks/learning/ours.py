"""An animat as an agent of the benchmark."""

from collections.abc import Callable

import numpy as np

from benchmarks.embedded import Embedded
from benchmarks.learning.protocol import Policy
from benchmarks.learning.tasks import Task


class Ours:
    def __init__(self, task: Task, seed: int, **settings) -> None:
        self.env, self.seed = task.make(), seed
        self.remembers = task.memory > 0
        if self.remembers:
            settings["memory"] = task.memory

        def names(attribute: str, default: list[str]) -> list[str]:
            return self.env.get_wrapper_attr(attribute) if self.env.has_wrapper_attr(attribute) else default

        flags, actions = self.env.observation_space.n, self.env.action_space.n
        self.animat = Embedded(
            sensors=names("sensor_names", [f"flag_{flag}" for flag in range(flags)]),
            actions=names("action_names", [str(action) for action in range(actions)]),
            needs=names("need_names", []),
            seed=seed,
            discount=task.discount,
            **settings,
        )
        self._life, self._steps = self.animat.sessions(), self._live()

    def _live(self):
        def levels(info: dict) -> dict | None:
            return {need: info["needs"][need] for need in self.animat.packer.needs} or None

        flags, info = self.env.reset(seed=self.seed)
        action = self._life.tick(flags, levels(info))
        while True:
            flags, reward, terminated, truncated, info = self.env.step(action)
            needs = levels(info)
            action = self._life.tick(
                flags, needs, None if needs else float(reward), None, terminated, truncated
            )
            if terminated or truncated:
                flags, info = self.env.reset()
                action = self._life.tick(flags, levels(info))
            yield

    def train(self, go_on: Callable[[], bool]) -> None:
        for _ in self._steps:
            if not go_on():
                return

    def train_for(self, ticks: int) -> None:
        for _ in range(ticks):
            next(self._steps)

    def policy(self, worlds: int) -> Policy:
        sessions = self.animat.sessions(worlds, learn=False)

        def decide(flags: np.ndarray, starting: np.ndarray) -> np.ndarray:
            # Unless the task declares memory, every tick begins an episode, so only the random state carries over.
            forgetting = starting if self.remembers else np.ones(worlds, bool)
            if forgetting.any():
                sessions.rows(flags, truncated=forgetting)
            return sessions.rows(flags)

        return decide
