"""Sparse counts of trials and hits, each under a key of four small numbers."""

import numpy as np
from numba.typed import Dict

from animat.learning.kernels import Array, kernel

MAX_ENTRIES = 1_000_000  # a full tally goes on counting what it has, and adds nothing

Tally = dict[int, tuple[int, int]]


@kernel
def pack(first: int, second: int, need: int, action: int) -> int:
    return first << 40 | second << 20 | need << 12 | action


@kernel
def unpack(key: int) -> tuple[int, int, int, int]:
    return key >> 40, key >> 20 & 0xFFFFF, key >> 12 & 0xFF, key & 0xFFF


@kernel
def count(tally: Tally, key: int, hit: bool) -> tuple[int, int]:
    """Counts a trial, and returns the key's trials and hits."""
    trials, hits = tally.get(key, (0, 0))
    if trials > 0 or len(tally) < MAX_ENTRIES:
        tally[key] = (trials + 1, hits + hit)
    return trials + 1, hits + hit


@kernel
def to_columns(tally: Tally) -> Array:
    """Six columns: the key's four numbers, trials and hits."""
    columns = np.empty((6, len(tally)), np.int64)
    for row, (key, counts) in enumerate(tally.items()):
        columns[0, row], columns[1, row], columns[2, row], columns[3, row] = unpack(key)
        columns[4, row], columns[5, row] = counts
    return columns


@kernel
def from_columns(columns: Array) -> Tally:
    tally: Tally = Dict()
    for row in range(columns.shape[1]):
        key = pack(columns[0, row], columns[1, row], columns[2, row], columns[3, row])
        tally[key] = (columns[4, row], columns[5, row])
    return tally


@kernel
def entries(tally: Tally) -> int:
    return len(tally)
