"""Concept memory, working memory and the behavioural features, and how a mistake adds to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from animat.learning.explorer.geometry import ANCHOR, Facts, Geometry, Path

NONE = 0  # the label of every place that is no concept. A situation with it is an auxiliary concept
NONE_NAME = "none"
MAX_LABELS, MAX_FEATURES, MAX_SITUATIONS = 256, 128, 1024
LONGEST_FEATURE = 15  # so that its code in the tables fits 63 bits


@dataclass(eq=False)
class Situation:
    """A row of concept memory: one way that a place with this label can be."""

    id: int
    label: int
    values: dict[int, int] = field(default_factory=dict)  # by feature; some may be missing
    count: float = 1.0
    survey: Facts | None = None  # every edge inside the boundary that can be tried
    wants_survey: bool = False

    def fits(self, values: Mapping[int, int]) -> bool:
        return not any(feature in self.values for feature, _ in values.items() - self.values.items())


class ConceptMemory:
    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.labels = [NONE_NAME]
        self.features: list[Path] = []
        self.situations: list[Situation] = []  # oldest first

    def label_id(self, name: str) -> int:
        if name not in self.labels:
            self.labels.append(name)
        return self.labels.index(name)

    def is_working(self, situation: Situation) -> bool:
        """Whether it is in working memory: more is to be found out on its next labelled visit."""
        return situation.wants_survey or len(situation.values) < len(self.features)

    def values_in(self, facts: Facts) -> dict[int, int]:
        values = (self.geometry.value(feature, facts) for feature in self.features if facts.known)
        return {feature: value for feature, value in enumerate(values) if value is not None}

    def add(self, label: int, values: dict[int, int]) -> Situation:
        new = Situation(self.situations[-1].id + 1 if self.situations else 0, label, values)
        if len(self.situations) == MAX_SITUATIONS:
            self.situations.remove(min(self.situations, key=lambda situation: situation.count))
        self.situations.append(new)
        return new

    def complete(self, label: int, values: dict[int, int]) -> Situation:
        """Fills in the first situation with this label that fits the values, or adds one."""
        for situation in self.situations:
            if situation.label == label and situation.fits(values):
                situation.values |= values
                return situation
        return self.add(label, values)

    def rivals(self, situation: Situation) -> list[Situation]:
        """Those with another label that no feature tells from this one."""
        return [o for o in self.situations if o.label != situation.label and o.values == situation.values]

    def settle_rivalry(self, situation: Situation, survey: Facts) -> None:
        """Takes a situation's survey, and makes the shortest feature that tells it from each surveyed rival."""
        situation.survey, situation.wants_survey = survey, False
        for rival in self.rivals(situation):
            if rival.survey is None:
                rival.wants_survey = True
            elif rival.values == situation.values:
                differing = survey.contradictions(rival.survey)
                if feature := self.geometry.nearest(ANCHOR, survey.free & rival.survey.free, differing):
                    self._add_feature(feature)
                else:
                    self.situations.remove(rival)  # the same place with another label: the newer wins

    def _add_feature(self, feature: Path) -> None:
        if (
            len(self.features) < MAX_FEATURES
            and len(feature) <= LONGEST_FEATURE
            and feature not in self.features
        ):
            for situation in self.situations:
                if situation.survey and (value := self.geometry.value(feature, situation.survey)) is not None:
                    situation.values[len(self.features)] = value
            self.features.append(feature)

    def drop_auxiliaries(self) -> None:
        """Keeps an auxiliary concept only while a feature is still to be made from it."""
        self.situations = [s for s in self.situations if s.label != NONE or self.rivals(s)]
