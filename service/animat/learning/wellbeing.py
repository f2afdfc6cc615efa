"""Values that know the needs' levels.

A step shows how each level changed, and that would hold from any other level too. So each is replayed on a grid of
levels, for every pair of needs:

    W(situation, levels, action) = mean of wellbeing(levels + change) + discount * max W(next, levels + change)

Wellbeing is 1 with full needs, less as they fall, and 0 once dead. A gain is then worth little to a full need, and
a risk is worth taking only when starving. Values between the grid's points are interpolated.
"""

from typing import NamedTuple

import numpy as np

from animat.learning.experience import Experience
from animat.learning.kernels import Array, inner, lean
from animat.learning.needs import horizon
from animat.learning.outlook import Outlook, arrival_values
from animat.learning.tuning import Tuning

GRID = np.array([0, 0.04, 0.1, 0.17, 0.24, 0.32, 0.4, 0.48, 0.56, 0.64, 0.73, 0.82, 0.91, 1.0])
POINTS = len(GRID)


class Shifts(NamedTuple):
    """How steps move the levels."""

    chances: Array  # [cell, need, from point, to point]. What is missing from a sum is the chance to starve
    wellbeing: Array  # [point of all pairs]


@inner
def points_for(needs: int) -> int:
    """They are numbered by pair, then by its first need's point, then by its second's. A lone need has no second."""
    return POINTS if needs == 1 else needs * (needs - 1) // 2 * POINTS**2


@lean
def locate(level: float) -> tuple[int, float]:
    """The point below a level, and how far it is from there to the next."""
    point = 0
    while point < POINTS - 2 and level > GRID[point + 1]:
        point += 1
    return point, min(1.0, max(0.0, (level - GRID[point]) / (GRID[point + 1] - GRID[point])))


@lean
def discomfort(discount: float, tuning: Tuning) -> float:
    """The share of wellbeing that empty needs take. It stands for dangers beyond the horizon, so a far one has less."""
    return tuning.near_horizon / (tuning.near_horizon + horizon(discount))


@inner
def shifts_of(experience: Experience, outlook: Outlook, tuning: Tuning) -> Shifts:
    """An empty need kills, unless the animat has lived on with it. Once it has died, what it seldom tried may kill."""
    situations, needs = outlook.situations, outlook.rewards.shape[1]
    chances = np.zeros((len(situations.cell_rows), needs, POINTS, POINTS))
    living = np.zeros(len(situations.cell_rows))
    for row, cell in enumerate(situations.row_cell):
        living[cell] += not experience.died[row]
    caution = tuning.caution * experience.died.any()
    for cell, rows in enumerate(situations.cell_rows):
        living[cell] /= 1 - caution / rows
    for need in range(needs):
        kills = not experience.emptied[:, need].any()
        for row, cell in enumerate(situations.row_cell):
            for point in range(0 if experience.died[row] else POINTS):
                level = GRID[point] + outlook.rewards[row, need]
                if not kills or level > 1e-9:
                    below, share = locate(level)
                    chances[cell, need, point, below] += (1 - share) / living[cell]
                    chances[cell, need, point, below + 1] += share / living[cell]
    wellbeing, most = np.empty(points_for(needs)), discomfort(outlook.discount, tuning)
    for point in range(len(wellbeing)):
        second, first = GRID[point % POINTS], GRID[(point // POINTS if needs > 1 else point) % POINTS]
        wellbeing[point] = 1 - most * ((1 - first) ** 2 + (1 - second) ** 2) / 2
    return Shifts(chances, wellbeing)


@inner
def cell_targets(outlook: Outlook, shifts: Shifts, values: Array) -> Array:
    """Each cell's sum of targets, indexed [cell, point], given values[situation, point, action]."""
    situations, chances, needs = outlook.situations, shifts.chances, shifts.chances.shape[1]
    later, sums = arrival_values(situations, values, np.inf), np.zeros((len(chances), values.shape[1]))
    for arrival in range(len(later)):
        for point, wellbeing in enumerate(shifts.wellbeing):
            later[arrival, point] = wellbeing + outlook.discount * later[arrival, point]
    for edge, cell in enumerate(situations.edge_cell):
        own, arrived, rows = sums[cell], later[situations.edge_arrival[edge]], situations.edge_rows[edge]
        for point in range(len(own)):
            own[point] += rows * arrived[point]
    room = np.empty(POINTS)
    for cell in range(len(sums)):
        start = 0
        if needs == 1:
            shift(sums[cell], 0, 1, chances[cell, 0], room)
        for first in range(needs):
            for second in range(first):
                for line in range(POINTS):
                    shift(sums[cell], start + line, POINTS, chances[cell, first], room)
                for line in range(POINTS):
                    shift(sums[cell], start + line * POINTS, 1, chances[cell, second], room)
                start += POINTS**2
    return sums


@lean
def shift(values: Array, start: int, stride: int, chances: Array, room: Array) -> None:
    """Replaces one line of a grid by what is expected after a step."""
    for point in range(POINTS):
        room[point] = values[start + point * stride]
    for point in range(POINTS):
        expected = 0.0
        for other in range(POINTS):
            expected += chances[point, other] * room[other]
        values[start + point * stride] = expected


@lean
def add(values: Array, deciding: Array, levels: Array, worth: Array) -> float:
    """Adds to worth[action] the mean of values[concept, point, action] at these levels, over concepts and pairs.

    Returns what a gain is worth there, per unit of level.
    """
    slope, start, lone = 0.0, 0, len(levels) == 1
    count = len(deciding) * max(1, values.shape[1] // POINTS**2)
    for first, level in enumerate(levels):
        for second in range(first + lone):
            (row, up), (column, across) = locate(level), locate(levels[second])
            for corner in range(4):
                above, beside = corner >> 1, corner & 1
                weight, other_weight = up if above else 1 - up, across if beside else 1 - across
                point = row + above if lone else start + (row + above) * POINTS + column + beside
                rise = (2 * above - 1) * other_weight / (GRID[row + 1] - GRID[row])
                rise += (2 * beside - 1) * weight / (GRID[column + 1] - GRID[column])
                for concept in deciding:
                    for action in range(len(worth)):
                        worth[action] += weight * other_weight * values[concept, point, action] / count
                        slope += rise * values[concept, point, action] / (count * len(worth))
            start += POINTS**2
    return abs(slope)
