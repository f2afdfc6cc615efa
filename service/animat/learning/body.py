"""An animat's sensors, needs and actions, and the readings that its sensors give."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from animat.errors import Invalid, check_name, some
from animat.learning.kernels import words_for

MAX_READINGS = 16_384
MAX_NEEDS = 32
MAX_ACTIONS = 1024
DEFAULT_CUTS = 15
PLAIN_REWARD = "reward"  # the name that stands for the need in the tables of a body without needs

Kind = Literal["flag", "category", "number"]


@dataclass(frozen=True)
class Sensor:
    name: str
    kind: Kind = "flag"
    values: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    cuts: tuple[float, ...] = ()
    default_cuts: bool = field(default=False, compare=False)  # they were not stated, so any will do

    @staticmethod
    def number(name: str, low: float, high: float, cuts: Sequence[float], count: int | None) -> "Sensor":
        where = f"sensor {some([name])}"
        if not (math.isfinite(high - low) and low < high):
            raise Invalid(f"{where}: expected finite low < high, got {low} and {high}")
        if count is not None and (cuts or not 0 < count < MAX_READINGS):
            raise Invalid(f"{where}: expected either cut points or a count from 1 to {MAX_READINGS - 1}")
        points = tuple(cuts) or _even_cuts(low, high, count or DEFAULT_CUTS)
        if not all(map(math.isfinite, points)) or any(a >= b for a, b in pairwise(points)):
            raise Invalid(f"{where}: expected finite, rising cut points, got {some(points)}")
        return Sensor(name, "number", (), low, high, points, default_cuts=not cuts and count is None)

    def agrees_with(self, stored: "Sensor") -> bool:
        stated = replace(self, cuts=stored.cuts) if self.default_cuts else self
        same_values = set(stated.values) == set(stored.values)
        return same_values and replace(stated, values=stored.values) == stored

    def __str__(self) -> str:
        if self.kind == "category":
            return f"a category of {some(self.values)}"
        if self.kind == "number":
            return f"a number from {self.low} to {self.high}, cut at {some(self.cuts)}"
        return "a flag"


def _even_cuts(low: float, high: float, count: int) -> tuple[float, ...]:
    # Rounded to a thousandth of their spacing, so that a concept reads `x > 0.3`, not `x > 0.30000000004`.
    digits = 3 - math.floor(math.log10(high - low) - math.log10(count + 1))
    return tuple(round(cut, digits) + 0.0 for cut in np.linspace(low, high, count + 2)[1:-1].tolist())


class Need(NamedTuple):
    name: str
    best: float = 1.0


class Reading(NamedTuple):
    """One boolean that concepts can use."""

    sensor: int
    text: str
    value: str | None = None
    cut: float | None = None


@dataclass(frozen=True)
class Body:
    sensors: tuple[Sensor, ...]
    needs: tuple[Need, ...]
    actions: tuple[str, ...]

    def check(self) -> None:
        _check_names("sensors", [sensor.name for sensor in self.sensors], 0, MAX_READINGS)
        _check_names("needs", [need.name for need in self.needs], 0, MAX_NEEDS)
        _check_names("actions", self.actions, 1, MAX_ACTIONS)
        for sensor in self.sensors:
            if sensor.kind == "category":
                _check_names(f"values of sensor {some([sensor.name])}", sensor.values, 1, MAX_READINGS)
        for need in self.needs:
            if not 0 <= need.best <= 1:
                raise Invalid(f"need {some([need.name])}: expected a best level in [0, 1], got {need.best}")
        if len(self.readings) > MAX_READINGS:
            raise Invalid(f"sensors: expected at most {MAX_READINGS} readings, got {len(self.readings)}")

    @cached_property
    def readings(self) -> tuple[Reading, ...]:
        readings = []
        for index, sensor in enumerate(self.sensors):
            name = sensor.name
            if sensor.kind == "flag":
                readings.append(Reading(index, name))
            readings += [Reading(index, f"{name} = {value}", value=value) for value in sensor.values]
            readings += [Reading(index, f"{name} > {cut:.15g}", cut=cut) for cut in sensor.cuts]
            if sensor.kind == "number":
                readings.append(Reading(index, f"{name} absent"))
        return tuple(readings)

    @cached_property
    def words(self) -> int:
        """The length of a bit set of its readings."""
        return words_for(len(self.readings))

    @cached_property
    def rewarded(self) -> tuple[str, ...]:
        """What it gets rewards for: its needs, or the one plain reward."""
        return tuple(need.name for need in self.needs) or (PLAIN_REWARD,)

    def extended(self, additions: "Body") -> "Body":
        if additions.needs:
            raise Invalid("needs: none can be added, since all that was learned is about the old ones")
        body = Body(self.sensors + additions.sensors, self.needs, self.actions + additions.actions)
        body.check()
        return body

    def differences(self, stored: "Body") -> list[str]:
        """How this body disagrees with the stored one. Order does not matter."""
        sensors = {sensor.name: sensor for sensor in stored.sensors}
        needs = dict(stored.needs)
        found = [
            *_name_differences("sensors", [sensor.name for sensor in self.sensors], list(sensors)),
            *_name_differences("needs", [need.name for need in self.needs], list(needs)),
            *_name_differences("actions", self.actions, stored.actions),
        ]
        for sensor in self.sensors:
            if not sensor.agrees_with(sensors.get(sensor.name, sensor)):
                found.append(
                    f"sensor {sensor.name!r} is stated as {sensor}, stored as {sensors[sensor.name]}"
                )
        for name, best in self.needs:
            if best != needs.get(name, best):
                found.append(f"need {name!r} is stated as best at {best}, stored as best at {needs[name]}")
        return found


def _check_names(what: str, names: Sequence[str], fewest: int, most: int) -> None:
    if not fewest <= len(names) <= most:
        raise Invalid(f"{what}: expected {fewest} to {most}, got {len(names)}")
    for name in names:
        check_name(what, name)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Invalid(f"{what}: expected each name once, but {some(repeated)} is repeated")


def _name_differences(what: str, stated: Sequence[str], stored: Sequence[str]) -> list[str]:
    sides = {
        "stated but not stored": set(stated) - set(stored),
        "stored but not stated": set(stored) - set(stated),
    }
    return [f"{what} {side}: {some(sorted(names))}" for side, names in sides.items() if names]
