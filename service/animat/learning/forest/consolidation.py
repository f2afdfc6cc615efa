"""The slow step of learning: find the relevant features, forget, regrow the trees, plan and survey.

It is a pure function of the remembered steps, the previous model and its terms.
"""

from typing import NamedTuple

import numpy as np

from animat.learning import change, exploration, hindsight
from animat.learning.concepts import Values
from animat.learning.experience import Experience
from animat.learning.exploration import Hopes
from animat.learning.forest.doubts import doubts_of
from animat.learning.forest.features import Features
from animat.learning.forest.fitting import fit
from animat.learning.forest.forests import grow_forest
from animat.learning.forest.model import Model, outlook_of
from animat.learning.forest.relevance import find_roles
from animat.learning.forest.trees import LEAF
from animat.learning.kernels import Array, mask_of
from animat.learning.outlook import Outlook
from animat.learning.situations import merge
from animat.learning.tuning import Tuning

MAX_AUDITION = 4096  # steps. Trees on all features are costly


class Terms(NamedTuple):
    features: Features
    discount: float
    capacity: int  # of experience, in rows
    seed: int
    tuning: Tuning


class Consolidated(NamedTuple):
    model: Model
    values: Values
    hopes: Hopes
    kept: Experience | None  # if any step was forgotten
    changed_at: int  # the step at which the world was found to have changed, or 0


def consolidate(experience: Experience, previous: Model, terms: Terms) -> Consolidated:
    def look(usable: Array) -> Outlook:
        return _look(experience, usable, previous, terms.discount, tuning)

    tuning, features = terms.tuning, terms.features
    outlook = look(previous.roles.usable)
    roles = find_roles(experience, previous, outlook, features.readings, tuning)
    # Without a future, no feature can be influenced, and only trees can find those that matter jointly.
    progress = experience.step[-1] / min(tuning.audition * features.readings + 1, MAX_AUDITION)
    auditions = progress < 1 and not (terms.discount and len(outlook.situations.edge_cell))
    if auditions:
        roles.usable[: features.readings] = True

    # A feature that has just been admitted may explain what would otherwise look like a change.
    admitted = np.count_nonzero(roles.explaining > previous.roles.explaining) > 0
    kept, changed_at = change.forget(
        experience,
        outlook,
        terms.capacity,
        not previous.margin.any(),
        tuning._replace(evidence=np.inf) if admitted else tuning,
    )
    experience = kept or experience
    if kept or roles.usable.tobytes() != previous.roles.usable.tobytes():
        outlook = look(roles.usable)

    dearness = 1 + auditions * tuning.strictness * progress**2
    outlook = outlook._replace(rewards=hindsight.credited_rewards(experience, outlook, tuning))
    trees, q = grow_forest(experience, outlook, previous, dearness, terms.seed, tuning)
    if auditions:
        asked = trees.feature[: trees.roots[1] if len(trees.roots) > 1 else None]
        roles.explaining[: features.readings] = False
        roles.explaining[asked[asked != LEAF]] = True
    model, counts = fit(experience, outlook, trees, q, previous, roles, features.implied, tuning)
    outlook = outlook_of(experience, outlook.situations, model, terms.discount, tuning)
    model = _with_doubts(experience, outlook, model, tuning)
    values = Values(model.q, *(own.round().astype(np.int64) for own in np.split(counts, 3, axis=1)))
    hopes = exploration.survey(experience, outlook, mask_of(roles.usable), tuning)
    return Consolidated(model, values, hopes, kept, changed_at)


def _with_doubts(experience: Experience, outlook: Outlook, model: Model, tuning: Tuning) -> Model:
    variance, margin = doubts_of(experience, outlook, model, tuning)
    return model._replace(variance=variance, margin=margin)


def _look(experience: Experience, usable: Array, model: Model, discount: float, tuning: Tuning) -> Outlook:
    return outlook_of(experience, merge(experience, mask_of(usable)), model, discount, tuning)


def with_doubts(experience: Experience, model: Model, discount: float, tuning: Tuning) -> Model:
    return _with_doubts(
        experience, _look(experience, model.roles.usable, model, discount, tuning), model, tuning
    )


def survey(experience: Experience, model: Model, discount: float, tuning: Tuning) -> Hopes:
    """The hopes that the consolidation had, which made this model from these steps."""
    mask = mask_of(model.roles.usable)
    if not experience.rows:
        return exploration.newborn_hopes(mask, model.q.shape[2])
    return exploration.survey(
        experience, _look(experience, model.roles.usable, model, discount, tuning), mask, tuning
    )
