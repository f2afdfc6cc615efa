"""All that the runtime and storage know of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pydantic

from animat.errors import Invalid, some
from animat.learning.body import Body
from animat.learning.kernels import Array
from animat.learning.tables import Table, Tables

GOES_ON, TRUNCATED, TERMINATED = range(3)
UNREWARDED, STATED, FROM_NEEDS = range(3)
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
    endings: Array  # uint8[row]: GOES_ON, TRUNCATED or TERMINATED
    learns: Array  # bool[row]. If false, only the session's memory may change
    actions: Array  # int32[row]. In a replay it holds the recorded action, which must be kept
    waiting: Array  # bool[row]: cleared by the learner as it takes the row


# Takes the waiting rows of its sessions, in order. If an animat has to wait for slow work, its rows stay
# waiting and the work's future is returned.
Stepper = Callable[[Ticks], list[Future[Any]]]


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
    version: ClassVar[int]  # raised whenever the same ticks would give other actions
    schema: ClassVar[tuple[Table, ...]]
    settings_type: type[SettingsType]

    def __init__(self, body: Body, settings: SettingsType, seed: int) -> None:
        """A newborn. Raises Invalid if it cannot have this body."""
        self.body, self.settings, self.seed = body, settings, seed

    @abstractmethod
    def save(self) -> Tables:
        """A copy of all that it knows, as rows of the tables in its schema."""

    @abstractmethod
    def load(self, tables: Tables) -> None:
        """Makes a newborn go on exactly as the learner that saved these. Raises ValueError on damage."""

    def configure(self, settings: SettingsType, stated: Collection[str]) -> None:
        """Takes new settings, of which the user has just set those named in `stated`."""
        self.settings = settings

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
