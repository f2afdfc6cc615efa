"""What a consolidation makes, and how that sees the remembered steps."""

from typing import NamedTuple

import numpy as np

from animat.learning import needs
from animat.learning.experience import Experience
from animat.learning.forest import planning
from animat.learning.forest.trees import Trees, leaves_of
from animat.learning.groups import pick
from animat.learning.kernels import Array, inner, kernel
from animat.learning.outlook import Outlook
from animat.learning.situations import Situations, determinism
from animat.learning.tuning import Tuning


class Roles(NamedTuple):
    """What is known of each feature."""

    influenced: Array  # bool: its changes depend on the action, or on features that matter
    proven: Array  # bool: that is beyond doubt
    explaining: Array  # bool: it explains rewards, errors or a teacher's choices
    usable: Array  # bool: it tells situations apart
    importance: Array  # float64, at most 1

    @staticmethod
    def unknown(features: int) -> "Roles":
        no = np.zeros(features, bool)
        return Roles(no, no, no, np.ones(features, bool), np.zeros(features))


class Scales(NamedTuple):
    gap: float = 0.0  # the usual lead of the best action over the next
    error: float = 0.0  # the mean squared error of the values on the remembered steps
    unrest: float = 1.0  # how much there still was to change or to discover; 0 if nothing


class Model(NamedTuple):
    trees: Trees
    concept: Array  # int64[node]
    q: Array  # float64[concept, need, action]
    variance: Array  # float64[concept, action] of the targets, in the mean over the needs
    wellbeing: Array  # float64[concept, point, action], with no points if levels are not planned for
    margin: Array  # float64[concept, action]: one that is nearer than this to the best is drawn too
    roles: Roles
    scales: Scales

    @staticmethod
    def blank(trees: Trees, q: Array, roles: Roles) -> "Model":
        """With these values, and nothing known of their doubts or of levels."""
        count, _, actions = q.shape
        return Model(
            trees,
            np.arange(count),
            q,
            np.zeros((count, actions)),
            np.zeros((count, 0, actions)),
            np.zeros((count, actions)),
            roles,
            Scales(),
        )


@inner
def leaf_values(q: Array, concept: Array, leaves: Array) -> Array:
    """Global Q-values, indexed [situation, need, action], from those by concept and each situation's leaves."""
    return planning.situation_q(q, pick(concept, leaves.ravel()).reshape(leaves.shape))


@kernel
def values_at(model: Model, features: Array) -> Array:
    return leaf_values(model.q, model.concept, leaves_of(model.trees, features))


@kernel
def outlook_of(
    experience: Experience, situations: Situations, model: Model, discount: float, tuning: Tuning
) -> Outlook:
    """A step's group is its leaf in the first tree, with its action."""
    leaves, actions = leaves_of(model.trees, situations.features), model.q.shape[2]
    groups = np.empty(len(situations.row_cell), np.int64)
    for row, cell in enumerate(situations.row_cell):
        groups[row] = leaves[situations.cell_situation[cell], 0] * actions + situations.cell_action[cell]
    outlook = Outlook(
        situations,
        leaf_values(model.q, model.concept, leaves),
        groups,
        needs.corrected_rewards(experience, groups, discount),
        discount,
        needs.ceiling(experience.stated.any()),
        determinism(situations),
    )
    planning.lift(outlook, outlook.q, outlook.q)
    return outlook
