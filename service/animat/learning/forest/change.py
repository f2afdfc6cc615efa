"""Noticing that the world has changed, so that old steps must give way."""

import numpy as np

from animat.learning.forest.experience import Experience
from animat.learning.forest.groups import column_of, pick, sort_by_group, variance
from animat.learning.forest.model import View, targets_of
from animat.learning.kernels import Array, inner, kernel, lean

EVIDENCE = 20.0  # in nats: how unlikely the latest outcomes must be, had nothing changed
DETERMINISTIC = 0.8  # above this, a change in where steps lead can be told from noise
LATEST = 3
FEWEST_OLD = 8


@lean
def divergence(share: float, usual: float) -> float:
    """Kullback-Leibler, between two coins."""
    result = share * np.log(share / usual) if share > 0 else 0.0
    return float(result + (1 - share) * np.log((1 - share) / (1 - usual)) if share < 1 else result)


@inner
def change_point(outcomes: Array, smallest: float) -> tuple[int, float]:
    """Where the outcomes came to lie mostly on the other side of a line, and the evidence for that.

    The line is halfway between the mean and the latest few. Only sides count, so no distribution is assumed.
    """
    count = len(outcomes)
    mean, latest = outcomes.mean(), outcomes[-LATEST:].mean()
    if abs(latest - mean) <= smallest:
        return 0, 0.0
    beyond, total, in_tail, point, strongest = np.empty(count, np.bool_), 0, 0, 0, 0.0
    for place in range(count):
        beyond[place] = (outcomes[place] - (mean + latest) / 2) * (latest - mean) > 0
        total += beyond[place]
    for tail in range(1, count - FEWEST_OLD + 1):
        in_tail += beyond[count - tail]
        new_share, old_share = in_tail / tail, (total - in_tail) / (count - tail)
        if new_share - old_share > 0.5:
            evidence = tail * divergence(new_share, total / count) + (count - tail) * divergence(
                old_share, total / count
            )
            if evidence > strongest:
                point, strongest = count - tail, evidence
    return point, strongest


@inner
def apart(first: Array, second: Array, distance: float) -> bool:
    return bool(first.min() > second.max() + distance or second.min() > first.max() + distance)


@inner
def outdated_in_group(outcomes: Array, stale: int, smallest: float) -> tuple[int, bool]:
    """How many of one group's outcomes are from before a change, and whether that change is news.

    The first `stale` are already under suspicion, so for them less evidence will do.
    """
    if 0 < stale < len(outcomes) and apart(outcomes[:stale], outcomes[stale:], smallest):
        return stale, False
    if len(outcomes) < FEWEST_OLD + LATEST:
        return 0, False
    point, evidence = change_point(outcomes, smallest)
    suspected = stale > point / 2
    return (point, not suspected) if evidence > (EVIDENCE / 2 if suspected else EVIDENCE) else (0, False)


@kernel
def outdated(experience: Experience, view: View) -> tuple[Array, Array]:
    """The rows from before a change in their group, and the first row after each change that is news."""
    gone, news = np.zeros(len(view.groups), np.bool_), np.zeros(len(view.groups), np.bool_)
    order, starts = sort_by_group(view.groups)
    for watched in (view.rewards, targets_of(view, view.q)):
        for need in range(watched.shape[1]):
            outcomes = pick(column_of(watched, need), order)
            smallest = variance(outcomes) ** 0.5 / 2 + 1e-9 * abs(outcomes[0])
            for group in range(len(starts) - 1):
                start, end, stale = starts[group], starts[group + 1], 0
                for place in range(start, end):
                    stale += experience.stale[order[place]]
                old, is_news = outdated_in_group(outcomes[start:end], stale, smallest)
                for place in range(start, start + old):
                    gone[order[place]] = True
                if is_news:
                    news[order[start + old]] = True
        if view.sureness <= DETERMINISTIC:
            break
    return gone, news
