"""Decision trees as arrays, and the concepts that their nodes stand for."""

from typing import NamedTuple

import numpy as np

from animat.learning.forest.situations import digest, number
from animat.learning.kernels import Array, fold, has_bit, kernel, set_bit

LEAF = -1


class Trees(NamedTuple):
    """All the trees' nodes. Children come after their parent, and the one for "on" follows the one for "off"."""

    roots: Array  # int64[tree]
    feature: Array  # int64[node], or LEAF
    child: Array  # int64[node]: the child for "off"

    @staticmethod
    def stump() -> "Trees":
        return Trees(np.zeros(1, np.int64), np.full(1, LEAF), np.zeros(1, np.int64))

    @staticmethod
    def joined(trees: list["Trees"]) -> "Trees":
        starts = np.cumsum([0, *(len(tree.feature) for tree in trees[:-1])])
        children = [
            np.where(t.feature == LEAF, 0, t.child + start) for t, start in zip(trees, starts, strict=True)
        ]
        return Trees(starts, np.concatenate([tree.feature for tree in trees]), np.concatenate(children))


@kernel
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


@kernel
def importance(trees: Trees, node_q: Array, rows: Array, features: int) -> Array:
    """How much the Q-values of these rows would change, squared, if each feature were flipped."""
    effect = np.zeros(features)
    for row in rows:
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
    return effect


class Implications(NamedTuple):
    """For each feature, ranges of others that need not be mentioned beside it: int64[feature, (start, end)]."""

    on_implies_on: Array  # a number above one cut point is above the lower ones
    on_implies_off: Array  # a category with one value has no other
    off_implies_off: Array  # a number that is not above one cut point is not above the higher ones


@kernel
def clear_range(words: Array, bounds: Array) -> None:
    for bit in range(bounds[0], bounds[1]):
        words[bit >> 6] &= ~(1 << (bit & 63))


@kernel
def concepts_of(trees: Trees, implied: Implications, words: int) -> tuple[Array, Array]:
    """Each node's concept, and each concept's parts: bit sets indexed [concept, (on, off), word].

    Nodes that say the same are one concept, in whatever order their trees asked.
    """
    parts = np.zeros((len(trees.feature), 2, words), np.int64)
    keys, everything = np.empty(len(parts), np.int64), np.full(words, -1)
    for node, feature in enumerate(trees.feature):
        keys[node] = fold(digest(parts[node, 0], everything), digest(parts[node, 1], everything)) | 1 << 62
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
    return concept, parts[first]
