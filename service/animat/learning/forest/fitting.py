"""Regrowing the trees and planning their values.

Two measures of the remembered steps set how this is done. The more deterministic they are, the more each
single step is believed. The sparser they are (cells per step), the more values lean on their neighbours.
"""

import numpy as np

from animat.learning.concepts import Values
from animat.learning.forest import growth, planning
from animat.learning.forest.experience import Experience
from animat.learning.forest.model import Model, Roles, Scales, View
from animat.learning.forest.situations import Situations, cell_sums, determinism
from animat.learning.forest.trees import LEAF, Implications, Trees, concepts_of, importance, leaves_of
from animat.learning.kernels import Array, pack_bits, unpack_bits

TREES = 8
JITTER = 0.85
FORESIGHT = (0.0, 0.17, 0.33, 0.5)  # taken in turn by the trees
WORST_KEPT = 1.3  # times the best tree's cost
FAMILIAR_VISITS, UNFAMILIAR_SHARE = 30, 0.02  # one tree is enough once so few steps are in rarer situations
SWEEPS = 20
MOST_SHRINKAGE = 100  # rows' worth of weight for a parent's values
LEVEL_REMOVED = 0.8  # of a situation's value, from the targets that trees are grown on
IMPORTANCE_SAMPLE = 256  # situations


def fit(
    experience: Experience, view: View, roles: Roles, implied: Implications, seed: int
) -> tuple[Model, Values]:
    situations, rewards, discount = view.situations, view.rewards, view.discount
    sureness, sparseness = determinism(situations), len(situations.cell_rows) / experience.rows
    q = planning.deepen(
        situations, cell_sums(situations, rewards), view.q, 2 * (1 - sureness), discount, SWEEPS
    )
    trees, noises = _grow_forest(_cells(experience, view, view.targets(q), sureness), situations, roles, seed)

    leaves = leaves_of(trees, situations.features)
    rows, positive, negative = (
        planning.node_sums(trees, leaves, situations, cell_sums(situations, counted.astype(np.float64)))
        for counted in (np.ones(rewards.shape), experience.rewards > 0, experience.rewards < 0)
    )
    manner = planning.Manner(
        discount,
        trace=(1 - sureness) ** 0.5 * sparseness**0.4,
        most_shrinkage=MOST_SHRINKAGE * min(1.0, 2 * sparseness),
        sweeps=SWEEPS if len(situations.arrival_situation) else 1,
    )
    node_q = planning.plan(trees, noises, rows, leaves, situations, rewards, q, manner)

    # A concept that several trees share has one row of values: the mean of theirs.
    concept, _ = concepts_of(trees, implied, experience.before.shape[1])
    _, first = np.unique(concept, return_index=True)
    concept_q = np.zeros(node_q[first].shape)
    np.add.at(concept_q, concept, node_q)
    concept_q /= np.bincount(concept)[:, None, None]

    sample = situations.features[:: 1 + len(leaves) // IMPORTANCE_SAMPLE].copy()
    effect = importance(trees, node_q, sample, len(roles.usable))
    roles = roles._replace(importance=effect / (effect.max(initial=0) or 1))
    scales = _scales(experience, view, planning.situation_q(concept_q, concept[leaves]), sureness)
    values = Values(
        concept_q.copy(), *(counts[first].astype(np.int64) for counts in (rows, positive, negative))
    )
    return Model(trees, concept, concept_q, roles, scales), values


def _cells(experience: Experience, view: View, targets: Array, sureness: float) -> growth.Cells:
    situations, rows = view.situations, view.situations.cell_rows
    # Where episodes end is worth telling apart even if the values there are no different.
    targets = np.column_stack([targets, experience.terminal * targets.std()])
    sums = cell_sums(situations, targets)
    spread = np.bincount(
        situations.row_cell, ((targets - (sums / rows[:, None])[situations.row_cell]) ** 2).sum(axis=1)
    )
    # Under noise, splits should go to what changes the choice of action, not to what lifts all actions alike.
    removed = LEVEL_REMOVED * min(1, 2 * (1 - sureness)) * (1 - experience.terminal.mean())
    sums[:, :-1] -= removed * planning.cell_levels(situations, view.q)
    return growth.Cells(situations.features, situations.cell_action, rows, sums, spread)


def _grow_forest(cells: growth.Cells, situations: Situations, roles: Roles, seed: int) -> tuple[Trees, Array]:
    """The trees, best first, and each node's noise."""
    bits = unpack_bits(situations.features)[:, : len(roles.usable)]
    candidates = np.flatnonzero(bits.any(axis=0) & ~bits.all(axis=0))
    cells = cells._replace(features=pack_bits(bits[:, candidates])[situations.cell_situation])
    actions, important, random = (
        situations.arrival_allowed.shape[1],
        roles.importance[candidates],
        np.array([seed]),
    )
    grown = [
        growth.grow(
            cells, actions, FORESIGHT[tree % len(FORESIGHT)] * important, JITTER if tree else 0.0, random
        )
        for tree in range(TREES)
    ]

    visits = np.bincount(situations.cell_situation, cells.rows)
    familiar = visits[visits < FAMILIAR_VISITS].sum() < UNFAMILIAR_SHARE * visits.sum()
    costs = np.array([each.cost for each in grown])
    best = [
        grown[tree] for tree in np.argsort(costs, kind="stable") if costs[tree] <= WORST_KEPT * costs.min()
    ]
    best = best[:1] if familiar else best
    trees = Trees.joined([each.tree for each in best])
    splits = trees.feature != LEAF
    trees.feature[splits] = candidates[trees.feature[splits]]
    return trees, np.concatenate([each.noises for each in best])


def _scales(experience: Experience, view: View, q: Array, sureness: float) -> Scales:
    situations, spread = view.situations, float(np.ptp(view.rewards))
    taken = q[situations.cell_situation, :, situations.cell_action][situations.row_cell]
    best_two = np.sort(q.mean(axis=1), axis=1)[:, -2:]
    return Scales(
        # Trying everything once maps a deterministic world, but in a noisy one it mostly disturbs.
        bonus=(0.1 + 1.5 * sureness**4) * (spread or float(np.abs(view.rewards).max()) or 1.0),
        # While nothing has ever happened, covering ground is all that can help.
        momentum=0.01 if spread or experience.terminal.any() else 0.5,
        gap=float(np.mean(best_two[:, -1] - best_two[:, 0])),
        error=float(((view.targets(q) - taken) ** 2).sum(axis=1).mean()),
    )
