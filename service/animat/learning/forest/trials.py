"""Admitting features that the animat cannot influence, and dropping them again."""

from typing import NamedTuple

import numpy as np

from animat.learning import hindsight
from animat.learning.experience import Experience, earlier_rows
from animat.learning.forest.explanation import find_explaining, find_pair, makes_a_difference
from animat.learning.forest.influence import BitColumns
from animat.learning.forest.model import Model, values_at
from animat.learning.forest.trees import leaves_of
from animat.learning.groups import column_of, pick, residuals, variance
from animat.learning.kernels import Array, has_bit, inner, mask_of
from animat.learning.outlook import Outlook, targets_of
from animat.learning.significance import chi_squared_bound
from animat.learning.situations import digest, number
from animat.learning.tuning import Tuning


class Trial(NamedTuple):
    """What a feature that the animat cannot influence is tested against."""

    targets: Array  # [row, need], by influenced features alone. Others would confirm each other
    earlier: Array  # [row]: the one before it in its episode, or -1
    stretches: Array  # [row]: numbers runs of steps that may go together
    slow: Array  # bool[feature]
    trace: float
    chance: float  # that one test admits a feature wrongly


@inner
def trial_of(
    experience: Experience, model: Model, outlook: Outlook, slow: Array, chance: float, tuning: Tuning
) -> Trial:
    known, mask = outlook.situations.features.copy(), mask_of(model.roles.influenced)
    for features in known:
        for word, bits in enumerate(mask):
            features[word] &= bits
    earlier, trace = earlier_rows(experience), tuning.trace * outlook.discount
    return Trial(
        targets_of(outlook, values_at(model, known)),
        earlier,
        hindsight.stretches(earlier, trace),
        slow,
        trace,
        chance,
    )


@inner
def admit_explaining(
    experience: Experience,
    columns: BitColumns,
    outlook: Outlook,
    trial: Trial,
    candidates: Array,
    explaining: Array,
    tuning: Tuning,
) -> None:
    """For each need, marks what explains its rewards or else its future; then what explains a teacher's choices."""
    before, actions, groups, chance = experience.before, experience.action, outlook.groups, trial.chance
    for need in range(trial.targets.shape[1]):
        rewards, targets = column_of(outlook.rewards, need), column_of(trial.targets, need)
        sizes = residuals(rewards, groups)
        signs = np.sign(residuals(rewards, np.zeros(len(rewards), np.int64)))
        # Signs come first, since a few large rewards would drown the others.
        if find_explaining(before, actions, candidates, residuals(signs, groups), groups, chance, explaining):
            continue
        if find_explaining(before, actions, candidates, sizes, groups, chance, explaining):
            continue
        if variance(sizes) > tuning.small_error * variance(rewards) > 0:
            find_pair(columns, sizes, actions, chance, explaining)
        for delayed in (False, True):
            left, found = future_luck(trial, targets, groups, delayed), np.zeros(len(explaining), np.bool_)
            find_explaining(before, actions, candidates, left, groups, chance, found)
            for feature in range(len(found)):
                explaining[feature] |= found[feature] and foretells(
                    experience, feature, trial, left, groups, delayed
                )
    if experience.taught.any():
        agrees, places = agreement(experience, groups // experience.allowed.shape[1])
        find_explaining(
            before, 0 * actions, candidates, residuals(agrees, places), places, chance, explaining
        )


@inner
def future_luck(trial: Trial, targets: Array, groups: Array, delayed: bool) -> Array:
    """Each step's own luck or, if `delayed`, that of the steps after it, beyond what is usual in its group."""
    return residuals(
        hindsight.later_luck(targets, groups, trial.earlier, trial.trace) if delayed else targets, groups
    )


@inner
def feature_column(experience: Experience, feature: int) -> Array:
    on = np.empty(len(experience.action))
    for row in range(len(on)):
        on[row] = has_bit(experience.before[row], feature)
    return on


@inner
def foretells(
    experience: Experience, feature: int, trial: Trial, luck: Array, groups: Array, delayed: bool
) -> bool:
    """Luck comes in runs where places are hidden, and later luck always does. A run then counts as one step."""
    on = feature_column(experience, feature)
    if not (delayed or trial.slow[feature]):
        return makes_a_difference(luck, groups, on, experience.action, trial.chance)
    products = luck * residuals(on, groups)
    for pools in (groups % experience.allowed.shape[1], groups):
        scores = hindsight.robust_scores(products, pools, trial.stretches)
        if scores.max() > chi_squared_bound(1.0, trial.chance / (1 + np.count_nonzero(scores))):
            return True
    return False


@inner
def agreement(experience: Experience, places: Array) -> tuple[Array, Array]:
    """1 for each taught step that took its place's commonest lesson, and the places, of which 0 has all other steps."""
    groups, agrees = np.empty(len(places), np.int64), np.zeros(len(places))
    shown = np.zeros((places.max() + 2, experience.allowed.shape[1]))
    for row, place in enumerate(places):
        groups[row] = (1 + place) * experience.taught[row]
        shown[groups[row], experience.action[row]] += 1
    for row, group in enumerate(groups):
        agrees[row] = group > 0 and experience.action[row] == shown[group].argmax()
    return agrees, groups


@inner
def still_matters(feature: int, experience: Experience, model: Model, outlook: Outlook, trial: Trial) -> bool:
    """Compares steps that differ only in this feature or, if few do, that reach one leaf without it."""
    situations, usable, actions = outlook.situations, mask_of(model.roles.usable), experience.allowed.shape[1]
    without, keys = situations.features.copy(), np.empty(len(situations.features), np.int64)
    for situation, features in enumerate(without):
        features[feature >> 6] &= ~(1 << (feature & 63))
        keys[situation] = digest(features, usable)
    on = feature_column(experience, feature)
    row_situation = pick(situations.cell_situation, situations.row_cell)
    places = pick(number(keys)[0], row_situation)
    if variance(residuals(on, places * actions + experience.action)) < variance(on) / 2:
        places = pick(leaves_of(model.trees, without)[:, 0].copy(), row_situation)

    matched = places * actions + experience.action
    for need in range(trial.targets.shape[1]):
        if makes_a_difference(column_of(outlook.rewards, need), matched, on, experience.action, trial.chance):
            return True
        for delayed in (False, True):
            luck = future_luck(trial, column_of(trial.targets, need), matched, delayed)
            if foretells(experience, feature, trial, luck, matched, delayed):
                return True
    agrees, places = agreement(experience, places)
    return makes_a_difference(agrees, places, on, 0 * experience.action, trial.chance)
