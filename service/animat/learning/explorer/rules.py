"""What fast recognition matches against: a rule for each surveyed situation, and for its turned images.

A rule is the survey's core, with only those farther edges that tell it from a differently labelled
survey with the same core. Rules follow from concept memory alone, so they are not stored.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from animat.learning.explorer.geometry import ANCHOR, Facts, Geometry, each_edge
from animat.learning.explorer.memory import NONE, ConceptMemory, Situation

IMAGE_WEIGHT = 0.25  # of a situation that was only inferred by turning another
AGREEMENT = 4  # a symmetry is trusted if it keeps labels this many times as often as it changes them


@dataclass(eq=False)
class Rule:
    label: int
    facts: Facts
    weight: float
    source: Situation


def weight_of(count: float) -> int:
    """A count in powers of four, so that rules seldom need to be made again."""
    return 1 << (int(count).bit_length() & ~1)


@lru_cache(maxsize=8192)
def _images(geometry: Geometry, survey: Facts) -> list[tuple[Facts, Facts]]:
    """The survey and then each of its images, with their cores."""
    turned = [
        Facts(*(sum(image[edge] for edge in each_edge(edges)) for edges in survey))
        for image in geometry.symmetries
    ]
    return [(facts, geometry.core(facts)) for facts in (survey, *turned)]


def _exemplars(memory: ConceptMemory) -> dict[Facts, list[Rule]]:
    """Whole surveys by their core. A symmetry adds its images if labels are seen not to depend on it."""
    surveyed = [(s, _images(memory.geometry, s.survey)) for s in memory.situations if s.survey]
    by_core, labels = defaultdict[Facts, list[Rule]](list), defaultdict[Facts, set[int]](set)
    for situation, [(survey, core), *_] in surveyed:
        by_core[core].append(Rule(situation.label, survey, weight_of(situation.count), situation))
        labels[core].add(situation.label)
    for symmetry in range(1, 1 + len(memory.geometry.symmetries)):
        kept = [
            situation.label in labels[core]
            for situation, images in surveyed
            if situation.label != NONE and (core := images[symmetry][1]) != images[0][1] and core in labels
        ]
        if sum(kept) <= AGREEMENT * kept.count(False):
            continue
        for situation, images in surveyed:
            survey, core = images[symmetry]
            if not any(survey == real.facts for real in by_core[core]):
                by_core[core].append(
                    Rule(situation.label, survey, IMAGE_WEIGHT * weight_of(situation.count), situation)
                )
    return by_core


def _separating(geometry: Geometry, survey: Facts, others: list[Facts]) -> int:
    """Few edges that tell the survey from all the others, and the nearest of equally good ones."""
    reached = geometry.paths(ANCHOR, survey.free)
    edges = [edge for cell in reached for _, edge, _ in geometry.exits[cell]]
    chosen, differences = (
        0,
        [differing for other in others if (differing := survey.contradictions(other) & sum(edges))],
    )
    while differences:
        best = max(edges, key=lambda edge: sum(1 for differing in differences if differing & edge))
        chosen, differences = chosen | best, [differing for differing in differences if not differing & best]
    return chosen


def make_rules(memory: ConceptMemory, solid: bool) -> list[Rule]:
    """If walls are `solid`, a rule speaks of cells: it holds every way into each."""
    geometry, rules = memory.geometry, dict[tuple[int, Facts], Rule]()
    for core, exemplars in _exemplars(memory).items():
        for own in exemplars:
            others = [other.facts for other in exemplars if other.label != own.label]
            facts = (
                own.facts.within(core.known | _separating(geometry, own.facts, others)) if others else core
            )
            if (own.label, facts) not in rules:
                spread = geometry.spread(facts).within(geometry.inside) if solid else facts
                rules[own.label, facts] = Rule(own.label, spread, 0.0, own.source)
            rules[own.label, facts].weight += own.weight
    return list(rules.values())
