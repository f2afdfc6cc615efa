"""Remembered steps, oldest first, and how they are thinned out when memory is full."""

import math
from typing import NamedTuple

import numpy as np

from animat.learning.groups import ROUNDING
from animat.learning.kernels import Array, inner, kernel


class Experience(NamedTuple):
    """A row per step from one tick to the next."""

    before: Array  # int64[row, word]: a bit set of features
    action: Array  # int16[row]
    rewards: Array  # float64[row, need]
    capped: Array  # bool[row, need]: the need ended at its best, so the reward is only a lower bound
    after: Array  # int64[row, word]
    allowed: Array  # bool[row, action], after the step
    terminal: Array  # bool[row]
    died: Array  # bool[row]: it terminated, and the rewards are the price of death
    stale: Array  # bool[row]: from before the world changed, so it does not count as having been explored
    emptied: Array  # bool[row, need]: it lived on at the need's worst, so the reward is only an upper bound
    stated: Array  # bool[row]: the client gave the rewards, so they say nothing of the levels
    taught: Array  # bool[row]: the client said which action was taken
    step: Array  # int64[row]: its number in the animat's life, from 1
    follows: Array  # int64[row]: the number of the step before it in its episode, or 0

    @staticmethod
    def empty(rows: int, words: int, needs: int, actions: int) -> "Experience":
        return Experience(
            before=np.zeros((rows, words), np.int64),
            action=np.zeros(rows, np.int16),
            rewards=np.zeros((rows, needs)),
            capped=np.zeros((rows, needs), bool),
            after=np.zeros((rows, words), np.int64),
            allowed=np.zeros((rows, actions), bool),
            terminal=np.zeros(rows, bool),
            died=np.zeros(rows, bool),
            stale=np.zeros(rows, bool),
            emptied=np.zeros((rows, needs), bool),
            stated=np.zeros(rows, bool),
            taught=np.zeros(rows, bool),
            step=np.zeros(rows, np.int64),
            follows=np.zeros(rows, np.int64),
        )

    def select(self, rows: Array | slice) -> "Experience":
        return Experience(*(column[rows] for column in self))

    def followed_by(self, *others: "Experience") -> "Experience":
        return Experience(*(np.concatenate(columns) for columns in zip(self, *others, strict=True)))

    def with_room(self, rows: int) -> "Experience":
        """A copy that is this long."""
        longer = Experience.empty(rows, self.before.shape[1], self.rewards.shape[1], self.allowed.shape[1])
        for column, old in zip(longer, self, strict=True):
            column[: len(old)] = old
        return longer

    @property
    def rows(self) -> int:
        return len(self.action)

    @property
    def row_bytes(self) -> int:
        return _row_bytes(self)

    def pack(self) -> bytes:
        return b"".join(column.tobytes() for column in self)

    def unpack(self, data: bytes, columns: int | None = None) -> "Experience":
        """Rows of this one's shape, from what `pack` made. If that had only the first `columns`, the others are 0."""
        rows, odd_bytes = divmod(len(data), _row_bytes(self[:columns]))
        if odd_bytes:
            raise ValueError("expected whole rows of experience")
        unpacked, start = self.select(slice(0)).with_room(rows), 0
        for column in unpacked[:columns]:
            column.ravel()[:] = np.frombuffer(data, column.dtype, column.size, start)
            start += column.nbytes
        return unpacked


def _row_bytes(columns: tuple[Array, ...]) -> int:
    return sum(column.itemsize * math.prod(column.shape[1:]) for column in columns)


@kernel
def later_in_group(groups: Array, count: int) -> Array:
    """For each row, how many later rows are in its group."""
    seen, later = np.zeros(count, np.int64), np.empty(len(groups), np.int64)
    for row in range(len(groups) - 1, -1, -1):
        later[row] = seen[groups[row]]
        seen[groups[row]] += 1
    return later


def thin_out(groups: Array, keep: int) -> Array:
    """The rows to keep: equally many of each group's latest, so that rare situations outlast common ones."""
    later = later_in_group(groups, groups.max() + 1)
    return np.sort(np.lexsort([-np.arange(len(groups)), later])[:keep])


@inner
def earlier_rows(experience: Experience) -> Array:
    """For each row, that of the step before it in its episode, or -1 if none is remembered."""
    earlier = np.full(len(experience.step), -1)
    for row, wanted in enumerate(experience.follows):
        low, high = max(0, row - (experience.step[row] - wanted)), row if wanted else 0
        while low < high and experience.step[low] != wanted:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if experience.step[middle] <= wanted else (low, middle - 1)
        if wanted and experience.step[low] == wanted and low < row:
            earlier[row] = low
    return earlier


@inner
def reward_range(experience: Experience) -> float:
    """Of the steps that were no death. Where all are equal it is their size, or else 1."""
    low, high = np.inf, -np.inf
    for row in range(len(experience.rewards)):
        for reward in experience.rewards[row]:
            if not experience.died[row]:
                low, high = min(low, reward), max(high, reward)
    if low > high or low == high == 0:
        return 1.0
    return high - low if high - low > ROUNDING * abs(low) else abs(low)
