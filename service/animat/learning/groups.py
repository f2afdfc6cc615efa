"""Array operations by group, as loops: numba compiles these far sooner than NumPy's own forms of them."""

import numpy as np

from animat.learning.kernels import Array, inner

ROUNDING = 1e-12  # a smaller share of a value may be no more than that


@inner
def group_sums(groups: Array, values: Array, count: int) -> Array:
    sums = np.zeros(count)
    for row, group in enumerate(groups):
        sums[group] += values[row]
    return sums


@inner
def group_sizes(groups: Array, count: int) -> Array:
    return group_sums(groups, np.ones(len(groups)), count)


@inner
def residuals(values: Array, groups: Array) -> Array:
    """Each value less its group's mean."""
    count, left = groups.max() + 1, np.empty(len(values))
    latest = np.empty(count)
    for row, group in enumerate(groups):
        latest[group] = values[row]
    for row, group in enumerate(groups):
        left[row] = values[row] - latest[group]  # so that equal values leave exactly nothing
        left[row] *= abs(left[row]) > ROUNDING * abs(values[row])
    sums, rows = group_sums(groups, left, count), group_sizes(groups, count)
    for row, group in enumerate(groups):
        left[row] -= sums[group] / rows[group]
    return left


@inner
def sort_by_group(groups: Array) -> tuple[Array, Array]:
    """The rows, by group and then by age, and where each group's begin there. Groups may be empty."""
    starts = np.zeros(groups.max() + 2, np.int64)
    for group in groups:
        starts[group + 1] += 1
    for group in range(1, len(starts)):
        starts[group] += starts[group - 1]
    order, places = np.empty(len(groups), np.int64), starts.copy()
    for row, group in enumerate(groups):
        order[places[group]] = row
        places[group] += 1
    return order, starts


@inner
def pick(values: Array, places: Array) -> Array:
    picked = np.empty(len(places), values.dtype)
    for index, place in enumerate(places):
        picked[index] = values[place]
    return picked


@inner
def column_of(table: Array, column: int) -> Array:
    values = np.empty(len(table))
    for row in range(len(table)):
        values[row] = table[row, column]
    return values


@inner
def variance(values: Array) -> float:
    flat, total, squares = values.ravel(), 0.0, 0.0
    for value in flat:
        total += value
    for value in flat:
        squares += (value - total / len(flat)) ** 2
    return squares / len(flat)
