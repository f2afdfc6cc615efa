"""Which features that the animat cannot influence still explain its rewards or its errors."""

import numpy as np

from animat.learning.forest.influence import BitColumns
from animat.learning.groups import group_sizes, group_sums, residuals, sort_by_group
from animat.learning.kernels import Array, inner, lean, lowest_bit, popcount, set_bit
from animat.learning.significance import chi_squared_bound, g_statistic

MAX_PAIR_WORDS = 64  # the search over pairs reads this many words of the latest steps


@inner
def scores(
    before: Array, pools: Array, candidates: Array, left: Array, groups: Array
) -> tuple[Array, Array, int]:
    """Squared z-scores of each candidate against the residuals `left`, within groups.

    Returns them pooled over the groups of each of `pools`, such as an action, [pool, feature]; the largest in any
    one group, [feature]; and how many groups were tested.
    """
    width, actions = 64 * len(candidates), pools.max() + 1
    sums, variances = np.zeros((actions, width)), np.zeros((actions, width))
    alone, own_sums, own_rows = np.zeros(width), np.zeros(width), np.zeros(width)
    seen, tested = np.zeros(len(candidates), np.int64), 0
    order, starts = sort_by_group(groups)
    for group in range(len(starts) - 1):
        rows, squares = starts[group + 1] - starts[group], 0.0
        for place in range(starts[group], starts[group + 1]):
            squares += left[order[place]] ** 2
        if squares == 0:
            continue
        for row in order[starts[group] : starts[group + 1]]:
            for word in range(len(candidates)):
                bits = before[row, word] & candidates[word]
                seen[word] |= bits
                while bits:
                    feature = 64 * word + lowest_bit(bits)
                    bits &= bits - 1
                    own_sums[feature] += left[row]
                    own_rows[feature] += 1
        action = pools[order[starts[group]]]
        tested += 1
        for word in range(len(candidates)):
            while seen[word]:
                feature = 64 * word + lowest_bit(seen[word])
                seen[word] &= seen[word] - 1
                # The variance of the sum if the feature were shuffled within the group.
                variance = squares * own_rows[feature] * (rows - own_rows[feature]) / (rows * (rows - 1))
                if variance > 0:
                    sums[action, feature] += own_sums[feature]
                    variances[action, feature] += variance
                    alone[feature] = max(alone[feature], own_sums[feature] ** 2 / variance)
                own_sums[feature] = own_rows[feature] = 0
    for action in range(actions):
        for feature in range(width):
            sums[action, feature] = sums[action, feature] ** 2 / (variances[action, feature] + 1e-300)
    return sums, alone, tested


@lean
def admit_strongest(statistics: Array, bound: float, explaining: Array) -> bool:
    """Only one, and the first of equals, since features that say the same would all pass."""
    strongest = 0
    for feature in range(len(statistics)):
        if statistics[feature] > statistics[strongest] * (1 + 1e-9):
            strongest = feature
    if statistics[strongest] > bound:
        explaining[strongest] = True
    return bool(statistics[strongest] > bound)


@inner
def find_explaining(
    before: Array,
    pools: Array,
    candidates: Array,
    left: Array,
    groups: Array,
    chance: float,
    explaining: Array,
) -> bool:
    """Marks the candidates that explain the residuals `left`.

    Returns whether there were any.
    """
    pooled, alone, tested = scores(before, pools, candidates, left, groups)
    found, bound = False, chi_squared_bound(1.0, chance / len(pooled))
    for action in range(len(pooled)):
        found |= admit_strongest(pooled[action], bound, explaining)
    return found or admit_strongest(
        alone, chi_squared_bound(1.0, chance / max(len(pooled), tested)), explaining
    )


@inner
def best_pair(before: Array, high: Array, low: Array) -> tuple[int, int, float]:
    """The two features whose joint reading best tells high steps from low, beyond what each does alone."""
    features, words = len(before), range(max(0, len(high) - MAX_PAIR_WORDS), len(high))
    highs = lows = 0
    for word in words:
        highs, lows = highs + popcount(high[word]), lows + popcount(low[word])
    rows, in_high, in_low = highs + lows, np.zeros(features), np.zeros(features)
    for feature in range(features):
        for word in words:
            in_high[feature] += popcount(before[feature, word] & high[word])
            in_low[feature] += popcount(before[feature, word] & low[word])
    best = 0, 0, 0.0
    for first in range(features if highs and lows else 0):
        p = (in_high[first] + in_low[first]) / rows
        for second in range(first):
            q = (in_high[second] + in_low[second]) / rows
            both_high = both_low = 0
            for word in words:
                both = before[first, word] & before[second, word]
                both_high = both_high + popcount(both & high[word])
                both_low = both_low + popcount(both & low[word])
            # The means of (x - p)(y - q) on each side, and its variance over both.
            mean_high = (both_high - q * in_high[first] - p * in_high[second]) / highs
            mean_low = (both_low - q * in_low[first] - p * in_low[second]) / lows
            covariance = (both_high + both_low) / rows - p * q
            variance = p * (1 - p) * q * (1 - q) + covariance * ((1 - 2 * p) * (1 - 2 * q) - covariance)
            if variance > 1e-9:
                score = (mean_high - mean_low) ** 2 / (variance * (1 / highs + 1 / lows))
                if score > best[2] and min(p, 1 - p) * min(q, 1 - q) * min(highs, lows) < 3:
                    # With so few steps, the score overstates. The two being on together must also show by itself.
                    together = float(both_high + both_low)
                    score = min(score, g_statistic(float(both_high), together, float(highs), float(rows)))
                if score > best[2]:
                    best = first, second, score
    return best


@inner
def find_pair(columns: BitColumns, left: Array, actions: Array, chance: float, explaining: Array) -> None:
    """Marks joint causes, such as an exclusive or, which no test of one feature sees."""
    squares = np.zeros(len(columns.taken))
    for row, action in enumerate(actions):
        squares[action] += left[row] ** 2
    worst, words = squares.argmax(), columns.before.shape[1]
    high, low = np.zeros(words, np.int64), np.zeros(words, np.int64)
    for row, action in enumerate(actions):
        if action == worst and left[row]:
            set_bit(high if left[row] > 0 else low, row)
    first, second, score = best_pair(columns.before, high, low)
    if score > chi_squared_bound(1.0, chance / len(columns.before)):
        explaining[first] = explaining[second] = True


@inner
def makes_a_difference(outcomes: Array, matched: Array, on: Array, actions: Array, chance: float) -> bool:
    """Whether steps that differ only in one feature, and so share a group in `matched`, have different outcomes."""
    count, left = matched.max() + 1, residuals(outcomes, matched)
    rows, rows_on = group_sizes(matched, count), group_sums(matched, on, count)
    sums, squares, action = np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
    for row, group in enumerate(matched):
        sums[group] += left[row] * on[row]
        squares[group] += left[row] ** 2
        action[group] = actions[row]
    pooled, tests, total, strongest = np.zeros((action.max() + 1, 2)), 0, 0.0, 0.0
    for group in range(count):
        pairs = rows_on[group] * (rows[group] - rows_on[group])
        variance = squares[group] * pairs / max(1.0, rows[group] * (rows[group] - 1))
        if variance > 0:
            score = sums[group] ** 2 / variance
            tests, total, strongest = tests + 1, total + score, max(strongest, score)
            pooled[action[group], 0] += sums[group]
            pooled[action[group], 1] += variance
    for own in pooled:
        strongest = max(strongest, own[0] ** 2 / (own[1] + 1e-300))
    return tests > 0 and (
        total > chi_squared_bound(float(tests), chance) or strongest > chi_squared_bound(1.0, chance / tests)
    )
