"""An animat in memory, with its sessions, and the rows that it is saved as."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from animat.errors import Damaged, Invalid, some
from animat.learning.body import Body
from animat.learning.interface import NO_ACTION, Learner
from animat.learning.kernels import Array
from animat.learning.registry import learner_named
from animat.learning.tables import Table, Tables, objects, require
from animat.runtime.admission import ACTION, LEVELS, SEQUENCE, USED_AT
from animat.runtime.history import History
from animat.storage import bodies
from animat.storage.schema import COMMON, SESSION, SETTING
from animat.storage.shelf import Record, Shelf

OVERHEAD_BYTES = 50_000  # of an animat's Python objects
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


def new_session_id() -> int:
    return secrets.randbits(62) + 1


class Mark(NamedTuple):
    """A place in the journal."""

    position: int
    written: int  # bytes, since the population was claimed


class Snapshot(NamedTuple):
    record: Record
    tables: Tables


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
        try:
            kind = learner_named(record.learner)
            tables = read((*COMMON, *kind.schema))
            settings = kind.settings_type.parse(bodies.load_settings(tables))
            animat = cls(record, kind(bodies.load_body(tables), settings, record.seed))
            animat.learner.load(tables)
            animat.history.load(tables)
            columns = (tables[SESSION.name][name] for name in (*SESSION.key, *SESSION.columns))
            for session_id, name, used_at, state in zip(*columns, strict=True):
                require(state.startswith(STATE_FORMAT), "a session in a known format")
                session = animat.new_session(int(session_id), name, True, packed=state[len(STATE_FORMAT) :])
                session.state[USED_AT] = used_at
                animat.sessions[session.id] = session
        except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, Invalid) as error:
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
        return self.tick != self.saved.record.tick

    def memory_of(self, session: Session) -> Array:
        return session.state[LEVELS + 2 * len(self.body.rewarded) :]

    def levels_of(self, session: Session) -> Array:
        return session.state[LEVELS : LEVELS + len(self.body.rewarded)].view(np.float64)

    def new_session(
        self, session_id: int, name: str | None, learns: bool, seed: int | None = None, packed: bytes = b""
    ) -> Session:
        """A session between episodes or, given `packed`, in the state that another was in."""
        memory = self.learner.new_memory(self.record.seed if seed is None else seed)
        state = np.concatenate([np.zeros(LEVELS + 2 * len(self.body.rewarded), np.int64), memory])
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

    def freeze(self) -> Callable[[], Snapshot]:
        """Copies its state, quickly. The result makes the copy into rows, in any thread."""
        sessions, record, learned = (
            self.sessions.values(),
            replace(self.record, tick=self.tick),
            self.learner.freeze(),
        )
        tables = {
            **bodies.body_tables(self.body),
            SETTING.name: bodies.setting_rows(self.learner.settings.model_dump()),
            SESSION.name: {
                "id": np.array(list(self.sessions), np.int64),
                "name": objects([session.name for session in sessions]),
                "used_at": np.array([session.state[USED_AT] for session in sessions], np.int64),
                "state": objects([STATE_FORMAT + session.packed_state() for session in sessions]),
            },
            **self.history.save(),
        }
        return lambda: Snapshot(record, tables | learned())

    def snapshot(self) -> Snapshot:
        return self.freeze()()
