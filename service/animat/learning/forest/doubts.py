"""How far a concept's values can be relied on.

Where different places look the same, always taking the best action can mean walking into a wall for good. So each
action has a margin, and is drawn too if it is within that of the best. The margin is what a retry of the best is known
to lose, but no more than the action's own doubt. It is 0 where retries do no worse, and where only a teacher acted.
"""

import numpy as np

from animat.learning import hindsight
from animat.learning.experience import Experience, earlier_rows
from animat.learning.forest.fitting import by_concept
from animat.learning.forest.influence import steered
from animat.learning.forest.model import Model
from animat.learning.forest.planning import node_sums
from animat.learning.forest.trees import leaves_of
from animat.learning.hindsight import SHORTFALL, VARIANCE, WEIGHT
from animat.learning.kernels import Array, inner, kernel, mask_of
from animat.learning.outlook import Outlook, errors_of, mean_over_needs
from animat.learning.significance import chance_after
from animat.learning.situations import cell_sums
from animat.learning.tuning import Tuning


@inner
def concept_sums(model: Model, outlook: Outlook, leaves: Array, by_cell: Array) -> Array:
    """Indexed [concept, column, action]."""
    return by_concept(node_sums(model.trees, leaves, outlook.situations, by_cell), model.concept)


@inner
def retry_losses(
    experience: Experience, outlook: Outlook, model: Model, leaves: Array, tuning: Tuning
) -> Array:
    """What a retry of each concept's best action loses: by its own retries, or by stalling as others do."""
    situations, influenced = outlook.situations, model.roles.influenced
    earlier, luck = earlier_rows(experience), hindsight.luck_of_arrivals(outlook)
    by_cell = hindsight.retry_shortfalls(situations, luck, earlier, tuning)
    aliased = by_cell[:, SHORTFALL].sum() > tuning.aliased * by_cell[:, VARIANCE].sum() ** 0.5
    retries = concept_sums(model, outlook, leaves, by_cell)

    chance = chance_after(len(luck), tuning) / max(1, len(influenced))
    stalled = hindsight.stalled_steps(experience, mask_of(steered(experience, influenced, chance)))
    sticky = hindsight.stickiness(experience, situations.row_cell, stalled, earlier, tuning)
    columns = np.empty((len(luck), 2))
    for row, stall in enumerate(stalled):
        columns[row, 0], columns[row, 1] = stall, -luck[row] * stall
    stalls = concept_sums(model, outlook, leaves, cell_sums(situations, columns))

    losses = np.empty(len(stalls))
    for concept, means in enumerate(mean_over_needs(model.q)):
        best = means[0].argmax()
        shown = retries[concept, SHORTFALL, best] - retries[concept, VARIANCE, best] ** 0.5
        own = shown / retries[concept, WEIGHT, best] if aliased and shown > 0 else 0.0
        losses[concept] = max(own, sticky * stalls[concept, 1, best] / max(1.0, stalls[concept, 0, best]))
    return losses


@kernel
def doubts_of(experience: Experience, outlook: Outlook, model: Model, tuning: Tuning) -> tuple[Array, Array]:
    """Each concept's variance and margin, by action. The outlook is this model's."""
    leaves, columns = leaves_of(model.trees, outlook.situations.features), np.ones((len(outlook.rewards), 3))
    for row, error in enumerate(errors_of(outlook, outlook.q)):
        columns[row, 1], columns[row, 2] = error**2, not experience.taught[row]
    errors = concept_sums(model, outlook, leaves, cell_sums(outlook.situations, columns))
    losses = retry_losses(experience, outlook, model, leaves, tuning)
    variances, margins = np.empty(model.variance.shape), np.empty(model.variance.shape)
    for concept, tries in enumerate(errors[:, 0]):
        own_share = errors[concept, 2].sum() / max(1.0, tries.sum())
        for action, count in enumerate(tries):
            variances[concept, action] = errors[concept, 1, action] / max(1.0, count)
            doubt = (variances[concept, action] * min(1.0, tuning.familiar / max(1.0, count))) ** 0.5
            margins[concept, action] = tuning.tie * own_share * min(losses[concept], doubt)
    return variances, margins
