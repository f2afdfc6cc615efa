"""Remembered steps as a learner's values see them, and Definition 7 swept over them."""

from typing import NamedTuple

import numpy as np

from animat.learning import decisions
from animat.learning.kernels import Array, inner
from animat.learning.situations import Situations


class Outlook(NamedTuple):
    situations: Situations
    q: Array  # [situation, need, action]
    groups: Array  # [row]: steps that the learner cannot tell apart, and that took one action, share a number
    rewards: Array  # [row, need]
    discount: float
    ceiling: float  # the most that a situation can be worth. A need cannot gain more than its range
    sureness: float  # how deterministic the steps are, from 0 to 1


@inner
def arrival_values(situations: Situations, q: Array, ceiling: float) -> Array:
    """The best allowed value, indexed [arrival, need]. A last row of zeros is where arrival -1 leads."""
    values = np.zeros((len(situations.arrival_situation) + 1, q.shape[1]))
    for arrival, situation in enumerate(situations.arrival_situation):
        for need in range(q.shape[1]):
            best = decisions.best_value(q[situation, need], situations.arrival_allowed[arrival])
            values[arrival, need] = min(best, ceiling)
    return values


@inner
def targets_of(outlook: Outlook, q: Array) -> Array:
    """Each row's r + discount * max Q, indexed [row, need], given Q-values by situation."""
    targets, future = outlook.rewards.copy(), arrival_values(outlook.situations, q, outlook.ceiling)
    for row, arrival in enumerate(outlook.situations.row_arrival):
        for need in range(targets.shape[1]):
            targets[row, need] += outlook.discount * future[arrival, need]
    return targets


@inner
def cell_targets(
    situations: Situations, reward_sums: Array, q: Array, discount: float, ceiling: float
) -> Array:
    """Each cell's sum of those targets, indexed [cell, need]."""
    sums, values = reward_sums.copy(), arrival_values(situations, q, ceiling)
    for need in range(sums.shape[1]):
        for edge, cell in enumerate(situations.edge_cell):
            sums[cell, need] += (
                discount * situations.edge_rows[edge] * values[situations.edge_arrival[edge], need]
            )
    return sums


@inner
def mean_over_needs(q: Array) -> Array:
    """Indexed [situation, 1, action]."""
    means = np.zeros((len(q), 1, q.shape[2]))
    for situation in range(len(q)):
        for need in range(q.shape[1]):
            for action in range(q.shape[2]):
                means[situation, 0, action] += q[situation, need, action] / q.shape[1]
    return means


@inner
def errors_of(outlook: Outlook, q: Array) -> Array:
    """By how much each row's target exceeds its value, in the mean over the needs."""
    situations, targets, errors = outlook.situations, targets_of(outlook, q), np.zeros(len(outlook.rewards))
    for row, cell in enumerate(situations.row_cell):
        for need in range(q.shape[1]):
            errors[row] += (
                targets[row, need] - q[situations.cell_situation[cell], need, situations.cell_action[cell]]
            ) / q.shape[1]
    return errors
