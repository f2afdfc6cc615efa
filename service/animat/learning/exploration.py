"""Directed exploration: hope for what was seldom tried, and for what leads there.

An action that was tried n times in a situation is given

    hope = fading^n * most + (1 - fading^n) * (bonus + discount * what hope adds to the next situation's value)

where `fading` is 0 in a deterministic world, and `bonus` is a confidence bound. Hope is kept apart from the plain
values, which evaluation uses and SQL shows. It follows from those and from the remembered steps, so it is worked out
again when an animat loads.
"""

from typing import NamedTuple

import numpy as np

from animat.learning.experience import Experience, reward_range
from animat.learning.groups import group_sums, residuals
from animat.learning.kernels import Array, inner, kernel, lean
from animat.learning.needs import horizon
from animat.learning.outlook import Outlook, cell_targets, mean_over_needs, targets_of
from animat.learning.situations import digest, slot_of, sweeps_for, table_size
from animat.learning.tuning import Tuning

FEWEST_VACANCIES = 64
MOST_LATER = 1e30  # within what a float32 holds
TRIES, VARIANCE, LATER = range(3)


class Prospects(NamedTuple):
    """What is hoped of a world. Sizes are in units of `scale`."""

    scale: float  # the range of the rewards
    most: Array  # [action]: for one that was never tried in a situation
    upside: float  # by how much a step may beat its cell's mean
    certainty: float  # from 0 to 1: how far one try of a cell tells all
    usual_tries: float  # of a cell
    discount: float


class Hopes(NamedTuple):
    """An open hash table of situations."""

    mask: Array  # int64[word]: the features that tell situations apart
    keys: Array  # int64[slot]
    cells: Array  # float32[slot, action, (TRIES, VARIANCE, LATER)]
    vacancies: Array  # int64[1]: how many more situations it takes. Further ones always look untried
    restart: Array  # float64[1]: what hope adds to the value of a new episode
    prospects: Prospects


@lean
def chance_of_random(steps: int, exploration: float, curiosity: float, tuning: Tuning) -> float:
    """A newborn babbles, since it cannot yet know which situations differ. The sum over a life is bounded."""
    babbling = min(1.0, curiosity) / (1 + (steps / tuning.babble) ** 2) if tuning.babble else 0.0
    return exploration + (1 - exploration) * babbling


@lean
def bonus(tries: float, variance: float, prospects: Prospects, tuning: Tuning) -> float:
    """Bernstein's bound, at the confidence of MOSS (Audibert and Bubeck, 2009): none for one tried as much as usual."""
    if tries >= prospects.usual_tries:
        return 0.0
    share = np.log(prospects.usual_tries / tries) / tries
    return float(tuning.confidence * (np.sqrt(variance * share) + prospects.upside * share))


@lean
def unknown(tries: float, prospects: Prospects, tuning: Tuning) -> float:
    return float((tuning.fading * (1 - prospects.certainty)) ** tries)


@lean
def hope_of(cell: Array, action: int, prospects: Prospects, tuning: Tuning) -> float:
    tries = float(cell[TRIES])
    if tries == 0:
        return float(prospects.most[action])
    known = bonus(tries, cell[VARIANCE], prospects, tuning) + cell[LATER]
    return float(known + unknown(tries, prospects, tuning) * (prospects.most[action] - known))


@lean
def find_hopes(hopes: Hopes, features: Array, tuning: Tuning, out: Array) -> None:
    """An untried action may lead wherever the tried ones do, so it has at least their hope."""
    cells = hopes.cells[slot_of(hopes.keys, digest(features, hopes.mask))]
    prospects = hopes.prospects
    highest = 0.0
    for action in range(len(out)):
        out[action] = hope_of(cells[action], action, prospects, tuning)
        highest = max(highest, out[action] * (cells[action, TRIES] > 0))
    for action in range(len(out)):
        if cells[action, TRIES] == 0:
            out[action] = max(out[action], highest + (1 - prospects.certainty) * out[action])
        out[action] *= prospects.scale


@lean
def note_try(hopes: Hopes, features: Array, action: int, gain: float, error: float) -> None:
    """`gain` is what hope added to the best value of the situation that it led to.

    As far as one try tells all, the step's `error` is taken in too. That ends a circle before the next planning.
    """
    key, prospects = digest(features, hopes.mask), hopes.prospects
    slot = slot_of(hopes.keys, key)
    if hopes.keys[slot] != key:
        if hopes.vacancies[0] == 0:
            return
        hopes.keys[slot] = key
        hopes.vacancies[0] -= 1
    cell = hopes.cells[slot, action]
    cell[TRIES] += 1
    later = (prospects.discount * gain + prospects.certainty * error) / prospects.scale
    cell[LATER] += max(1 / cell[TRIES], prospects.certainty) * (
        min(MOST_LATER, max(-MOST_LATER, later)) - cell[LATER]
    )


@inner
def table_for(mask: Array, situations: int, prospects: Prospects) -> Hopes:
    """Large enough for this many situations, and for as many new ones."""
    vacancies = situations + FEWEST_VACANCIES
    slots = table_size(situations + vacancies)
    cells = np.zeros((slots, len(prospects.most), 3), np.float32)
    return Hopes(mask, np.zeros(slots, np.int64), cells, np.full(1, vacancies), np.zeros(1), prospects)


@kernel
def newborn_hopes(mask: Array, actions: int) -> Hopes:
    return table_for(mask, 0, Prospects(1.0, np.ones(actions), 0.0, 0.0, 0.0, 0.0))


@inner
def prospects_of(experience: Experience, outlook: Outlook, luck: Array, tuning: Tuning) -> Prospects:
    """Hope for the untried grows as other actions are tried more often, and as one try comes to tell all.

    It is less in a world that kills. Once the world has changed, it is at least the range of rewards. At most it is
    the best reward for good, unless the action has ended the episode wherever it was tried.
    """
    situations, scale, actions = outlook.situations, reward_range(experience), outlook.q.shape[2]
    going_on = group_sums(situations.edge_cell, situations.edge_rows, len(situations.cell_rows))
    tried, survived = np.ones(actions), np.ones(actions)
    for cell, action in enumerate(situations.cell_action):
        tried[action] += 1
        survived[action] += going_on[cell] > 0
    usual = len(luck) / len(situations.cell_rows)
    certainty = outlook.sureness * (1 - np.count_nonzero(luck) / len(luck))
    most, future = np.empty(actions), (horizon(outlook.discount) - 1) * (len(situations.edge_cell) > 0)
    hope = tuning.hope * (tuning.daring if experience.died.any() else 1.0)
    usually = hope * usual**2 / (1 - certainty) + experience.stale.any()
    for action in range(actions):
        most[action] = min(usually, 1 + future * survived[action] / tried[action])
    return Prospects(
        scale, most, luck.max() / scale * (1 - certainty) ** 2, certainty, usual, outlook.discount
    )


@kernel
def survey(experience: Experience, outlook: Outlook, mask: Array, tuning: Tuning) -> Hopes:
    """The hopes that these steps leave. One from before the world changed does not count as a try."""
    situations = outlook.situations
    luck = residuals(
        mean_over_needs(targets_of(outlook, outlook.q).reshape(len(outlook.rewards), -1, 1)).ravel(),
        situations.row_cell,
    )
    prospects = prospects_of(experience, outlook, luck, tuning)
    hopes, slots = table_for(mask, len(outlook.q), prospects), np.empty(len(outlook.q), np.int64)
    for situation, key in enumerate(situations.digests):
        slots[situation] = slot_of(hopes.keys, key)
        hopes.keys[slots[situation]] = key
    for row, cell in enumerate(situations.row_cell):
        own = hopes.cells[slots[situations.cell_situation[cell]], situations.cell_action[cell]]
        own[TRIES] += not experience.stale[row]
        own[VARIANCE] += (luck[row] / prospects.scale) ** 2 / situations.cell_rows[cell]
    spread(experience, outlook, hopes, slots, tuning)
    return hopes


@inner
def spread(experience: Experience, outlook: Outlook, hopes: Hopes, slots: Array, tuning: Tuning) -> None:
    """Fills in what hope adds after each cell. An episode's end, but for a death, leads to another's start."""
    situations, prospects, q = outlook.situations, hopes.prospects, mean_over_needs(outlook.q)
    at_once, known = np.empty(q.shape), np.empty(len(situations.cell_rows))
    for situation, slot in enumerate(slots):
        for action in range(q.shape[2]):
            q[situation, 0, action] /= prospects.scale
            at_once[situation, 0, action] = q[situation, 0, action] + hope_of(
                hopes.cells[slot, action], action, prospects, tuning
            )
    for cell, situation in enumerate(situations.cell_situation):
        known[cell] = 1 - unknown(
            float(hopes.cells[slots[situation], situations.cell_action[cell], TRIES]), prospects, tuning
        )
    starts, endings = np.zeros(len(q)), np.zeros(len(known))
    for row, cell in enumerate(situations.row_cell):
        starts[situations.cell_situation[cell]] += experience.follows[row] == 0
        endings[cell] += experience.terminal[row] and not experience.died[row]

    hopeful, nothing, episodes = at_once.copy(), np.zeros((len(known), 1)), max(1.0, starts.sum())
    plain = cell_targets(situations, nothing, q, prospects.discount, np.inf)
    for _ in range(
        min(sweeps_for(situations, tuning.sweeps), int(horizon(prospects.discount) + tuning.sweeps))
    ):
        sums, restart = cell_targets(situations, nothing, hopeful, prospects.discount, np.inf), 0.0
        for situation, count in enumerate(starts):
            if count:
                restart += count / episodes * (hopeful[situation].max() - q[situation].max())
        for cell, situation in enumerate(situations.cell_situation):
            later = (
                sums[cell, 0] - plain[cell, 0] + prospects.discount * endings[cell] * restart
            ) / situations.cell_rows[cell]
            action = situations.cell_action[cell]
            hopes.cells[slots[situation], action, LATER] = later
            hopeful[situation, 0, action] = at_once[situation, 0, action] + known[cell] * later
        hopes.restart[0] = restart * prospects.scale
