"""Which features matter. The others are ignored, which is what makes noise cheap."""

import numpy as np

from animat.learning.forest import explanation, influence
from animat.learning.forest.experience import Experience
from animat.learning.forest.groups import column_of, pick, span, variance
from animat.learning.forest.influence import INFLUENCED, PROVEN, BitColumns
from animat.learning.forest.model import Model, Roles, View, targets_of, values_at
from animat.learning.forest.situations import digest, number, paired
from animat.learning.kernels import Array, has_bit, inner, kernel, mask_of

CHANCE = 0.01  # that a test admits any feature wrongly
ENOUGH = 40  # changes or sightings, before which a feature has the benefit of the doubt
SLOW = 8  # steps from one change of a feature to the next
SMALL_ERROR = 0.05  # of the range of rewards: errors below this are not worth a feature
UNEXPLAINED = 0.1  # the share of reward variance left, above which pairs of features are searched


@kernel
def find_roles(experience: Experience, previous: Model, view: View, sensed: int) -> Roles:
    """Features after the first `sensed` are recalled. They count only where they explain something."""
    old = previous.roles
    count, chance = len(old.usable), CHANCE / max(1, len(old.usable))
    columns = influence.transpose(experience, count)
    standing = influence.find_influenced(columns, old.proven, sensed, chance)
    influenced, proven, explaining, others = (
        old.proven.copy(),
        old.proven.copy(),
        old.explaining.copy(),
        old.proven.copy(),
    )
    for feature in range(count):
        influenced[feature], proven[feature] = standing[feature] >= INFLUENCED, standing[feature] == PROVEN
        if explaining[feature] and not influenced[feature]:
            explaining[feature] = still_matters(feature, experience, previous, view)
        others[feature] = not (influenced[feature] or explaining[feature])
    if others.any():
        admit_explaining(experience, columns, view, mask_of(others), chance, explaining)

    usable, explored = doubtful(columns, len(experience.action), others, sensed)
    for feature in range(count):
        usable[feature] |= influenced[feature] or explaining[feature]
        explored[feature] |= usable[feature]
    return Roles(influenced, proven, explaining, usable, explored, old.importance)


@inner
def doubtful(columns: BitColumns, rows: int, unexplained: Array, sensed: int) -> tuple[Array, Array]:
    """The features that were seen too seldom to be ruled out for trees, and those that changed too seldom.

    Where slow features are seen to change by themselves, the world has drifting noise, and no slow or
    still feature gets this benefit.
    """
    on, changes = influence.ones(columns.before), influence.ones(columns.changed)
    rare, seldom, slow = np.zeros(len(on), np.bool_), np.zeros(len(on), np.bool_), np.zeros(len(on), np.bool_)
    for feature in range(sensed):
        slow[feature] = unexplained[feature] and SLOW * changes[feature] <= min(
            on[feature], rows - on[feature]
        )
    untested = influence.ones(columns.going_on)[0] < ENOUGH
    drifts = influence.change_by_themselves(columns, slow)
    for feature in range(sensed):
        if not (drifts and slow[feature]):
            rare[feature] = untested or min(on[feature], rows - on[feature]) < min(ENOUGH, max(4, rows / 10))
            seldom[feature] = changes[feature] < ENOUGH
    return rare, seldom


@inner
def admit_explaining(
    experience: Experience,
    columns: BitColumns,
    view: View,
    candidates: Array,
    chance: float,
    explaining: Array,
) -> None:
    """For each need, marks the finds of the first test that has any."""
    targets = targets_of(view, view.q)
    for need in range(targets.shape[1]):
        rewards = column_of(view.rewards, need)
        sizes = explanation.residuals(rewards, view.groups)
        # Signs come first, since a few large rewards would drown the others.
        for left, own_chance, floor in (
            (explanation.residuals(np.sign(rewards), view.groups), chance, 0.0),
            (sizes, chance, 0.0),
            (
                explanation.residuals(column_of(targets, need), view.groups),
                chance / 10,
                SMALL_ERROR * span(rewards),
            ),
        ):
            if explanation.find_explaining(
                experience, candidates, left, view.groups, own_chance, floor, explaining
            ):
                break
        else:
            if variance(sizes) > UNEXPLAINED * variance(rewards) > 0:
                explanation.find_pair(columns, sizes, experience.action, chance, explaining)


@inner
def still_matters(feature: int, experience: Experience, model: Model, view: View) -> bool:
    situations, usable = view.situations, mask_of(model.roles.usable)
    # Values are read with the feature off. Otherwise a tree that split on it would confirm itself.
    without, keys = situations.features.copy(), np.empty(len(situations.cell_rows), np.int64)
    for features in without:
        features[feature >> 6] &= ~(1 << (feature & 63))
    for cell, situation in enumerate(situations.cell_situation):
        keys[cell] = paired(digest(without[situation], usable), situations.cell_action[cell])
    matched, on = pick(number(keys)[0], situations.row_cell), np.empty(len(experience.action))
    for row in range(len(on)):
        on[row] = has_bit(experience.before[row], feature)
    for outcomes in (view.rewards, targets_of(view, values_at(model, without))):
        for need in range(outcomes.shape[1]):
            if explanation.makes_a_difference(column_of(outcomes, need), matched, on, experience.action):
                return True
    return False
