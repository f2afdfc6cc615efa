"""What a consolidation makes, and how that sees the remembered steps."""

from typing import NamedTuple

import numpy as np

from animat.learning.forest import planning
from animat.learning.forest.experience import Experience, fill_in_capped, price_deaths
from animat.learning.forest.situations import Situations, merge
from animat.learning.forest.trees import Trees, leaves_of
from animat.learning.kernels import Array, pack_bits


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


class Model(NamedTuple):
    trees: Trees
    concept: Array  # int64[node]
    q: Array  # float64[concept, need, action], as planned
    roles: Roles
    scales: Scales

    def situation_q(self, features: Array) -> Array:
        return planning.situation_q(self.q, self.concept[leaves_of(self.trees, features)])


class View(NamedTuple):
    """Experience as a model sees it."""

    situations: Situations
    q: Array  # [situation, need, action]
    groups: Array  # [row]: numbers the pairs of a leaf of the first tree and an action
    rewards: Array  # [row, need], corrected for full needs and for deaths
    discount: float

    @staticmethod
    def of(experience: Experience, model: Model, usable: Array, discount: float) -> "View":
        situations = merge(experience, pack_bits(usable))
        leaves = leaves_of(model.trees, situations.features)
        q = planning.situation_q(model.q, model.concept[leaves])
        cell_groups = leaves[situations.cell_situation, 0] * q.shape[2] + situations.cell_action
        groups = cell_groups[situations.row_cell]
        rewards = fill_in_capped(experience, groups)
        price_deaths(rewards, experience.died, discount)
        return View(situations, q, groups, rewards, discount)

    def targets(self, q: Array) -> Array:
        """Each row's r + discount * max Q, given Q-values by situation."""
        future: Array = planning.arrival_values(self.situations, q)[self.situations.row_arrival]
        return self.rewards + self.discount * future
