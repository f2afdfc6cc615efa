"""From features and levels to an action."""

import numpy as np

from animat.learning import decisions, needs, wellbeing
from animat.learning.exploration import chance_of_random, find_hopes
from animat.learning.forest.brain import Brain, Scratch, scratch_for
from animat.learning.forest.model import Model
from animat.learning.forest.trees import descend
from animat.learning.interface import BEST, EXPLORATION, TIE
from animat.learning.kernels import Array, draw, kernel, lean
from animat.learning.tuning import Tuning


@lean
def perceive(model: Model, features: Array, scratch: Scratch) -> None:
    """Finds the deciding concepts, which are the leaves, one per tree, and their global Q-values."""
    trees = model.trees
    for tree, root in enumerate(trees.roots):
        scratch.deciding[tree] = model.concept[descend(trees.feature, trees.child, root, features)]
    decisions.global_q(model.q, scratch.deciding[: len(trees.roots)], scratch.q)


@lean
def add_jolts(brain: Brain, deciding: Array, hope: Array) -> None:
    """Where situations seldom come again, all their actions look untried. It is then a concept's doubts that count."""
    for action in range(len(hope)):
        error = 0.0
        for concept in deciding:
            error += np.sqrt(
                brain.model.variance[concept, action] / (1 + brain.values.visits[concept, 0, action])
            )
        hope[action] -= brain.tuning.jolt * np.log(1 - draw(brain.random)) * error / len(deciding)


@lean
def is_near(behind: float, margin: float) -> bool:
    return behind <= 0 or behind < margin


@lean
def draw_near_best(worth: Array, allowed: Array, margins: Array, random: Array) -> int:
    best, chosen, near = decisions.best_value(worth, allowed), 0, 0
    for action in range(len(worth)):
        if allowed[action] and is_near(best - worth[action], margins[action]):
            near += 1
            if near == 1 or draw(random) * near < 1:
                chosen = action
    return chosen


@lean
def weigh(
    model: Model, deciding: Array, q: Array, levels: Array, discount: float, tuning: Tuning, worth: Array
) -> float:
    """Gives each action its utility at these levels. Returns what a unit of Q is worth in those terms."""
    needs.weigh(q, levels, tuning, worth)
    if model.wellbeing.shape[1] == 0:
        return 1.0
    weight = wellbeing.discomfort(discount, tuning)
    for action in range(len(worth)):
        worth[action] *= weight
    return weight + wellbeing.add(model.wellbeing, deciding, levels, worth)


@lean
def judge(brain: Brain, features: Array, levels: Array, scratch: Scratch) -> float:
    """Fills in all but the hopes. Returns what a unit of Q is worth."""
    model, deciding = brain.model, scratch.deciding[: len(brain.model.trees.roots)]
    perceive(model, features, scratch)
    unit = weigh(model, deciding, scratch.q, levels, brain.state[0]["discount"], brain.tuning, scratch.worth)
    for action in range(len(scratch.margins)):
        scratch.margins[action] = 0.0
        for concept in deciding:
            scratch.margins[action] += unit * model.margin[concept, action] / len(deciding)
    return unit


@kernel
def appraise(brain: Brain, features: Array, levels: Array) -> Scratch:
    scratch = scratch_for(brain.model.q.shape[1], brain.model.q.shape[2])
    judge(brain, features, levels, scratch)
    return scratch


@lean
def explore(
    brain: Brain, features: Array, levels: Array, allowed: Array, unit: float, scratch: Scratch
) -> int:
    """Hope is added to the utilities, the less the more urgent a need is."""
    settings, tuning, hope = brain.settings[0], brain.tuning, scratch.hope
    if draw(brain.random) < chance_of_random(
        brain.state[0]["steps"], settings["exploration"], settings["curiosity"], tuning
    ):
        for action in range(len(hope)):
            hope[action] = 0.0
        return draw_near_best(hope, allowed, scratch.margins, brain.random)
    find_hopes(brain.hopes, features, tuning, hope)
    add_jolts(brain, scratch.deciding[: len(brain.model.trees.roots)], hope)
    lowest = 1.0
    for level in levels:
        lowest = min(lowest, level)
    for action in range(len(hope)):
        hope[action] = (
            scratch.worth[action] + settings["curiosity"] * unit * lowest**tuning.steepness * hope[action]
        )
    return draw_near_best(hope, allowed, scratch.margins, brain.random)


@lean
def motive_of(action: int, allowed: Array, scratch: Scratch) -> int:
    best, drawn = decisions.best_value(scratch.worth, allowed), False
    if not is_near(best - scratch.worth[action], scratch.margins[action]):
        return EXPLORATION
    for other, worth in enumerate(scratch.worth):
        drawn |= allowed[other] and 0 < best - worth < scratch.margins[other]
    return TIE if drawn else BEST
