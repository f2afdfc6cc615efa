"""Tasks that are kept from whoever designs or tunes a learner. If that is you, do not read on.

One rule sets every target: 90% of the way from the score of random play to that of the world's reference
policy. `python -m benchmarks.learning.held_out` measures both, and prints the figures that are written below.
"""

from collections.abc import Callable

import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit

from benchmarks.learning import held_out_worlds as worlds
from benchmarks.learning.tasks import Task
from benchmarks.learning.worlds import Flags, Flicker

CALIBRATION_EVALUATIONS = 10


def _task(
    make: Callable[[], gymnasium.Env],
    discount: float,
    episodes: int,
    random: float,
    reference: float,
    **more,
) -> Task:
    target, hopeless = (round(random + share * (reference - random), 3) for share in (0.9, 0.6))
    return Task(make, discount, target, 20_000, episodes, hopeless, **more)


def _traffic() -> gymnasium.Env:
    return TimeLimit(worlds.Traffic(), 50)


def _shop() -> gymnasium.Env:
    return Flicker(TimeLimit(worlds.Shop(), 50), 8, 0.03)


def _machines() -> gymnasium.Env:
    return Flags(TimeLimit(worlds.Machines(), 50), np.asarray, noise=8)


def _crafting() -> gymnasium.Env:
    return Flicker(TimeLimit(worlds.Crafting(), 60), 10, 0.05)


def _pursuit() -> gymnasium.Env:
    return Flags(TimeLimit(worlds.Pursuit(), 40), np.asarray, noise=4)


def _conveyor() -> gymnasium.Env:
    return TimeLimit(worlds.Conveyor(), 50)


HELD_OUT: dict[str, Task] = {
    "catch": _task(worlds.Catch, 0.95, 1000, random=-0.667, reference=1),
    "traffic": _task(_traffic, 0.9, 200, random=-15.1, reference=-1.07),
    "shop": _task(_shop, 0.9, 400, random=-41.7, reference=40, reward_scale=10),
    "machines": _task(_machines, 0.95, 300, random=21.4, reference=39.7, reward_scale=10),
    "offers": _task(worlds.Offers, 0.9, 10000, random=0.35, reference=0.706),
    "crafting": _task(_crafting, 0.95, 200, random=-55.7, reference=-9.61, scores_moves=True),
    "pursuit": _task(_pursuit, 0.9, 500, random=-33.2, reference=-4.26, scores_moves=True),
    "conveyor": _task(_conveyor, 0.9, 200, random=9.61, reference=25.7, reward_scale=5, memory=2),
}


def _scores(task: Task, choose: Callable[[gymnasium.Env], int]) -> np.ndarray:
    env, scores = task.make(), np.zeros(CALIBRATION_EVALUATIONS * task.episodes)
    env.reset(seed=0)
    env.action_space.seed(1)
    for episode in range(len(scores)):
        env.reset()
        terminated = truncated = False
        while not (terminated or truncated):
            _, reward, terminated, truncated, _ = env.step(choose(env))
            scores[episode] += -1 if task.scores_moves else reward
    return scores


def calibrate() -> None:
    for name, task in HELD_OUT.items():
        random = _scores(task, lambda env: env.action_space.sample()).mean()
        reference = _scores(task, lambda env: env.unwrapped.reference_action())
        error = reference.std() / task.episodes**0.5 / (reference.mean() - random)
        print(
            f"{name}: random={random:.3g}, reference={reference.mean():.3g}; "
            f"an evaluation's standard error is {error:.1%} of the way"
        )


if __name__ == "__main__":
    calibrate()
