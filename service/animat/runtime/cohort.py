"""Sessions that tick together. Binding them once lets a message of any size cost three kernel calls."""

import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from animat.errors import Invalid, NotFound, OutOfSequence, Refusal, some
from animat.learning.body import Body
from animat.learning.interface import NO_ACTION, Learner, Ticks
from animat.learning.kernels import Array, typed_list
from animat.runtime import admission
from animat.runtime.admission import ANSWER, MAX_REWARD, SEQUENCE, STATUS, TICK, Columns, Status
from animat.runtime.live import LiveAnimat, Session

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

    @staticmethod
    def pending(rows: int) -> "Answers":
        return Answers(np.zeros((4, rows), np.int64))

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

        needs = len(body.rewarded)
        self._ticks = Ticks(
            readings=np.zeros((count, body.words), np.int64),
            levels=np.zeros((count, needs)),
            rewards=np.zeros((count, needs)),
            feedback=np.zeros(count, np.uint8),
            allowed=np.zeros((count, len(body.actions)), bool),
            previous=np.zeros(count, np.int32),
            endings=np.zeros(count, np.uint8),
            learns=np.zeros(count, bool),
            actions=np.zeros(count, np.int32),
            waiting=np.zeros(count, bool),
        )
        self._ticks.learns[self._rows] = [session.learns for session in sessions]
        width = max((len(session.state) - SEQUENCE for session in sessions if not session.learns), default=0)
        self._evaluation_states = np.zeros((count, width), np.int64)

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
            zip(Columns._fields, columns, self._lengths, strict=True)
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
        outcome[TICK] = 0
        admission.admit(self._layout, columns, self._states, self._rows, ticks, outcome)
        if recorded is not None:
            ticks.actions[:] = recorded
        awaited = [work for stepper in self._steppers for work in stepper(ticks)]
        learned, unanswered = admission.settle(
            self._states, self._clocks, self._rows, ticks, outcome, bool(columns.needs), int(time.time())
        )
        if unanswered:
            for row in np.flatnonzero(outcome[STATUS] > Status.REFUSED).tolist():
                answers.refuse(row, self._explain(columns, row, *outcome[: ANSWER + 1, row].tolist()))
        if self._evaluation_states.size:
            admission.gather_states(self._states, self._rows, ticks.learns, self._evaluation_states)
            answers.states = self._evaluation_states.tobytes()
        return learned > 0, awaited

    def _explain(self, columns: Columns, row: int, status: int, detail: int) -> Refusal:
        body, sequence = self.body, np.frombuffer(columns.sequences, np.int64)[row]

        def number(column: bytes, place: int) -> float:
            return float(np.frombuffer(column).reshape(len(self._ticks.waiting), -1)[row, place])

        match status:
            case Status.WRONG_SEQUENCE:
                return OutOfSequence(f"sequence: expected {detail}, got {sequence}")
            case Status.OTHER_CONTENT:
                return OutOfSequence(f"sequence: tick {sequence} was already taken, with other content")
            case Status.BAD_ENDING:
                return Invalid(f"endings: expected 0, 1 or 2, got {columns.endings[row]}")
            case Status.BAD_VALUE:
                sensor = body.sensors[detail]
                got = number(columns.values, sum(other.kind != "flag" for other in body.sensors[:detail]))
                expected = (
                    f"a value's index, 0 to {len(sensor.values) - 1}" if sensor.values else "a finite number"
                )
                return Invalid(f"sensor {sensor.name!r}: expected {expected}, got {got}")
            case Status.BAD_NEED:
                got = number(columns.needs, detail)
                return Invalid(f"need {body.needs[detail].name!r}: expected a level in [0, 1], got {got}")
            case Status.BAD_REWARD:
                got, need = (
                    number(columns.rewards, detail),
                    f" for {body.rewarded[detail]!r}" if body.needs else "",
                )
                return Invalid(f"reward{need}: expected a number of size at most {MAX_REWARD:g}, got {got}")
            case Status.NO_FEEDBACK:
                wanted = f"the needs ({some(body.rewarded)}) or a reward" if body.needs else "a reward"
                return Invalid(f"reward: after an episode's first tick, a learning tick must give {wanted}")
        return Invalid("allowed: expected at least one action, got none")
