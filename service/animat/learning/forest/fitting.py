"""Planning the values of newly grown trees, and taking the measure of the result.

Two measures of the remembered steps set how this is done. The more deterministic they are, the more each
single step is believed. The sparser they are (cells per step), the more values lean on their neighbours.
"""

import numpy as np

from animat.learning.concepts import Values
from animat.learning.forest import planning
from animat.learning.forest.experience import Experience
from animat.learning.forest.groups import group_sizes, span
from animat.learning.forest.model import Scales, View, leaf_values, targets_of
from animat.learning.forest.situations import Situations, cell_sums
from animat.learning.forest.trees import Implications, Trees, concepts_of, importance, leaves_of
from animat.learning.kernels import Array, inner, kernel

MOST_SHRINKAGE = 100  # rows' worth of weight for a parent's values


@kernel
def fit(
    experience: Experience,
    view: View,
    trees: Trees,
    noises: Array,
    q: Array,
    implied: Implications,
    tolerance: float,
) -> tuple[Array, Values, Array, Scales]:
    """Each node's concept, the concepts' values, each feature's importance, and the scales. It starts from `q`."""
    situations, leaves = view.situations, leaves_of(trees, view.situations.features)
    rows, positive, negative = reward_counts(experience.rewards, trees, leaves, situations)
    sparseness = len(situations.cell_rows) / len(situations.row_cell)
    manner = planning.Manner(
        view.discount,
        view.ceilings,
        trace=(1 - view.sureness) ** 0.5 * sparseness**0.4,
        most_shrinkage=MOST_SHRINKAGE * min(1.0, 2 * sparseness),
        tolerance=tolerance,
    )
    node_q = planning.plan(trees, noises, rows, leaves, situations, view.rewards, q, manner)

    # A concept that several trees share has one row of values: the mean of theirs.
    concept, first, _ = concepts_of(trees, implied, experience.before.shape[1])
    shape, copies = (len(first), q.shape[1], q.shape[2]), group_sizes(concept, len(first))
    values = Values(
        np.zeros(shape), np.empty(shape, np.int64), np.empty(shape, np.int64), np.empty(shape, np.int64)
    )
    for node, own in enumerate(concept):
        for need in range(shape[1]):
            for action in range(shape[2]):
                source, place = (node, need, action), (own, need, action)
                values.q[place] += node_q[source] / copies[own]
                values.visits[place] = rows[source]
                values.positive[place], values.negative[place] = positive[source], negative[source]
    effect = importance(trees, node_q, situations.features, len(implied.on_implies_on))
    return concept, values, effect, scales_of(experience, view, leaf_values(values.q, concept, leaves))


@inner
def reward_counts(
    rewards: Array, trees: Trees, leaves: Array, situations: Situations
) -> tuple[Array, Array, Array]:
    """How many rewards each node has had, and how many were positive and negative: [node, need, action]."""
    counted = np.empty((3, len(rewards), rewards.shape[1]))
    for row in range(len(rewards)):
        for need, reward in enumerate(rewards[row]):
            counted[0, row, need], counted[1, row, need], counted[2, row, need] = 1, reward > 0, reward < 0
    return (
        planning.node_sums(trees, leaves, situations, cell_sums(situations, counted[0])),
        planning.node_sums(trees, leaves, situations, cell_sums(situations, counted[1])),
        planning.node_sums(trees, leaves, situations, cell_sums(situations, counted[2])),
    )


@inner
def scales_of(experience: Experience, view: View, q: Array) -> Scales:
    situations, spread, targets = view.situations, span(view.rewards), targets_of(view, q)
    error = 0.0
    for row, cell in enumerate(situations.row_cell):
        for need, target in enumerate(targets[row]):
            error += (target - q[situations.cell_situation[cell], need, situations.cell_action[cell]]) ** 2

    means, earlier, gap = planning.mean_over_needs(q), planning.mean_over_needs(view.q), 0.0
    regrets = np.empty(len(q))  # of the previous model's choices
    for situation in range(len(q)):
        best = second = -np.inf
        for value in means[situation, 0]:
            best, second = max(best, value), max(second, min(best, value))
        gap += (best - second) / len(q) if q.shape[2] > 1 else 0.0
        regrets[situation] = best - means[situation, 0, earlier[situation, 0].argmax()]
    regret, novelty = 0.0, 0.0
    for cell, rows in enumerate(situations.cell_rows):
        regret += regrets[situations.cell_situation[cell]] * rows / len(targets)
        novelty += (rows == 1) / len(targets)
    return Scales(
        # Trying everything once maps a deterministic world, but in a noisy one it mostly disturbs.
        bonus=(0.1 + 1.5 * view.sureness**4) * (spread or abs(view.rewards[0, 0]) or 1.0),
        # While nothing has ever happened, covering ground is all that can help.
        momentum=0.01 if spread or experience.terminal.any() else 0.5,
        gap=gap,
        error=error / len(targets),
        unrest=regret / max(0.01, 1 - view.discount) / gap + 100 * novelty * view.sureness**4 if gap else 1.0,
    )
