"""What needs make of a step, and of a choice where only the values by need are known."""

from typing import Any

import numpy as np

from animat.learning.experience import Experience
from animat.learning.interface import DEATH_PENALTY, FROM_NEEDS, TERMINATED, Ticks
from animat.learning.kernels import Array, inner, lean
from animat.learning.tuning import Tuning

LONGEST_HORIZON = 1000.0  # in steps, for a discount near 1


@lean
def horizon(discount: float) -> float:
    return 1 / max(1 - discount, 1 / LONGEST_HORIZON)


@inner
def ceiling(stated: Any) -> float:
    """Without one, the gains that `corrected_rewards` makes up would add up for ever beside a source."""
    return np.inf if stated else 1.0


@inner
def urgency(level: Any, tuning: Tuning) -> Any:
    return (level + tuning.nearly_empty) ** -tuning.steepness


@lean
def weigh(q: Array, levels: Array, tuning: Tuning, worth: Array) -> None:
    """worth[action] is the mean of q[need, action], weighted steeply toward the lowest levels.

    This softens Definition 17. Far-sighted values differ between needs by more than levels can, so the plain
    minimum would always serve the same need, and let the others run out.
    """
    total = 0.0
    for action in range(len(worth)):
        worth[action] = 0.0
    for need, level in enumerate(levels):
        weight = urgency(level, tuning) if len(levels) > 1 else 1.0
        total += weight
        for action in range(len(worth)):
            worth[action] += weight * q[need, action]
    for action in range(len(worth)):
        worth[action] /= total


@lean
def remember_outcome(experience: Experience, slot: int, ticks: Ticks, row: int, tuning: Tuning) -> None:
    """A need that was nearly empty and ran out is no action's fault. That is remembered as an ordinary step."""
    rewards, levels, from_needs = ticks.rewards[row], ticks.levels[row], ticks.feedback[row] == FROM_NEEDS
    terminated, starved = ticks.endings[row] == TERMINATED, False
    for need in range(len(levels) if from_needs and terminated else 0):
        starved |= levels[need] <= tuning.nearly_empty and -rewards[need] - DEATH_PENALTY <= tuning.low
    for need in range(len(rewards)):
        experience.rewards[slot, need] = rewards[need] + (DEATH_PENALTY + levels[need] if starved else 0.0)
        experience.capped[slot, need] = from_needs and levels[need] == 1 and rewards[need] >= 0
        experience.emptied[slot, need] = (
            from_needs and levels[need] == 0 and rewards[need] == 0 and not terminated
        )
    experience.terminal[slot], experience.stated[slot] = terminated and not starved, not from_needs
    experience.died[slot] = from_needs and experience.terminal[slot]


@inner
def corrected_rewards(experience: Experience, groups: Array, discount: float) -> Array:
    """Indexed [row, need]. A change that a full or an empty need hid is taken to be its group's usual one.

    A death is also charged what living on would have cost, or it would look like a way out of a steady loss.
    """
    rewards, count = experience.rewards.copy(), groups.max() + 1
    for need in range(rewards.shape[1]):
        sums, seen, largest_capped = np.zeros((count, 2)), np.zeros((count, 2)), np.zeros(count)
        for row, group in enumerate(groups):
            if experience.capped[row, need]:
                largest_capped[group] = max(largest_capped[group], rewards[row, need])
            elif not (experience.emptied[row, need] or experience.died[row]):
                sums[group, int(rewards[row, need] < 0)] += rewards[row, need]
                seen[group, int(rewards[row, need] < 0)] += 1
        total, living = 0.0, 0
        for row, group in enumerate(groups):
            if experience.capped[row, need]:
                usual = sums[group, 0] / seen[group, 0] if seen[group, 0] else largest_capped[group]
                rewards[row, need] = max(rewards[row, need], usual)
            elif experience.emptied[row, need]:
                rewards[row, need] = sums[group, 1] / max(1.0, seen[group, 1])
            if not experience.died[row]:
                total, living = total + rewards[row, need], living + 1
        for row in range(len(rewards)):
            if experience.died[row]:
                rewards[row, need] += min(0.0, total / max(1, living)) * horizon(discount)
    return rewards
