"""Which features the animat can influence, judged from when they change. The tests run on bit columns."""

from typing import NamedTuple

import numpy as np

from animat.learning.forest.experience import Experience
from animat.learning.kernels import Array, kernel, lowest_bit, popcount


class BitColumns(NamedTuple):
    """Experience turned on its side: each is indexed [column, word], with a bit per step."""

    before: Array  # per feature
    changed: Array  # per feature; never set where the episode terminated
    taken: Array  # per action
    going_on: Array  # one column: the episode did not terminate


@kernel
def transpose(experience: Experience, features: int) -> BitColumns:
    words = (len(experience.action) + 63) // 64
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
            bits = experience.before[row, word]
            mark(columns.before, word, bits, place, bit)
            mark(columns.changed, word, (bits ^ experience.after[row, word]) * going_on, place, bit)
    return columns


@kernel
def mark(columns: Array, word: int, bits: int, place: int, bit: int) -> None:
    while bits:
        columns[64 * word + lowest_bit(bits), place] |= bit
        bits &= bits - 1


@kernel
def ones(columns: Array) -> Array:
    counts = np.zeros(len(columns), np.int64)
    for column in range(len(columns)):
        for word in range(columns.shape[1]):
            counts[column] += popcount(columns[column, word])
    return counts


@kernel
def g_statistic(both: float, first: float, second: float, total: float) -> float:
    """The likelihood-ratio test of a 2x2 table, from its margins and one cell. Chi-squared if independent."""
    statistic = 0.0
    for seen, rows, columns in (
        (both, first, second),
        (first - both, first, total - second),
        (second - both, total - first, second),
        (total - first - second + both, total - first, total - second),
    ):
        if seen > 0:
            statistic += 2 * seen * np.log(seen * total / (rows * columns))
    return statistic


@kernel
def dependence(columns: BitColumns, feature: int, causes: Array, summed: bool) -> float:
    """How strongly the feature's changes depend on the causes, given its own state: the largest test, or the sum."""
    words = columns.before.shape[1]
    on, changed, going_on = columns.before[feature], columns.changed[feature], columns.going_on[0]
    rows = rows_on = changes = changes_on = 0
    for word in range(words):
        rows, rows_on = rows + popcount(going_on[word]), rows_on + popcount(going_on[word] & on[word])
        changes, changes_on = (
            changes + popcount(changed[word]),
            changes_on + popcount(changed[word] & on[word]),
        )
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


@kernel
def dependences(columns: BitColumns, features: Array, causes: Array, summed: bool) -> Array:
    statistics = np.empty(len(features))
    for place, feature in enumerate(features):
        statistics[place] = dependence(columns, feature, causes, summed)
    return statistics


def chi_squared_bound(freedom: float, chance: float) -> float:
    """A value that chi-squared exceeds with about this chance (Wilson and Hilferty, 1931)."""
    tail = -2 * np.log(chance)
    normal = np.sqrt(tail - np.log(2 * np.pi * tail))
    return float(freedom * (1 - 2 / (9 * freedom) + normal * np.sqrt(2 / (9 * freedom))) ** 3)


def find_influenced(
    columns: BitColumns, proven: Array, eligible: Array, chance: float
) -> tuple[Array, Array]:
    """The features whose changes depend on the action, or on such features. Also those beyond doubt.

    `chance` is that of admitting any one feature wrongly. Proven features are not tested again.
    """
    influenced, proven, actions = proven.copy(), proven.copy(), len(columns.taken)
    changing = eligible & (ones(columns.changed) > 0)

    def admit(causes: Array, summed: bool) -> Array:
        tested = np.flatnonzero(changing & ~influenced)
        statistics = dependences(columns, tested, causes, summed)
        freedom, tests = (2 * actions, 1) if summed else (2, len(causes))
        proven[tested[statistics > chi_squared_bound(freedom, 1e-5 * chance / tests)]] = True
        found = tested[statistics > chi_squared_bound(freedom, chance / tests)]
        influenced[found] = True
        return found

    admit(columns.taken, True)
    admit(columns.taken, False)
    found = np.flatnonzero(influenced)
    while len(found):
        found = admit(np.concatenate([columns.before[found], columns.changed[found]]), False)
    return influenced, proven
