"""The failures that the service reports. Their messages are written for its users."""

from collections.abc import Collection
from itertools import islice

MAX_NAME_LENGTH = 200
READ_ONLY = "the token is read-only, which allows reading, explaining, exporting and evaluating"


class Refusal(Exception):
    """A request was not carried out, for the reason in the message."""


class Invalid(Refusal):
    """The request is wrong in itself."""


class NotFound(Refusal):
    """No such animat or session."""


class Conflict(Refusal):
    """The request disagrees with what is stored."""


class OutOfSequence(Refusal):
    """A tick's sequence number is not the one that its session expects."""


class Damaged(Refusal):
    """An animat's rows cannot be loaded."""


class TooNew(Refusal):
    """A newer release wrote it. It is left as it is."""

    @staticmethod
    def of(what: str, has: str) -> "TooNew":
        return TooNew(f"{what} has {has}, from a newer release of Animat; upgrade to use it")


class Unavailable(Refusal):
    """The server cannot answer now. The request may have taken effect, and is safe to resend."""


class Unauthenticated(Refusal):
    """The request has no valid token."""


class Forbidden(Refusal):
    """The request's token does not allow it."""


class Unusable(Refusal):
    """The server cannot start with this database or address."""


def some(names: Collection[object], most: int = 12) -> str:
    """Lists names for a message, briefly: a long status can make gRPC drop the real one."""
    shown = ", ".join(repr(name)[:60] for name in islice(names, most))
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown or "none"


def parse_number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise Invalid(f"{some([name])}: expected a number, got {some([text])}") from None


def check_name(field: str, name: str) -> None:
    if not 0 < len(name) <= MAX_NAME_LENGTH or "\0" in name:
        raise Invalid(f"{field}: expected 1 to {MAX_NAME_LENGTH} characters without NUL, got {some([name])}")
