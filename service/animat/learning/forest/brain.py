"""All that a tick of the forest reads and writes."""

from typing import NamedTuple

import numpy as np

from animat.learning.body import MAX_READINGS
from animat.learning.concepts import Values
from animat.learning.experience import Experience
from animat.learning.exploration import Hopes
from animat.learning.forest.model import Model
from animat.learning.forest.trees import MAX_TREES
from animat.learning.kernels import Array, inner
from animat.learning.tuning import Tuning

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
        ("gap", np.float64),
        ("error", np.float64),
        ("unrest", np.float64),
        ("pace", np.float64),  # the interval between consolidations, as a share of the steps since a change
        ("surprise", np.float64),  # the sum of the errors since the model took effect
    ]
)


class Brain(NamedTuple):
    model: Model
    values: Values
    hopes: Hopes
    experience: Experience
    readings: int  # how many the body has
    state: Array  # one record of STATE
    settings: Array  # one record, with a field per setting
    random: Array  # int64[1]
    tuning: Tuning


class Scratch(NamedTuple):
    """Room for one tick's work."""

    features: Array  # int64[word]
    deciding: Array  # int64[tree]
    q: Array  # float64[need, action]
    worth: Array  # float64[action]
    hope: Array  # float64[action]
    margins: Array  # float64[action]


@inner
def scratch_for(needs: int, actions: int) -> Scratch:
    words, deciding = np.empty(MAX_READINGS // 64, np.int64), np.empty(MAX_TREES, np.int64)
    return Scratch(
        words, deciding, np.empty((needs, actions)), np.empty(actions), np.empty(actions), np.empty(actions)
    )
