"""Where a session is in its recognition and its route. It is kept, as JSON, in the session's memory."""

from enum import IntEnum
from typing import Annotated, Literal

import msgspec
import numpy as np

from animat.learning.explorer.geometry import ANCHOR, Facts, Geometry, Path
from animat.learning.explorer.memory import MAX_FEATURES, MAX_LABELS, NONE
from animat.learning.kernels import Array

MAX_LEGS = 64
RANDOM, LENGTH, TEXT = range(3)  # of a session's memory

Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]
Kind = Literal["travel", "probe", "study", "return", "guess", "act"]


class Phase(IntEnum):
    RECOGNISING = 0
    ANSWERING = 1  # on the way back to the anchor, to guess
    ASKING = 2  # the teacher disagreed, so it guesses again to hear the label again
    STUDYING = 3
    SURVEYING = 4
    LEAVING = 5  # on the way back to the anchor, to travel


class Trip(msgspec.Struct, array_like=True):
    """A route, and how far it has come."""

    legs: Annotated[list[tuple[Count, Count]], msgspec.Meta(max_length=MAX_LEGS)] = []  # a move and a label
    leg: Count = 0
    moved: Count = 0  # in this leg
    state: Literal["", "following", "arrived", "failed"] = ""
    reason: Literal["", "blocked", "lost", "too_far", "reset"] = ""


class Visit(msgspec.Struct, array_like=True):
    """One recognition, and the study that may follow it."""

    phase: Phase = Phase.RECOGNISING
    position: int = ANCHOR
    moves: Count = 0
    sensed: int = 0  # the readings at the anchor, as bits
    measured: Facts = Facts()  # since arriving
    carried: Facts = Facts()  # from earlier anchors
    linked: Facts = Facts()  # from the sensors
    tried: int = 0  # features, as bits
    feature: int = -1  # the one being tried
    depth: Count = 0  # how many of its moves have succeeded
    guess: Count = NONE
    label: Count = NONE
    hearings: Count = 0  # of that label


class Cursor(msgspec.Struct, array_like=True):
    visit: Visit = msgspec.field(default_factory=Visit)
    trip: Trip = msgspec.field(default_factory=Trip)
    kind: Kind = "act"  # of the last action
    move: Count = 0  # or, for a guess or an act, how far it comes after the moves among the actions
    bumps: Count = 0  # tries of that move that have failed
    place: int = 0
    reward: float = 0.0  # since the last travel move began
    thin_walls: Count = 0  # how many more recognitions will not assume walls that fill cells
    changing: Count = 0  # and how many will not assume still surroundings


_encoder, _decoder = msgspec.json.Encoder(), msgspec.json.Decoder(Cursor)


def memory_size(geometry: Geometry, readings: int) -> int:
    """In int64s: the digits of its six sets of edges and of the readings, and room for the rest."""
    digits = (6 * geometry.beyond.bit_length() + readings + MAX_FEATURES) // 3
    return TEXT + (digits + 12 * MAX_LEGS + 500) // 8


def write(cursor: Cursor, memory: Array) -> bytes:
    text = _encoder.encode(cursor)
    memory[LENGTH], memory[TEXT:] = (
        len(text),
        np.frombuffer(text.ljust(8 * (len(memory) - TEXT), b"\0"), np.int64),
    )
    return text


def text_in(memory: Array) -> bytes:
    return memory[TEXT:].tobytes()[: memory[LENGTH]]


def parse(text: bytes) -> Cursor | None:
    """None if the session has not ticked, or if its client has sent back something else."""
    try:
        return _decoder.decode(text)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def is_sound(cursor: Cursor, geometry: Geometry, readings: int, labels: int, features: list[Path]) -> bool:
    visit, trip = cursor.visit, cursor.trip
    sets = *visit.measured, *visit.carried, *visit.linked
    return (
        visit.position in geometry.exits
        and (cursor.move in geometry.moves or cursor.kind == "act")
        and 0 <= min(sets) <= max(sets) < geometry.beyond
        and (
            cursor.kind in ("guess", "act")
            or geometry.edge(visit.position, cursor.move) & geometry.inside != 0
        )
        and (
            visit.feature < 0
            or visit.depth == 0
            or visit.position == geometry.end_of(features[visit.feature][: visit.depth])
        )
        and (visit.position == ANCHOR or cursor.kind not in ("travel", "guess", "act"))
        and 0 <= visit.sensed < 1 << readings
        and 0 <= visit.tried < 1 << len(features)
        and -1 <= visit.feature < len(features)
        and (visit.feature < 0 or visit.depth < len(features[visit.feature]))
        and max(visit.guess, visit.label) < labels
        and 0 <= cursor.place < 1 << 63
        and (trip.leg < len(trip.legs) or trip.state != "following")
        and all(move in geometry.moves and label < MAX_LABELS for move, label in trip.legs)
    )
