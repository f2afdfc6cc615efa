"""Noticing that the world has changed, so that old steps must give way."""

import numpy as np

from animat.learning.kernels import Array, kernel

EVIDENCE = 20.0  # in nats: how unlikely the latest outcomes must be, had nothing changed
LATEST = 3
FEWEST_OLD = 8


@kernel
def divergence(share: float, usual: float) -> float:
    """Kullback-Leibler, between two coins."""
    result = share * np.log(share / usual) if share > 0 else 0.0
    return float(result + (1 - share) * np.log((1 - share) / (1 - usual)) if share < 1 else result)


@kernel
def change_point(outcomes: Array, smallest: float) -> tuple[int, float]:
    """Where the outcomes came to lie mostly on the other side of a line, and the evidence for that.

    The line is halfway between the mean and the latest few. Only sides count, so no distribution is assumed.
    """
    count = len(outcomes)
    mean, latest = outcomes.mean(), outcomes[-LATEST:].mean()
    if abs(latest - mean) <= smallest:
        return 0, 0.0
    beyond = (outcomes - (mean + latest) / 2) * (latest - mean) > 0
    total, in_tail, point, strongest = beyond.sum(), 0, 0, 0.0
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


@kernel
def apart(first: Array, second: Array, distance: float) -> bool:
    return bool(first.min() > second.max() + distance or second.min() > first.max() + distance)


@kernel
def outdated(
    outcomes: Array, order: Array, groups: Array, stale: Array, smallest: float
) -> tuple[Array, Array]:
    """The rows from before a change in their group, and the first row after each change that is news.

    `order` sorts the rows by group, and by age within each. Where old rows are already under suspicion,
    less evidence will do.
    """
    gone, news, start = np.zeros(len(order), np.bool_), np.zeros(len(order), np.bool_), 0
    while start < len(order):
        end = start
        while end < len(order) and groups[order[end]] == groups[order[start]]:
            end += 1
        members, start = order[start:end], end
        old = stale[members].sum()  # stale rows come first
        if 0 < old < len(members) and apart(outcomes[members[:old]], outcomes[members[old:]], smallest):
            for row in members[:old]:
                gone[row] = True
        elif len(members) >= FEWEST_OLD + LATEST:
            point, evidence = change_point(outcomes[members], smallest)
            suspected = stale[members[:point]].sum() > point / 2
            if evidence > (EVIDENCE / 2 if suspected else EVIDENCE):
                for row in members[:point]:
                    gone[row] = True
                news[members[point]] = not suspected
    return gone, news
