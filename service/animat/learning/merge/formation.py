"""What the merge learner records (Definitions 8 to 12) and the concepts it forms from that (13 to 15).

Three things are added to the paper, without which the graph never stops growing: only anchors, not all
stable concepts, are isolated; the positive reward merge prefers small unions; and it pauses while
positive rewards are explained.
"""

from typing import NamedTuple

import numpy as np

from animat.learning.concepts import Values
from animat.learning.kernels import Array, draw_bits, fold, kernel, lean, to_unit
from animat.learning.merge import tally
from animat.learning.merge.graph import (
    Graph,
    contains,
    contains_any,
    is_subset,
    join,
    union_exists,
    union_size,
)
from animat.learning.merge.tally import Tally

MAX_MEMBERS = 4096
ANCHOR, NEED, ACTION, CONCEPT = range(4)


class Evidence(NamedTuple):
    pairs: Tally  # Definition 8, by (concept, other concept, need, action)
    explained: Array  # bool[need]: an anchor was active for the latest positive reward
    # Definition 11: a row (ANCHOR, NEED, ACTION, CONCEPT) says that the concept is in Relevant(anchor),
    # the anchor being stable for that need and action. An anchor is the first member of its own list.
    members: Array
    member_count: Array  # int64[1]
    transitions: Tally  # Definition 12, by (member, earlier concept, 0, action)
    base_rates: Tally  # the same whatever was active earlier, by (member, 0, 0, action)


@kernel
def record_pairs(pairs: Tally, top: Array, action: int, rewards: Array) -> None:
    """Definition 8: a pair's reward is its positive rewards over its trials."""
    for index, first in enumerate(top):
        for second in top[index + 1 :]:
            for need in range(len(rewards)):
                tally.count(pairs, tally.pack(first, second, need, action), rewards[need] > 0)


@kernel
def is_stable(values: Values, concept: int, need: int, action: int, threshold: float) -> bool:
    """Definition 10."""
    return bool(
        values.positive[concept, need, action] >= threshold and values.negative[concept, need, action] == 0
    )


@lean
def same_list(members: Array, first: int, second: int) -> bool:
    return bool(members[first, ANCHOR] == members[second, ANCHOR] and same_reward(members, first, second))


@lean
def same_reward(members: Array, first: int, second: int) -> bool:
    return bool(
        members[first, NEED] == members[second, NEED] and members[first, ACTION] == members[second, ACTION]
    )


@lean
def overrules(parts: Array, members: Array, other: int, row: int) -> bool:
    anchor, concept = members[row, ANCHOR], members[row, CONCEPT]
    if same_list(members, row, other):
        return other != row and concept != anchor and contains(parts, concept, members[other, CONCEPT])
    return same_reward(members, row, other) and contains(parts, anchor, members[other, ANCHOR])


@kernel
def members_in_force(parts: Array, values: Values, evidence: Evidence) -> Array:
    """The rows of `members` that are not ignored.

    A list is ignored once its anchor has had a negative reward, or while it contains another anchor of
    the same reward. A member other than the anchor is ignored while it contains another of its list.
    """
    members = evidence.members
    stable, count = np.empty(evidence.member_count[0], np.int64), 0
    for row in range(evidence.member_count[0]):
        if values.negative[members[row, ANCHOR], members[row, NEED], members[row, ACTION]] == 0:
            stable[count] = row
            count += 1
    kept, kept_count = np.empty(count, np.int64), 0
    for row in stable[:count]:
        for other in stable[:count]:
            if overrules(parts, members, other, row):
                break
        else:
            kept[kept_count] = row
            kept_count += 1
    return kept[:kept_count]


@kernel
def add_member(evidence: Evidence, anchor: int, need: int, action: int, concept: int) -> None:
    members, new = evidence.members, evidence.member_count[0]
    if new == len(members):
        return
    members[new, ANCHOR], members[new, NEED], members[new, ACTION], members[new, CONCEPT] = (
        anchor,
        need,
        action,
        concept,
    )
    for row in range(new):
        if members[row, CONCEPT] == concept and same_list(members, row, new):
            return
    evidence.member_count[0] += 1


@kernel
def explain_reward(
    parts: Array, values: Values, evidence: Evidence, actives: Array, need: int, action: int, threshold: float
) -> None:
    """After a positive reward with no anchor active, the active stable concept with most positives becomes one."""
    members = evidence.members
    evidence.explained[need] = True
    for row in members_in_force(parts, values, evidence):
        if members[row, NEED] == need and members[row, ACTION] == action and members[row, ANCHOR] in actives:
            return
    best, most = -1, 0
    for concept in actives:
        if (
            is_stable(values, concept, need, action, threshold)
            and values.positive[concept, need, action] > most
        ):
            best, most = concept, values.positive[concept, need, action]
    if best >= 0:
        add_member(evidence, best, need, action, best)
    evidence.explained[need] = best >= 0


@kernel
def record_transitions(
    parts: Array,
    values: Values,
    evidence: Evidence,
    earlier: Array,
    action: int,
    readings: Array,
    thresholds: tuple[float, float, float],
) -> None:
    """Definitions 11 and 12: a concept that often leads to a member becomes a member too.

    It must also beat the action's base rate by a margin, or every sensor would qualify.
    """
    fewest_updates, probability, margin = thresholds
    members = evidence.members
    for row in members_in_force(parts, values, evidence):
        reached = is_subset(parts, members[row, CONCEPT], readings)
        all_trials, all_hits = tally.count(evidence.base_rates, tally.pack(row, 0, 0, action), reached)
        for concept in earlier:
            trials, hits = tally.count(evidence.transitions, tally.pack(row, concept, 0, action), reached)
            if trials >= fewest_updates and hits / trials > max(probability, all_hits / all_trials + margin):
                add_member(evidence, members[row, ANCHOR], members[row, NEED], members[row, ACTION], concept)


@kernel
def is_conflicted(values: Values, concept: int, need: int, action: int) -> bool:
    return bool(values.positive[concept, need, action] > 0 and values.negative[concept, need, action] > 0)


@kernel
def positive_reward_merge(graph: Graph, values: Values, evidence: Evidence, random: Array) -> None:
    """Definition 13: of the pairs with the smallest new union, joins one drawn in proportion to pair reward."""
    if evidence.explained.all() or graph.size[0] == len(graph.parts):
        return
    # An exponential race draws in proportion, and does not depend on the order that pairs were loaded in.
    salt = draw_bits(random)
    winner, smallest, earliest = -1, 1 << 62, np.inf
    for key, (trials, positives) in evidence.pairs.items():
        first, second, need, action = tally.unpack(key)
        if positives == 0 or evidence.explained[need]:
            continue
        if not (is_conflicted(values, first, need, action) or is_conflicted(values, second, need, action)):
            continue
        size = union_size(graph.parts, first, second)
        if size > smallest:
            continue
        arrival = -np.log1p(-to_unit(fold(salt, key))) * trials / positives
        if (size < smallest or arrival < earliest) and not union_exists(graph, first, second):
            winner, smallest, earliest = key, size, arrival
    if winner >= 0:
        first, second, _, _ = tally.unpack(winner)
        join(graph, values, first, second)


@kernel
def isolate(graph: Graph, values: Values, evidence: Evidence, readings: Array, top: Array) -> None:
    """Definitions 14 and 15: joins each active anchor, then each other active member, with top-active concepts.

    A top-active concept is already represented if it contains an anchor or, for Definition 15, any member.
    """
    members = evidence.members
    in_force = members_in_force(graph.parts, values, evidence)
    anchors, concepts = np.empty(len(in_force), np.int64), np.empty(len(in_force), np.int64)
    for index, row in enumerate(in_force):
        anchors[index], concepts[index] = members[row, ANCHOR], members[row, CONCEPT]
    for isolating_anchors in (True, False):
        for index in range(len(concepts)):
            concept = concepts[index]
            if (concept == anchors[index]) == isolating_anchors and is_subset(graph.parts, concept, readings):
                for other in top:
                    if not contains_any(graph.parts, other, anchors if isolating_anchors else concepts):
                        join(graph, values, concept, other)


@kernel
def surprise_merge(
    graph: Graph, values: Values, expected: Array, top: Array, action: int, rewards: Array
) -> None:
    """The paper's baseline, Old Animat, reconstructed: joins the least and the most surprised concept.

    `expected` holds a moving average of each concept's immediate reward.
    """
    for need, reward in enumerate(rewards):
        prediction, tries = 0.0, 0
        least, most, smallest, largest = -1, -1, np.inf, -1.0
        for concept in top:
            own = expected[concept, need, action]
            prediction += own / len(top)
            tries += values.visits[concept, need, action] - 1
            if surprise(own, reward) < smallest:
                least, smallest = concept, surprise(own, reward)
            if surprise(own, reward) > largest:
                most, largest = concept, surprise(own, reward)
            expected[concept, need, action] = (own + reward) / 2
        if tries > 2 and surprise(prediction, reward) > 2:
            join(graph, values, least, most)


@kernel
def surprise(predicted: float, real: float) -> float:
    return abs(predicted - real) / max(0.01, min(abs(predicted), abs(real)))
