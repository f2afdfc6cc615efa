"""All that the runtime and storage know of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import msgspec
import numpy as np
import pydantic

from animat.errors import Invalid, some
from animat.learning.body import Body
from animat.learning.concepts import Values
from animat.learning.kernels import Array, mix
from animat.learning.tables import Table, Tables

GOES_ON, TRUNCATED, TERMINATED = range(3)
UNREWARDED, STATED, FROM_NEEDS = range(3)
BEST, EXPLORATION, TIE = 0, 1, 3  # why an action was taken. Stored sessions may hold a 2, which reads as BEST
NO_ACTION = -1
DEATH_PENALTY = 1.0  # without it, an animat whose needs only decay would learn that dying early pays


class Ticks(NamedTuple):
    """Checked ticks, a row each. A learner reads the rows that are `waiting`, and answers in `actions`."""

    readings: Array  # int64[row, word]: a bit set
    levels: Array  # float64[row, need]: 1 is the need's best and 0 its worst
    rewards: Array  # float64[row, need], for the previous action
    feedback: Array  # uint8[row]: where the rewards came from. If UNREWARDED, there is no step to learn from
    allowed: Array  # bool[row, action]
    previous: Array  # int32[row]: the session's previous action, or NO_ACTION as an episode starts
    taught: Array  # bool[row]: the client said that `previous` was taken
    endings: Array  # uint8[row]: GOES_ON, TRUNCATED or TERMINATED
    learns: Array  # bool[row]. If false, only the session's memory may change
    actions: Array  # int32[row]. In a replay it holds the recorded action, which must be kept
    waiting: Array  # bool[row]: cleared by the learner as it takes the row
    concepts: Array  # int64[row]: set by the learner to how many it has after the row

    @staticmethod
    def blank(rows: int, body: Body) -> "Ticks":
        return Ticks(
            readings=np.zeros((rows, body.words), np.int64),
            levels=np.zeros((rows, len(body.rewarded))),
            rewards=np.zeros((rows, len(body.rewarded))),
            feedback=np.zeros(rows, np.uint8),
            allowed=np.zeros((rows, len(body.actions)), bool),
            previous=np.zeros(rows, np.int32),
            taught=np.zeros(rows, bool),
            endings=np.zeros(rows, np.uint8),
            learns=np.zeros(rows, bool),
            actions=np.zeros(rows, np.int32),
            waiting=np.zeros(rows, bool),
            concepts=np.zeros(rows, np.int64),
        )


class Cue(msgspec.Struct, frozen=True, array_like=True):
    """What a tick tells an explorer. The protocol's message of this name describes the fields."""

    feasible: bool | None = None
    label: str = ""
    place: str = ""
    reset: bool = False
    route: tuple[tuple[str, str], ...] = ()


class Report(NamedTuple):
    """What an explorer's action is for. The protocol's message of this name describes the fields."""

    kind: str
    guess: str
    route: str
    leg: int
    reason: str


class Reasons(NamedTuple):
    """What a session's latest choice rests on."""

    motive: int  # BEST, EXPLORATION or TIE
    concepts: list[str]  # the deciding ones
    weights: Array  # [concept]: its share in the global Q-values
    evidence: Values  # of those concepts
    q: Array  # [need, action]: Definition 6
    goodness: Array  # [need, action]: Definition 16
    utility: Array  # [action]
    deciding_need: int
    margins: Array | None = None  # [action]: how far below the best it may be and still be drawn


class Step(NamedTuple):
    """A remembered step."""

    before: list[str]
    action: int
    rewards: list[float]
    after: list[str]
    terminal: bool


# Takes the waiting rows of its sessions, in order. If an animat has to wait for slow work, its rows stay
# waiting and the work's future is returned.
Stepper = Callable[[Ticks, Sequence[Cue]], list[Future[Any]]]


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    fixed_at_birth: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def parse(cls, stated: Mapping[str, object]) -> Self:
        if unknown := sorted(stated.keys() - cls.model_fields.keys()):
            raise Invalid(f"settings: unknown {some(unknown)}; expected any of {', '.join(cls.model_fields)}")
        try:
            return cls.model_validate(stated)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            message = f"setting {some(fault['loc'])}: {fault['msg'].lower()}, got {some([fault['input']])}"
            raise Invalid(message) from None

    def as_record(self) -> Array:
        """For kernels: an array of one record, with a float64 field per setting."""
        values = self.model_dump()
        return np.array([tuple(values.values())], [(name, np.float64) for name in values])


SettingsType = TypeVar("SettingsType", bound=Settings)


class Learner(ABC, Generic[SettingsType]):
    """One animat's knowledge. What it does may depend only on its seed, its settings and its ticks."""

    name: ClassVar[str]
    version: ClassVar[int]  # raised whenever its actions, its tables or a session's memory change
    schema: ClassVar[tuple[Table, ...]]
    settings_type: type[SettingsType]

    def __init__(self, body: Body, settings: SettingsType, seed: int) -> None:
        """A newborn. Raises Invalid if it cannot have this body."""
        self.body, self.settings, self.seed = body, settings, seed
        self.random = np.array([mix(seed)])

    @abstractmethod
    def freeze(self) -> Callable[[], Tables]:
        """Copies all that it knows, quickly. The result makes the copy into rows, in any thread."""

    def save(self) -> Tables:
        return self.freeze()()

    @abstractmethod
    def load(self, tables: Tables) -> None:
        """Makes a newborn go on exactly as the learner that saved these. Raises ValueError on damage."""

    def upgrade(self, tables: Tables, version: int) -> Tables:
        """The tables of an older version as this one would `load` them. It is called on a newborn.

        They are a copy, in today's schema: a table added since is empty, and a column added since is 0 or
        false. It is done again after a kill, so the result may depend on nothing else. Raises ValueError on
        damage.
        """
        return tables

    def upgrade_memory(self, memory: Array, version: int) -> Array:
        """A session's memory from an older version as today's. It is called after `load`.

        `memory` is a copy. It may end in padding, and so may the result. From a client it can have any length
        and content: raise ValueError, or return too little, to refuse it.
        """
        return memory

    def configure(self, settings: SettingsType, stated: Collection[str]) -> None:
        """Takes new settings, of which the user has just set those named in `stated`."""
        self.settings = settings

    def reseed(self, seed: int) -> None:
        self.seed, self.random[0] = seed, mix(seed)

    @abstractmethod
    def inherit(self, elder: Self) -> None:
        """Gives a newborn all that the elder knows, whose sensors and actions are the first of its own."""

    @abstractmethod
    def explain(self, memory: Array, levels: Array, action: int) -> Reasons:
        """For the latest tick of the session with this memory, by the values as they are now."""

    def remembered(self, start: int, stop: int) -> list[Step]:
        raise Invalid(f"history: the {self.name} learner keeps no steps")

    @abstractmethod
    def new_memory(self, seed: int) -> Array:
        """A session's short-term memory, as int64s of a fixed number.

        An evaluation session's memory comes back from its client, so any content must be harmless there.
        """

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """Roughly how much memory it holds."""

    @classmethod
    @abstractmethod
    def stepper(cls, learners: Sequence[Self], memories: Sequence[Array], rows: Array) -> Stepper:
        """Binds sessions that tick together: session i has learners[i] and memories[i], and row rows[i]."""


class Guided(Learner[SettingsType]):
    """A learner whose ticks carry a cue, and whose actions come with a report."""

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """Those that a route may name."""

    @abstractmethod
    def check(self, memory: Array, cue: Cue, starts: bool, ends: bool) -> None:
        """Raises Invalid if the session with this memory cannot take the cue."""

    @abstractmethod
    def report(self, memory: Array) -> Report:
        """For the latest tick of the session with this memory."""
