"""The learners that Animat is compared with, and the settings that each is tuned over."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import stable_baselines3
import torch
import xcsf
from gymnasium.wrappers import TransformReward
from stable_baselines3.common.callbacks import ConvertCallback

from benchmarks.learning.protocol import Policy
from benchmarks.learning.tasks import Task
from benchmarks.learning.worlds import History


def for_peers(task: Task) -> Task:
    """The task with the memory that it declares turned into flags, for both training and evaluation."""
    return replace(task, make=lambda: History(task.make(), task.memory), memory=0) if task.memory else task


class StableBaselines:
    def __init__(self, algorithm: str, task: Task, seed: int, settings: dict) -> None:
        torch.set_num_threads(1)
        settings, self.horizon = dict(settings), 2 * task.budget
        self.deterministic = settings.pop("deterministic", True)
        if "exploration_ticks" in settings:
            settings["exploration_fraction"] = settings.pop("exploration_ticks") / self.horizon
        scale = task.reward_scale if settings.pop("scale_rewards", False) else 1
        env = TransformReward(task.make(), lambda reward: reward / scale)
        make = getattr(stable_baselines3, algorithm)
        self.model = make("MlpPolicy", env, gamma=task.discount, seed=seed, device="cpu", **settings)

    def train(self, go_on: Callable[[], bool]) -> None:
        self.model.learn(self.horizon, callback=ConvertCallback(lambda *_: go_on()))

    def policy(self, worlds: int) -> Policy:
        return lambda flags, _: self.model.predict(flags, deterministic=self.deterministic)[0]


class Tabular:
    """Q-learning with a row for each distinct set of flags."""

    def __init__(self, task: Task, seed: int, settings: dict) -> None:
        self.env, self.discount, self.settings = task.make(), task.discount, settings
        self.seed, self.random = seed, np.random.default_rng(seed)
        self.unseen = np.full(self.env.action_space.n, settings["start"] * task.reward_scale, float)
        self.q = defaultdict(self.unseen.copy)

    def _best(self, flags: np.ndarray) -> int:
        values = self.q.get(flags.tobytes(), self.unseen)
        return int(self.random.choice(np.flatnonzero(values == values.max())))

    def train(self, go_on: Callable[[], bool]) -> None:
        flags, _ = self.env.reset(seed=self.seed)
        while True:
            exploring = self.random.random() < self.settings["exploration"]
            action = int(self.random.integers(len(self.unseen))) if exploring else self._best(flags)
            values = self.q[flags.tobytes()]
            flags, reward, terminated, truncated, _ = self.env.step(action)
            future = 0 if terminated else self.q[flags.tobytes()].max()
            values[action] += self.settings["rate"] * (reward + self.discount * future - values[action])
            if terminated or truncated:
                flags, _ = self.env.reset()
            if not go_on():
                return

    def policy(self, worlds: int) -> Policy:
        return lambda flags, _: np.array([self._best(row) for row in flags])


class Xcsf:
    def __init__(self, task: Task, seed: int, settings: dict) -> None:
        self.env, self.seed, self.scale = task.make(), seed, task.reward_scale
        flags, self.actions = int(self.env.observation_space.n), int(self.env.action_space.n)
        # Covering specifies about this many flags whatever the task's width, or wide tasks never match.
        dont_care = max(0.3, 1 - settings["specified"] / flags)
        mutation = {"p_dontcare": dont_care, "bits": 1}
        self.system = xcsf.XCS(
            x_dim=flags,
            y_dim=1,
            n_actions=self.actions,
            omp_num_threads=1,
            random_state=seed + 1,
            pop_init=False,
            pop_size=settings["population"],
            gamma=task.discount,
            p_explore=settings["exploration"],
            e0=settings["error"],
            beta=0.2,
            theta_sub=20,
            condition={"type": "ternary", "args": mutation},
            prediction={"type": "constant"},
            ea={"select_type": "tournament", "select_size": 0.4, "theta_ea": 25, "subsumption": True},
        )

    def train(self, go_on: Callable[[], bool]) -> None:
        flags, _ = self.env.reset(seed=self.seed)
        self.system.init_trial()
        while True:
            self.system.init_step()
            action = self.system.decision(flags.astype(float), True)
            flags, reward, terminated, truncated, _ = self.env.step(action)
            self.system.update(reward / self.scale, terminated)
            self.system.end_step()
            if terminated or truncated:
                self.system.end_trial()
                self.system.init_trial()
                flags, _ = self.env.reset()
            if not go_on():
                return

    def policy(self, worlds: int) -> Policy:
        # With `cover` given, a prediction adds no rule, so evaluation teaches it nothing.
        return lambda flags, _: self.system.predict(flags.astype(float), cover=np.zeros(1)).argmax(axis=1)


def _dqn(**settings: object) -> dict:
    return {"learning_starts": 50, "train_freq": 1, "batch_size": 64, "buffer_size": 100_000, **settings}


# Each peer's settings favour few ticks over little computing: DQN trains after every tick.
# An animat may draw among near-equal actions in evaluation, so DQN and PPO each have a setting that draws too.
PEERS: dict[str, tuple[Callable, list[dict]]] = {
    "dqn": (
        partial(StableBaselines, "DQN"),
        [
            _dqn(learning_rate=1e-3, target_update_interval=100, exploration_ticks=500),
            _dqn(learning_rate=1e-3, target_update_interval=250, exploration_ticks=4000, n_steps=3),
            _dqn(learning_rate=3e-3, target_update_interval=30, exploration_ticks=1500),
            _dqn(
                learning_rate=1e-3,
                target_update_interval=100,
                exploration_ticks=500,
                policy_kwargs={"net_arch": []},
            ),
            _dqn(
                learning_rate=1e-3,
                target_update_interval=25,
                exploration_ticks=700,
                batch_size=128,
                policy_kwargs={"net_arch": [128, 128]},
            ),
            _dqn(learning_rate=1e-3, target_update_interval=100, exploration_ticks=500, deterministic=False),
        ],
    ),
    "ppo": (
        partial(StableBaselines, "PPO"),
        [
            {
                "n_steps": 128,
                "batch_size": 64,
                "learning_rate": 1e-3,
                "ent_coef": 0.01,
                "scale_rewards": True,
            },
            {
                "n_steps": 32,
                "batch_size": 32,
                "learning_rate": 1e-3,
                "gae_lambda": 0.8,
                "scale_rewards": True,
            },
            {"n_steps": 512, "batch_size": 64, "learning_rate": 1e-3, "gae_lambda": 0.9},
            {
                "n_steps": 32,
                "batch_size": 32,
                "learning_rate": 1e-3,
                "gae_lambda": 0.8,
                "scale_rewards": True,
                "deterministic": False,
            },
        ],
    ),
    "tabular": (
        Tabular,
        [
            {"rate": rate, "exploration": exploration, "start": start}
            for rate in (0.1, 0.5, 1.0)
            for exploration, start in ((0.1, 0), (0.5, 0), (0.05, 1))
        ],
    ),
    "xcsf": (
        Xcsf,
        [
            {"population": 1000, "specified": 7, "exploration": 1.0, "error": 0.01},
            {"population": 2000, "specified": 10, "exploration": 0.5, "error": 0.005},
            {"population": 2000, "specified": 4, "exploration": 0.3, "error": 0.02},
        ],
    ),
}
