"""How far a concept's values can be relied on.

Where different places look the same, always taking the best action can mean walking into a wall for good. So each
action has a margin, and is drawn too if it is within that of the best. The margin is what a retry of the best is known
to lose, but no more than the action's own doubt. It is 0 in a world that is fully seen, and where only a teacher acted.
"""

import numpy as np

from animat.learning.experience import Experience, earlier_rows
from animat.learning.forest.fitting import by_concept
from animat.learning.forest.model import Model
from animat.learning.forest.planning import node_sums
from animat.learning.forest.trees import leaves_of
from animat.learning.hindsight import SHORTFALL, VARIANCE, WEIGHT, retry_shortfalls
from animat.learning.kernels import Array, kernel
from animat.learning.outlook import Outlook, errors_of, mean_over_needs
from animat.learning.situations import cell_sums
from animat.learning.tuning import Tuning


@kernel
def doubts_of(experience: Experience, outlook: Outlook, model: Model, tuning: Tuning) -> tuple[Array, Array]:
    """Each concept's variance and margin, by action. The outlook is this model's."""
    situations, trees, leaves = (
        outlook.situations,
        model.trees,
        leaves_of(model.trees, outlook.situations.features),
    )
    columns = np.ones((len(outlook.rewards), 3))
    for row, error in enumerate(errors_of(outlook, outlook.q)):
        columns[row, 1], columns[row, 2] = error**2, not experience.taught[row]
    errors = by_concept(node_sums(trees, leaves, situations, cell_sums(situations, columns)), model.concept)
    by_cell, means = retry_shortfalls(outlook, earlier_rows(experience), tuning), mean_over_needs(model.q)
    retries = by_concept(node_sums(trees, leaves, situations, by_cell), model.concept)
    aliased = by_cell[:, SHORTFALL].sum() > tuning.aliased * by_cell[:, VARIANCE].sum() ** 0.5
    variances, margins = np.empty(model.variance.shape), np.empty(model.variance.shape)
    for concept, tries in enumerate(errors[:, 0]):
        best, own_share = means[concept, 0].argmax(), errors[concept, 2].sum() / max(1.0, tries.sum())
        shown = retries[concept, SHORTFALL, best] - retries[concept, VARIANCE, best] ** 0.5
        shortfall = shown / retries[concept, WEIGHT, best] if aliased and shown > 0 else 0.0
        for action, count in enumerate(tries):
            variances[concept, action] = errors[concept, 1, action] / max(1.0, count)
            doubt = (variances[concept, action] * min(1.0, tuning.familiar / max(1.0, count))) ** 0.5
            margins[concept, action] = tuning.tie * own_share * min(shortfall, doubt)
    return variances, margins
