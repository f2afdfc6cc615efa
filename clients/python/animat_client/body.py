"""Declaring an animat's sensors and needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from animat_client.errors import expecting, show
from animat_proto import animat_pb2 as pb


@dataclass(frozen=True)
class Flag:
    """A sensor that is on or off."""


@dataclass(frozen=True)
class Category:
    """A sensor that takes one of these values. They are compared as text, so 3 and "3" are the same."""

    values: Sequence[str | int]


@dataclass(frozen=True)
class Number:
    """A sensor that takes a number, usually from `low` to `high`. Concepts ask if it is above a cut point.

    `cuts` is a list of cut points, or how many to spread evenly; by default 15.
    """

    low: float
    high: float
    cuts: Sequence[float] | int | None = None


@dataclass(frozen=True)
class Need:
    """A level in [0, 1] that the animat tries to keep at `best`."""

    best: float = 1.0


Sensors = Iterable[str] | Mapping[str, Flag | Category | Number]
Needs = Iterable[str] | Mapping[str, Need]


def listed(names: Iterable[Any]) -> list[Any]:
    if isinstance(names, str | bytes):
        raise TypeError  # its letters would each become a name
    return sorted(names, key=str) if isinstance(names, set | frozenset) else list(names)


def _sensor(name: str, kind: Flag | Category | Number) -> pb.Sensor:
    with expecting(f"sensor {show(name)}", "a name with Flag(), Category([...]) or Number(low, high)", kind):
        match kind:
            case Flag():
                return pb.Sensor(name=name)
            case Category(values):
                return pb.Sensor(name=name, category=pb.Category(values=map(str, listed(values))))
            case Number(low, high, cuts):
                number = pb.Number(low=float(low), high=float(high))
                if isinstance(cuts, int | Integral):
                    number.cut_count = int(cuts)
                elif cuts is not None:
                    number.cuts.extend(cuts)
                    if not number.cuts:
                        number.cut_count = 0  # for the server to refuse: an empty list is not the default
                return pb.Sensor(name=name, number=number)
        raise TypeError


def encode_body(sensors: Sensors, needs: Needs, actions: Iterable[str]) -> pb.Body:
    body = pb.Body()
    with expecting("sensors", "a list of names, or a mapping from name to kind", sensors):
        kinds = (
            sensors.items() if isinstance(sensors, Mapping) else [(name, Flag()) for name in listed(sensors)]
        )
        body.sensors.extend([_sensor(name, kind) for name, kind in kinds])
    with expecting("needs", "a list of names, or a mapping from name to Need(best)", needs):
        stated = needs.items() if isinstance(needs, Mapping) else [(name, Need()) for name in listed(needs)]
        body.needs.extend([pb.Need(name=name, best=need.best) for name, need in stated])
    with expecting("actions", "a list of names", actions):
        body.actions.extend(listed(actions))
    return body


def decode_sensors(body: pb.Body) -> dict[str, Flag | Category | Number]:
    sensors: dict[str, Flag | Category | Number] = {}
    for sensor in body.sensors:
        sensors[sensor.name] = Flag()
        if sensor.HasField("category"):
            sensors[sensor.name] = Category(list(sensor.category.values))
        elif sensor.HasField("number"):
            sensors[sensor.name] = Number(sensor.number.low, sensor.number.high, list(sensor.number.cuts))
    return sensors
