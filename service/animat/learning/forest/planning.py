"""Definition 7 of the 2018 paper, swept over remembered steps: fitted Q-iteration (Ernst et al., 2005).

A concept's value is the mean of its steps' targets, r + discount * max Q(next). In those, a situation has values
of its own, which the trees' draw toward them with the weight of a few steps:

    Q(situation, action) = (sum of its targets + weight * the trees' value) / (its steps + weight)

The more deterministic the world, the less that weight. Where an action was never tried, the trees decide alone.
"""

import numpy as np

from animat.learning import decisions, wellbeing
from animat.learning.forest.trees import LEAF, Trees
from animat.learning.groups import ROUNDING
from animat.learning.kernels import Array, inner
from animat.learning.needs import horizon
from animat.learning.outlook import Outlook, cell_targets
from animat.learning.situations import Situations, cell_sums, sweeps_for
from animat.learning.tuning import Tuning
from animat.learning.wellbeing import Shifts


@inner
def situation_q(q: Array, deciding: Array) -> Array:
    """Global Q-values, indexed [situation, need, action], given each situation's deciding concepts."""
    values = np.empty((len(deciding), q.shape[1], q.shape[2]))
    for situation in range(len(deciding)):
        decisions.global_q(q, deciding[situation], values[situation])
    return values


@inner
def is_endless(outlook: Outlook) -> bool:
    """Whether raising all values alike would change no choice."""
    return bool(outlook.situations.edge_rows.sum() == len(outlook.rewards) and outlook.ceiling == np.inf)


@inner
def lift(outlook: Outlook, q: Array, lifted: Array) -> None:
    """In an endless world, adds to `lifted` what all of q lacks alike. Sweeps would take long to find that."""
    if not is_endless(outlook) or outlook.discount == 1:
        return
    situations = outlook.situations
    sums = cell_targets(
        situations, cell_sums(situations, outlook.rewards), q, outlook.discount, outlook.ceiling
    )
    for need in range(q.shape[1]):
        error = 0.0
        for cell, rows in enumerate(situations.cell_rows):
            error += (
                sums[cell, need]
                - rows * q[situations.cell_situation[cell], need, situations.cell_action[cell]]
            )
        for place in range(len(lifted)):
            for action in range(q.shape[2]):
                lifted[place, need, action] += error / len(outlook.rewards) / (1 - outlook.discount)


@inner
def has_settled(earlier: Array, later: Array, tolerance: float, endless: bool) -> bool:
    """Whether all values moved alike, which changes no choice. The end of an episode is one that never moves."""
    before, after = earlier.ravel(), later.ravel()
    low = high = after[0] - before[0] if endless else 0.0
    for place in range(len(after)):
        low, high = min(low, after[place] - before[place]), max(high, after[place] - before[place])
    return bool(high - low <= tolerance)


@inner
def blend(outlook: Outlook, targets: Array, tree_q: Array, tuning: Tuning) -> Array:
    situations, q, weight = outlook.situations, tree_q.copy(), tuning.trust * (1 - outlook.sureness)
    for cell, situation in enumerate(situations.cell_situation):
        for column in range(q.shape[1]):
            place = situation, column, int(situations.cell_action[cell])
            q[place] = (targets[cell, column] + weight * tree_q[place]) / (
                situations.cell_rows[cell] + weight
            )
    return q


@inner
def deepen(outlook: Outlook, gap: float, tuning: Tuning) -> Array:
    """Plans with the old trees' values held fixed. This finds the differences that the next trees must show."""
    situations, q, endless = outlook.situations, outlook.q, is_endless(outlook)
    rewards = cell_sums(situations, outlook.rewards)
    tolerance = tuning.settled * gap / horizon(outlook.discount)
    for _ in range(sweeps_for(situations, tuning.sweeps)):
        earlier = q
        q = blend(
            outlook,
            cell_targets(situations, rewards, q, outlook.discount, outlook.ceiling),
            outlook.q,
            tuning,
        )
        if has_settled(earlier, q, tolerance, endless):
            break
    return q


@inner
def node_sums(trees: Trees, leaves: Array, situations: Situations, by_cell: Array) -> Array:
    """Adds by_cell[cell, column] into every node that holds the cell, indexed [node, column, action]."""
    sums = np.zeros((len(trees.feature), by_cell.shape[1], situations.arrival_allowed.shape[1]))
    for cell, situation in enumerate(situations.cell_situation):
        for tree in range(leaves.shape[1]):
            for column in range(by_cell.shape[1]):
                sums[leaves[situation, tree], column, situations.cell_action[cell]] += by_cell[cell, column]
    for node in range(len(sums) - 1, -1, -1):
        if trees.feature[node] != LEAF:
            off = trees.child[node]
            for column in range(sums.shape[1]):
                for action in range(sums.shape[2]):
                    sums[node, column, action] = sums[off, column, action] + sums[off + 1, column, action]
    return sums


@inner
def node_values(trees: Trees, rows: Array, sums: Array, scale: float) -> Array:
    """Each node's mean target per action.

    An action that was never tried in a node has its parent's value, less what the tried ones fall short of theirs.
    It stays just below the best of those, on this `scale`, so that a guess never beats what is known.
    """
    q, parent = np.empty(sums.shape), np.arange(len(sums))
    for node, above in enumerate(parent):
        if trees.feature[node] != LEAF:
            parent[trees.child[node]] = parent[trees.child[node] + 1] = node
        for column in range(sums.shape[1]):
            total, shift, best, worst = 0.0, 0.0, -np.inf, np.inf
            for action, count in enumerate(rows[node, 0]):
                if count > 0:
                    mean = q[node, column, action] = sums[node, column, action] / count
                    total, shift = total + count, shift + count * (mean - q[above, column, action])
                    best, worst = max(best, mean), min(worst, mean)
            for action, count in enumerate(rows[node, 0]):
                if count == 0:
                    inherited = q[above, column, action] if above != node else worst
                    guess = max(min(inherited, worst), inherited + min(0.0, shift / total))
                    q[node, column, action] = min(guess, best - ROUNDING * (scale + abs(best)))
    return q


@inner
def plan(
    outlook: Outlook,
    shifts: Shifts,
    trees: Trees,
    leaves: Array,
    q: Array,
    gap: float,
    scale: float,
    tuning: Tuning,
) -> Array:
    """Each node's values, with the structure fixed. It starts from `q`, by situation.

    They are by need or, if there are any `shifts`, by point of the grid of levels.
    """
    situations, by_level = outlook.situations, len(shifts.chances) > 0
    rewards, endless = cell_sums(situations, outlook.rewards), is_endless(outlook)
    rows, node_q = node_sums(trees, leaves, situations, situations.cell_rows.reshape(-1, 1)), q
    # A sweep costs more with more trees and columns, so fewer are made. The next consolidation goes on from these.
    for _ in range(sweeps_for(situations, tuning.sweeps / (len(trees.roots) * q.shape[1]) ** 0.25)):
        if by_level:
            targets = wellbeing.cell_targets(outlook, shifts, q)
        else:
            targets = cell_targets(situations, rewards, q, outlook.discount, outlook.ceiling)
        node_q = node_values(trees, rows, node_sums(trees, leaves, situations, targets), scale)
        earlier, q = q, blend(outlook, targets, situation_q(node_q, leaves), tuning)
        if has_settled(earlier, q, tuning.settled * gap / horizon(outlook.discount), endless):
            break
    lift(outlook, q, node_q)
    return node_q
