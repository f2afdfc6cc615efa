"""Remembered steps, oldest first, and how they are thinned out when memory is full."""

import math
from typing import NamedTuple

import numpy as np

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
        return sum(column.itemsize * math.prod(column.shape[1:]) for column in self)

    def pack(self) -> bytes:
        return b"".join(column.tobytes() for column in self)

    def unpack(self, data: bytes) -> "Experience":
        """Rows of this one's shape, from what `pack` made."""
        rows, odd_bytes = divmod(len(data), self.row_bytes)
        if odd_bytes:
            raise ValueError("expected whole rows of experience")
        unpacked, start = self.select(slice(0)).with_room(rows), 0
        for column in unpacked:
            column.ravel()[:] = np.frombuffer(data, column.dtype, column.size, start)
            start += column.nbytes
        return unpacked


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
def price_deaths(rewards: Array, died: Array, discount: float) -> None:
    """Charges each death also what living on would have cost, so that it never looks like a way out.

    Values do not know the needs' levels, so they count a steady loss as if it could go on for ever.
    """
    for need in range(rewards.shape[1]):
        total, living = 0.0, 0
        for row in range(len(died)):
            if not died[row]:
                total, living = total + rewards[row, need], living + 1
        for row in range(len(died)):
            if died[row]:
                rewards[row, need] += min(0.0, total / max(1, living)) / max(1 - discount, 0.001)


@inner
def fill_in_capped(experience: Experience, groups: Array, count: int) -> Array:
    """Rewards, with each gain that a full need hid raised to what its group gains when there is room."""
    rewards = experience.rewards.copy()
    for need in range(rewards.shape[1]):
        gains, seen, largest_capped = np.zeros(count), np.zeros(count), np.zeros(count)
        for row, group in enumerate(groups):
            if experience.capped[row, need]:
                largest_capped[group] = max(largest_capped[group], rewards[row, need])
            elif rewards[row, need] >= 0:
                gains[group] += rewards[row, need]
                seen[group] += 1
        for row, group in enumerate(groups):
            if experience.capped[row, need]:
                # Where every gain of a group was capped, the largest is the best bound there is.
                usual = gains[group] / seen[group] if seen[group] else largest_capped[group]
                rewards[row, need] = max(rewards[row, need], usual)
    return rewards


@kernel
def ceilings_of(capped: Array) -> Array:
    """The most that a situation is worth to each need. One that has been full cannot gain more than its range.

    Without this, the gains that `fill_in_capped` makes up would add up for ever beside a source.
    """
    ceilings = np.full(capped.shape[1], np.inf)
    for row in range(len(capped)):
        for need in range(len(ceilings)):
            if capped[row, need]:
                ceilings[need] = 1.0
    return ceilings
