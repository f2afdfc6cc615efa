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
from animat.learning.situations import Situations, digest, number, paired
from animat.learning.tuning import Tuning

SHORTFALL, WEIGHT, VARIANCE = range(3)


@inner
def luck_of_arrivals(outlook: Outlook) -> Array:
    situations = outlook.situations
    futures = arrival_values(situations, mean_over_needs(outlook.q), outlook.ceiling)
    fates = np.empty(len(situations.row_cell))
    for row, arrival in enumerate(situations.row_arrival):
        fates[row] = outlook.discount * futures[arrival, 0]
    return residuals(fates, situations.row_cell)


@inner
def retry_shortfalls(situations: Situations, luck: Array, earlier: Array, tuning: Tuning) -> Array:
    """Whether an action that is soon tried again leads somewhere worse than a first try, as at an unsensed wall.

    Indexed [cell, column]. Over any cells, the sum of SHORTFALL over that of WEIGHT is by how much. The sum of VARIANCE
    is that of SHORTFALL if it does not.
    """
    retried = np.empty(len(earlier))
    for row, cell in enumerate(situations.row_cell):
        previous = earlier[row]
        for _ in range(int(tuning.soon)):
            if previous >= 0 and situations.row_cell[previous] != cell:
                previous = earlier[previous]
        retried[row] = previous >= 0 and situations.row_cell[previous] == cell
    again, sums = residuals(retried, situations.row_cell), np.zeros((len(situations.cell_rows), 3))
    for row, cell in enumerate(situations.row_cell):
        sums[cell, SHORTFALL] -= luck[row] * again[row]
        sums[cell, WEIGHT] += again[row] ** 2
        sums[cell, VARIANCE] += (luck[row] * again[row]) ** 2
    return sums


@inner
def stalled_steps(experience: Experience, influenced: Array) -> Array:
    """1 for each step that changed none of the features in this mask."""
    stalled = np.empty(len(experience.action))
    for row, terminal in enumerate(experience.terminal):
        same = digest(experience.before[row], influenced) == digest(experience.after[row], influenced)
        stalled[row] = same and not terminal
    return stalled


@inner
def stickiness(experience: Experience, cells: Array, stalled: Array, earlier: Array, tuning: Tuning) -> float:
    """A lower bound on the share of its chance to get on that an action loses, if it has just stalled.

    The share is 1 at an unsensed wall and 0 on ice. It is one figure for the world, so a few retries anywhere show it.
    """
    retried = np.empty(len(earlier))
    for row, previous in enumerate(earlier):
        same = previous >= 0 and experience.action[previous] == experience.action[row]
        retried[row] = same and stalled[previous] > 0
    beyond, again, sums = residuals(stalled, cells), residuals(retried, cells), np.zeros((cells.max() + 1, 4))
    for row, cell in enumerate(cells):
        sums[cell, 0] += 1
        sums[cell, 1] += stalled[row]
        sums[cell, 2] += again[row] ** 2
        sums[cell, 3] += again[row] * beyond[row]
    excess = most = variance = 0.0
    for cell in range(len(sums)):
        rows, stalls, weight = sums[cell, 0], sums[cell, 1], sums[cell, 2]
        if 0 < stalls < rows:
            excess, most = excess + sums[cell, 3], most + weight * (1 - stalls / rows)
            variance += weight * stalls * (1 - stalls / rows) / (rows - 1)
    return min(1.0, max(0.0, excess - tuning.aliased * variance**0.5) / most) if most else 0.0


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
