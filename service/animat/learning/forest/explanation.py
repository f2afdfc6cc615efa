"""Which features that the animat cannot influence still explain its rewards or its errors."""

import numpy as np

from animat.learning.forest.influence import BitColumns, chi_squared_bound
from animat.learning.kernels import Array, kernel, lowest_bit, popcount

FEWEST_ROWS = 8  # in a group that counts as a test: smaller ones cannot score high enough to pass
PAIR_WORDS = 64  # the search over pairs reads this many words of the latest steps


@kernel
def residuals(values: Array, groups: Array) -> Array:
    """Each value less its group's mean."""
    sums, rows = np.zeros(groups.max() + 1), np.zeros(groups.max() + 1)
    for row, group in enumerate(groups):
        sums[group] += values[row]
        rows[group] += 1
    left = np.empty(len(values))
    for row, group in enumerate(groups):
        left[row] = values[row] - sums[group] / rows[group]
        if abs(left[row]) < 1e-9 * abs(values[row]):
            left[row] = 0  # only rounding
    return left


@kernel
def scores(
    features: Array,
    candidates: Array,
    left: Array,
    order: Array,
    groups: Array,
    action: Array,
    actions: int,
    floor: float,
) -> tuple[Array, Array, int]:
    """Squared z-scores of each candidate against the residuals `left`, within groups that `order` sorts.

    Returns them pooled over each action's groups, [action, feature]; the largest in any one group, [feature];
    and how many groups were tested.
    """
    width = 64 * len(candidates)
    sums, variances = np.zeros((actions, width)), np.zeros((actions, width))
    alone, own_sums, own_rows = np.zeros(width), np.zeros(width), np.zeros(width)
    seen, start, tested = np.zeros(len(candidates), np.int64), 0, 0
    while start < len(order):
        end, squares = start, 0.0
        while end < len(order) and groups[order[end]] == groups[order[start]]:
            squares += left[order[end]] ** 2
            end += 1
        members, start = order[start:end], end
        if squares == 0:
            continue
        for row in members:
            for word in range(len(candidates)):
                bits = features[row, word] & candidates[word]
                seen[word] |= bits
                while bits:
                    feature = 64 * word + lowest_bit(bits)
                    bits &= bits - 1
                    own_sums[feature] += left[row]
                    own_rows[feature] += 1
        rows = len(members)
        squares += rows * floor**2
        tested += rows >= FEWEST_ROWS
        for word in range(len(candidates)):
            while seen[word]:
                feature = 64 * word + lowest_bit(seen[word])
                seen[word] &= seen[word] - 1
                # The variance of the sum if the feature were shuffled within the group.
                variance = squares * own_rows[feature] * (rows - own_rows[feature]) / (rows * (rows - 1))
                if variance > 0:
                    sums[action[members[0]], feature] += own_sums[feature]
                    variances[action[members[0]], feature] += variance
                    alone[feature] = max(alone[feature], own_sums[feature] ** 2 / variance)
                own_sums[feature] = own_rows[feature] = 0
    return sums**2 / (variances + 1e-300), alone, tested


def _strongest(statistics: Array, bound: float) -> list[int]:
    """Only one, and the first of equals, since features that say the same would all pass."""
    strongest = statistics.max()
    return [int(np.argmax(statistics >= strongest * (1 - 1e-9)))] if strongest > bound else []


def find_explaining(
    features: Array, candidates: Array, left: Array, groups: Array, action: Array, chance: float, floor: float
) -> list[int]:
    """The candidates that explain the residuals `left`, which are taken to be at least `floor` in size."""
    if not left.any():
        return []
    actions = int(action.max()) + 1
    pooled, alone, tested = scores(
        features, candidates, left, np.argsort(groups, kind="stable"), groups, action, actions, floor
    )
    found = [feature for own in pooled for feature in _strongest(own, chi_squared_bound(1, chance / actions))]
    return found or _strongest(alone, chi_squared_bound(1, 0.1 * chance / max(1, tested)))


@kernel
def best_pair(before: Array, high: Array, low: Array) -> tuple[int, int, float]:
    """The two features whose joint reading best tells high steps from low, beyond what each does alone."""
    features, words = before.shape
    highs = lows = 0
    for word in range(words):
        highs, lows = highs + popcount(high[word]), lows + popcount(low[word])
    rows, in_high, in_low = highs + lows, np.zeros(features), np.zeros(features)
    for feature in range(features):
        for word in range(words):
            in_high[feature] += popcount(before[feature, word] & high[word])
            in_low[feature] += popcount(before[feature, word] & low[word])
    best = 0, 0, 0.0
    for first in range(features):
        p = (in_high[first] + in_low[first]) / rows
        for second in range(first):
            q = (in_high[second] + in_low[second]) / rows
            if min(p, 1 - p) * min(q, 1 - q) * min(highs, lows) < 3:
                continue  # too few steps for the test to hold
            both_high = both_low = 0
            for word in range(words):
                both = before[first, word] & before[second, word]
                both_high, both_low = (
                    both_high + popcount(both & high[word]),
                    both_low + popcount(both & low[word]),
                )
            # The means of (x - p)(y - q) on each side, and its variance over both.
            mean_high = (both_high - q * in_high[first] - p * in_high[second]) / highs
            mean_low = (both_low - q * in_low[first] - p * in_low[second]) / lows
            covariance = (both_high + both_low) / rows - p * q
            variance = p * (1 - p) * q * (1 - q) + covariance * ((1 - 2 * p) * (1 - 2 * q) - covariance)
            if variance > 1e-9:
                score = (mean_high - mean_low) ** 2 / (variance * (1 / highs + 1 / lows))
                if score > best[2]:
                    best = first, second, score
    return best


def find_pair(columns: BitColumns, left: Array, action: Array, chance: float) -> list[int]:
    """Joint causes, such as an exclusive or, which no test of one feature sees."""
    recent = slice(-PAIR_WORDS, None)
    unexplained = (action == np.argmax(np.bincount(action, left**2))) * left
    large = 0.1 * np.abs(unexplained).max()
    high, low = (
        np.packbits(np.pad(side, (0, -len(side) % 64)), bitorder="little").view(np.int64)[recent]
        for side in (unexplained > large, unexplained < -large)
    )
    if not (high.any() and low.any()):
        return []
    first, second, score = best_pair(np.ascontiguousarray(columns.before[:, recent]), high, low)
    return [first, second] if score > chi_squared_bound(1, 0.2 * chance / len(columns.before)) else []


def makes_no_difference(outcomes: list[Array], matched: Array, on: Array, action: Array) -> bool:
    """Whether steps that differ only in one feature, and so share a group in `matched`, show it to be idle.

    Without enough such steps, nothing is shown.
    """
    rows, rows_on = np.bincount(matched), np.bincount(matched, on)
    compared = (rows_on > 0) & (rows_on < rows)
    if rows[compared].sum() < 0.3 * len(on):
        return False
    group_action = np.zeros(len(rows), np.int64)
    group_action[matched] = action
    for outcome in outcomes:
        left = residuals(outcome, matched)
        sums = np.bincount(matched, left * on)
        variances = (
            np.bincount(matched, left**2) * rows_on * (rows - rows_on) / np.maximum(1, rows * (rows - 1))
        )
        tested = variances > 0
        if tested.any():
            each = sums[tested] ** 2 / variances[tested]
            pooled = np.bincount(group_action, sums) ** 2 / (np.bincount(group_action, variances) + 1e-300)
            if each.sum() > chi_squared_bound(len(each), 1e-4) or max(
                each.max(), pooled.max()
            ) > chi_squared_bound(1, 1e-3 / len(each)):
                return False
    return True
