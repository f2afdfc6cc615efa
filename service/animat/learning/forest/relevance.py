"""Which features matter. The others are ignored, which is what makes noise cheap."""

import numpy as np

from animat.learning.forest import explanation, influence
from animat.learning.forest.experience import Experience
from animat.learning.forest.influence import BitColumns
from animat.learning.forest.model import Model, Roles, View
from animat.learning.forest.situations import digests_of, number, paired
from animat.learning.kernels import Array, pack_bits

CHANCE = 0.01  # that a test admits any feature wrongly
ENOUGH = 40  # changes or sightings, before which a feature has the benefit of the doubt
SMALL_ERROR = 0.05  # of the range of rewards: errors below this are not worth a feature
UNEXPLAINED = 0.1  # the share of reward variance left, above which pairs of features are searched


def find_roles(experience: Experience, previous: Model, view: View, readings: int) -> Roles:
    old, rows = previous.roles, experience.rows
    chance = CHANCE / max(1, len(old.usable))
    # What is recalled follows from what was sensed, so it counts only where it explains something.
    sensed = np.arange(len(old.usable)) < readings
    columns = influence.transpose(experience, len(sensed))
    influenced, proven = influence.find_influenced(columns, old.proven, sensed, chance)

    explaining = old.explaining.copy()
    for feature in np.flatnonzero(explaining & ~influenced).tolist():
        explaining[feature] = not _is_idle(feature, experience, previous, view)
    if (candidates := ~(influenced | explaining)).any():
        for rewards, targets in zip(view.rewards.T, view.targets(view.q).T, strict=True):
            explaining[_newly_explaining(experience, columns, view, rewards, targets, candidates, chance)] = (
                True
            )

    on = influence.ones(columns.before)
    rare = np.minimum(on, rows - on) < min(ENOUGH, max(4, rows / 10))
    untested = np.count_nonzero(~experience.terminal) < ENOUGH
    usable = influenced | explaining | (sensed & (rare | untested))
    explored = usable | (sensed & (influence.ones(columns.changed) < ENOUGH))
    return Roles(influenced, proven, explaining, usable, explored, old.importance)


def _newly_explaining(
    experience: Experience,
    columns: BitColumns,
    view: View,
    rewards: Array,
    targets: Array,
    candidates: Array,
    chance: float,
) -> list[int]:
    """The finds of the first test that has any, for one need."""
    action, mask = experience.action.astype(np.int64), pack_bits(candidates)
    # Signs come first, since a few large rewards would drown the others.
    signs, sizes, errors = (
        explanation.residuals(own.copy(), view.groups) for own in (np.sign(rewards), rewards, targets)
    )
    tests = (
        (signs, chance, 0.0),
        (sizes, chance, 0.0),
        (errors, chance / 10, SMALL_ERROR * float(np.ptp(rewards))),
    )
    for left, own_chance, floor in tests:
        if found := explanation.find_explaining(
            experience.before, mask, left, view.groups, action, own_chance, floor
        ):
            return found
    return (
        explanation.find_pair(columns, sizes, action, chance)
        if sizes.var() > UNEXPLAINED * rewards.var() > 0
        else []
    )


def _is_idle(feature: int, experience: Experience, model: Model, view: View) -> bool:
    situations, without = view.situations, model.roles.usable.copy()
    without[feature] = False
    mask = pack_bits(without)
    matched, _ = number(
        paired(digests_of(situations.features, mask)[situations.cell_situation], situations.cell_action)
    )
    # Values are read with the feature off. Otherwise a tree that split on it would confirm itself.
    targets = view.targets(model.situation_q(situations.features & mask))
    on = experience.before[:, feature >> 6] >> (feature & 63) & 1
    outcomes = [outcome.copy() for outcome in (*view.rewards.T, *targets.T)]
    return explanation.makes_no_difference(outcomes, matched[situations.row_cell], on, experience.action)
