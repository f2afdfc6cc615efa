"""Growing several trees on the current targets, and keeping the best of them."""

import numpy as np

from animat.learning.forest import growth, planning
from animat.learning.forest.experience import Experience
from animat.learning.forest.groups import column_of, group_sums, pick, variance
from animat.learning.forest.growth import Cells, Grown
from animat.learning.forest.model import View, targets_of
from animat.learning.forest.situations import Situations, cell_sums
from animat.learning.forest.trees import LEAF, Trees
from animat.learning.kernels import Array, has_bit, inner, kernel, set_bit

TREES = 8
JITTER = 0.85
FORESIGHT = (0.0, 0.17, 0.33, 0.5)  # taken in turn by the trees
WORST_KEPT = 1.3  # times the best tree's cost
PLAINEST_FAVOUR = (
    1.15  # a lone tree should be the first, which asks the weightiest questions first and reads best
)
FAMILIAR_VISITS, UNFAMILIAR_SHARE = 30, 0.02  # one tree is enough once so few steps are in rarer situations
LEVEL_REMOVED = 0.8  # of a situation's value, from the targets that trees are grown on


@kernel
def grow_forest(
    experience: Experience, view: View, importance: Array, tolerance: float, seed: int
) -> tuple[Trees, Array, Array]:
    """The trees, best first; each node's noise, by need; and the Q-values by situation that they were grown on."""
    situations, doubt = view.situations, 2 * (1 - view.sureness)
    q = planning.deepen(
        situations,
        cell_sums(situations, view.rewards),
        view.q,
        doubt,
        view.discount,
        view.ceilings,
        tolerance,
    )
    candidates = varying(situations.features, len(importance))
    # Each need is measured by its own spread, or the one with the largest values would get all the splits.
    targets, sizes = targets_of(view, q), np.empty(q.shape[1])
    for need in range(len(sizes)):
        sizes[need] = max(variance(column_of(targets, need)) ** 0.5, 1e-6 * abs(targets[0, need]), 1e-100)
    cells, random = cells_of(experience, view, targets, sizes, candidates), np.full(1, seed)
    grown = []
    for tree in range(TREES):
        foresight = FORESIGHT[tree % len(FORESIGHT)] * pick(importance, candidates)
        grown.append(growth.grow(cells, q.shape[2], foresight, JITTER if tree else 0.0, random))
    trees, noises = join_best(grown, 1 if is_familiar(situations) else TREES, candidates)
    by_need = np.empty((len(noises), len(sizes)))
    for node, noise in enumerate(noises):
        for need, size in enumerate(sizes):
            by_need[node, need] = noise * size**2 / len(sizes)
    return trees, by_need, q


@inner
def varying(features: Array, count: int) -> Array:
    """The features that are on in some of these bit sets and off in others."""
    differ, found, size = np.zeros(features.shape[1], np.int64), np.empty(count, np.int64), 0
    for row in range(len(features)):
        for word in range(len(differ)):
            differ[word] |= features[row, word] ^ features[0, word]
    for feature in range(count):
        if has_bit(differ, feature):
            found[size], size = feature, size + 1
    return found[:size]


@inner
def cells_of(experience: Experience, view: View, targets: Array, sizes: Array, candidates: Array) -> Cells:
    situations, (rows, needs) = view.situations, targets.shape
    outcomes, endings = np.empty((rows, needs + 1)), 0
    for row in range(rows):
        for need in range(needs):
            outcomes[row, need] = targets[row, need] / sizes[need]
        # Where episodes end is worth telling apart even if the values there are no different.
        outcomes[row, needs] = experience.terminal[row]
        endings += experience.terminal[row]
    sums, spread = cell_sums(situations, outcomes), np.zeros(len(situations.cell_rows))
    for row, cell in enumerate(situations.row_cell):
        for column in range(needs + 1):
            spread[cell] += (outcomes[row, column] - sums[cell, column] / situations.cell_rows[cell]) ** 2

    # Under noise, splits should go to what changes the choice of action, not to what lifts all actions alike.
    removed = LEVEL_REMOVED * min(1, 2 * (1 - view.sureness)) * (1 - endings / rows)
    levels = planning.cell_levels(situations, view.q)
    features = np.zeros((len(sums), len(candidates) // 64 + 1), np.int64)
    for cell, situation in enumerate(situations.cell_situation):
        for need in range(needs):
            sums[cell, need] -= removed * levels[cell, need] / sizes[need]
        for candidate, feature in enumerate(candidates):
            if has_bit(situations.features[situation], feature):
                set_bit(features[cell], candidate)
    return Cells(features, situations.cell_action, situations.cell_rows, sums, spread)


@inner
def is_familiar(situations: Situations) -> bool:
    unfamiliar = 0.0
    for visits in group_sums(situations.cell_situation, situations.cell_rows, len(situations.digests)):
        unfamiliar += visits * (visits < FAMILIAR_VISITS)
    return unfamiliar < UNFAMILIAR_SHARE * len(situations.row_cell)


@inner
def join_best(grown: list[Grown], most: int, candidates: Array) -> tuple[Trees, Array]:
    """At most that many trees as one set of arrays, with features in place of candidates, and their nodes' noises."""
    costs, room = np.empty(len(grown)), 0
    for index, each in enumerate(grown):
        costs[index], room = each.cost, room + len(each.noises)
    if most == 1:
        costs[0] /= PLAINEST_FAVOUR
    roots, feature, child = np.empty(most, np.int64), np.full(room, LEAF), np.zeros(room, np.int64)
    noises, worst, trees, nodes = np.empty(room), WORST_KEPT * costs[costs.argmin()], 0, 0
    while trees < most and costs[costs.argmin()] <= worst:
        best = costs.argmin()
        tree, roots[trees], costs[best] = grown[best].tree, nodes, np.inf
        for node, noise in enumerate(grown[best].noises):
            noises[nodes + node] = noise
            if tree.feature[node] != LEAF:
                feature[nodes + node], child[nodes + node] = (
                    candidates[tree.feature[node]],
                    nodes + tree.child[node],
                )
        trees, nodes = trees + 1, nodes + len(tree.feature)
    return Trees(roots[:trees], feature[:nodes].copy(), child[:nodes].copy()), noises[:nodes]
