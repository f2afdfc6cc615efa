"""What the order of steps shows of a world that is not fully seen.

A step's luck is what its outcome had beyond the mean of steps like it. If the features told all, nothing earlier could
predict it. `earlier` gives each row's previous row in its episode, or -1.
"""

import numpy as np

from animat.learning.experience import Experience, earlier_rows
from animat.learning.groups import column_of, group_sums, residuals
from animat.learning.kernels import Array, fold, inner, kernel
from animat.learning.needs import horizon
from animat.learning.outlook import Outlook, arrival_values, mean_over_needs, targets_of
from animat.learning.significance import chance_after, chi_squared_bound
from animat.learning.situations import number, paired
from animat.learning.tuning import Tuning

SHORTFALL, WEIGHT, VARIANCE = range(3)


@inner
def retry_shortfalls(outlook: Outlook, earlier: Array, tuning: Tuning) -> Array:
    """Whether an action that is soon tried again leads somewhere worse than a first try, as at an unsensed wall.

    Indexed [cell, column]. Over any cells, the sum of SHORTFALL over that of WEIGHT is by how much. The sum of VARIANCE
    is that of SHORTFALL if it does not.
    """
    situations, fates, retried = outlook.situations, np.empty(len(earlier)), np.empty(len(earlier))
    futures = arrival_values(situations, mean_over_needs(outlook.q), outlook.ceiling)
    for row, cell in enumerate(situations.row_cell):
        previous = earlier[row]
        for _ in range(int(tuning.soon)):
            if previous >= 0 and situations.row_cell[previous] != cell:
                previous = earlier[previous]
        retried[row] = previous >= 0 and situations.row_cell[previous] == cell
        fates[row] = outlook.discount * futures[situations.row_arrival[row], 0]
    luck, again = residuals(fates, situations.row_cell), residuals(retried, situations.row_cell)
    sums = np.zeros((len(situations.cell_rows), 3))
    for row, cell in enumerate(situations.row_cell):
        sums[cell, SHORTFALL] -= luck[row] * again[row]
        sums[cell, WEIGHT] += again[row] ** 2
        sums[cell, VARIANCE] += (luck[row] * again[row]) ** 2
    return sums


@inner
def later_luck(targets: Array, groups: Array, earlier: Array, trace: float) -> Array:
    """For each row, the luck of the steps after it, each weighted by `trace` once more than the one before."""
    total, later = residuals(targets, groups), np.zeros(len(targets))
    for row in range(len(total) - 1, -1, -1):
        if earlier[row] >= 0:
            total[earlier[row]] += trace * total[row]
    # What a group's steps usually meet is in that group's own value, and must not count twice.
    for row, beyond in enumerate(residuals(total, groups)):
        if earlier[row] >= 0:
            later[earlier[row]] = trace * beyond
    return later


@inner
def stretches(earlier: Array, trace: float) -> Array:
    """Numbers runs of steps that are so long that their later luck is nearly independent."""
    stretch, length, longest = np.arange(len(earlier)), np.zeros(len(earlier)), 2 * horizon(trace)
    for row, previous in enumerate(earlier):
        if previous >= 0 and length[previous] < longest:
            stretch[row], length[row] = stretch[previous], length[previous] + 1
    return stretch


@inner
def robust_scores(values: Array, groups: Array, stretch: Array) -> Array:
    """For each group, the squared z-score of its values' sum, where those of one stretch may go together."""
    keys = np.empty(len(values), np.int64)
    for row, group in enumerate(groups):
        keys[row] = paired(fold(0, group), stretch[row])
    part, first = number(keys)
    scores, squares = group_sums(groups, values, groups.max() + 1), np.zeros(groups.max() + 1)
    for index, total in enumerate(group_sums(part, values, len(first))):
        squares[groups[first[index]]] += total**2
    for group, square in enumerate(squares):
        scores[group] = scores[group] ** 2 / square if square else 0.0
    return scores


@kernel
def credited_rewards(experience: Experience, outlook: Outlook, tuning: Tuning) -> Array:
    """The rewards, each less the bad luck that its cell can be shown to bring later.

    Good luck is not added: on a way that leads in a circle it would be counted for ever.
    """
    cells, rows = outlook.situations.row_cell, outlook.situations.cell_rows
    rewards, targets = outlook.rewards.copy(), targets_of(outlook, outlook.q)
    earlier, trace = earlier_rows(experience), tuning.trace * outlook.discount
    stretch = stretches(earlier, trace)
    bound = chi_squared_bound(1.0, chance_after(len(cells), tuning) / len(rows))
    for need in range(rewards.shape[1]):
        later = later_luck(column_of(targets, need), cells, earlier, trace)
        scores, sums = robust_scores(later, cells, stretch), group_sums(cells, later, len(rows))
        for row, cell in enumerate(cells):
            rewards[row, need] += min(0.0, sums[cell]) / rows[cell] * (scores[cell] > bound)
    return rewards
