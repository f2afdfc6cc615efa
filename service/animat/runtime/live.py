"""An animat in memory, with its sessions, and the rows that it is saved as."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from animat.errors import Damaged, Invalid, some
from animat.learning.body import Body
from animat.learning.interface import NO_ACTION, Learner
from animat.learning.kernels import Array
from animat.learning.registry import learner_named
from animat.learning.tables import Tables, objects, require
from animat.runtime.admission import ACTION, LEVELS, SEQUENCE, USED_AT
from animat.storage import bodies
from animat.storage.schema import COMMON, SESSION, SETTING
from animat.storage.store import Record, Store

STATE_FORMAT = (1).to_bytes(8, "little")  # the start of a stored session's state


@dataclass(eq=False)
class Session:
    id: int
    animat_id: int
    name: str | None
    learns: bool
    state: Array  # laid out as admission.py says
    cohort_keys: set[bytes] = field(default_factory=set)

    def packed_state(self) -> bytes:
        return self.state[SEQUENCE:].tobytes()


class Snapshot(NamedTuple):
    record: Record
    tables: Tables


class LiveAnimat:
    def __init__(self, record: Record, learner: Learner[Any]) -> None:
        self.record = replace(record, learner_version=learner.version)
        self.learner = learner
        self.clock = np.array([record.tick])  # an array, for kernels to advance
        self.sessions: dict[int, Session] = {}  # those that learn
        self.saved = Snapshot(record, {})  # what the database holds
        self.used_at = time.time()
        self.deleted = False
        self.pins = 0  # changes in progress, during which it must not be unloaded

    @classmethod
    def load(cls, store: Store, record: Record) -> Self:
        try:
            kind = learner_named(record.learner)
            tables = store.load(record.id, (*COMMON, *kind.schema))
            settings = kind.settings_type.parse(bodies.load_settings(tables))
            animat = cls(record, kind(bodies.load_body(tables), settings, record.seed))
            animat.learner.load(tables)
            for session_id, name, used_at, state in zip(*tables[SESSION.name].values(), strict=True):
                require(state.startswith(STATE_FORMAT), "a session in a known format")
                session = animat.new_session(int(session_id), name, True, packed=state[len(STATE_FORMAT) :])
                session.state[USED_AT] = used_at
                animat.sessions[session.id] = session
        except (ValueError, TypeError, LookupError, OverflowError, Invalid) as error:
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
    def unsaved(self) -> bool:
        return self.tick != self.saved.record.tick

    def memory_of(self, session: Session) -> Array:
        return session.state[LEVELS + len(self.body.rewarded) :]

    def new_session(
        self, session_id: int, name: str | None, learns: bool, seed: int | None = None, packed: bytes = b""
    ) -> Session:
        """A session between episodes or, given `packed`, in the state that another was in."""
        memory = self.learner.new_memory(self.record.seed if seed is None else seed)
        state = np.concatenate([np.zeros(LEVELS + len(self.body.rewarded), np.int64), memory])
        state[USED_AT], state[ACTION] = time.time(), NO_ACTION
        if packed:
            size = state[SEQUENCE:].nbytes
            if len(packed) >= size:
                state[SEQUENCE:] = np.frombuffer(packed[:size], np.int64)
            if (
                len(packed) < size
                or state[SEQUENCE] < 0
                or not NO_ACTION <= state[ACTION] < len(self.body.actions)
            ):
                raise Invalid("restore: expected a state that the server sent for a session of this animat")
        return Session(session_id, self.id, name, learns, state)

    def snapshot(self) -> Snapshot:
        sessions = self.sessions.values()
        tables = {
            **bodies.body_tables(self.body),
            SETTING.name: bodies.setting_rows(self.learner.settings.model_dump()),
            SESSION.name: {
                "id": np.array(list(self.sessions), np.int64),
                "name": objects([session.name for session in sessions]),
                "used_at": np.array([session.state[USED_AT] for session in sessions], np.int64),
                "state": objects([STATE_FORMAT + session.packed_state() for session in sessions]),
            },
            **self.learner.save(),
        }
        return Snapshot(replace(self.record, tick=self.tick), tables)
