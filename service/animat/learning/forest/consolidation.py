"""The slow step of learning: find the relevant features, forget, regrow the trees, plan and survey.

It is a pure function of the remembered steps, the previous model and its terms.
"""

from typing import NamedTuple

import numpy as np

from animat.learning.concepts import Values
from animat.learning.forest import change, curiosity
from animat.learning.forest.curiosity import Curiosity
from animat.learning.forest.experience import Experience, thin_out
from animat.learning.forest.features import Features
from animat.learning.forest.fitting import fit
from animat.learning.forest.forests import grow_forest
from animat.learning.forest.model import Model, View, values_at, view_of
from animat.learning.forest.relevance import find_roles
from animat.learning.forest.situations import Situations, merge
from animat.learning.kernels import Array, mask_of


class Terms(NamedTuple):
    features: Features
    discount: float
    capacity: int  # of experience, in rows
    seed: int


class Consolidated(NamedTuple):
    model: Model
    values: Values
    curiosity: tuple[Curiosity, Curiosity]
    kept: Experience | None  # if any step was forgotten
    changed_rows_ago: int | None  # if the world was found to have changed


def consolidate(experience: Experience, previous: Model, terms: Terms) -> Consolidated:
    def look(usable: Array) -> View:
        return view_of(experience, merge(experience, mask_of(usable)), previous, terms.discount)

    view = look(previous.roles.usable)
    roles = find_roles(experience, previous, view, terms.features.readings)
    # A feature that has just been admitted may explain what would otherwise look like a change.
    admitted = np.count_nonzero(roles.explaining > previous.roles.explaining) > 0
    kept, changed_rows_ago = _forget(experience, view, terms.capacity, watch=not admitted)
    experience = kept or experience
    if kept or not _same(roles.usable, previous.roles.usable):
        view = look(roles.usable)

    # Planning ends once its changes, kept up over the whole horizon, could not reverse a usual choice.
    # Far-sighted values are held to more, since their errors also build up from one consolidation to the next.
    tolerance = min(0.1, 10 * (1 - terms.discount) ** 2) * previous.scales.gap
    trees, noises, q = grow_forest(experience, view, roles.importance, tolerance, terms.seed)
    concept, values, importance, scales = fit(
        experience, view, trees, noises, q, terms.features.implied, tolerance
    )
    model = Model(trees, concept, values.q.copy(), roles._replace(importance=importance), scales)
    tables = survey(experience, model, terms.discount, view.situations)
    return Consolidated(model, values, tables, kept, changed_rows_ago)


def _same(features: Array, others: Array) -> bool:
    return features.tobytes() == others.tobytes()


def survey(
    experience: Experience, model: Model, discount: float, usable: Situations | None = None
) -> tuple[Curiosity, Curiosity]:
    """Curiosity about the situations that the trees can tell apart, and about finer ones that may yet matter."""

    def table(features: Array, situations: Situations | None) -> Curiosity:
        mask = mask_of(features)
        if not experience.rows:
            return curiosity.blank(mask, 0, model.q.shape[2])
        situations = situations or merge(experience, mask)
        q = values_at(model, situations.features)
        return curiosity.survey(experience, situations, mask, q, model.scales.bonus, discount)

    coarse, same = table(model.roles.usable, usable), _same(model.roles.explored, model.roles.usable)
    return coarse, Curiosity(*(part.copy() for part in coarse)) if same else table(model.roles.explored, None)


def _forget(
    experience: Experience, view: View, capacity: int, watch: bool
) -> tuple[Experience | None, int | None]:
    """Drops what later steps contradict, and then what there is no room for.

    A change in one place casts suspicion on all earlier tries of that action, so they are made again.
    """
    gone, news = change.outdated(experience, view) if watch else np.zeros((2, experience.rows), bool)
    if experience.rows <= capacity and not np.count_nonzero(gone):
        return None, None
    rows, stale, changed_rows_ago = np.flatnonzero(~gone), experience.stale.copy(), None
    for row in np.flatnonzero(news).tolist():
        stale[:row] |= experience.action[:row] == experience.action[row]
        changed_rows_ago = experience.rows - row
    if len(rows) > capacity:
        rows = rows[thin_out(view.groups[rows], capacity * 3 // 4)]
    return experience._replace(stale=stale).select(rows), changed_rows_ago
