"""What an animat does after it was shown a teacher's episodes with `taken`, and after it then practised."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from animat_client import Category, Number
from benchmarks.embedded import Embedded

CARTPOLE = {name: Number(-most, most) for name, most in zip("xvaw", (2.4, 3, 0.21, 3.5), strict=True)}


def best_actions(env: gymnasium.Env) -> Callable[[int], int]:
    """By value iteration on the table that Gymnasium's toy worlds have."""
    table, values = env.unwrapped.P, np.zeros(env.observation_space.n)
    _, following, rewards, ends = np.array([[row[a][0] for a in sorted(row)] for row in table.values()]).T
    for _ in range(100):
        q = rewards + 0.99 * values[following.astype(int)] * (1 - ends)
        values = q.max(axis=0)
    return lambda state: int(q[:, state].argmax())


class Pupil:
    def __init__(self, env: gymnasium.Env, sensors: dict, sense: Callable, seed: int) -> None:
        self.env, self.sense = env, sense
        self.animat = Embedded(sensors, [str(action) for action in range(env.action_space.n)], seed=seed)
        env.reset(seed=seed)

    def play(self, episodes: int, learn: bool, teacher: Callable[[Any], int] | None = None) -> float:
        """Returns the mean return."""
        life, total = self.animat.sessions(learn=learn), 0.0
        for _ in range(episodes):
            state, over = self.env.reset()[0], False
            action = life.tick(self.sense(state))
            while not over:
                action = teacher(state) if teacher else action
                state, reward, ended, cut, _ = self.env.step(action)
                total, over, taken = total + reward, ended or cut, str(action) if teacher else None
                action = life.tick(self.sense(state), None, float(reward), None, ended, cut, taken)
        return total / episodes


def toy_pupil(name: str, sizes: tuple[int, ...], seed: int, **settings: object) -> Pupil:
    sensors = {f"part_{part}": Category(range(size)) for part, size in enumerate(sizes)}
    env = gymnasium.make(name, disable_env_checker=True, **settings)
    return Pupil(env, sensors, lambda state: np.array(np.unravel_index(state, sizes)), seed)


LAKE = partial(toy_pupil, "FrozenLake-v1", (16,), is_slippery=False)
CLIFF = partial(toy_pupil, "CliffWalking-v1", (48,), max_episode_steps=100)
TAXI = partial(toy_pupil, "Taxi-v4", (5, 5, 5, 4))


def after_lessons(pupil: Pupil, lessons: int, trials: int, teacher: Callable | None = None) -> float:
    pupil.play(lessons, True, teacher or best_actions(pupil.env))
    return pupil.play(trials, False)


def balance(state: np.ndarray) -> int:
    return int(state @ [0.1, 0.5, 10, 2] > 0)


def long_way(state: int) -> int:
    """Along the top of CliffWalking, for a return of -17."""
    return 2 if state % 12 == 11 else 0 if state >= 12 else 1


def teaching(seed: int) -> dict:
    pole, detoured = Pupil(gymnasium.make("CartPole-v1"), CARTPOLE, np.asarray, seed), CLIFF(seed)
    figures = {
        "FrozenLake from 50 lessons, of 1": after_lessons(LAKE(seed), 50, 5),
        "CliffWalking from 50, of -13": after_lessons(CLIFF(seed), 50, 5),
        "Taxi from 600, of 7.9": after_lessons(TAXI(seed), 600, 300),
        "CartPole from 20, of 500": after_lessons(pole, 20, 10, balance),
        "CliffWalking from a teacher who gets -17": after_lessons(detoured, 50, 5, long_way),
    }
    detoured.play(100, True)
    return figures | {"the same after 100 episodes of its own": detoured.play(5, False)}
