"""One tick of the forest learner: find the leaves, update them, remember the step, and decide."""

from typing import NamedTuple

import numpy as np

from animat.learning import decisions
from animat.learning.body import MAX_READINGS
from animat.learning.concepts import Values
from animat.learning.forest.curiosity import Curiosity, add_bonus, note_try
from animat.learning.forest.experience import Experience
from animat.learning.forest.forests import TREES
from animat.learning.forest.situations import digest
from animat.learning.forest.trees import Trees, descend
from animat.learning.interface import (
    BEST,
    DEATH_PENALTY,
    EXPLORATION,
    FROM_NEEDS,
    GOES_ON,
    NO_ACTION,
    NO_REPEAT,
    TERMINATED,
    UNREWARDED,
    Ticks,
)
from animat.learning.kernels import Array, draw, kernel, lean, lowest_bit, set_bit

# A session's memory: its random state; the motive of its latest choice; how many in a row were the best;
# a trail of its latest choices, newest first, each with the place that it led to; and the previous tick's features.
TRAIL_LENGTH = 32
RANDOM, MOTIVE, STREAK, CHOICES, OUTCOMES, FEATURES = 0, 1, 2, 3, 3 + TRAIL_LENGTH, 3 + 2 * TRAIL_LENGTH

SURPRISE_RATE = 1 / 32  # of the moving average of squared errors
SURPRISING = 4.0  # times the error that the model had on its own steps
SLOWEST_NEWS_RATE = 1 / 100  # of the moving averages of how often choices lead somewhere new
RETRYING = 0.2  # the share of learning ticks that ignore the trail, to see whether repeating helps
NEARLY_EMPTY = 0.1
PERSISTENCE = 0.8  # the chance that momentum counts in a tick

STATE = np.dtype(
    [
        ("steps", np.int64),  # learned from, in its whole life
        ("remembered", np.int64),  # rows of experience
        ("due", np.int64),  # the step at which a consolidation starts or, if one is running, takes effect
        ("earliest", np.int64),  # the step from which surprise can bring it forward
        ("reading", np.int64),  # the rows that the running consolidation reads, or 0
        ("surveyed", np.int64),  # the rows that the model was made from
        ("changed_at", np.int64),  # the step at which the world last changed
        ("next_discount", np.float64),  # that the running consolidation plans with
        ("discount", np.float64),  # that the model was planned with
        ("bonus", np.float64),
        ("momentum", np.float64),
        ("gap", np.float64),
        ("error", np.float64),
        ("unrest", np.float64),
        ("pace", np.float64),  # the interval between consolidations, as a share of the steps since a change
        ("surprise", np.float64),
        ("first_news", np.float64),  # how often a best choice that was not on the trail changed anything
    ]
)


class Brain(NamedTuple):
    trees: Trees
    concept: Array  # int64[node]
    values: Values
    curiosity: tuple[Curiosity, Curiosity]
    experience: Experience
    masks: Array  # int64[(what tells situations apart on the trail, influenced), word]
    ceilings: Array  # float64[need]
    readings: int  # how many the body has
    state: Array  # one record of STATE
    repeat_news: Array  # float64[action]: how often the first repeat of a best choice ended otherwise
    settings: Array  # one record, with a field per setting
    random: Array  # int64[1]


class Scratch(NamedTuple):
    """Room for one tick's work."""

    features: Array  # int64[word]
    deciding: Array  # int64[(now, before), tree]
    values: Array  # float64[need, action]
    stages: Array  # float64[(as learned, before curiosity), need, action]
    targets: Array  # float64[need]


@lean
def recall(
    readings: Array, count: int, earlier: Array, action: int, actions: int, depth: int, features: Array
) -> None:
    """Makes a tick's features: its readings, then for each of `depth` earlier ticks the readings and the action."""
    for word in range(len(features)):
        features[word] = readings[word] if word < len(readings) else 0
    if depth == 0 or action == NO_ACTION:
        return
    set_bit(features, 2 * count + action)
    for word, bits in enumerate(earlier):
        while bits:
            feature = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            aged = feature + count + (actions if feature >= count else 0)
            if aged < count + depth * (count + actions):
                set_bit(features, aged)


@lean
def find_deciding(trees: Trees, concept: Array, features: Array, deciding: Array) -> None:
    """The deciding concepts are the leaves, one per tree."""
    for tree in range(len(deciding)):
        deciding[tree] = concept[descend(trees.feature, trees.child, trees.roots[tree], features)]


@lean
def update_concepts(
    values: Values, deciding_t: Array, action_t: int, rewards: Array, targets: Array
) -> float:
    """Definitions 7 and 9 for each deciding concept, once, at a rate that makes Q a mean of its targets.

    Returns the squared error that they had.
    """
    error = 0.0
    for need in range(len(targets)):
        predicted = 0.0
        for concept in deciding_t:
            predicted += values.q[concept, need, action_t]
        error += (targets[need] - predicted / len(deciding_t)) ** 2
    for tree, concept in enumerate(deciding_t):
        repeated = False
        for earlier in range(tree):
            repeated |= deciding_t[earlier] == concept
        for need in range(0 if repeated else len(targets)):
            place = concept, need, action_t
            values.visits[place] += 1
            values.q[place] += (targets[need] - values.q[place]) / values.visits[place]
            values.positive[place] += rewards[need] > 0
            values.negative[place] += rewards[need] < 0
    return error


@lean
def ran_out(rewards: Array, levels: Array) -> bool:
    """Whether a death came from a need that was already nearly empty. Such a death is no action's fault."""
    for need in range(len(levels)):  # noqa: SIM110 (numba has no generator expressions)
        if levels[need] == 0 and -rewards[need] - DEATH_PENALTY <= NEARLY_EMPTY:
            return True
    return False


@lean
def remember(
    experience: Experience, slot: int, features_t: Array, features_tp1: Array, ticks: Ticks, row: int
) -> None:
    """Running out of a need is remembered as the ordinary step that it was, without the price of death."""
    rewards, levels, from_needs = ticks.rewards[row], ticks.levels[row], ticks.feedback[row] == FROM_NEEDS
    terminated = ticks.endings[row] == TERMINATED
    starved = from_needs and terminated and ran_out(rewards, levels)
    for word in range(len(features_t)):
        experience.before[slot, word], experience.after[slot, word] = features_t[word], features_tp1[word]
    for need in range(len(rewards)):
        experience.rewards[slot, need] = rewards[need] + (DEATH_PENALTY + levels[need] if starved else 0.0)
        experience.capped[slot, need] = from_needs and levels[need] == 1 and rewards[need] >= 0
    for action in range(ticks.allowed.shape[1]):
        experience.allowed[slot, action] = ticks.allowed[row, action] or terminated
    experience.action[slot], experience.terminal[slot] = ticks.previous[row], terminated and not starved
    experience.died[slot] = from_needs and experience.terminal[slot]


@lean
def learn(
    brain: Brain, features_t: Array, features_tp1: Array, scratch: Scratch, ticks: Ticks, row: int
) -> None:
    state, experience, global_tp1, targets = brain.state[0], brain.experience, scratch.values, scratch.targets
    slot = state["remembered"]
    remember(experience, slot, features_t, features_tp1, ticks, row)
    for need in range(len(targets)):
        targets[need] = experience.rewards[slot, need]
        if not experience.terminal[slot]:
            best = decisions.best_value(global_tp1[need], experience.allowed[slot])
            targets[need] += brain.settings[0]["discount"] * min(best, brain.ceilings[need])
    deciding_t = scratch.deciding[1, : len(brain.trees.roots)]
    find_deciding(brain.trees, brain.concept, features_t, deciding_t)
    error = update_concepts(brain.values, deciding_t, ticks.previous[row], experience.rewards[slot], targets)
    for table in brain.curiosity:
        note_try(table, features_t, ticks.previous[row])
    state["steps"] += 1
    state["remembered"] += 1
    state["surprise"] += SURPRISE_RATE * (error - state["surprise"])
    if state["surprise"] > SURPRISING * state["error"] + 1e-6 * state["bonus"] ** 2 and not state["reading"]:
        state["due"] = min(state["due"], max(state["steps"], state["earliest"]))


@lean
def note_outcome(brain: Brain, memory: Array, features: Array, action: int, learns: bool) -> None:
    """Records where the latest choice led, and whether that was news."""
    memory[OUTCOMES] = digest(features, brain.masks[1])
    if not learns or memory[CHOICES] == 0 or memory[STREAK] == 0:
        return
    state, repeats, latest = brain.state[0], 0, 0
    for age in range(TRAIL_LENGTH - 1, 0, -1):
        if memory[CHOICES + age] == memory[CHOICES]:
            repeats, latest = repeats + 1, age
    rate = max(SLOWEST_NEWS_RATE, 1 / (8 + state["steps"] / 100))
    if repeats == 0:
        changed = digest(memory[FEATURES:], brain.masks[1]) != memory[OUTCOMES]
        state["first_news"] += rate * (changed - state["first_news"])
    elif repeats == 1 and latest < memory[STREAK]:  # or the detours that the trail causes would confirm it
        news = memory[OUTCOMES + latest] != memory[OUTCOMES]
        brain.repeat_news[action] += rate * (news - brain.repeat_news[action])


@lean
def discourage_repeats(brain: Brain, memory: Array, situation: int, values: Array) -> None:
    """Lowers the value of each choice on the trail, which has evidently led back here without a reward.

    This frees an animat that cannot sense what blocks it. Where a repeat leads somewhere new nearly half as
    often as a first try, as on ice or on a long way that looks the same throughout, nothing is taken off.
    """
    state = brain.state[0]
    for age in range(TRAIL_LENGTH):
        action = memory[CHOICES + age] - situation
        if 0 <= action < values.shape[1]:
            ratio = brain.repeat_news[action] / (state["first_news"] + 1e-9)
            for need in range(len(values)):
                values[need, action] -= state["gap"] * min(1.0, max(0.0, 2 - 5 * ratio))


@lean
def extend_trail(brain: Brain, memory: Array, deciding: Array, situation: int, action: int) -> None:
    """A choice that usually pays is worth repeating, and so is the way to it: it wipes the trail."""
    pays = False
    for need in range(brain.values.q.shape[1]):
        pays |= (
            2 * brain.values.positive[deciding[0], need, action]
            > brain.values.visits[deciding[0], need, action]
        )
    for age in range(TRAIL_LENGTH - 1, 0, -1):
        memory[CHOICES + age] = 0 if pays else memory[CHOICES + age - 1]
        memory[OUTCOMES + age] = memory[OUTCOMES + age - 1]
    memory[CHOICES] = 0 if pays else situation + action


@lean
def add_curiosity(brain: Brain, memory: Array, features: Array, previous: int, values: Array) -> None:
    state, weight = brain.state[0], brain.settings[0]["curiosity"]
    for table in brain.curiosity:
        add_bonus(table, state["bonus"], features, weight, values)
    # Keeping to one action for a while gets further than dithering, where nothing else speaks.
    moved = previous != NO_ACTION and digest(memory[FEATURES:], brain.masks[1]) != memory[OUTCOMES]
    if moved and draw(brain.random) < PERSISTENCE:
        for need in range(len(values)):
            values[need, previous] += state["momentum"] * weight * state["bonus"]


@lean
def keep(values: Array, copy: Array) -> None:
    for need in range(len(values)):
        for action in range(values.shape[1]):
            copy[need, action] = values[need, action]


@lean
def take_tick(brain: Brain, memory: Array, scratch: Scratch, ticks: Ticks, row: int) -> None:
    trees, settings, values, earlier = brain.trees, brain.settings[0], scratch.values, memory[FEATURES:]
    features, deciding = scratch.features[: len(earlier)], scratch.deciding[0, : len(trees.roots)]
    learns, previous, levels, allowed = (
        ticks.learns[row],
        ticks.previous[row],
        ticks.levels[row],
        ticks.allowed[row],
    )
    recall(
        ticks.readings[row],
        brain.readings,
        earlier,
        previous,
        len(allowed),
        int(settings["memory"]),
        features,
    )
    find_deciding(trees, brain.concept, features, deciding)
    decisions.global_q(brain.values.q, deciding, values)
    for age in range(TRAIL_LENGTH if previous == NO_ACTION else 0):
        memory[CHOICES + age] = 0
    note_outcome(brain, memory, features, previous, learns)
    if learns and ticks.feedback[row] != UNREWARDED:
        learn(brain, earlier, features, scratch, ticks, row)
    if ticks.endings[row] != GOES_ON:
        return

    decisions.weigh_needs(values, levels)
    situation = digest(features, brain.masks[0]) >> 1
    keep(values, scratch.stages[0])
    if not (learns and draw(brain.random) < RETRYING):
        discourage_repeats(brain, memory, situation, values)
    keep(values, scratch.stages[1])
    if learns:
        add_curiosity(brain, memory, features, previous, values)
    exploration, random = (settings["exploration"], brain.random) if learns else (0.0, memory[RANDOM:])
    action = decisions.choose(values, levels, 1.0, allowed, exploration, random)
    if ticks.actions[row] == NO_ACTION:
        ticks.actions[row] = action
    memory[MOTIVE] = BEST
    if not decisions.is_best(scratch.stages[0], levels, 1.0, allowed, ticks.actions[row]):
        avoided = decisions.is_best(scratch.stages[1], levels, 1.0, allowed, ticks.actions[row])
        memory[MOTIVE] = NO_REPEAT if avoided else EXPLORATION
    memory[STREAK] = memory[STREAK] + 1 if memory[MOTIVE] == BEST else 0
    extend_trail(brain, memory, deciding, situation, ticks.actions[row])
    for word in range(len(features)):
        earlier[word] = features[word]


@kernel
def step(cells: list[list[Brain]], memories: list[Array], rows: Array, ticks: Ticks, blocked: Array) -> int:
    """Takes the waiting rows, but for those of animats with a consolidation due, which it lists in `blocked`.

    Returns how many it listed.
    """
    shape, count = (ticks.rewards.shape[1], ticks.allowed.shape[1]), 0
    scratch = Scratch(
        np.empty(MAX_READINGS // 64, np.int64),
        np.empty((2, TREES), np.int64),
        np.empty(shape),
        np.empty((2, *shape)),
        np.empty(shape[0]),
    )
    for index, row in enumerate(rows):
        if ticks.waiting[row]:
            brain = cells[index][0]
            if ticks.learns[row] and brain.state[0]["steps"] >= brain.state[0]["due"]:
                blocked[count] = index
                count += 1
            else:
                ticks.waiting[row], ticks.concepts[row] = False, len(brain.values.q)
                take_tick(brain, memories[index], scratch, ticks, row)
    return count


@kernel
def install(cell: list[Brain], brain: Brain) -> None:
    cell[0] = brain
