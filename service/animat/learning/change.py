"""Noticing that the world has changed, and forgetting what no longer holds or has no room."""

import numpy as np

from animat.learning.experience import Experience, thin_out
from animat.learning.groups import ROUNDING, column_of, pick, residuals, sort_by_group
from animat.learning.kernels import Array, inner, kernel
from animat.learning.outlook import Outlook, targets_of
from animat.learning.significance import g_statistic
from animat.learning.tuning import Tuning

SLIGHT = 1e-4  # of the outcomes' range. The rounding of a client's levels can shift its rewards by less


@inner
def change_point(outcomes: Array, least: float, slight: float) -> int:
    """Where outcomes that average 0 shifted, with at least this evidence in nats, or else 0.

    Both their mean and the share that are above 0 must have shifted, so that neither a few large outcomes nor many
    slight ones will do. Outcomes that come in runs count for less.
    """
    count, squares, above = len(outcomes), 0.0, 0.0
    for outcome in outcomes:
        squares, above = squares + outcome**2, above + (outcome > 0)
    point, strongest, shift, total, above_in_tail = 0, least, 0.0, 0.0, 0.0
    for tail in range(1, count if squares > 0 else 0):
        total, above_in_tail = total + outcomes[count - tail], above_in_tail + (outcomes[count - tail] > 0)
        evidence = total**2 * count**2 / (squares * tail * (count - tail))
        if evidence > strongest and abs(total) > slight * min(tail, count - tail):
            evidence = min(evidence, g_statistic(above_in_tail, float(tail), above, float(count)) / 2)
            if evidence > strongest:
                point, strongest, shift = count - tail, evidence, total
    left, lagged, previous = 1e-3 * squares, 0.0, 0.0
    for place in range(count if point else 0):
        residual = outcomes[place] - (shift / (count - point) if place >= point else -shift / point)
        left, lagged, previous = left + residual**2, lagged + residual * previous, residual
    return point if strongest * (left - lagged) > least * (left + lagged) else 0


@inner
def surprises(outlook: Outlook, outcomes: Array) -> Array:
    """Each outcome less its cell's mean. Where most situations never come again, its group's must do."""
    recurring = 2 * len(outlook.situations.digests) < len(outcomes)
    return residuals(outcomes, outlook.situations.row_cell if recurring else outlook.groups)


@inner
def apart(first: Array, second: Array, slight: float) -> bool:
    """Whether each lies further from the other than it is wide."""
    (low, high), (other_low, other_high) = (first.min(), first.max()), (second.min(), second.max())
    return bool(max(low - other_high, other_low - high) > high - low + other_high - other_low + slight)


@kernel
def outdated(
    experience: Experience, outlook: Outlook, fully_seen: bool, tuning: Tuning
) -> tuple[Array, Array]:
    """The rows from before a change in their group, and the first row after each change that is news.

    Where rows are already stale, less evidence will do.
    """
    gone, news = np.zeros(len(outlook.groups), np.bool_), np.zeros(len(outlook.groups), np.bool_)
    order, starts = sort_by_group(outlook.groups)
    # Where steps lead also shifts with what is hidden, so the more random they are, the more evidence that takes.
    for watched, least in (
        (outlook.rewards, tuning.evidence),
        (targets_of(outlook, outlook.q), tuning.evidence / outlook.sureness**2),
    ):
        for need in range(experience.rewards.shape[1]):
            outcomes = column_of(watched, need)
            plain, left = pick(outcomes, order), pick(surprises(outlook, outcomes), order)
            slight = SLIGHT * (plain.max() - plain.min()) + ROUNDING * abs(plain[0])
            for group in range(len(starts) - 1):
                start, end, stale = starts[group], starts[group + 1], 0
                for place in range(start, end):
                    stale += experience.stale[order[place]]
                if 0 < stale < end - start and apart(
                    plain[start : start + stale], plain[start + stale : end], slight
                ):
                    old = stale
                else:
                    old = change_point(left[start:end], least / (2 if stale else 1), slight)
                for place in range(start, start + old):
                    gone[order[place]] = True
                if old > 2 * stale:
                    news[order[start + old]] = True
        if not fully_seen:
            break
    return gone, news


def refuted(experience: Experience, groups: Array, stale: Array) -> Array:
    """The stale rows of groups where an action always had one reward, if it has had that in none of them since.

    So what a change showed in some places holds in all that were alike, though the animat now avoids them.
    """
    rewards, old = experience.rewards, np.flatnonzero(stale)
    slight = SLIGHT * np.ptp(rewards, axis=0) + np.finfo(float).tiny
    grades = np.column_stack([experience.action, np.round((rewards - rewards.min(axis=0)) / slight)])
    outcome = np.unique(grades, axis=0, return_inverse=True)[1].ravel()
    expected = np.full(groups.max() + 1, -1)
    expected[groups[old]] = outcome[old]
    expected[groups[old][outcome[old] != expected[groups[old]]]] = -1
    tested = ~stale & (expected[groups] >= 0)
    failed = np.setdiff1d(expected[groups[tested]], outcome[tested & (outcome == expected[groups])])
    return np.asarray(stale & np.isin(expected[groups], failed))


def forget(
    experience: Experience, outlook: Outlook, capacity: int, fully_seen: bool, tuning: Tuning
) -> tuple[Experience | None, int]:
    """Drops what later steps contradict, and then what there is no room for.

    Returns what is left if any went, and the step at which the world changed, or 0. A change casts suspicion on all
    earlier tries of that action, and of any action in that place, so they are made again.
    """
    gone, news = outdated(experience, outlook, fully_seen, tuning)
    if experience.rows <= capacity and not np.count_nonzero(gone):
        return None, 0
    stale, changed_at = experience.stale.copy(), 0
    places = outlook.groups // experience.allowed.shape[1]
    for row in np.flatnonzero(news).tolist():
        stale[:row] |= (experience.action[:row] == experience.action[row]) | (places[:row] == places[row])
        changed_at = int(experience.step[row])
    rows = np.flatnonzero(~(gone | refuted(experience, outlook.groups, stale)) if gone.any() else ~gone)
    if len(rows) > capacity:
        rows = rows[thin_out(outlook.groups[rows], capacity * 3 // 4)]
    return experience._replace(stale=stale).select(rows), changed_at
