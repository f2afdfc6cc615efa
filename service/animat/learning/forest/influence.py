"""Which features the animat can influence, judged from when they change. The tests run on bit columns."""

from typing import NamedTuple

import numpy as np

from animat.learning.experience import Experience
from animat.learning.kernels import Array, inner, lean, lowest_bit, mask_of, popcount
from animat.learning.significance import chi_squared_bound, g_statistic

STILL, CHANGING, INFLUENCED, PROVEN = range(4)  # a feature's standing


class BitColumns(NamedTuple):
    """Experience turned on its side: each is indexed [column, word], with a bit per step."""

    before: Array  # per feature
    changed: Array  # per feature; never set where the episode terminated
    taken: Array  # per action
    going_on: Array  # one column: the episode did not terminate


@inner
def transpose(experience: Experience, wanted: Array) -> BitColumns:
    """The columns of features that are not `wanted` stay empty."""
    words, features, mask = (len(experience.action) + 63) // 64, len(wanted), mask_of(wanted)
    columns = BitColumns(
        np.zeros((features, words), np.int64),
        np.zeros((features, words), np.int64),
        np.zeros((experience.allowed.shape[1], words), np.int64),
        np.zeros((1, words), np.int64),
    )
    for row, action in enumerate(experience.action):
        place, bit, going_on = row >> 6, 1 << (row & 63), not experience.terminal[row]
        columns.taken[action, place] |= bit
        columns.going_on[0, place] |= bit * going_on
        for word in range(experience.before.shape[1]):
            bits, after = experience.before[row, word] & mask[word], experience.after[row, word] & mask[word]
            mark(columns.before, word, bits, place, bit)
            mark(columns.changed, word, (bits ^ after) * going_on, place, bit)
    return columns


@lean
def mark(columns: Array, word: int, bits: int, place: int, bit: int) -> None:
    while bits:
        columns[64 * word + lowest_bit(bits), place] |= bit
        bits &= bits - 1


@inner
def ones(columns: Array) -> Array:
    counts = np.zeros(len(columns), np.int64)
    for column in range(len(columns)):
        for word in range(columns.shape[1]):
            counts[column] += popcount(columns[column, word])
    return counts


@lean
def dependence(columns: BitColumns, feature: int, causes: Array, summed: bool) -> float:
    """How strongly the feature's changes depend on the causes, given its own state: the largest test, or the sum."""
    words = columns.before.shape[1]
    on, changed, going_on = columns.before[feature], columns.changed[feature], columns.going_on[0]
    rows = rows_on = changes = changes_on = 0
    for word in range(words):
        rows, rows_on = rows + popcount(going_on[word]), rows_on + popcount(going_on[word] & on[word])
        changes = changes + popcount(changed[word])
        changes_on = changes_on + popcount(changed[word] & on[word])
    result = 0.0
    for cause in range(len(causes)):
        present = present_on = both = both_on = 0
        for word in range(words):
            here = causes[cause, word] & going_on[word]
            present, present_on = present + popcount(here), present_on + popcount(here & on[word])
            here &= changed[word]
            both, both_on = both + popcount(here), both_on + popcount(here & on[word])
        statistic = g_statistic(float(both_on), float(changes_on), float(present_on), float(rows_on))
        statistic += g_statistic(
            float(both - both_on),
            float(changes - changes_on),
            float(present - present_on),
            float(rows - rows_on),
        )
        result = result + statistic if summed else max(result, statistic)
    return result


@inner
def admit(
    columns: BitColumns, causes: Array, summed: bool, chance: float, standing: Array, new: Array
) -> None:
    """Raises the standing of the changing features that depend on the causes, and marks them as new."""
    freedom, tests = (2.0 * len(causes), 1) if summed else (2.0, len(causes))
    likely = chi_squared_bound(freedom, chance / tests)
    certain = chi_squared_bound(freedom, chance**2 / tests)
    for feature in range(len(standing)):
        statistic = dependence(columns, feature, causes, summed) if standing[feature] == CHANGING else 0.0
        if statistic > likely:
            standing[feature], new[feature] = PROVEN if statistic > certain else INFLUENCED, True


@inner
def as_causes(columns: BitColumns, new: Array) -> Array:
    """Two columns for each new feature, its state and its changes. It is no longer new then."""
    causes, count = np.empty((2 * len(new), columns.before.shape[1]), np.int64), 0
    for feature in range(len(new)):
        if new[feature]:
            for word in range(causes.shape[1]):
                causes[count, word] = columns.before[feature, word]
                causes[count + 1, word] = columns.changed[feature, word]
            new[feature], count = False, count + 2
    return causes[:count]


@inner
def find_influenced(
    columns: BitColumns, proven: Array, explaining: Array, sensed: int, chance: float
) -> Array:
    """Each feature's standing: whether its changes depend on the action, on explaining features, or on such ones.

    Only the first `sensed` are tested, and not those already proven. `chance` is that of admitting any one wrongly.
    """
    changes, standing, new = ones(columns.changed), np.full(len(proven), STILL), proven.copy()
    for feature in range(sensed):
        standing[feature] = PROVEN if proven[feature] else CHANGING if changes[feature] else STILL
        new[feature] |= explaining[feature]
    for summed in (True, False):
        admit(columns, columns.taken, summed, chance, standing, new)
    for feature in range(sensed):
        if explaining[feature] and standing[feature] == CHANGING:
            standing[feature] = STILL  # or it would be found to depend on itself
    while new.any():
        admit(columns, as_causes(columns, new), False, chance, standing, new)
    return standing


@inner
def steered(experience: Experience, influenced: Array, chance: float) -> Array:
    """Those of the influenced features that go back to actions, not just to a feature that explains rewards."""
    result, none = influenced.copy(), np.zeros(len(influenced), np.bool_)
    for feature, standing in enumerate(
        find_influenced(transpose(experience, influenced), none, none, len(none), chance)
    ):
        result[feature] = standing >= INFLUENCED
    return result


@inner
def change_by_themselves(columns: BitColumns, features: Array, chance: float) -> bool:
    """Whether these features, together, have changed more often than there are actions, and whatever the action."""
    pooled: Array = np.zeros(columns.going_on.shape, np.int64)
    for feature in range(len(features)):
        for word in range(pooled.shape[1] if features[feature] else 0):
            pooled[0, word] |= columns.changed[feature, word]
    together = BitColumns(np.zeros(pooled.shape, np.int64), pooled, columns.taken, columns.going_on)
    bound = chi_squared_bound(float(len(columns.taken)), chance)
    return bool(ones(pooled)[0] > len(columns.taken) and dependence(together, 0, columns.taken, True) < bound)
