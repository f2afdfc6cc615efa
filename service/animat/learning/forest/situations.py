"""Merging remembered steps that agree on the features that matter."""

from typing import NamedTuple

import numpy as np

from animat.learning.forest.experience import Experience
from animat.learning.kernels import Array, fold, kernel


class Situations(NamedTuple):
    """A situation is a reading of the chosen features. A cell is a situation with an action taken in it.

    An arrival is a situation with the actions that were allowed on reaching it.
    """

    features: Array  # int64[situation, word]
    digests: Array  # int64[situation]
    cell_situation: Array  # int64[cell]
    cell_action: Array  # int64[cell]
    cell_rows: Array  # float64[cell]: how many steps it has
    arrival_situation: Array  # int64[arrival]
    arrival_allowed: Array  # bool[arrival, action]
    row_cell: Array  # int64[row]
    row_arrival: Array  # int64[row], or -1 if the episode terminated


@kernel
def digest(features: Array, mask: Array) -> int:
    """Names a situation. It is never 0, which marks a free slot."""
    result = 0
    for word in range(len(mask)):
        result = fold(result, features[word] & mask[word])
    return result | 1 << 62


@kernel
def slot_of(keys: Array, key: int) -> int:
    """Where the key is in an open hash table, or else where it belongs."""
    slot = key & (len(keys) - 1)
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def table_size(keys: int) -> int:
    size = 16
    while size < 1.5 * keys:
        size *= 2
    return size


@kernel
def number(keys: Array) -> tuple[Array, Array]:
    """Numbers distinct keys, none 0, as they first appear. Returns each key's number and each number's first place."""
    table = np.zeros(table_size(len(keys)), np.int64)
    numbers, found, first = (
        np.empty(len(table), np.int64),
        np.empty(len(keys), np.int64),
        np.empty(len(keys), np.int64),
    )
    count = 0
    for place, key in enumerate(keys):
        slot = slot_of(table, key)
        if table[slot] == 0:
            table[slot], numbers[slot], first[count] = key, count, place
            count += 1
        found[place] = numbers[slot]
    return found, first[:count]


@kernel
def digests_of(rows: Array, mask: Array) -> Array:
    digests = np.empty(len(rows), np.int64)
    for row in range(len(rows)):
        digests[row] = digest(rows[row], mask)
    return digests


@kernel
def paired(keys: Array, others: Array) -> Array:
    """A key for each pair of numbers."""
    pairs = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        pairs[row] = fold(keys[row], others[row]) | 1 << 62
    return pairs


def merge(experience: Experience, mask: Array) -> Situations:
    rows, going_on = experience.rows, np.flatnonzero(~experience.terminal)
    seen = np.concatenate([experience.before, experience.after[going_on]])
    digests = digests_of(seen, mask)
    situation, first_seen = number(digests)
    row_cell, first_row = number(paired(situation[:rows], experience.action.astype(np.int64)))

    keys, allowed = digests[rows:], experience.allowed[going_on]
    if not allowed.all():
        packed = np.packbits(np.pad(allowed, [(0, 0), (0, -allowed.shape[1] % 64)]), axis=1).view(np.int64)
        keys = paired(keys, digests_of(packed, np.full(packed.shape[1], -1)))
    arrival, first_arrival = number(keys)
    row_arrival = np.full(rows, -1)
    row_arrival[going_on] = arrival
    return Situations(
        features=seen[first_seen] & mask,
        digests=digests[first_seen],
        cell_situation=situation[first_row],
        cell_action=experience.action[first_row].astype(np.int64),
        cell_rows=np.bincount(row_cell).astype(np.float64),
        arrival_situation=situation[rows:][first_arrival],
        arrival_allowed=allowed[first_arrival],
        row_cell=row_cell,
        row_arrival=row_arrival,
    )


@kernel
def cell_sums(situations: Situations, values: Array) -> Array:
    """Adds up values[row, need] by cell."""
    sums = np.zeros((len(situations.cell_rows), values.shape[1]))
    for row, cell in enumerate(situations.row_cell):
        for need in range(values.shape[1]):
            sums[cell, need] += values[row, need]
    return sums


@kernel
def determinism(situations: Situations) -> float:
    """How often a step led where the previous one from its cell did."""
    previous = np.full(len(situations.cell_rows), -2)
    same, repeats = 0, 0
    for row, cell in enumerate(situations.row_cell):
        repeats += previous[cell] != -2
        same += previous[cell] == situations.row_arrival[row]
        previous[cell] = situations.row_arrival[row]
    return same / (repeats + 1)
