"""One tick of the forest learner: perceive, remember the step, and choose."""

from animat.learning import decisions, needs
from animat.learning.concepts import Values
from animat.learning.exploration import find_hopes, note_try
from animat.learning.forest.brain import Brain, Scratch, scratch_for
from animat.learning.forest.choosing import draw_near_best, explore, judge, motive_of, perceive
from animat.learning.interface import GOES_ON, NO_ACTION, TERMINATED, UNREWARDED, Ticks
from animat.learning.kernels import Array, kernel, lean, lowest_bit, set_bit

# A session's memory: its random state; the motive of its latest choice; the number of its episode's latest
# remembered step, or 0; and the previous tick's features.
RANDOM, MOTIVE, LATEST_STEP, FEATURES = range(4)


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
def plain_mean(values: Array, count: int) -> float:
    total = 0.0
    for place in range(count):
        total += values[place]
    return total / count


@lean
def note_step(brain: Brain, slot: int, scratch: Scratch) -> float:
    """Lowers the hopes that a remembered step has tested. Returns its error, in the mean over the needs."""
    experience, needs_count = brain.experience, brain.experience.rewards.shape[1]
    error = plain_mean(experience.rewards[slot], needs_count)
    gain = brain.hopes.restart[0] * (not experience.died[slot])
    if not experience.terminal[slot]:
        perceive(brain.model, experience.after[slot], scratch)
        find_hopes(brain.hopes, experience.after[slot], brain.tuning, scratch.hope)
        for action in range(len(scratch.hope)):
            scratch.worth[action] = plain_mean(scratch.q[:, action], needs_count)
            scratch.hope[action] += scratch.worth[action]
        gain = decisions.best_value(scratch.hope, experience.allowed[slot]) - decisions.best_value(
            scratch.worth, experience.allowed[slot]
        )
        for need in range(needs_count):
            best = min(
                decisions.best_value(scratch.q[need], experience.allowed[slot]),
                needs.ceiling(experience.stated[slot]),
            )
            error += brain.state[0]["discount"] * best / needs_count
    perceive(brain.model, experience.before[slot], scratch)
    error -= plain_mean(scratch.q[:, experience.action[slot]], needs_count)
    note_try(brain.hopes, experience.before[slot], experience.action[slot], gain, error)
    return error


@kernel
def note_later_steps(brain: Brain) -> None:
    """Brings new hopes up to date with the steps that came after those that they were made from."""
    scratch = scratch_for(brain.model.q.shape[1], brain.model.q.shape[2])
    for slot in range(brain.state[0]["surveyed"], brain.state[0]["remembered"]):
        note_step(brain, slot, scratch)


@lean
def count_rewards(values: Values, deciding: Array, action: int, rewards: Array) -> None:
    """Definition 9, for each deciding concept once."""
    for tree, concept in enumerate(deciding):
        repeated = False
        for earlier in range(tree):
            repeated |= deciding[earlier] == concept
        for need in range(0 if repeated else len(rewards)):
            values.visits[concept, need, action] += 1
            values.positive[concept, need, action] += rewards[need] > 0
            values.negative[concept, need, action] += rewards[need] < 0


@lean
def is_correction(q: Array, lesson: int) -> bool:
    """Whether another action has a higher value than the one that a teacher took."""
    beaten = False
    for action in range(q.shape[1]):
        beaten |= plain_mean(q[:, action], len(q)) > plain_mean(q[:, lesson], len(q))
    return beaten


@lean
def hasten(brain: Brain, corrected: bool) -> None:
    """A surprise brings the next consolidation forward at once, and a correction to the quickest pace."""
    state, tuning = brain.state[0], brain.tuning
    since = state["remembered"] - state["surveyed"]
    slight = tuning.small_error * brain.hopes.prospects.scale
    if state["surprise"] ** 2 > tuning.surprise**2 * state["error"] * since + slight**2:
        wait = 0
    elif corrected:
        wait = max(0, int(tuning.quickest_pace * (state["steps"] - state["changed_at"])) - since)
    else:
        return
    state["due"] = min(state["due"], max(state["steps"] + wait, state["earliest"]))


@lean
def learn(brain: Brain, memory: Array, features: Array, scratch: Scratch, ticks: Ticks, row: int) -> None:
    state, experience, tuning = brain.state[0], brain.experience, brain.tuning
    slot = state["remembered"]
    state["steps"], state["remembered"] = state["steps"] + 1, slot + 1
    for word in range(len(features)):
        experience.before[slot, word], experience.after[slot, word] = memory[FEATURES + word], features[word]
    for action in range(ticks.allowed.shape[1]):
        experience.allowed[slot, action] = ticks.allowed[row, action] or ticks.endings[row] == TERMINATED
    experience.action[slot], experience.taught[slot] = ticks.previous[row], ticks.taught[row]
    experience.step[slot], experience.follows[slot] = state["steps"], memory[LATEST_STEP]
    needs.remember_outcome(experience, slot, ticks, row, tuning)

    state["surprise"] += note_step(brain, slot, scratch)
    count_rewards(
        brain.values,
        scratch.deciding[: len(brain.model.trees.roots)],
        ticks.previous[row],
        experience.rewards[slot],
    )
    if not state["reading"]:
        hasten(brain, ticks.taught[row] and is_correction(scratch.q, ticks.previous[row]))


@lean
def decide(brain: Brain, memory: Array, features: Array, scratch: Scratch, ticks: Ticks, row: int) -> None:
    levels, allowed = ticks.levels[row], ticks.allowed[row]
    unit = judge(brain, features, levels, scratch)
    if ticks.learns[row]:
        action = explore(brain, features, levels, allowed, unit, scratch)
    else:
        action = draw_near_best(scratch.worth, allowed, scratch.margins, memory[RANDOM:])
    if ticks.actions[row] == NO_ACTION:
        ticks.actions[row] = action
    memory[MOTIVE] = motive_of(ticks.actions[row], allowed, scratch)


@lean
def take_tick(brain: Brain, memory: Array, scratch: Scratch, ticks: Ticks, row: int) -> None:
    earlier, depth = memory[FEATURES:], int(brain.settings[0]["memory"])
    features = scratch.features[: len(earlier)]
    remembers = ticks.learns[row] and ticks.feedback[row] != UNREWARDED
    recall(
        ticks.readings[row], brain.readings, earlier, ticks.previous[row], len(scratch.worth), depth, features
    )
    if remembers:
        learn(brain, memory, features, scratch, ticks, row)
    memory[LATEST_STEP] = brain.state[0]["steps"] if remembers else 0
    if ticks.endings[row] == GOES_ON:
        decide(brain, memory, features, scratch, ticks, row)
        for word in range(len(features)):
            earlier[word] = features[word]


@kernel
def step(cells: list[list[Brain]], memories: list[Array], rows: Array, ticks: Ticks, blocked: Array) -> int:
    """Takes the waiting rows, but for those of animats with a consolidation due, which it lists in `blocked`.

    Returns how many it listed.
    """
    scratch, count = scratch_for(cells[0][0].model.q.shape[1], ticks.allowed.shape[1]), 0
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
