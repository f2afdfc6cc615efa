"""Directed exploration: a bonus for what was seldom tried, and for what leads there.

These optimistic values are kept apart from the plain ones, which evaluation uses and SQL shows. They
follow from the remembered steps and the planned values, so they are worked out again when an animat loads.
"""

from typing import NamedTuple

import numpy as np

from animat.learning.forest.experience import Experience
from animat.learning.forest.groups import span
from animat.learning.forest.planning import cell_targets, mean_over_needs
from animat.learning.forest.situations import Situations, cell_sums, digest, slot_of, table_size
from animat.learning.kernels import Array, inner, kernel, lean

DOUBT = 1.3  # standard errors of a cell's mean reward that are added to it
MOST_DISCOUNT, SWEEPS = 0.95, 20  # how far ahead a bonus is seen
FEWEST_VACANCIES = 64
FADING = 0.7  # each try lowers what an action promises beyond itself, until that is next worked out


class Curiosity(NamedTuple):
    """An open hash table of situations."""

    mask: Array  # int64[word]: the features that tell situations apart
    keys: Array  # int64[slot]
    tries: Array  # float32[slot, action]
    promise: Array  # float32[slot, action]: the bonus that can be expected later on
    vacancies: Array  # int64[1]: how many more situations it takes. Further ones always look untried


@lean
def bonus(size: float, tries: float) -> float:
    return size / (1 + tries) ** 8


@lean
def add_bonus(curiosity: Curiosity, size: float, features: Array, weight: float, values: Array) -> None:
    """Adds each action's bonus to values[need, action]."""
    slot = slot_of(curiosity.keys, digest(features, curiosity.mask))
    for action in range(values.shape[1]):
        extra = bonus(size, curiosity.tries[slot, action]) + curiosity.promise[slot, action]
        for need in range(len(values)):
            values[need, action] += weight * extra


@lean
def note_try(curiosity: Curiosity, features: Array, action: int) -> None:
    key = digest(features, curiosity.mask)
    slot = slot_of(curiosity.keys, key)
    if curiosity.keys[slot] != key:
        if curiosity.vacancies[0] == 0:
            return
        curiosity.keys[slot] = key
        curiosity.vacancies[0] -= 1
    curiosity.tries[slot, action] += 1
    curiosity.promise[slot, action] *= FADING


@kernel
def note_tries(curiosity: Curiosity, features: Array, actions: Array) -> None:
    for row, action in enumerate(actions):
        note_try(curiosity, features[row], action)


@inner
def spread_promise(
    situations: Situations, q: Array, bonuses: Array, untried: Array, doubts: Array, discount: float
) -> Array:
    """By how much the bonuses that follow raise each value in q[situation, 1, action], bonuses being in the maximum.

    To that is added the doubt about its reward: `doubts` by cell, and elsewhere `untried` by action.
    """
    promise, hopeful, nothing = np.empty(q.shape), np.empty(q.shape), np.zeros((len(doubts), 1))
    for situation in range(len(q)):
        for action, doubt in enumerate(untried):
            place = situation, 0, action
            promise[place], hopeful[place] = doubt, q[place] + bonuses[place] + doubt
    unbounded = np.full(1, np.inf)
    plain = cell_targets(situations, nothing, q, discount, unbounded)
    for _ in range(SWEEPS if len(situations.arrival_situation) else 1):
        sums = cell_targets(situations, nothing, hopeful, discount, unbounded)
        for cell, situation in enumerate(situations.cell_situation):
            place = situation, 0, int(situations.cell_action[cell])
            promise[place] = doubts[cell] + (sums[cell, 0] - plain[cell, 0]) / situations.cell_rows[cell]
            hopeful[place] = q[place] + bonuses[place] + promise[place]
    return promise


@inner
def reward_doubts(experience: Experience, situations: Situations) -> tuple[Array, Array]:
    """An action whose reward varies without explanation stays worth trying: by how much, by cell and by action.

    Where episodes end with prizes of varying size, a prize is doubted by as much as the best. It often
    depends on something unseen, such as the time taken. A few slow arrivals would otherwise make the goal
    look worse than lingering near it, and it would never be tried again.
    """
    rows, needs, actions = situations.cell_rows, experience.rewards.shape[1], experience.allowed.shape[1]
    sums, spread, wins = cell_sums(situations, experience.rewards), np.zeros(len(rows)), np.zeros(len(rows))
    least_prize, best_prize = np.inf, 0.0
    for row, cell in enumerate(situations.row_cell):
        prize = 0.0
        for need, reward in enumerate(experience.rewards[row]):
            spread[cell] += (reward - sums[cell, need] / rows[cell]) ** 2 / needs
            prize += reward / needs
        if experience.terminal[row] and prize > 0:
            wins[cell], least_prize, best_prize = 1, min(least_prize, prize), max(best_prize, prize)
    spreads, freedom, doubts = np.zeros(actions), np.ones(actions), np.empty(len(rows))
    for cell, action in enumerate(situations.cell_action):
        spreads[action] += spread[cell]
        freedom[action] += rows[cell] - 1
    for cell, action in enumerate(situations.cell_action):
        expected = max(
            spreads[action] / freedom[action], wins[cell] * best_prize**2 * (best_prize > least_prize)
        )
        doubts[cell] = DOUBT * np.sqrt((spread[cell] + 2 * expected) / (rows[cell] + 2) / rows[cell])
    for action in range(actions):
        spreads[action] = DOUBT * np.sqrt(spreads[action] / freedom[action])
    return doubts, spreads


@kernel
def blank(mask: Array, situations: int, actions: int) -> Curiosity:
    """Large enough for this many situations, and for as many new ones."""
    vacancies = situations + FEWEST_VACANCIES
    shape = table_size(situations + vacancies), actions
    tries, promise = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    return Curiosity(mask, np.zeros(shape[0], np.int64), tries, promise, np.full(1, vacancies))


@kernel
def survey(
    experience: Experience, situations: Situations, mask: Array, q: Array, size: float, discount: float
) -> Curiosity:
    """The table for these steps. q is indexed [situation, need, action]."""
    q, actions = mean_over_needs(q), q.shape[2]
    tries, bonuses = np.zeros(q.shape), np.full(q.shape, size)
    for row, cell in enumerate(situations.row_cell):
        tries[situations.cell_situation[cell], 0, situations.cell_action[cell]] += not experience.stale[row]
    (doubts, untried), anything = reward_doubts(experience, situations), span(experience.rewards)
    for cell, situation in enumerate(situations.cell_situation):
        place = situation, 0, situations.cell_action[cell]
        bonuses[place] = bonus(size, tries[place])
        # What was last tried before the world changed may now give anything.
        doubts[cell] += anything * (tries[place] == 0)
    promise = spread_promise(situations, q, bonuses, untried, doubts, min(discount, MOST_DISCOUNT))

    curiosity = blank(mask, len(q), actions)
    for situation, key in enumerate(situations.digests):
        slot = slot_of(curiosity.keys, key)
        curiosity.keys[slot] = key
        for action in range(actions):
            curiosity.tries[slot, action] = tries[situation, 0, action]
            curiosity.promise[slot, action] = promise[situation, 0, action]
    return curiosity
