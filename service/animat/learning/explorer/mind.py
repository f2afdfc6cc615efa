"""All that an explorer knows, which its sessions share."""

from functools import lru_cache
from math import ceil, log
from typing import Annotated, Literal

from pydantic import Field

from animat.learning.explorer import probing
from animat.learning.explorer.geometry import Facts, Geometry
from animat.learning.explorer.links import Links
from animat.learning.explorer.memory import ConceptMemory, Situation
from animat.learning.explorer.roaming import Roaming
from animat.learning.explorer.rules import Rule, make_rules, weight_of
from animat.learning.interface import Settings

FALSE_BUMP_RATE = 1 / 200  # of its moving average
MOST_TRIES = 5

Length = Annotated[int, Field(ge=-3, le=3)]


class ExplorerSettings(Settings):
    moves: dict[str, tuple[Length, Length]] = Field(min_length=2, max_length=16)
    radius: int = Field(2, ge=1, le=3)
    recognition: Literal["fast", "selection", "auxiliary", "plain"] = "fast"
    links: bool = True
    carry: bool = True

    fixed_at_birth = frozenset({"moves", "radius", "recognition"})


class Mind:
    def __init__(self, geometry: Geometry, readings: int) -> None:
        self.geometry, self.readings = geometry, readings
        self.memory, self.links = ConceptMemory(geometry), Links(geometry, readings)
        self.roaming = Roaming(len(geometry.moves))
        self.false_bumps = 0.05  # how often a move that is known to be free fails. It starts out wary
        # As in the cursor. These hold what learning sessions have seen, for every session.
        self.thin_walls = self.changing = 0
        self._rules: dict[bool, list[Rule]] = {}
        self.fast_choice = lru_cache(maxsize=2048)(self._fast_choice)

    def rules(self, solid: bool) -> list[Rule]:
        if solid not in self._rules:
            self._rules[solid] = make_rules(self.memory, solid)
        return self._rules[solid]

    def memory_changed(self) -> None:
        self._rules = {}
        self.fast_choice.cache_clear()

    def _fast_choice(self, solid: bool, facts: Facts, position: int) -> tuple[int | None, int]:
        return probing.choose(self.geometry, self.rules(solid), facts, position)

    def credit(self, situations: list[Situation]) -> None:
        """Shares one sighting among them, in proportion to their counts (equation 6)."""
        total = sum(situation.count for situation in situations)
        for situation in situations:
            before = weight_of(situation.count)
            situation.count += situation.count / total
            if weight_of(situation.count) != before:
                self.memory_changed()

    def note_reliability(self, failed_falsely: bool) -> None:
        self.false_bumps = max(1e-9, self.false_bumps + FALSE_BUMP_RATE * (failed_falsely - self.false_bumps))

    def tries_for(self, risk: float) -> int:
        """How many bumps in a row show a wall, if that may be wrong with this chance."""
        return min(MOST_TRIES, ceil(log(risk) / log(min(0.5, self.false_bumps))))
