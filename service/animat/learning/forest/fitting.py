"""Making a model of newly grown trees: their concepts, values and counts."""

import numpy as np

from animat.learning.experience import Experience, reward_range
from animat.learning.forest import planning
from animat.learning.forest.model import Model, Roles, Scales, leaf_values
from animat.learning.forest.trees import Implications, Trees, concepts_of, importance, leaves_of
from animat.learning.groups import group_sizes, residuals, variance
from animat.learning.kernels import Array, inner, kernel
from animat.learning.needs import horizon
from animat.learning.outlook import Outlook, errors_of, mean_over_needs
from animat.learning.situations import cell_sums
from animat.learning.tuning import Tuning
from animat.learning.wellbeing import Shifts, points_for, shifts_of

SLIGHT = 1e-6  # of the range of rewards: enough to break a tie


@kernel
def fit(
    experience: Experience,
    outlook: Outlook,
    trees: Trees,
    q: Array,
    previous: Model,
    roles: Roles,
    implied: Implications,
    tuning: Tuning,
) -> tuple[Model, Array]:
    """The model, planned from `q` on, but without its doubts; and the counts of `reward_counts` by concept."""
    situations, leaves = outlook.situations, leaves_of(trees, outlook.situations.features)
    no_shifts = Shifts(np.empty((0, 0, 0, 0)), np.empty(0))
    node_q = planning.plan(
        outlook, no_shifts, trees, leaves, q, previous.scales.gap, reward_range(experience), tuning
    )
    node_wellbeing = plan_wellbeing(experience, outlook, trees, leaves, previous, tuning)
    if experience.taught.any():
        favour_lessons(experience, outlook, trees, leaves, node_q, node_wellbeing)

    concept = concepts_of(trees, implied, experience.before.shape[1])[0]
    concept_q = by_concept(node_q, concept)
    effect = importance(trees, node_q, situations.features, len(roles.usable))
    model = Model(
        trees,
        concept,
        concept_q,
        np.zeros((len(concept_q), q.shape[2])),
        by_concept(node_wellbeing, concept),
        np.zeros((len(concept_q), q.shape[2])),
        Roles(roles.influenced, roles.proven, roles.explaining, roles.usable, effect),
        scales_of(outlook, leaf_values(concept_q, concept, leaves)),
    )
    return model, by_concept(
        planning.node_sums(trees, leaves, situations, reward_counts(experience, outlook)), concept
    )


@inner
def by_concept(by_node: Array, concept: Array) -> Array:
    """A concept that several trees share has the mean of their nodes."""
    copies = group_sizes(concept, concept.max() + 1)
    means = np.zeros((len(copies), by_node.shape[1], by_node.shape[2]))
    for node, own in enumerate(concept):
        for column in range(means.shape[1]):
            for action in range(means.shape[2]):
                means[own, column, action] += by_node[node, column, action] / copies[own]
    return means


@inner
def plan_wellbeing(
    experience: Experience, outlook: Outlook, trees: Trees, leaves: Array, previous: Model, tuning: Tuning
) -> Array:
    """Indexed [node, point, action]. It has no points if rewards were stated, or if it would be too large."""
    situations, needs, actions = outlook.q.shape
    nodes, points = len(trees.feature), points_for(needs)
    if experience.stated.any() or max(nodes, situations) * points * actions > tuning.level_values:
        return np.empty((nodes, 0, actions))
    if previous.wellbeing.size:
        start = leaf_values(
            previous.wellbeing, previous.concept, leaves_of(previous.trees, outlook.situations.features)
        )
    else:
        start = np.full((situations, points, actions), horizon(outlook.discount))
    return planning.plan(
        outlook,
        shifts_of(experience, outlook, tuning),
        trees,
        leaves,
        start,
        previous.scales.gap,
        1.0,
        tuning,
    )


@inner
def favour_lessons(
    experience: Experience,
    outlook: Outlook,
    trees: Trees,
    leaves: Array,
    node_q: Array,
    node_wellbeing: Array,
) -> None:
    """An action that a teacher took less often than another loses up to a standard error, so it must prove better."""
    situations, columns = outlook.situations, np.ones((len(outlook.rewards), 3))
    luck = residuals(errors_of(outlook, planning.situation_q(node_q, leaves)), situations.row_cell)
    for row, taught in enumerate(experience.taught):
        columns[row, 1], columns[row, 2] = taught, luck[row] ** 2
    sums = planning.node_sums(trees, leaves, situations, cell_sums(situations, columns))
    slight = SLIGHT * reward_range(experience)
    for node in range(len(sums)):
        rows, lessons, squares = sums[node, 0].sum(), sums[node, 1], sums[node, 2].sum()
        for action, tries in enumerate(sums[node, 0]):
            loss = (
                (slight + (squares / rows / max(1.0, tries)) ** 0.5)
                * (lessons.max() - lessons[action])
                / rows
            )
            for values in (node_q, node_wellbeing):
                for column in range(values.shape[1]):
                    values[node, column, action] -= loss


@inner
def reward_counts(experience: Experience, outlook: Outlook) -> Array:
    """Indexed [cell, column]. The columns count each need's rewards, then those above 0, then those below."""
    rows, needs = experience.rewards.shape
    counted = np.empty((rows, 3 * needs))
    for row in range(rows):
        for need, reward in enumerate(experience.rewards[row]):
            counted[row, need] = 1
            counted[row, needs + need] = reward > 0
            counted[row, 2 * needs + need] = reward < 0
    return cell_sums(outlook.situations, counted)


@inner
def scales_of(outlook: Outlook, q: Array) -> Scales:
    """Unrest is what the old choices lose, as a share of the usual lead, plus the share of lone tries."""
    situations, rows = outlook.situations, len(outlook.rewards)
    means, earlier = mean_over_needs(q), mean_over_needs(outlook.q)
    gap, regret, novelty = 0.0, 0.0, 0.0
    for cell, situation in enumerate(situations.cell_situation):
        best = second = -np.inf
        for value in means[situation, 0]:
            best, second = max(best, value), max(second, min(best, value))
        gap += (best - second) / len(situations.cell_rows) if q.shape[2] > 1 else 0.0
        regret += (
            (best - means[situation, 0, earlier[situation, 0].argmax()]) * situations.cell_rows[cell] / rows
        )
        novelty += (situations.cell_rows[cell] == 1) / rows
    return Scales(gap, variance(errors_of(outlook, q)), regret / gap + novelty if gap else 1.0)
