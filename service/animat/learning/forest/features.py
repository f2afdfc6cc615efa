"""The features of a body with short-term memory: their meanings, their names and what each implies."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from animat.learning.body import Body
from animat.learning.concepts import ALWAYS
from animat.learning.forest.trees import Implications
from animat.learning.kernels import Array, mask_of, unpack_bits, words_for

NONE = -1


class Feature(NamedTuple):
    text: str
    ticks_ago: int
    reading: int
    action: int


def list_parts(parts: Array) -> tuple[Array, ...]:
    """The concept, feature and negation of each part, from bit sets indexed [concept, (on, off), word]."""
    return np.nonzero(unpack_bits(parts).transpose(0, 2, 1))


class Features:
    """The readings, then for each earlier tick the readings and the actions."""

    def __init__(self, body: Body, depth: int) -> None:
        self._body, self._depth = body, depth
        self.readings = len(body.readings)
        self.count = len(body.readings) + depth * (len(body.readings) + len(body.actions))
        self.words = words_for(self.count)

    @cached_property
    def each(self) -> list[Feature]:
        features = []
        for ago in range(self._depth + 1):
            when = f" {ago} tick{'s' * (ago > 1)} ago" if ago else ""
            features += [
                Feature(r.text + when, ago, place, NONE) for place, r in enumerate(self._body.readings)
            ]
            features += [
                Feature(f"did {a}{when}", ago, NONE, place)
                for place, a in enumerate(self._body.actions)
                if ago
            ]
        return features

    @cached_property
    def recalled_actions(self) -> Array:
        return mask_of(np.array([feature.action != NONE for feature in self.each], bool))

    def places_of(self, fewer: "Features") -> Array:
        """Where the features of a body with fewer sensors or actions are among these."""
        places = {feature[1:]: place for place, feature in enumerate(self.each)}
        return np.array([places[feature[1:]] for feature in fewer.each], np.int64)

    def name_concepts(self, parts: Array) -> list[str]:
        terms: list[list[str]] = [[] for _ in parts]
        for concept, feature, negated in zip(*(column.tolist() for column in list_parts(parts)), strict=True):
            terms[concept].append("NOT " * negated + self.each[feature].text)
        return [" AND ".join(own) or ALWAYS for own in terms]

    @cached_property
    def implied(self) -> Implications:
        families: dict[tuple[str, int, int], list[int]] = {}
        for place, feature in enumerate(self.each):
            reading = self._body.readings[feature.reading] if feature.action == NONE else None
            if reading is None or reading.value is not None:
                families.setdefault(
                    ("one of", reading.sensor if reading else NONE, feature.ticks_ago), []
                ).append(place)
            elif reading.cut is not None:
                families.setdefault(("rising", reading.sensor, feature.ticks_ago), []).append(place)
        implied = Implications(*np.zeros((3, self.count, 2), np.int64))
        for (kind, _, _), members in families.items():
            start, end = members[0], members[-1] + 1
            for place in members:
                if kind == "rising":
                    implied.on_implies_on[place], implied.off_implies_off[place] = (
                        (start, place),
                        (place, end),
                    )
                else:
                    implied.on_implies_off[place] = start, end
        return implied


@lru_cache(maxsize=64)
def features_of(body: Body, depth: int) -> Features:
    return Features(body, depth)
