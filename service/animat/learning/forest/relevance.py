"""Which features matter. The others are ignored, which is what makes noise cheap."""

import numpy as np

from animat.learning.experience import Experience
from animat.learning.forest import influence
from animat.learning.forest.influence import INFLUENCED, PROVEN
from animat.learning.forest.model import Model, Roles
from animat.learning.forest.trials import admit_explaining, still_matters, trial_of
from animat.learning.kernels import Array, inner, kernel, mask_of
from animat.learning.outlook import Outlook
from animat.learning.significance import chance_after
from animat.learning.situations import digest, number
from animat.learning.tuning import Tuning


@kernel
def find_roles(
    experience: Experience, previous: Model, outlook: Outlook, sensed: int, tuning: Tuning
) -> Roles:
    """Features after the first `sensed` are recalled. They count only where they explain something."""
    old, count, rows = previous.roles, len(previous.roles.usable), len(experience.action)
    columns, chance = influence.transpose(experience, np.ones(count, np.bool_)), chance_after(rows, tuning)
    standing = influence.find_influenced(columns, old.proven, old.explaining, sensed, chance / max(1, count))
    influenced = np.empty(count, np.bool_)
    proven = np.empty(count, np.bool_)
    explaining = old.explaining.copy()
    on, changes = influence.ones(columns.before), influence.ones(columns.changed)
    seen, still, slow, others = on.copy(), influenced.copy(), influenced.copy(), influenced.copy()
    for feature in range(count):
        influenced[feature], proven[feature] = standing[feature] >= INFLUENCED, standing[feature] == PROVEN
        seen[feature], still[feature] = min(on[feature], rows - on[feature]), changes[feature] == 0
        slow[feature] = not influenced[feature] and tuning.soon * changes[feature] <= seen[feature]

    # A feature that was seen too seldom to be ruled out has the benefit of the doubt. One that stays as it is for a
    # whole episode, such as a goal, is seen once in each. But no slow feature has it in a world with drifting noise.
    drifts = influence.change_by_themselves(columns, slow, chance)
    length = episode_length(experience, mask_of(still))
    usable, known = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    trial = trial_of(experience, previous, outlook, slow, chance / max(1, count), tuning)
    for feature in range(sensed):
        sightings = seen[feature] / (length if still[feature] else 1.0)
        usable[feature] = sightings < tuning.enough and not (drifts and slow[feature])
    for feature in range(count):
        # The tests for a newcomer cannot see what the trees already use.
        in_use = old.importance[feature] > 0 and not usable[feature]
        if (explaining[feature] or in_use) and not influenced[feature]:
            explaining[feature] = still_matters(feature, experience, previous, outlook, trial)
        others[feature] = not (influenced[feature] or explaining[feature])
    if others.any():
        admit_explaining(experience, columns, outlook, trial, mask_of(others), explaining, tuning)
    for feature in range(count):
        known[feature] = influenced[feature] or explaining[feature]
    crowded = is_crowded(experience, known, sensed, tuning)
    for feature in range(count):
        usable[feature] |= known[feature] or (crowded and feature < sensed)
    return Roles(influenced, proven, explaining, usable, old.importance)


@inner
def is_crowded(experience: Experience, known: Array, sensed: int, tuning: Tuning) -> bool:
    """Whether most readings matter, and situations seldom recur. The tests are then weak, and would save little."""
    if np.count_nonzero(known[:sensed]) < tuning.crowded * sensed:
        return False
    mask, keys = mask_of(known), np.empty(len(experience.action), np.int64)
    for row in range(len(keys)):
        keys[row] = digest(experience.before[row], mask)
    return bool(len(number(keys)[1]) * tuning.familiar > len(keys))


@inner
def episode_length(experience: Experience, mask: Array) -> float:
    """The mean one. It is 1 if no two episodes began alike in these features, which then only tell episodes apart."""
    settings, episodes = np.empty(len(experience.follows), np.int64), 0
    for row, follows in enumerate(experience.follows):
        if follows == 0:
            settings[episodes], episodes = digest(experience.before[row], mask), episodes + 1
    return len(settings) / episodes if len(number(settings[:episodes])[1]) < episodes else 1.0
