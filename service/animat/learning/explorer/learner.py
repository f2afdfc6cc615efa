"""The explorer as a learner of the service: its body, the checks of a cue, and a tick from end to end."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import lru_cache, partial
from hashlib import blake2b
from typing import Any, ClassVar, Self

import numpy as np

from animat.errors import Invalid, check_name, some
from animat.learning.body import Body
from animat.learning.concepts import Values
from animat.learning.explorer import cursor as cursors
from animat.learning.explorer import rows
from animat.learning.explorer.cursor import MAX_LEGS, RANDOM, Cursor, Kind, Trip
from animat.learning.explorer.geometry import geometry_of
from animat.learning.explorer.memory import MAX_LABELS, NONE
from animat.learning.explorer.mind import ExplorerSettings, Mind
from animat.learning.explorer.roaming import UNNAMED
from animat.learning.explorer.walk import Walk
from animat.learning.interface import (
    BEST,
    GOES_ON,
    NO_ACTION,
    TERMINATED,
    UNREWARDED,
    Cue,
    Guided,
    Reasons,
    Report,
    Stepper,
    Ticks,
)
from animat.learning.kernels import Array, mix
from animat.learning.tables import Table, Tables

GUESS = "guess"  # the action that stands still and names the place
MAX_READINGS = 1024
STILL = "guess", "act"  # the kinds of action that move nothing


def _place(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=7).digest()) + 1 if name else UNNAMED


class Explorer(Guided[ExplorerSettings]):
    name = "explorer"
    version = 1
    schema: ClassVar[tuple[Table, ...]] = rows.EXPLORER_SCHEMA
    settings_type: type[ExplorerSettings] = ExplorerSettings

    def __init__(self, body: Body, settings: ExplorerSettings, seed: int) -> None:
        super().__init__(body, settings, seed)
        self.moves = body.actions[: len(settings.moves)]
        self._check_body()
        self.mind = Mind(
            geometry_of(tuple(settings.moves[m] for m in self.moves), settings.radius), len(body.readings)
        )
        self._cursor_size = cursors.memory_size(self.mind.geometry, len(body.readings))
        self._written: tuple[bytes, Cursor | None] = (
            b"",
            None,
        )  # saves parsing it for the same session's next tick
        self._survey_rows = lru_cache(maxsize=1)(partial(rows.survey_rows, self.mind))

    def _check_body(self) -> None:
        moves, others = self.settings.moves, self.body.actions[len(self.moves) :]
        if set(self.moves) != moves.keys() or others[:1] != (GUESS,):
            raise Invalid(
                f"actions: expected the moves ({some(moves)}) and then {GUESS!r}, got {some(self.body.actions)}"
            )
        for name, (x, y) in moves.items():
            if not 0 < max(abs(x), abs(y)) <= self.settings.radius or list(moves.values()).count((x, y)) > 1:
                raise Invalid(
                    f"move {name!r}: expected a displacement of its own, not zero and within the radius, got {x, y}"
                )
            if (-x, -y) not in moves.values():
                raise Invalid(
                    f"move {name!r}: expected a move that undoes it, with the displacement {-x, -y}"
                )
        if len(self.body.readings) > MAX_READINGS:
            raise Invalid(f"sensors: expected at most {MAX_READINGS} readings, got {len(self.body.readings)}")
        self._check_other_actions(others[1:])

    def _check_other_actions(self, actions: Sequence[str]) -> None:
        if actions:
            raise Invalid(
                f"actions: an explorer only moves and guesses; for {some(actions)}, use the forager"
            )

    @property
    def labels(self) -> list[str]:
        memory = self.mind.memory
        return [memory.labels[label] for label in sorted({s.label for s in memory.situations} - {NONE})]

    def new_memory(self, seed: int) -> Array:
        memory = np.zeros(self._cursor_size, np.int64)
        memory[RANDOM] = mix(seed)
        return memory

    @property
    def nbytes(self) -> int:
        mind = self.mind
        return (
            8000 * len(mind.memory.situations)
            + 300 * len(mind.roaming.q)
            + 32 * mind.readings * len(mind.links.tables)
        )

    def _cursor(self, memory: Array) -> Cursor | None:
        if (text := cursors.text_in(memory[: self._cursor_size])) == self._written[0]:
            return self._written[1]
        mind, cursor = self.mind, cursors.parse(text)
        known = mind.geometry, mind.readings, len(mind.memory.labels), mind.memory.features
        if cursor is None or cursor.move + len(self.moves) * (cursor.kind in STILL) >= len(self.body.actions):
            return None
        return cursor if cursors.is_sound(cursor, *known) else None

    def check(self, memory: Array, cue: Cue, starts: bool, ends: bool) -> None:
        cursor = None if starts else self._cursor(memory)
        if cue.label:
            check_name("label", cue.label)
            if not cursor or cursor.kind != "guess":
                last = (
                    f"the last action was of the kind {cursor.kind!r}"
                    if cursor
                    else "this tick starts an episode"
                )
                raise Invalid(f"label: got {some([cue.label])}, but no guess is pending: {last}")
            if cue.label not in self.mind.memory.labels and len(self.mind.memory.labels) == MAX_LABELS:
                raise Invalid(
                    f"label: expected at most {MAX_LABELS} different labels, and {some([cue.label])} is new"
                )
        if cue.feasible is None and cursor and cursor.kind not in STILL and not (cue.reset or ends):
            raise Invalid(f"feasible: expected whether the move {self.moves[cursor.move]!r} succeeded")
        if len(cue.route) > MAX_LEGS:
            raise Invalid(f"route: expected at most {MAX_LEGS} legs, got {len(cue.route)}")
        for leg, (move, label) in enumerate(cue.route):
            for what, name, known in ("move", move, self.moves), ("label", label, self.labels):
                if name not in known:
                    raise Invalid(
                        f"route[{leg}]: unknown {what} {some([name])}; expected one of {some(known)}"
                    )

    def report(self, memory: Array) -> Report:
        cursor = self._cursor(memory) or Cursor()
        guess = self.mind.memory.labels[cursor.visit.guess] if cursor.kind in ("travel", *STILL) else ""
        return Report(cursor.kind, guess, cursor.trip.state, cursor.trip.leg, cursor.trip.reason)

    def explain(self, memory: Array, levels: Array, action: int) -> Reasons:
        """It decides by no values. Its deciding concepts are the labels that it has not ruled out."""
        walk = Walk(self.mind, self.settings, self._cursor(memory) or Cursor(), False, self.random.copy(), 0)
        weights, shape = walk.labels_in_play(), (len(levels), len(self.body.actions))
        return Reasons(
            motive=BEST,
            concepts=[self.mind.memory.labels[label] for label in weights],
            weights=np.array([weight / sum(weights.values()) for weight in weights.values()]),
            evidence=Values.zeros(len(weights), *shape),
            q=np.zeros(shape),
            goodness=np.zeros(shape) + levels[:, None],
            utility=1.0 * (np.arange(shape[1]) == action),
            deciding_need=0,
        )

    @classmethod
    def stepper(cls, learners: Sequence[Self], memories: Sequence[Array], rows: Array) -> Stepper:
        def step_all(ticks: Ticks, cues: Sequence[Cue]) -> list[Future[Any]]:
            late: dict[Self, Future[Any]] = {}
            for learner, memory, row in zip(learners, memories, rows.tolist(), strict=True):
                if (
                    ticks.waiting[row]
                    and ticks.learns[row]
                    and (work := late.get(learner) or learner._catch_up())
                ):
                    late[learner] = work
                elif ticks.waiting[row]:
                    ticks.waiting[row] = False
                    learner._take_tick(memory, ticks, row, cues[row])
            return list(late.values())

        return step_all

    def _catch_up(self) -> Future[Any] | None:
        return None

    def _asks(self) -> bool:
        """Whether it spends a tick on each guess, so that a teacher can answer."""
        return True

    def _take_tick(self, memory: Array, ticks: Ticks, row: int, cue: Cue) -> None:
        learns, earlier = bool(ticks.learns[row]), self._cursor(memory)
        sensed, cursor = int.from_bytes(ticks.readings[row].tobytes(), "little"), earlier or Cursor()
        walk = Walk(
            self.mind, self.settings, cursor, learns, self.random if learns else memory[RANDOM:], sensed
        )
        goes_on = earlier is not None and ticks.previous[row] != NO_ACTION
        retrying = goes_on and not self._take_in(walk, ticks, row, cue)
        if cue.reset or not goes_on:
            walk.give_up("reset")
            walk.arrive()
            cursor.place, cursor.reward, retrying = _place(cue.place), 0.0, False
        if cue.route:
            cursor.trip = Trip(
                [(self.moves.index(m), self.mind.memory.label_id(name)) for m, name in cue.route],
                state="following",
            )
            if cursor.kind == "travel":
                cursor.bumps, retrying = 0, False
        if ticks.endings[row] == GOES_ON:
            if not retrying:
                cursor.kind, cursor.move = walk.next_action(self._asks()) or self._leave(
                    walk, memory, ticks, row
                )
            action = len(self.moves) + cursor.move if cursor.kind in STILL else cursor.move
            if ticks.actions[row] not in (NO_ACTION, action):
                cursor = Cursor()  # the journal is from a version that chose otherwise, so it starts afresh
            else:
                ticks.actions[row] = action
        ticks.concepts[row] = len(self.mind.memory.situations)
        self._written = cursors.write(cursor, memory[: self._cursor_size]), cursor

    def _take_in(self, walk: Walk, ticks: Ticks, row: int, cue: Cue) -> bool:
        """Takes in what came of the last action. False if it is to be tried again."""
        cursor, terminated = walk.cursor, ticks.endings[row] == TERMINATED
        if cursor.kind == "guess":
            walk.take_label(cue.label)
        if cursor.kind in STILL:
            return True
        # After a reset the move's outcome may be that of another place.
        over, travelled = cue.reset or ticks.endings[row] != GOES_ON, cursor.kind == "travel"
        if travelled and ticks.feedback[row] != UNREWARDED:
            cursor.reward += float(ticks.rewards[row].mean())
        if not over and not walk.take_outcome(bool(cue.feasible)):
            return False
        if travelled:
            if walk.learns:
                self.mind.roaming.learn(
                    cursor.place,
                    cursor.move,
                    cursor.reward,
                    None if terminated or cue.reset else _place(cue.place),
                )
            cursor.place, cursor.reward = _place(cue.place), 0.0
        return True

    def _leave(self, walk: Walk, memory: Array, ticks: Ticks, row: int) -> tuple[Kind, int]:
        """What to do once the place is known."""
        return "travel", walk.travel()

    def freeze(self) -> Callable[[], Tables]:
        tables = rows.mind_rows(self.mind, self.random, self.moves)
        surveys = tuple((s.id, s.survey) for s in self.mind.memory.situations if s.survey)
        return lambda: tables | {rows.SURVEY.name: self._survey_rows(surveys)}

    def load(self, tables: Tables) -> None:
        rows.load_mind(self.mind, self.random, tables)

    def inherit(self, elder: Self) -> None:
        rows.load_mind(self.mind, self.random, elder.save())
        for table in self.mind.links.tables.values():
            table.counts[:] = 0  # a sensor that has missed these tries would seem never to have been wrong
