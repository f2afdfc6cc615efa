"""Both papers in one animat: the explorer recognises each place, and a forest chooses what to do there.

A recognised place turns on the flag of its name. To the forest, all from one of its choices to the next
is one step, so the rewards of the probes between them are part of that step's.
"""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from typing import Any, Self

import numpy as np
from pydantic import Field

from animat.errors import Invalid, some
from animat.learning.body import Body
from animat.learning.explorer.cursor import Kind
from animat.learning.explorer.learner import Explorer
from animat.learning.explorer.mind import ExplorerSettings
from animat.learning.explorer.walk import Walk
from animat.learning.forest.learner import Forest, ForestSettings
from animat.learning.interface import GOES_ON, NO_ACTION, STATED, UNREWARDED, Cue, Reasons, Step, Ticks
from animat.learning.kernels import Array
from animat.learning.tables import Tables

# A session's memory: the explorer's; the forest's last choice plus 1, or 0; a float64 of reward per need
# since then; and the forest's memory.
CHOICE, REWARDS = 0, 1


class ForagerSettings(ExplorerSettings, ForestSettings):
    places: list[str] = Field(min_length=1, max_length=255)
    ask: bool = True

    fixed_at_birth = ExplorerSettings.fixed_at_birth | ForestSettings.fixed_at_birth | {"places"}

    def of_forest(self) -> ForestSettings:
        return ForestSettings(**self.model_dump(include=set(ForestSettings.model_fields)))


class Forager(Explorer):
    name = "forager"
    version = 2
    schema = (*Forest.schema, *Explorer.schema)
    settings_type = ForagerSettings
    settings: ForagerSettings

    def __init__(self, body: Body, settings: ForagerSettings, seed: int) -> None:
        super().__init__(body, settings, seed)
        flags = {
            r.text: place for place, r in enumerate(body.readings) if body.sensors[r.sensor].kind == "flag"
        }
        if missing := [place for place in settings.places if place not in flags]:
            raise Invalid(f"places: expected a flag sensor named after each, but {some(missing)} has none")
        self._place_bits = {place: 1 << flags[place] for place in settings.places}
        self.forest = Forest(body, settings.of_forest(), seed ^ 1)
        self._ticks = Ticks.blank(1, body)

    def _check_other_actions(self, actions: Sequence[str]) -> None:
        """Any will do. They are taken to leave it where it is."""

    def _asks(self) -> bool:
        return self.settings.ask

    def configure(self, settings: ExplorerSettings, stated: Collection[str]) -> None:
        super().configure(settings, stated)
        self.forest.configure(self.settings.of_forest(), stated)

    def new_memory(self, seed: int) -> Array:
        step = np.zeros(REWARDS + len(self.body.rewarded), np.int64)
        return np.concatenate([super().new_memory(seed), step, self.forest.new_memory(seed)])

    def _parts(self, memory: Array) -> tuple[Array, Array, Array]:
        own, needs = memory[self._cursor_size :], len(self.body.rewarded)
        return own, own[REWARDS : REWARDS + needs].view(np.float64), own[REWARDS + needs :]

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.forest.nbytes

    def _catch_up(self) -> Future[Any] | None:
        return self.forest.catch_up()

    def _take_tick(self, memory: Array, ticks: Ticks, row: int, cue: Cue) -> None:
        own, rewards, _ = self._parts(memory)
        if ticks.feedback[row] != UNREWARDED:
            rewards += ticks.rewards[row]
        if ticks.endings[row] != GOES_ON:
            self._tick_forest(memory, ticks, row, "")
        if ticks.previous[row] == NO_ACTION or cue.reset:
            own[CHOICE] = 0
        super()._take_tick(memory, ticks, row, cue)
        ticks.concepts[row] = len(self.forest.model.q)

    def _leave(self, walk: Walk, memory: Array, ticks: Ticks, row: int) -> tuple[Kind, int]:
        if walk.cursor.trip.state == "following":
            self._parts(memory)[0][CHOICE] = 0
            return super()._leave(walk, memory, ticks, row)
        action = self._tick_forest(memory, ticks, row, self.mind.memory.labels[walk.visit.guess])
        return ("travel", action) if action < len(self.moves) else ("act", action - len(self.moves))

    def _tick_forest(self, memory: Array, ticks: Ticks, row: int, place: str) -> int:
        (own, rewards, forest_memory), inner, guess = self._parts(memory), self._ticks, len(self.moves)
        for column, outer in zip(inner, ticks, strict=True):
            column[0] = outer[row]
        sensed = int.from_bytes(ticks.readings[row].tobytes(), "little") & ~sum(self._place_bits.values())
        sensed |= self._place_bits.get(place, 0)
        inner.readings[0] = np.frombuffer(sensed.to_bytes(8 * self.body.words, "little"), np.int64)
        inner.allowed[0, guess] = False
        inner.allowed[0, :guess] |= not inner.allowed.any()
        stepped = 0 < own[CHOICE] <= len(self.body.actions) and ticks.previous[row] != NO_ACTION
        inner.previous[0] = own[CHOICE] - 1 if stepped else NO_ACTION
        inner.feedback[0] = (ticks.feedback[row] or STATED) if stepped else UNREWARDED
        inner.rewards[0], inner.waiting[0] = rewards, True
        if inner.actions[0] == guess:  # in a replay, any other recorded action stands
            inner.actions[0] = NO_ACTION
        self.forest.take_tick(forest_memory, inner)
        own[CHOICE], rewards[:] = inner.actions[0] + 1, 0
        return int(inner.actions[0])

    def explain(self, memory: Array, levels: Array, action: int) -> Reasons:
        own, _, forest_memory = self._parts(memory)
        if own[CHOICE] - 1 != action or self.report(memory).kind not in ("travel", "act"):
            return super().explain(memory, levels, action)
        return self.forest.explain(forest_memory, levels, action)

    def remembered(self, start: int, stop: int) -> list[Step]:
        return self.forest.remembered(start, stop)

    def freeze(self) -> Callable[[], Tables]:
        explorer, forest = super().freeze(), self.forest.freeze()
        return lambda: explorer() | forest()

    def load(self, tables: Tables) -> None:
        super().load(tables)
        self.forest.load(tables)

    def upgrade(self, tables: Tables, version: int) -> Tables:
        return self.forest.upgrade(tables, version)

    def upgrade_memory(self, memory: Array, version: int) -> Array:
        own = self._cursor_size + REWARDS + len(self.body.rewarded)
        return np.concatenate([memory[:own], self.forest.upgrade_memory(memory[own:], version)])

    def inherit(self, elder: Self) -> None:
        super().inherit(elder)
        self.forest.inherit(elder.forest)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self.forest.reseed(seed ^ 1)
