"""What a consolidation makes, and how that sees the remembered steps."""

from typing import NamedTuple

import numpy as np

from animat.learning.forest import planning
from animat.learning.forest.experience import Experience, ceilings_of, fill_in_capped, price_deaths
from animat.learning.forest.groups import pick
from animat.learning.forest.situations import Situations, determinism
from animat.learning.forest.trees import Trees, leaves_of
from animat.learning.kernels import Array, inner, kernel


class Roles(NamedTuple):
    """What is known of each feature."""

    influenced: Array  # bool: its changes depend on what the animat does
    proven: Array  # bool: that is beyond doubt
    explaining: Array  # bool: it explains rewards or errors
    usable: Array  # bool: the trees may split on it
    explored: Array  # bool: it tells situations apart for exploration
    importance: Array  # float64, at most 1

    @staticmethod
    def unknown(features: int) -> "Roles":
        no, yes = np.zeros(features, bool), np.ones(features, bool)
        return Roles(no, no, no, yes, yes, np.zeros(features))


class Scales(NamedTuple):
    bonus: float = 1.0  # for an action never tried in a situation
    momentum: float = 0.0  # the share of that for keeping to the previous action
    gap: float = 0.0  # the usual lead of the best action over the next
    error: float = 0.0  # the mean squared error of the values on the remembered steps
    unrest: float = 1.0  # how much there still was to change or to discover; 0 if nothing


class Model(NamedTuple):
    trees: Trees
    concept: Array  # int64[node]
    q: Array  # float64[concept, need, action], as planned
    roles: Roles
    scales: Scales


class View(NamedTuple):
    """Experience as a model sees it."""

    situations: Situations
    q: Array  # [situation, need, action]
    groups: Array  # [row]: numbers the pairs of a leaf of the first tree and an action
    rewards: Array  # [row, need], corrected for full needs and for deaths
    discount: float
    ceilings: Array  # [need]
    sureness: float  # how deterministic the steps are, from 0 to 1


@inner
def leaf_values(q: Array, concept: Array, leaves: Array) -> Array:
    """Global Q-values, indexed [situation, need, action], from those by concept and each situation's leaves."""
    return planning.situation_q(q, pick(concept, leaves.ravel()).reshape(leaves.shape))


@kernel
def values_at(model: Model, features: Array) -> Array:
    return leaf_values(model.q, model.concept, leaves_of(model.trees, features))


@kernel
def view_of(experience: Experience, situations: Situations, model: Model, discount: float) -> View:
    leaves, actions = leaves_of(model.trees, situations.features), model.q.shape[2]
    groups = np.empty(len(situations.row_cell), np.int64)
    for row, cell in enumerate(situations.row_cell):
        groups[row] = leaves[situations.cell_situation[cell], 0] * actions + situations.cell_action[cell]
    rewards = fill_in_capped(experience, groups, groups.max() + 1)
    price_deaths(rewards, experience.died, discount)
    q = leaf_values(model.q, model.concept, leaves)
    return View(
        situations, q, groups, rewards, discount, ceilings_of(experience.capped), determinism(situations)
    )


@inner
def targets_of(view: View, q: Array) -> Array:
    """Each row's r + discount * max Q, indexed [row, need], given Q-values by situation."""
    targets, future = view.rewards.copy(), planning.arrival_values(view.situations, q, view.ceilings)
    for row, arrival in enumerate(view.situations.row_arrival):
        for need in range(targets.shape[1]):
            targets[row, need] += view.discount * future[arrival, need]
    return targets
