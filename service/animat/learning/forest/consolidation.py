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
from animat.learning.forest.model import Model, View
from animat.learning.forest.relevance import find_roles
from animat.learning.forest.situations import Situations, determinism, merge
from animat.learning.kernels import Array, pack_bits

DETERMINISTIC = 0.8  # above this, a change in where steps lead can be told from noise


class Terms(NamedTuple):
    features: Features
    discount: float
    capacity: int  # of experience, in rows
    room: int  # how many steps may follow before the next consolidation takes effect
    seed: int


class Consolidated(NamedTuple):
    model: Model
    values: Values
    curiosity: tuple[Curiosity, Curiosity]
    kept: Experience | None  # if any step was forgotten
    changed_rows_ago: int | None  # if the world was found to have changed


def consolidate(experience: Experience, previous: Model, terms: Terms) -> Consolidated:
    view = View.of(experience, previous, previous.roles.usable, terms.discount)
    roles = find_roles(experience, previous, view, terms.features.readings)
    # A feature that has just been admitted may explain what would otherwise look like a change.
    settled = not (roles.explaining & ~previous.roles.explaining).any()
    kept, changed_rows_ago = _forget(experience, view, terms.capacity, settled)
    experience = kept or experience
    if kept or (roles.usable != previous.roles.usable).any():
        view = View.of(experience, previous, roles.usable, terms.discount)
    model, values = fit(experience, view, roles, terms.features.implied, terms.seed)
    tables = survey(experience, model, terms.discount, terms.room, view.situations)
    return Consolidated(model, values, tables, kept, changed_rows_ago)


def survey(
    experience: Experience, model: Model, discount: float, room: int, usable: Situations | None = None
) -> tuple[Curiosity, Curiosity]:
    """Curiosity about the situations that the trees can tell apart, and about finer ones that may yet matter."""

    def table(features: Array, situations: Situations | None) -> Curiosity:
        mask = pack_bits(features)
        if not experience.rows:
            return curiosity.blank(mask, room, model.q.shape[2])
        situations = situations or merge(experience, mask)
        q = model.situation_q(situations.features)
        return curiosity.survey(experience, situations, mask, q, model.scales.bonus, discount, room)

    coarse = table(model.roles.usable, usable)
    same = (model.roles.explored == model.roles.usable).all()
    return coarse, Curiosity(*map(np.copy, coarse)) if same else table(model.roles.explored, None)


def _forget(
    experience: Experience, view: View, capacity: int, watch: bool
) -> tuple[Experience | None, int | None]:
    """Drops what later steps contradict, and then what there is no room for.

    A change in one place casts suspicion on all earlier tries of that action, so they are made again.
    """
    keep, stale, changed_rows_ago = np.ones(experience.rows, bool), experience.stale.copy(), None
    order = np.argsort(view.groups, kind="stable")
    watched = [
        *view.rewards.T,
        *(view.targets(view.q).T if determinism(view.situations) > DETERMINISTIC else ()),
    ]
    for outcomes in watched if watch else ():
        smallest = outcomes.std() / 2 + 1e-9 * abs(outcomes[0])
        gone, news = change.outdated(outcomes.copy(), order, view.groups, experience.stale, smallest)
        keep &= ~gone
        for row in np.flatnonzero(news).tolist():
            stale[:row] |= experience.action[:row] == experience.action[row]
            changed_rows_ago = experience.rows - row
    rows = np.flatnonzero(keep)
    if len(rows) > capacity:
        rows = rows[thin_out(view.groups[rows], capacity * 3 // 4)]
    if len(rows) == experience.rows:
        return None, None
    return experience._replace(stale=stale).select(rows), changed_rows_ago
