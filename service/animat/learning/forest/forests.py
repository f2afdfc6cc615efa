"""Growing several trees on the current targets."""

import numpy as np

from animat.learning.experience import Experience
from animat.learning.forest import growth, planning
from animat.learning.forest.growth import Cells, Grown
from animat.learning.forest.model import Model
from animat.learning.forest.trees import LEAF, Trees
from animat.learning.groups import ROUNDING, column_of, group_sums, pick, variance
from animat.learning.kernels import Array, has_bit, inner, kernel, set_bit
from animat.learning.outlook import Outlook, targets_of
from animat.learning.situations import Situations, cell_sums
from animat.learning.tuning import Tuning


@kernel
def grow_forest(
    experience: Experience, outlook: Outlook, previous: Model, dearness: float, seed: int, tuning: Tuning
) -> tuple[Trees, Array]:
    """The trees, best first, and the Q-values by situation that they were grown on.

    Once situations are familiar, only the best is kept, which is easier to read. Lessons make them so sooner.
    """
    situations, importance = outlook.situations, previous.roles.importance
    q = planning.deepen(outlook, previous.scales.gap, tuning)
    candidates = varying(situations.features, len(importance))
    cells = cells_of(experience, outlook, targets_of(outlook, q), candidates, tuning)
    random = np.full(1, seed)
    grown = []
    for tree in range(int(tuning.trees)):
        foresight = tuning.foresight * tree / tuning.trees * pick(importance, candidates)
        grown.append(
            growth.grow(cells, q.shape[2], foresight, tuning.jitter * (tree > 0), dearness, random, tuning)
        )
    evidence = len(situations.row_cell) + tuning.imitation * cells.taught.sum()
    familiar = evidence > tuning.familiar * len(situations.cell_rows)
    return join_best(grown, 1 if familiar else len(grown), candidates, tuning), q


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
def cells_of(
    experience: Experience, outlook: Outlook, targets: Array, candidates: Array, tuning: Tuning
) -> Cells:
    situations, (rows, needs) = outlook.situations, targets.shape
    # Where episodes end is worth telling apart even if the values there are no different, or it might never end one.
    outcomes = np.empty((rows, needs + experience.terminal.any()))
    for row in range(rows):
        outcomes[row, -1] = experience.terminal[row]
    for need in range(needs):
        # Each need is measured by its own spread, or the one with the largest values would get all the splits.
        origin = targets[0, need]
        size = max(
            variance(column_of(targets, need)) ** 0.5, ROUNDING / growth.NEGLIGIBLE**0.5 * abs(origin), 1e-100
        )
        for row in range(rows):
            outcomes[row, need] = (targets[row, need] - origin) / size
    sums, count = cell_sums(situations, outcomes), len(situations.cell_rows)
    spread, taught = np.zeros(count), np.zeros(count)
    for row, cell in enumerate(situations.row_cell):
        taught[cell] += experience.taught[row]
        for column in range(sums.shape[1]):
            spread[cell] += (outcomes[row, column] - sums[cell, column] / situations.cell_rows[cell]) ** 2

    features = np.zeros((count, len(candidates) // 64 + 1), np.int64)
    for cell, situation in enumerate(situations.cell_situation):
        for candidate, feature in enumerate(candidates):
            if has_bit(situations.features[situation], feature):
                set_bit(features[cell], candidate)
    return Cells(
        features,
        situations.cell_action,
        situations.cell_rows,
        sums,
        spread,
        taught,
        wavering(situations, taught),
    )


@inner
def wavering(situations: Situations, taught: Array) -> float:
    """The chance that two lessons in one situation differ, by Laplace's rule of succession."""
    lessons = group_sums(situations.cell_situation, taught, len(situations.digests))
    disagreement = 1.0
    repeats = 2.0
    for cell, situation in enumerate(situations.cell_situation):
        if taught[cell]:
            disagreement += taught[cell] * (1 - taught[cell] / lessons[situation])
            repeats += taught[cell] * (1 - 1 / lessons[situation])
    return disagreement / repeats


@inner
def join_best(grown: list[Grown], most: int, candidates: Array, tuning: Tuning) -> Trees:
    """At most that many trees as one set of arrays, with features in place of candidates."""
    costs, room = np.empty(len(grown)), 0
    for index, each in enumerate(grown):
        costs[index], room = each.cost, room + len(each.tree.feature)
    roots, feature, child = np.empty(most, np.int64), np.full(room, LEAF), np.zeros(room, np.int64)
    worst, trees, nodes = tuning.worst_kept * costs[costs.argmin()], 0, 0
    while trees < most and costs[costs.argmin()] <= worst:
        best = costs.argmin()
        tree, roots[trees], costs[best] = grown[best].tree, nodes, np.inf
        for node, candidate in enumerate(tree.feature):
            if candidate != LEAF:
                feature[nodes + node], child[nodes + node] = candidates[candidate], nodes + tree.child[node]
        trees, nodes = trees + 1, nodes + len(tree.feature)
    return Trees(roots[:trees], feature[:nodes].copy(), child[:nodes].copy())
