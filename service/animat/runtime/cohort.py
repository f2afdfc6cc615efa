"""Sessions that tick together. Binding them once lets a message of any size cost three kernel calls."""

import time
import zlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from animat.errors import Invalid, NotFound, Refusal
from animat.learning.body import Body
from animat.learning.interface import GOES_ON, NO_ACTION, Cue, Guided, Learner, Report, Ticks
from animat.learning.kernels import Array, typed_list
from animat.runtime import admission, settlement, states
from animat.runtime.admission import ANSWER, NOTED, SEQUENCE, STATUS, Columns, Status
from animat.runtime.faults import explain_fault
from animat.runtime.live import LiveAnimat, Session
from animat.runtime.settlement import EPISODE, PERIOD

MAX_ROWS = 4096


def no_session(session_id: int) -> NotFound:
    return NotFound(
        f"session {session_id} is not open: it was closed, it expired, another client opened its name, "
        "or its animat was deleted"
    )


@dataclass
class Answers:
    """What a block of ticks has come to so far."""

    outcome: Array  # as admission.py describes
    refusals: dict[int, Refusal] = field(default_factory=dict)
    states: bytes = b""  # of evaluation sessions
    reports: dict[int, Report] = field(default_factory=dict)

    @staticmethod
    def pending(rows: int) -> "Answers":
        return Answers(np.zeros((NOTED + 1, rows), np.int64))

    def refuse(self, row: int, refusal: Refusal) -> None:
        if self.outcome[STATUS, row] != Status.ANSWERED:
            self.outcome[STATUS, row], self.outcome[ANSWER, row] = Status.REFUSED, NO_ACTION
            self.refusals.setdefault(row, refusal)

    @property
    def actions(self) -> Array:
        return self.outcome[ANSWER]  # type: ignore[no-any-return]


class Cohort:
    def __init__(self, members: Sequence[tuple[Session, LiveAnimat] | Refusal]) -> None:
        """Takes for each row its session and animat, or why it has none."""
        self.refusals: dict[int, Refusal] = {}
        self.members: dict[int, tuple[Session, LiveAnimat]] = {}
        seen = set()
        for row, member in enumerate(members):
            if isinstance(member, Refusal):
                self.refusals[row] = member
            elif member[0] in seen:
                self.refusals[row] = Invalid("session_ids: expected each session once in a block")
            elif self.members and member[1].body != self.body:
                self.refusals[row] = Invalid("session_ids: expected animats with the same body in a block")
            else:
                seen.add(member[0])
                self.members[row], self.body = member, member[1].body
        if self.members:
            self._bind(len(members), self.body)

    body: Body

    def _bind(self, count: int, body: Body) -> None:
        sessions, animats = zip(*self.members.values(), strict=True)
        self._rows = np.array(list(self.members))
        self._states = typed_list(session.state for session in sessions)
        self._clocks = typed_list(animat.clock for animat in animats)
        self._layout = admission.layout_of(body)
        animat_ids = np.zeros(count, np.int64)
        animat_ids[self._rows] = [animat.id for animat in animats]
        self.animat_ids = animat_ids.tobytes()

        needs, self._ticks = len(body.rewarded), Ticks.blank(count, body)
        self._events, self._cued = np.zeros((count, 2, len(animats[0].clock))), np.zeros(count, np.int64)
        self._guided = {
            row: (animat.learner, animat.memory_of(session))
            for row, (session, animat) in self.members.items()
            if isinstance(animat.learner, Guided)
        }
        self._ticks.learns[self._rows] = [session.learns for session in sessions]
        width = max((len(session.state) - SEQUENCE for session in sessions if not session.learns), default=0)
        self._evaluation_states = np.zeros((count, width and states.HEADER_WORDS + width), np.int64)
        for row, (session, animat) in self.members.items():
            if not session.learns:
                header = np.frombuffer(states.header(animat.learner), np.int64)
                self._evaluation_states[row, : len(header)] = header

        # The bytes in each column, and from `needs` on it may also be empty.
        valued = sum(sensor.kind != "flag" for sensor in body.sensors)
        widths = (
            8,
            8,
            -(-len(body.sensors) // 8),
            8 * valued,
            8 * len(body.needs),
            8 * needs,
            -(-len(body.actions) // 8),
            1,
            4,
        )
        self._lengths = [count * width for width in widths]
        self._good_lengths: tuple[int, ...] = ()

        by_kind: dict[type[Learner[Any]], list[tuple[Learner[Any], Array, int]]] = defaultdict(list)
        for row, (session, animat) in self.members.items():
            by_kind[type(animat.learner)].append((animat.learner, animat.memory_of(session), row))
        self._steppers = []
        for kind, group in by_kind.items():
            learners, memories, rows = zip(*group, strict=True)
            self._steppers.append(kind.stepper(learners, memories, np.array(rows)))

    def _wrong_length(self, columns: Columns) -> Invalid | None:
        for place, (name, column, expected) in enumerate(
            zip(Columns._fields, columns, self._lengths, strict=False)
        ):
            if len(column) != expected and (column or place < Columns._fields.index("needs")):
                return Invalid(
                    f"{name}: expected {expected} bytes for these rows and this body, got {len(column)}"
                )
        return None

    def run(
        self, columns: Columns, answers: Answers, recorded: Array | None = None
    ) -> tuple[bool, list[Future[Any]]]:
        """Takes the pending rows. Returns whether any was learned from, and the work that others wait for.

        Given `recorded` actions, this is a replay: each decision is made again, but the record stands.
        """
        for row, refusal in self.refusals.items():
            answers.refuse(row, refusal)
        if not self.members:
            return False, []
        if (lengths := tuple(map(len, columns))) != self._good_lengths:
            if fault := self._wrong_length(columns):
                for row in self.members:
                    answers.refuse(row, fault)
                return False, []
            self._good_lengths = lengths

        ticks, outcome = self._ticks, answers.outcome
        cues = self._read_cues(columns, answers) if self._guided or columns.cues else ()
        admission.admit(self._layout, columns, self._cued, self._states, self._rows, ticks, outcome)
        if cues and recorded is None:
            self._check_cues(cues, columns, answers)
        if recorded is not None:
            ticks.actions[:] = recorded
        awaited = [work for stepper in self._steppers for work in stepper(ticks, cues)]
        learned, unanswered, noted = settlement.settle(
            self._states,
            self._clocks,
            self._rows,
            ticks,
            outcome,
            self._events,
            bool(columns.needs),
            int(time.time()),
        )
        for row in np.flatnonzero(outcome[NOTED]).tolist() if noted else ():
            for kind in EPISODE, PERIOD:
                if outcome[NOTED, row] >> kind & 1:
                    self.members[row][1].history.add(kind, self._events[row, kind])
        for row, (learner, memory) in self._guided.items():
            if outcome[STATUS, row] == Status.ANSWERED:
                answers.reports[row] = learner.report(memory)
        if unanswered:
            for row in np.flatnonzero(outcome[STATUS] > Status.REFUSED).tolist():
                answers.refuse(
                    row, explain_fault(self.body, columns, row, *outcome[: ANSWER + 1, row].tolist())
                )
        if self._evaluation_states.size:
            settlement.gather_states(
                self._states, self._rows, ticks.learns, self._evaluation_states, states.HEADER_WORDS
            )
            answers.states = self._evaluation_states.tobytes()
        return learned > 0, awaited

    def run_to_the_end(self, columns: Columns) -> Answers:
        """For a caller outside the event loop, which can wait for slow work."""
        answers = Answers.pending(len(columns.session_ids) // 8)
        while awaited := self.run(columns, answers)[1]:
            for work in awaited:
                work.result()
        return answers

    def _read_cues(self, columns: Columns, answers: Answers) -> list[Cue]:
        cues = (
            msgspec.msgpack.decode(columns.cues, type=list[Cue])
            if columns.cues
            else [Cue()] * len(self._cued)
        )
        for row, (_, animat) in self.members.items():
            if row in self._guided:
                self._cued[row] = 1 + zlib.crc32(msgspec.msgpack.encode(cues[row]))
            elif cues[row] != Cue():
                answers.refuse(
                    row,
                    Invalid(f"cue: only an explorer takes one, and this is a {animat.learner.name} animat"),
                )
        return cues

    def _check_cues(self, cues: Sequence[Cue], columns: Columns, answers: Answers) -> None:
        ticks, taken = self._ticks, np.frombuffer(columns.taken, np.int32)
        for row, (learner, memory) in self._guided.items():
            try:
                if not ticks.waiting[row]:
                    continue
                if (columns.allowed and not ticks.allowed[row].all()) or (
                    len(taken) and taken[row] != NO_ACTION
                ):
                    raise Invalid(
                        "allowed and taken: an explorer must make its own moves, to know where it is"
                    )
                learner.check(
                    memory, cues[row], ticks.previous[row] == NO_ACTION, ticks.endings[row] != GOES_ON
                )
            except Invalid as refusal:
                answers.refuse(row, refusal)
                ticks.waiting[row] = False
