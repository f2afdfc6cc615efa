"""Fast recognition: try the one edge that says most about the label per move, until the label is settled."""

from collections.abc import Iterable, Sequence
from math import log2

from animat.learning.explorer.geometry import ANCHOR, Facts, Geometry, each_edge
from animat.learning.explorer.memory import NONE
from animat.learning.explorer.rules import Rule
from animat.learning.explorer.selection import likeliest


def fitting(rules: Sequence[Rule], facts: Facts) -> list[Rule]:
    free, blocked = facts
    return [rule for rule in rules if not (rule.facts[0] & blocked or rule.facts[1] & free)]


def nearest(geometry: Geometry, rules: Sequence[Rule], facts: Facts) -> list[Rule]:
    """For a place unlike any known: the rules that it contradicts least, the anchor's own moves counting most."""
    first_moves = sum(edge for _, edge, _ in geometry.exits[ANCHOR])
    wrong = [rule.facts.contradictions(facts) for rule in rules]
    distances = [((edges & first_moves).bit_count(), edges.bit_count()) for edges in wrong]
    least = min(distances, default=None)
    return [rule for rule, distance in zip(rules, distances, strict=True) if distance == least]


def label_weights(rules: Sequence[Rule]) -> dict[int, float]:
    weights = dict[int, float]()
    for rule in rules:
        weights[rule.label] = weights.get(rule.label, 0) + rule.weight
    return weights


def _disorder(weights: Iterable[float]) -> float:
    """The labels' entropy times their total weight."""
    positive = [weight for weight in weights if weight > 0]
    return sum(positive) * log2(sum(positive) or 1) - sum(weight * log2(weight) for weight in positive)


def choose(
    geometry: Geometry, all_rules: Sequence[Rule], facts: Facts, position: int
) -> tuple[int | None, int]:
    """The next move, or None if it is time to guess; and the guess."""
    if rules := fitting(all_rules, facts):
        return next_move(geometry, rules, facts, position), likeliest(label_weights(rules))
    if path := geometry.nearest(position, facts.free, geometry.core_edges(facts.free) & ~facts.known):
        return path[0], NONE
    return None, likeliest(label_weights(nearest(geometry, all_rules, geometry.core(facts))))


def next_move(geometry: Geometry, rules: Sequence[Rule], facts: Facts, position: int) -> int | None:
    """The first move toward the best edge to try, or None if the label is settled.

    A concept is settled only when one of its rules is known to hold: the place may be unlike any known.
    """
    totals, ever_free, ever_blocked = label_weights(rules), 0, 0
    for rule in rules:
        ever_free, ever_blocked = ever_free | rule.facts.free, ever_blocked | rule.facts.blocked
    if totals.keys() <= {NONE} or (len(totals) == 1 and any(not r.facts.known & ~facts.known for r in rules)):
        return None
    # It plans to walk over edges that no candidate has blocked, and replans if one is.
    passable = (facts.free | ~(facts.blocked | ever_blocked)) & geometry.inside
    there, home = geometry.paths(position, passable), geometry.paths(ANCHOR, passable)
    before, whole, best, best_score = _disorder(totals.values()), sum(totals.values()), None, 0.0
    for edge in each_edge((ever_free | ever_blocked) & ~facts.known):
        cell, move, to = geometry.ends[edge]
        if cell not in there or cell not in home:
            continue
        if_free, if_blocked = dict.fromkeys(totals, 0.0), dict.fromkeys(totals, 0.0)
        for rule in rules:
            share = 1.0 if edge & rule.facts.free else 0.0 if edge & rule.facts.blocked else 0.5
            if_free[rule.label] += share * rule.weight
            if_blocked[rule.label] += (1 - share) * rule.weight
        chance, back = sum(if_free.values()) / whole, len(home[cell])
        gain = (before - _disorder(if_free.values()) - _disorder(if_blocked.values())) / whole
        back_after = chance * min(back + 1, len(home[to]) if to in home else back + 1) + (1 - chance) * back
        moves = len(there[cell]) + 1 + back_after - len(home.get(position, ()))
        # An edge that says nothing by itself may make the next one decisive.
        score = (gain + 0.01 * (chance * (1 - chance) + 0.1)) / (max(0, moves) + 1)
        if score > best_score:
            best, best_score = (*there[cell], move)[0], score
    return best
