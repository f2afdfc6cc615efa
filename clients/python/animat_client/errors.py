"""Every failure that the client raises."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

_brief = reprlib.Repr()
_brief.maxlist = _brief.maxset = _brief.maxtuple = 12
_brief.maxstring = _brief.maxother = 60
show = _brief.repr


class AnimatError(Exception):
    """The base of all the others."""


class InvalidInput(AnimatError, ValueError):
    """The call was wrong. Nothing changed, and a session is as usable as before."""


class NotFound(AnimatError):
    """The animat does not exist, or the session was closed, expired or was cut off."""


class Conflict(AnimatError):
    """The call disagrees with what the server has stored. Nothing changed."""


class Damaged(AnimatError):
    """The animat's rows in the database cannot be loaded."""


class AccessDenied(AnimatError):
    """The server wants a token, or this one does not allow the call. Nothing changed."""


class ServerUnavailable(AnimatError):
    """No answer came within `retry_for`. The call may have taken effect; it is safe to make again, unchanged."""


class BatchError(AnimatError):
    """Some rows of a batch were refused. The others were taken.

    Attributes:
        errors: the cause of each refusal, by row.
        actions: every row's action, with -1 where it was refused or ended an episode.
    """

    def __init__(self, errors: Mapping[int, AnimatError], actions: NDArray[np.int64]) -> None:
        super().__init__(errors, actions)
        self.errors, self.actions = dict(errors), actions

    def __str__(self) -> str:
        first = min(self.errors)
        return (
            f"{len(self.errors)} of {len(self.actions)} rows were refused; row {first}: {self.errors[first]}"
        )


@contextmanager
def expecting(field: str, expected: str, got: object) -> Iterator[None]:
    """Turns what protobuf or NumPy raises for a value of the wrong type into an error that names the field."""
    try:
        yield
    except InvalidInput:
        raise
    except (TypeError, ValueError, OverflowError, AttributeError):
        raise InvalidInput(f"{field}: expected {expected}, got {show(got)}") from None
