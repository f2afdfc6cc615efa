"""Directed exploration: a bonus for what was seldom tried, and for what leads there.

These optimistic values are kept apart from the plain ones, which evaluation uses and SQL shows. They
follow from the remembered steps and the planned values, so they are worked out again when an animat loads.
"""

from typing import Any, NamedTuple

import numpy as np

from animat.learning.forest.experience import Experience
from animat.learning.forest.planning import cell_targets
from animat.learning.forest.situations import Situations, cell_sums, digest, slot_of, table_size
from animat.learning.kernels import Array, kernel

DOUBT = 1.3  # standard errors of a cell's mean reward that are added to it
MOST_DISCOUNT, SWEEPS = 0.95, 20  # how far ahead a bonus is seen
FADING = 0.7  # each try lowers what an action promises beyond itself, until that is next worked out


class Curiosity(NamedTuple):
    """An open hash table of situations."""

    mask: Array  # int64[word]: the features that tell situations apart
    keys: Array  # int64[slot]
    tries: Array  # float32[slot, action]
    promise: Array  # float32[slot, action]: the bonus that can be expected later on


@kernel
def bonus(size: float, tries: Any) -> Any:
    return size / (1 + tries) ** 8


@kernel
def add_bonus(curiosity: Curiosity, size: float, features: Array, weight: float, values: Array) -> None:
    """Adds each action's bonus to values[need, action]."""
    slot = slot_of(curiosity.keys, digest(features, curiosity.mask))
    for action in range(values.shape[1]):
        extra = bonus(size, curiosity.tries[slot, action]) + curiosity.promise[slot, action]
        for need in range(len(values)):
            values[need, action] += weight * extra


@kernel
def note_try(curiosity: Curiosity, features: Array, action: int) -> None:
    key = digest(features, curiosity.mask)
    slot = slot_of(curiosity.keys, key)
    curiosity.keys[slot] = key
    curiosity.tries[slot, action] += 1
    curiosity.promise[slot, action] *= FADING


@kernel
def note_tries(curiosity: Curiosity, features: Array, actions: Array) -> None:
    for row, action in enumerate(actions):
        note_try(curiosity, features[row], action)


@kernel
def spread_promise(
    situations: Situations, q: Array, bonuses: Array, untried: Array, doubts: Array, discount: float
) -> Array:
    """By how much the bonuses that follow raise each value in q[situation, 1, action], bonuses being in the maximum.

    To that is added the doubt about its reward: `doubts` by cell, and elsewhere `untried` by action.
    """
    promise, nothing = np.zeros(bonuses.shape) + untried, np.zeros((len(doubts), 1))
    plain, hopeful = cell_targets(situations, nothing, q, discount), q + bonuses + promise
    for _ in range(SWEEPS):
        sums = cell_targets(situations, nothing, hopeful, discount)
        for cell, situation in enumerate(situations.cell_situation):
            place = situation, 0, situations.cell_action[cell]
            promise[place] = doubts[cell] + (sums[cell, 0] - plain[cell, 0]) / situations.cell_rows[cell]
            hopeful[place] = q[place] + bonuses[place] + promise[place]
    return promise


@kernel
def place_all(keys: Array, digests: Array) -> Array:
    slots = np.empty(len(digests), np.int64)
    for situation, key in enumerate(digests):
        slots[situation] = slot_of(keys, key)
        keys[slots[situation]] = key
    return slots


def _prize_doubt(experience: Experience, situations: Situations) -> Array:
    """By cell, a variance as large as the best prize, where episodes end with prizes of varying size.

    Such a prize often depends on something unseen, such as the time taken. A few slow arrivals would
    otherwise make the goal look worse than lingering near it, and it would never be tried again.
    """
    rewards = experience.rewards.mean(axis=1)
    won = experience.terminal & (rewards > 0)
    best = rewards[won].max() if won.any() and np.ptp(rewards[won]) > 0 else 0.0
    return np.where(np.bincount(situations.row_cell, won) > 0, best**2, 0.0)


def blank(mask: Array, situations: int, actions: int) -> Curiosity:
    slots = table_size(situations)
    return Curiosity(mask, np.zeros(slots, np.int64), *np.zeros((2, slots, actions), np.float32))


def survey(
    experience: Experience,
    situations: Situations,
    mask: Array,
    q: Array,
    size: float,
    discount: float,
    room: int,
) -> Curiosity:
    """The table for these steps, with room for that many more. q is indexed [situation, need, action]."""
    q = q.mean(axis=1, keepdims=True)
    tries, rows = np.zeros(q.shape), situations.cell_rows
    tries[situations.cell_situation, 0, situations.cell_action] = np.bincount(
        situations.row_cell, ~experience.stale
    )
    # An action whose reward varies without explanation stays worth trying.
    mean, square = (
        cell_sums(situations, power).mean(axis=1) / rows
        for power in (experience.rewards, experience.rewards**2)
    )
    spread, action = rows * np.maximum(0, square - mean**2), situations.cell_action
    usual = np.bincount(action, spread, q.shape[2]) / (np.bincount(action, rows - 1, q.shape[2]) + 1)
    expected = np.maximum(usual[action], _prize_doubt(experience, situations))
    doubts = DOUBT * np.sqrt((spread + 2 * expected) / (rows + 2) / rows)
    # What was last tried before the world changed may now give anything.
    doubts += np.ptp(experience.rewards) * (tries[situations.cell_situation, 0, action] == 0)
    promise = spread_promise(
        situations, q, bonus(size, tries), DOUBT * np.sqrt(usual), doubts, min(discount, MOST_DISCOUNT)
    )

    curiosity = blank(mask, len(q) + room, q.shape[2])
    slots = place_all(curiosity.keys, situations.digests)
    curiosity.tries[slots], curiosity.promise[slots] = tries[:, 0], promise[:, 0]
    return curiosity
