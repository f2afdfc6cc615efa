"""Definition 7 of the 2018 paper, swept over remembered steps: fitted Q-iteration (Ernst et al., 2005)."""

from typing import NamedTuple

import numpy as np

from animat.learning import decisions
from animat.learning.forest.situations import Situations
from animat.learning.forest.trees import LEAF, Trees
from animat.learning.kernels import Array, inner, lean

SWEEPS = 20  # at most
SHRINKAGE = 6.0  # times the weight for a parent's values that the ratio of noise to gap would give


class Manner(NamedTuple):
    discount: float
    ceilings: Array  # [need]
    trace: float
    most_shrinkage: float
    tolerance: float  # sweeps end once they change the differences between values by less


@inner
def situation_q(q: Array, deciding: Array) -> Array:
    """Global Q-values, indexed [situation, need, action], given each situation's deciding concepts."""
    values = np.empty((len(deciding), q.shape[1], q.shape[2]))
    for situation in range(len(deciding)):
        decisions.global_q(q, deciding[situation], values[situation])
    return values


@inner
def mean_over_needs(q: Array) -> Array:
    """Indexed [situation, 1, action]."""
    means = np.zeros((len(q), 1, q.shape[2]))
    for situation in range(len(q)):
        for need in range(q.shape[1]):
            for action in range(q.shape[2]):
                means[situation, 0, action] += q[situation, need, action] / q.shape[1]
    return means


@inner
def arrival_values(situations: Situations, q: Array, ceilings: Array) -> Array:
    """The best allowed value, indexed [arrival, need]. A last row of zeros is where arrival -1 leads."""
    values = np.zeros((len(situations.arrival_situation) + 1, q.shape[1]))
    for arrival, situation in enumerate(situations.arrival_situation):
        for need in range(q.shape[1]):
            best = decisions.best_value(q[situation, need], situations.arrival_allowed[arrival])
            values[arrival, need] = min(best, ceilings[need])
    return values


@inner
def cell_targets(
    situations: Situations, reward_sums: Array, q: Array, discount: float, ceilings: Array
) -> Array:
    """Each cell's sum of r + discount * max Q, indexed [cell, need]."""
    sums, values = reward_sums.copy(), arrival_values(situations, q, ceilings)
    for need in range(sums.shape[1]):
        for row, cell in enumerate(situations.row_cell):
            sums[cell, need] += discount * values[situations.row_arrival[row], need]
    return sums


@inner
def has_settled(earlier: Array, later: Array, tolerance: float) -> bool:
    """Whether all values moved alike, which changes no choice."""
    before, after, low, high = earlier.ravel(), later.ravel(), np.inf, -np.inf
    for place in range(len(after)):
        low, high = min(low, after[place] - before[place]), max(high, after[place] - before[place])
    return high - low <= tolerance


@inner
def deepen(
    situations: Situations,
    reward_sums: Array,
    prior_q: Array,
    doubt: float,
    discount: float,
    ceilings: Array,
    tolerance: float,
) -> Array:
    """Plans with a value per cell, drawn toward the trees' by `doubt` rows' worth of weight.

    Trees can only show differences that they have been split for. This finds those that the next ones need.
    """
    q = prior_q.copy()
    for _ in range(SWEEPS):
        earlier, sums = q.copy(), cell_targets(situations, reward_sums, q, discount, ceilings)
        for cell, situation in enumerate(situations.cell_situation):
            action = situations.cell_action[cell]
            for need in range(q.shape[1]):
                prior = doubt * prior_q[situation, need, action]
                q[situation, need, action] = (sums[cell, need] + prior) / (situations.cell_rows[cell] + doubt)
        if has_settled(earlier, q, tolerance):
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
def node_values(
    trees: Trees, rows: Array, sums: Array, noises: Array, bounds: Array, most_shrinkage: float
) -> Array:
    """Each node's mean target per action, drawn toward its parent's value as far as noise could explain the gap.

    The parent's values are first moved to the node's own level, so only differences between actions carry
    over. Every value stays within bounds[need, (low, high)], the range of the one-step targets.
    """
    q, parent = np.zeros(sums.shape), np.full(len(sums), -1)
    needs, actions = sums.shape[1:]
    for node in range(len(sums)):
        above = parent[node]
        if trees.feature[node] != LEAF:
            parent[trees.child[node]] = parent[trees.child[node] + 1] = node
        for need in range(needs):
            total, gaps, squares, best, worst = 0.0, 0.0, 0.0, -np.inf, np.inf
            for action in range(actions):
                count = rows[node, need, action]
                if count > 0:
                    mean = min(bounds[need, 1], max(bounds[need, 0], sums[node, need, action] / count))
                    gap = mean - (q[above, need, action] if above >= 0 else 0)
                    total, gaps, squares = total + count, gaps + count * gap, squares + count * gap**2
                    q[node, need, action], best, worst = mean, max(best, mean), min(worst, mean)
            shift = gaps / total
            weight = (
                min(most_shrinkage, SHRINKAGE * noises[node, need] / max(1e-300, squares / total - shift**2))
                if above >= 0
                else 0
            )
            for action in range(actions):
                count, inherited = rows[node, need, action], q[above, need, action] if above >= 0 else worst
                prior = max(min(inherited, worst), min(inherited + shift, best))
                if count > 0:
                    q[node, need, action] += (prior - q[node, need, action]) * weight / (count + weight)
                else:
                    q[node, need, action] = min(prior, inherited, best - 1e-9 * abs(best))
    return q


@inner
def traced_targets(
    situations: Situations, rewards: Array, q: Array, manner: Manner, trace: float
) -> tuple[Array, Array]:
    """Each cell's sum of targets, and the range of the one-step targets by need.

    A target also takes `trace` times the error of the step after it (Harutyunyan et al., 2016), which carries
    values across situations that the features cannot tell apart.
    """
    values, discount = arrival_values(situations, q, manner.ceilings), manner.discount
    sums, bounds = np.zeros((len(situations.cell_rows), q.shape[1])), np.empty((q.shape[1], 2))
    for need in range(q.shape[1]):
        low, high, later_error, later_situation = np.inf, -np.inf, 0.0, -1
        for row in range(len(rewards) - 1, -1, -1):
            cell, arrival = situations.row_cell[row], situations.row_arrival[row]
            target = rewards[row, need] + discount * values[arrival, need]
            low, high = min(low, target), max(high, target)
            if trace > 0:
                if arrival >= 0 and situations.arrival_situation[arrival] == later_situation:
                    target += discount * trace * later_error
                later_situation = situations.cell_situation[cell]
                later_error = target - q[later_situation, need, situations.cell_action[cell]]
            sums[cell, need] += target
        bounds[need, 0], bounds[need, 1] = low, high
    return sums, bounds


@inner
def plan(
    trees: Trees,
    noises: Array,
    rows: Array,
    leaves: Array,
    situations: Situations,
    rewards: Array,
    q: Array,
    manner: Manner,
) -> Array:
    """Each node's Q-values, with the structure fixed. It starts from `q`, the values by situation."""
    node_q = np.zeros(rows.shape)
    for sweep in range(SWEEPS if len(situations.arrival_situation) else 1):
        targets, bounds = traced_targets(situations, rewards, q, manner, manner.trace if sweep else 0.0)
        sums = node_sums(trees, leaves, situations, targets)
        if sweep and len(trees.roots) > 1:
            level_out(sums, rows, node_sums(trees, leaves, situations, cell_levels(situations, q)))
        node_q = node_values(trees, rows, sums, noises, bounds, manner.most_shrinkage)
        earlier, q = q, situation_q(node_q, leaves)
        if sweep and has_settled(earlier, q, manner.tolerance):
            break
    return node_q


@inner
def cell_levels(situations: Situations, q: Array) -> Array:
    """Each cell's sum of its situation's value, indexed [cell, need]."""
    levels = np.empty((len(situations.cell_rows), q.shape[1]))
    for cell, situation in enumerate(situations.cell_situation):
        for need in range(q.shape[1]):
            best = -np.inf
            for action in range(q.shape[2]):
                best = max(best, q[situation, need, action])
            levels[cell, need] = situations.cell_rows[cell] * best
    return levels


@lean
def level_out(sums: Array, rows: Array, levels: Array) -> None:
    """Corrects each action's targets for its having been tried in the better or the worse part of a node."""
    for node in range(len(sums)):
        for need in range(sums.shape[1]):
            level, count = 0.0, 0.0
            for action in range(sums.shape[2]):
                level, count = level + levels[node, need, action], count + rows[node, need, action]
            for action in range(sums.shape[2]):
                sums[node, need, action] += (
                    rows[node, need, action] * level / count - levels[node, need, action]
                )
