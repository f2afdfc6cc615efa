"""Merging remembered steps that agree on the features that matter."""

from typing import NamedTuple

import numpy as np

from animat.learning.experience import Experience
from animat.learning.groups import group_sizes, pick
from animat.learning.kernels import Array, fold, inner, kernel, lean


class Situations(NamedTuple):
    """A situation is a reading of the chosen features. A cell is a situation with an action taken in it.

    An arrival is a situation with the actions that were allowed on reaching it. An edge is the steps
    from one cell to one arrival.
    """

    features: Array  # int64[situation, word]
    digests: Array  # int64[situation]
    cell_situation: Array  # int64[cell]
    cell_action: Array  # int16[cell]
    cell_rows: Array  # float64[cell]: how many steps it has
    arrival_situation: Array  # int64[arrival]
    arrival_allowed: Array  # bool[arrival, action]
    row_cell: Array  # int64[row]
    row_arrival: Array  # int64[row], or -1 if the episode terminated
    edge_cell: Array  # int64[edge]
    edge_arrival: Array  # int64[edge]
    edge_rows: Array  # float64[edge]


@lean
def digest(features: Array, mask: Array) -> int:
    """Names a situation. It is never 0, which marks a free slot."""
    result = 0
    for word in range(len(mask)):
        if mask[word]:
            result = fold(result, features[word] & mask[word])
    return result | 1 << 62


@lean
def slot_of(keys: Array, key: int) -> int:
    """Where the key is in an open hash table, or else where it belongs."""
    slot = key & (len(keys) - 1)
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@lean
def table_size(keys: int) -> int:
    size = 16
    while size < 1.5 * keys:
        size *= 2
    return size


@inner
def number(keys: Array) -> tuple[Array, Array]:
    """Numbers distinct keys, none 0, as they first appear. Returns each key's number and each number's first place."""
    table = np.zeros(table_size(len(keys)), np.int64)
    numbers = np.empty(len(table), np.int64)
    found = np.empty(len(keys), np.int64)
    first = np.empty(len(keys), np.int64)
    count = 0
    for place, key in enumerate(keys):
        slot = slot_of(table, key)
        if table[slot] == 0:
            table[slot], numbers[slot], first[count] = key, count, place
            count += 1
        found[place] = numbers[slot]
    return found, first[:count]


@lean
def paired(key: int, other: int) -> int:
    return fold(key, other) | 1 << 62


@kernel
def merge(experience: Experience, mask: Array) -> Situations:
    rows, actions = experience.allowed.shape
    going_on, count = np.empty(rows, np.int64), 0
    digests = np.empty(2 * rows, np.int64)
    cell_keys = np.empty(rows, np.int64)
    arrival_keys = np.empty(rows, np.int64)
    for row in range(rows):
        digests[row] = digest(experience.before[row], mask)
        cell_keys[row] = paired(digests[row], experience.action[row])
        if not experience.terminal[row]:
            digests[rows + count] = arrival_keys[count] = digest(experience.after[row], mask)
            for action in range(actions):
                if not experience.allowed[row, action]:
                    arrival_keys[count] = paired(arrival_keys[count], action)
            going_on[count] = row
            count += 1
    situation, first_seen = number(digests[: rows + count])
    row_cell, first_row = number(cell_keys)
    arrival, first_arrival = number(arrival_keys[:count])

    features = np.empty((len(first_seen), len(mask)), np.int64)
    for index, seen in enumerate(first_seen):
        source = experience.before[seen] if seen < rows else experience.after[going_on[seen - rows]]
        for word in range(len(mask)):
            features[index, word] = source[word] & mask[word]
    allowed, row_arrival = np.empty((len(first_arrival), actions), np.bool_), np.full(rows, -1)
    for index, first in enumerate(first_arrival):
        for action in range(actions):
            allowed[index, action] = experience.allowed[going_on[first], action]
    edge_keys = np.empty(count, np.int64)
    for index in range(count):
        row_arrival[going_on[index]] = arrival[index]
        edge_keys[index] = paired(cell_keys[going_on[index]], arrival[index])
    edge, first_edge = number(edge_keys)
    return Situations(
        features=features,
        digests=pick(digests, first_seen),
        cell_situation=pick(situation, first_row),
        cell_action=pick(experience.action, first_row),
        cell_rows=group_sizes(row_cell, len(first_row)),
        arrival_situation=pick(situation[rows:], first_arrival),
        arrival_allowed=allowed,
        row_cell=row_cell,
        row_arrival=row_arrival,
        edge_cell=pick(row_cell, pick(going_on, first_edge)),
        edge_arrival=pick(arrival, first_edge),
        edge_rows=group_sizes(edge, len(first_edge)),
    )


@inner
def cell_sums(situations: Situations, values: Array) -> Array:
    """Adds up values[row, need] by cell."""
    sums = np.zeros((len(situations.cell_rows), values.shape[1]))
    for row, cell in enumerate(situations.row_cell):
        for need in range(values.shape[1]):
            sums[cell, need] += values[row, need]
    return sums


@inner
def sweeps_for(situations: Situations, over_all_steps: float) -> int:
    """How many sweeps over the edges cost as much as so many over all steps. One does if no step leads anywhere."""
    edges = len(situations.edge_cell)
    return 1 + int(over_all_steps * min(over_all_steps, len(situations.row_cell) / edges)) if edges else 1


@inner
def determinism(situations: Situations) -> float:
    """How often a step led where the previous one from its cell did."""
    previous = np.full(len(situations.cell_rows), -2)
    same, repeats = 0, 0
    for row, cell in enumerate(situations.row_cell):
        repeats += previous[cell] != -2
        same += previous[cell] == situations.row_arrival[row]
        previous[cell] = situations.row_arrival[row]
    return same / (repeats + 1)
