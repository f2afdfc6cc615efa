"""The perception graph (Definitions 2 to 4). A concept is its set of readings; the first ones hold one each."""

from typing import NamedTuple

import numpy as np

from animat.learning.concepts import Values
from animat.learning.kernels import Array, fold, kernel, lean, popcount

MAX_CONCEPTS = 1 << 16  # so that an id fits a field of a count's key


class Graph(NamedTuple):
    size: Array  # int64[1]: how many concepts exist. The other arrays are as long as the graph may grow
    parts: Array  # int64[concept, word]: a bit set of readings
    digests: Array  # int64[concept]: a hash of the parts, to find a concept by
    parents: Array  # int64[concept, 2]


@lean
def is_subset(parts: Array, concept: int, readings: Array) -> bool:
    for word in range(len(readings)):  # noqa: SIM110 (numba has no generator expressions)
        if parts[concept, word] & ~readings[word]:
            return False
    return True


@lean
def contains(parts: Array, whole: int, concept: int) -> bool:
    return is_subset(parts, concept, parts[whole])


@lean
def contains_any(parts: Array, whole: int, concepts: Array) -> bool:
    for concept in concepts:  # noqa: SIM110
        if contains(parts, whole, concept):
            return True
    return False


@kernel
def active(parts: Array, size: int, readings: Array) -> Array:
    """Definition 3: those of the first `size` concepts whose readings are all on."""
    found, count = np.empty(size, np.int64), 0
    for concept in range(size):
        if is_subset(parts, concept, readings):
            found[count] = concept
            count += 1
    return found[:count]


@kernel
def top_active(graph: Graph, actives: Array) -> Array:
    """Definition 4: the active concepts that no other active concept contains."""
    found, count = np.empty(len(actives), np.int64), 0
    for concept in actives:
        top = True
        # Only AND concepts contain others, and they come last.
        for other in actives[::-1]:
            if graph.parents[other, 0] < 0:
                break
            if other != concept and contains(graph.parts, other, concept):
                top = False
                break
        if top:
            found[count] = concept
            count += 1
    return found[:count]


@kernel
def union_size(parts: Array, first: int, second: int) -> int:
    size = 0
    for word in range(parts.shape[1]):
        size += popcount(parts[first, word] | parts[second, word])
    return size


@kernel
def union_digest(parts: Array, first: int, second: int) -> int:
    digest = 0
    for word in range(parts.shape[1]):
        digest = fold(digest, parts[first, word] | parts[second, word])
    return digest


@kernel
def union_exists(graph: Graph, first: int, second: int) -> bool:
    digest, matches = union_digest(graph.parts, first, second), 0
    for concept in range(graph.size[0]):
        matches += graph.digests[concept] == digest
    return matches > 0


@kernel
def join(graph: Graph, values: Values, first: int, second: int) -> None:
    """Adds `first AND second`, unless it exists or the graph is full. It starts at its parents' mean Q."""
    new = graph.size[0]
    if new == len(graph.parts) or union_exists(graph, first, second):
        return
    graph.parents[new, 0], graph.parents[new, 1] = first, second
    connect(graph, new)
    for need in range(values.q.shape[1]):
        for action in range(values.q.shape[2]):
            values.q[new, need, action] = (values.q[first, need, action] + values.q[second, need, action]) / 2


@kernel
def connect(graph: Graph, concept: int) -> None:
    """Makes the next concept from its parents or, if it has none, from the reading of the same number."""
    first, second = graph.parents[concept, 0], graph.parents[concept, 1]
    if first < 0:
        graph.parts[concept, concept >> 6] = 1 << (concept & 63)
    else:
        for word in range(graph.parts.shape[1]):
            graph.parts[concept, word] = graph.parts[first, word] | graph.parts[second, word]
    graph.digests[concept] = union_digest(graph.parts, concept, concept)
    graph.size[0] = concept + 1
