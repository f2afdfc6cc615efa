"""What a forest knows, recast for a body with more sensors or actions. `places` maps old features to new."""

import numpy as np

from animat.learning.concepts import Values
from animat.learning.experience import Experience
from animat.learning.forest.features import Features
from animat.learning.forest.model import Model, Roles
from animat.learning.forest.trees import LEAF
from animat.learning.kernels import Array, unpack_bits

BLOCK_ROWS = 1024  # unpacked at a time


def experience(old: Experience, places: Array, features: Features, actions: int) -> Experience:
    """In the old steps, the new sensors were off and the new actions were not allowed."""

    def recast(rows: Array) -> Array:
        new = np.zeros((len(rows), features.words), np.int64)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            bits = unpack_bits(new[block])
            bits[:, places] = unpack_bits(rows[block])[:, : len(places)]
            new[block] = np.packbits(bits, axis=1, bitorder="little").view(np.int64)
        return new

    allowed = np.pad(old.allowed, [(0, 0), (0, actions - old.allowed.shape[1])])
    return old._replace(before=recast(old.before), after=recast(old.after), allowed=allowed)


def model(
    old: Model, values: Values, places: Array, features: Features, actions: int
) -> tuple[Model, Values]:
    """A new action starts below every old one, so only curiosity chooses it until it has been tried."""
    padding = [(0, 0), (0, 0), (0, actions - old.q.shape[2])]

    def widened(q: Array) -> Array:
        wider: Array = np.pad(q, padding, "minimum" if q.size else "constant")
        wider[..., q.shape[2] :] -= 1e-6 * (1 + np.abs(wider[..., q.shape[2] :]))
        return wider

    roles = Roles(*(role.copy() for role in Roles.unknown(features.count)))
    for role, known in zip(roles, old.roles, strict=True):
        role[places] = known
    trees = old.trees._replace(feature=np.append(places, LEAF)[old.trees.feature])
    counts = (np.pad(array, padding) for array in values[1:])
    new = old._replace(
        trees=trees,
        q=widened(old.q),
        variance=np.pad(old.variance, padding[1:]),
        margin=np.pad(old.margin, padding[1:]),
        wellbeing=widened(old.wellbeing),
        roles=roles,
    )
    return new, Values(new.q, *counts)
