"""What an explorer is told and what it answers."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from animat_client.body import Flag, Sensors, listed
from animat_client.errors import InvalidInput, expecting, show
from animat_proto import animat_pb2 as pb

GUESS = "guess"

Legs = Iterable[tuple[str, str]]


class Action(NamedTuple):
    """
    Attributes:
        kind: "travel", "probe", "study" or "return" for a move, "guess" for none, "act" for a forager's other actions.
        move: the move to make, or the name of the act. None for a guess.
        guess: for a guess, what it takes this place to be, or "none". Otherwise None.
    """

    kind: str
    move: str | None
    guess: str | None


class Route(NamedTuple):
    """
    Attributes:
        state: "following", "arrived" or "failed".
        leg: the one that it is on or ended on, from 0.
        reason: why it failed: "blocked", "lost", "too_far" or "reset".
    """

    state: str
    leg: int
    reason: str | None = None

    @property
    def done(self) -> bool:
        return self.state != "following"


def explorer_body(
    sensors: Sensors | None, actions: Iterable[str] | None, settings: Mapping[str, Any]
) -> tuple[Sensors, list[str]]:
    """Its actions are its moves, the guess and then any others. A forager has a flag for each of its places."""
    with expecting(
        "moves", "a mapping from name to displacement, such as {'up': (0, -1)}", settings["moves"]
    ):
        own = [*settings["moves"].keys(), GUESS]
    with expecting(
        "sensors, places and actions", "lists of names", (sensors, settings.get("places"), actions)
    ):
        kinds = dict(sensors) if isinstance(sensors, Mapping) else None
        names = list(kinds) if kinds is not None else listed(() if sensors is None else sensors)
        places = [place for place in listed(settings.get("places", ())) if place not in names]
        others = [action for action in listed(() if actions is None else actions) if action not in own]
    return names + places if kinds is None else kinds | dict.fromkeys(places, Flag()), own + others


def encode_legs(legs: Legs) -> list[pb.Leg]:
    with expecting("route", "legs of a move and a label, such as [('right', 'door')]", legs):
        return [pb.Leg(move=move, label=label) for move, label in legs]


def encode_cue(
    feasible: bool | None = None,
    label: str | None = None,
    place: object = None,
    reset: bool = False,
    route: Legs = (),
) -> pb.Cue:
    cue = pb.Cue(reset=bool(reset), route=encode_legs(route) if route else None)
    if feasible is not None:
        if not isinstance(feasible, int | np.bool_ | np.integer) or feasible not in (0, 1):
            raise InvalidInput(f"feasible: expected True or False, got {show(feasible)}")
        cue.feasible = bool(feasible)
    with expecting("label and place", "text", (label, place)):
        cue.label = "" if label is None else label
        cue.place = "" if place is None else str(place)
    return cue


def decode_report(action: str, report: pb.Report) -> tuple[Action, Route | None]:
    kind = pb.ActionKind.Name(report.kind).removeprefix("ACTION_KIND_").lower()
    state = pb.RouteState.Name(report.route).removeprefix("ROUTE_STATE_").lower()
    route = Route(state, report.leg, report.reason or None) if report.route else None
    return Action(kind, None, report.guess) if kind == GUESS else Action(kind, action, None), route
