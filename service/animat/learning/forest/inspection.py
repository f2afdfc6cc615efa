"""A forest's reasons and memories, for people to read."""

import numpy as np

from animat.learning import decisions, needs
from animat.learning.concepts import Values
from animat.learning.experience import Experience
from animat.learning.forest import choosing, step
from animat.learning.forest.brain import Brain
from animat.learning.forest.features import Features
from animat.learning.forest.model import Model
from animat.learning.forest.trees import LEAF, Trees, concepts_of
from animat.learning.interface import Reasons, Step
from animat.learning.kernels import Array, kernel, unpack_bits
from animat.learning.tuning import Tuning


def explain(brain: Brain, features: Features, memory: Array, levels: Array, action: int) -> Reasons:
    model = brain.model
    judged = choosing.appraise(brain, memory[step.FEATURES :].copy(), levels.copy())
    deciding, q, utility = judged.deciding[: len(model.trees.roots)], judged.q, judged.worth
    # The need that decided adds most to the action's lead over the best of the others.
    rival = np.where(np.arange(len(utility)) == action, -np.inf, utility).argmax()
    leads = needs.urgency(levels, brain.tuning) * (q[:, action] - q[:, rival])

    distinct, copies = np.unique(deciding, return_counts=True)
    _, first_node, parts = concepts_of(model.trees, features.implied, features.words)
    return Reasons(
        motive=int(memory[step.MOTIVE]),
        concepts=features.name_concepts(parts[first_node[distinct]]),
        weights=copies / len(deciding),
        evidence=brain.values.of(distinct),
        q=q,
        goodness=decisions.goodness(levels[:, None], q, 1.0),
        utility=utility + (0 if model.wellbeing.size else levels.min()),
        deciding_need=int(leads.argmax() if leads.any() else levels.argmin()),
        margins=judged.margins,
    )


@kernel
def choices_by_need(model: Model, discount: float, tuning: Tuning) -> Array:
    """Each concept's best action when one need is half full and the others are full, if levels are planned for."""
    count, needs_count, actions = model.q.shape
    choices = np.empty((count if model.wellbeing.size else 0, needs_count), np.int64)
    worth = np.empty(actions)
    for need in range(needs_count):
        levels = np.ones(needs_count)
        levels[need] = 0.5
        for concept in range(len(choices)):
            choosing.weigh(model, np.full(1, concept), model.q[concept], levels, discount, tuning, worth)
            choices[concept, need] = worth.argmax()
    return choices


def steps(experience: Experience, features: Features) -> list[Step]:
    def on(words: Array) -> list[str]:
        return [
            features.each[feature].text for feature in np.flatnonzero(unpack_bits(words)[: features.readings])
        ]

    columns = experience.before, experience.action, experience.rewards, experience.after, experience.terminal
    return [
        Step(on(before), int(action), rewards.tolist(), on(after), bool(terminal))
        for before, action, rewards, after, terminal in zip(*columns, strict=True)
    ]


@kernel
def tally_branches(trees: Trees, concept: Array, values: Values) -> Values:
    """Ticks update only the leaves. This brings the other concepts' counts up to date, in place."""
    is_leaf = np.zeros(len(values.q), np.bool_)
    for node, own in enumerate(concept):
        is_leaf[own] |= trees.feature[node] == LEAF
    for counts in (values.visits, values.positive, values.negative):
        for node in range(len(concept) - 1, -1, -1):
            own, off = concept[node], trees.child[node]
            for need in range(0 if is_leaf[own] else counts.shape[1]):
                for action in range(counts.shape[2]):
                    counts[own, need, action] = (
                        counts[concept[off], need, action] + counts[concept[off + 1], need, action]
                    )
    return values
