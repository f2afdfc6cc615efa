"""What version 1 of the forest stored, as today's."""

import numpy as np

from animat.learning.experience import Experience
from animat.learning.forest import step
from animat.learning.kernels import Array

FIRST_COLUMNS = 9  # of Experience, which were all that a chunk of format 1 had
FIRST_FEATURES = 67  # where the previous tick's features began in a session's memory


def experience(chunks: Array, blank: Experience, steps: int, has_needs: bool) -> Experience:
    """A step is taken to follow the latest one that ended where it begins."""
    old = blank.followed_by(*(blank.unpack(chunk, FIRST_COLUMNS) for chunk in chunks))
    old.step[:] = np.arange(steps - old.rows, steps) + 1
    old.stated[:] = (not has_needs) | ((np.abs(old.rewards) > 1).any(axis=1) & ~old.died)
    open_ends: dict[bytes, int] = {}
    for row in range(old.rows):
        old.follows[row] = open_ends.pop(old.before[row].tobytes(), 0)
        if not old.terminal[row]:
            open_ends[old.after[row].tobytes()] = old.step[row]
    return old


def memory(old: Array, words: int) -> Array:
    head = np.zeros(step.FEATURES, np.int64)
    head[step.RANDOM], head[step.MOTIVE] = old[step.RANDOM], old[step.MOTIVE]
    return np.concatenate([head, old[FIRST_FEATURES : FIRST_FEATURES + words]])
