"""Decision trees as arrays, and the concepts that their nodes stand for."""

from typing import NamedTuple

import numpy as np

from animat.learning.kernels import Array, has_bit, inner, kernel, lean, set_bit
from animat.learning.situations import digest, number, paired

LEAF = -1
MAX_TREES = 8
IMPORTANCE_SAMPLE = 256  # rows


class Trees(NamedTuple):
    """All the trees' nodes. Children come after their parent, and the one for "on" follows the one for "off"."""

    roots: Array  # int64[tree]
    feature: Array  # int64[node], or LEAF
    child: Array  # int64[node]: the child for "off"

    @staticmethod
    def stump() -> "Trees":
        return Trees(np.zeros(1, np.int64), np.full(1, LEAF), np.zeros(1, np.int64))


@lean
def descend(feature: Array, child: Array, node: int, features: Array) -> int:
    while feature[node] != LEAF:
        node = child[node] + has_bit(features, feature[node])
    return node


@kernel
def leaves_of(trees: Trees, rows: Array) -> Array:
    """The leaf of each row of features in each tree, indexed [row, tree]."""
    leaves = np.empty((len(rows), len(trees.roots)), np.int64)
    for row in range(len(rows)):
        for tree, root in enumerate(trees.roots):
            leaves[row, tree] = descend(trees.feature, trees.child, root, rows[row])
    return leaves


@inner
def importance(trees: Trees, node_q: Array, rows: Array, features: int) -> Array:
    """How much the Q-values of some of these rows would change, squared, if each feature were flipped. At most 1."""
    effect = np.zeros(features)
    for sampled in range(0, len(rows), 1 + len(rows) // IMPORTANCE_SAMPLE):
        row = rows[sampled]
        for node in trees.roots:
            leaf = descend(trees.feature, trees.child, node, row)
            while node != leaf:
                on = has_bit(row, trees.feature[node])
                other = descend(trees.feature, trees.child, trees.child[node] + 1 - on, row)
                for need in range(node_q.shape[1]):
                    for action in range(node_q.shape[2]):
                        effect[trees.feature[node]] += (
                            node_q[leaf, need, action] - node_q[other, need, action]
                        ) ** 2
                node = trees.child[node] + on
    largest = effect.max() if features else 0.0
    for feature in range(features if largest else 0):
        effect[feature] /= largest
    return effect


class Implications(NamedTuple):
    """For each feature, ranges of others that need not be mentioned beside it: int64[feature, (start, end)]."""

    on_implies_on: Array  # a number above one cut point is above the lower ones
    on_implies_off: Array  # a category with one value has no other
    off_implies_off: Array  # a number that is not above one cut point is not above the higher ones


@lean
def clear_range(words: Array, bounds: Array) -> None:
    for bit in range(bounds[0], bounds[1]):
        words[bit >> 6] &= ~(1 << (bit & 63))


@kernel
def concepts_of(trees: Trees, implied: Implications, words: int) -> tuple[Array, Array, Array]:
    """Each node's concept, each concept's first node, and each node's parts: bit sets indexed [node, (on, off), word].

    Nodes that say the same are one concept, in whatever order their trees asked.
    """
    parts = np.zeros((len(trees.feature), 2, words), np.int64)
    keys, everything = np.empty(len(parts), np.int64), np.full(words, -1)
    for node, feature in enumerate(trees.feature):
        keys[node] = paired(digest(parts[node, 0], everything), digest(parts[node, 1], everything))
        if feature != LEAF:
            off, on = parts[trees.child[node]], parts[trees.child[node] + 1]
            for word in range(words):
                off[0, word] = on[0, word] = parts[node, 0, word]
                off[1, word] = on[1, word] = parts[node, 1, word]
            clear_range(on[0], implied.on_implies_on[feature])
            clear_range(on[1], implied.on_implies_off[feature])
            clear_range(off[1], implied.off_implies_off[feature])
            set_bit(on[0], feature)
            set_bit(off[1], feature)
    concept, first = number(keys)
    return concept, first, parts
