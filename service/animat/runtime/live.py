"""An animat in memory, with its sessions, and the rows that it is saved as."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from animat.errors import Damaged, Invalid, TooNew, some
from animat.learning.body import Body
from animat.learning.interface import NO_ACTION, Learner
from animat.learning.kernels import Array
from animat.learning.registry import LEARNERS
from animat.learning.tables import Table, Tables, objects, require
from animat.runtime import states
from animat.runtime.admission import ACTION, LEVELS, SEQUENCE, USED_AT
from animat.runtime.history import History
from animat.storage import bodies
from animat.storage.schema import COMMON, SESSION, SETTING
from animat.storage.shelf import Record, Shelf

OVERHEAD_BYTES = 50_000  # of an animat's Python objects
_MISFITS = ValueError, TypeError, LookupError, ArithmeticError, AttributeError  # what unsound data can raise


@dataclass(eq=False)
class Session:
    id: int
    animat_id: int
    name: str | None
    learns: bool
    state: Array  # laid out as admission.py says
    cohort_keys: set[bytes] = field(default_factory=set)


def new_session_id() -> int:
    return secrets.randbits(62) + 1


class Mark(NamedTuple):
    """A place in the journal."""

    position: int
    written: int  # bytes, since the population was claimed


class Snapshot(NamedTuple):
    record: Record
    tables: Tables


def learner_of(record: Record) -> type[Learner[Any]]:
    """Raises TooNew unless this release can run the animat."""
    what, kind = f"animat {some([record.name])}", LEARNERS.get(record.learner)
    if kind is None:
        raise TooNew.of(what, f"the learner {some([record.learner])}")
    if record.learner_version > kind.version:
        raise TooNew.of(what, f"version {record.learner_version} of the {kind.name} learner")
    return kind


def _upgraded(newborn: Learner[Any], tables: Tables, version: int) -> Tables:
    if version == newborn.version:
        return tables
    # A copy, since the next checkpoint writes only what differs from the rows as they were read.
    copy = {name: {column: rows[column].copy() for column in rows} for name, rows in tables.items()}
    return newborn.upgrade(copy, version)


class LiveAnimat:
    def __init__(self, record: Record, learner: Learner[Any]) -> None:
        self.record = replace(record, learner_version=learner.version)
        self.learner = learner
        self.history = History(len(learner.body.rewarded), record.tick)
        self.clock = self.history.clock  # an array, for kernels to advance
        self.sessions: dict[int, Session] = {}  # those that learn
        self.saved = Snapshot(record, {})  # what the database holds
        self.saved_at = Mark(0, 0)  # the journal has no tick of it up to here that is not saved
        self.rests_until = 0.0  # on the monotonic clock, after a checkpoint that held ticks up
        self.used_at = self.current_at = (
            time.time()
        )  # the second: when its rows were last seen to be up to date
        self.deleted = False
        self.pins = 0  # changes in progress, during which it must not be unloaded

    @classmethod
    def load(cls, shelf: Shelf, record: Record) -> Self:
        return cls.from_tables(record, lambda specs: shelf.load(record.id, specs))

    @classmethod
    def from_tables(cls, record: Record, read: Callable[[Sequence[Table]], Tables]) -> Self:
        """One from an older version of its learner is upgraded, and is `unsaved` until a checkpoint."""
        kind = learner_of(record)
        try:
            require(record.learner_version >= 1, "a learner version of 1 or more")
            tables = read((*COMMON, *kind.schema))
            settings = kind.settings_type.parse(bodies.load_settings(tables))
            animat = cls(record, kind(bodies.load_body(tables), settings, record.seed))
            animat.learner.load(_upgraded(animat.learner, tables, record.learner_version))
            animat.history.load(tables)
            columns = (tables[SESSION.name][name] for name in (*SESSION.key, *SESSION.columns))
            for session_id, name, used_at, state in zip(*columns, strict=True):
                session = animat.new_session(int(session_id), name, True)
                animat._unpack_state(session, states.from_row(state))
                session.state[USED_AT] = used_at
                animat.sessions[session.id] = session
        except (*_MISFITS, Invalid) as error:
            raise Damaged(
                f"the rows of animat {some([record.name])} are damaged: {str(error)[:500]}"
            ) from error
        animat.saved = Snapshot(record, tables | bodies.body_tables(animat.body))
        return animat

    @property
    def id(self) -> int:
        return self.record.id

    @property
    def body(self) -> Body:
        return self.learner.body

    @property
    def tick(self) -> int:
        return int(self.clock[0])

    @property
    def nbytes(self) -> int:
        """Roughly, with the copy that checkpoints compare against."""
        return 2 * self.learner.nbytes + OVERHEAD_BYTES

    @property
    def unsaved(self) -> bool:
        saved = self.saved.record
        return self.tick != saved.tick or self.record.learner_version != saved.learner_version

    def memory_of(self, session: Session) -> Array:
        return session.state[LEVELS + 2 * len(self.body.rewarded) :]

    def levels_of(self, session: Session) -> Array:
        return session.state[LEVELS : LEVELS + len(self.body.rewarded)].view(np.float64)

    def new_session(
        self, session_id: int, name: str | None, learns: bool, seed: int | None = None, packed: bytes = b""
    ) -> Session:
        """A session between episodes or, given a client's `packed`, in the state that another was in."""
        memory = self.learner.new_memory(self.record.seed if seed is None else seed)
        state = np.concatenate([np.zeros(LEVELS + 2 * len(self.body.rewarded), np.int64), memory])
        state[USED_AT], state[ACTION] = time.time(), NO_ACTION
        session = Session(session_id, self.id, name, learns, state)
        if packed:
            try:
                self._unpack_state(session, packed)
            except _MISFITS:
                raise Invalid(
                    "restore: expected a state that the server sent for a session of this animat"
                ) from None
        return session

    def packed_state(self, session: Session) -> bytes:
        return states.header(self.learner) + session.state[SEQUENCE:].tobytes()

    def _unpack_state(self, session: Session, packed: bytes) -> None:
        state, size = session.state, len(session.state) - SEQUENCE
        what = f"a session of animat {some([self.record.name])}"
        words = states.unpack(packed, self.learner, size - len(self.memory_of(session)), what)
        require(len(words) >= size, "a session's whole state")
        state[SEQUENCE:] = words[:size]
        require(state[SEQUENCE] >= 0, "a session's sequence number of 0 or more")
        require(NO_ACTION <= state[ACTION] < len(self.body.actions), "a session with a known action")

    def freeze(self) -> Callable[[], Snapshot]:
        """Copies its state, quickly. The result makes the copy into rows, in any thread."""
        sessions = self.sessions.values()
        record = replace(self.record, tick=self.tick)
        learned = self.learner.freeze()
        tables = {
            **bodies.body_tables(self.body),
            SETTING.name: bodies.setting_rows(self.learner.settings.model_dump()),
            SESSION.name: {
                "id": np.array(list(self.sessions), np.int64),
                "name": objects([session.name for session in sessions]),
                "used_at": np.array([session.state[USED_AT] for session in sessions], np.int64),
                "state": objects([self.packed_state(session) for session in sessions]),
            },
            **self.history.save(),
        }
        return lambda: Snapshot(record, tables | learned())

    def snapshot(self) -> Snapshot:
        return self.freeze()()
