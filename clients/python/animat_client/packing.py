"""Ticks as the caller gives them, packed into the protocol's columns.

Names and shapes are checked here. Numbers are left for the server to check.
"""

import struct
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from animat_client.errors import AnimatError, InvalidInput, expecting, show
from animat_proto import animat_pb2 as pb

Array = NDArray[Any]
SensorValues = Collection[str] | Mapping[str, Any] | ArrayLike
NeedLevels = Mapping[str, float] | ArrayLike
Reward = float | Mapping[str, float] | ArrayLike
AllowedActions = Collection[str] | ArrayLike

_GOES_ON, _TRUNCATED, _TERMINATED = b"", b"\1", b"\2"


def _places(wanted: Iterable[str], names: Iterable[str]) -> Array:
    place_of = {name: place for place, name in enumerate(names)}
    return np.array([place_of[name] for name in wanted], np.int64)


def _array(field: str, given: object, *shape: int) -> Array:
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise InvalidInput(f"{field}: expected an array of numbers, got {show(given)}")
    if array.shape != shape:
        raise InvalidInput(f"{field}: expected an array of shape {shape}, got {array.shape}")
    return array


def _packed_bits(rows: Array) -> bytes:
    return np.packbits(rows, axis=1, bitorder="little").tobytes()


def _not_binary(rows: Array) -> list[list[int]]:
    """The row and column of each element that is neither 0 nor 1."""
    if rows.dtype.kind == "b" or not rows.size or (rows.itemsize == 1 and rows.view(np.uint8).max() <= 1):
        return []
    wrong = (rows != 0) & (rows != 1)
    return np.argwhere(wrong).tolist() if wrong.any() else []


def _is_names(given: Any) -> bool:
    return isinstance(given, set | frozenset) or (
        isinstance(given, Collection)
        and not isinstance(given, np.ndarray)
        and all(isinstance(item, str) for item in given)
    )


class Packer:
    """Packs for one stored body. Arrays and indices follow `stated`: the same body, in the caller's order."""

    def __init__(self, stored: pb.Body, stated: pb.Body | None = None, optional: int = 0) -> None:
        """An array may leave out the last `optional` sensors."""
        stated = stated or stored
        self.sensors = [sensor.name for sensor in stored.sensors]
        self.needs = [need.name for need in stored.needs]
        self.actions = list(stored.actions)
        self.size, self._optional = len(self.sensors) + len(self.actions), optional
        self._flag_bits = {
            s.name: 1 << place for place, s in enumerate(stored.sensors) if not s.WhichOneof("kind")
        }
        self._action_bits = {name: 1 << place for place, name in enumerate(self.actions)}
        # Each sensor that is not a flag: its place, and the index of each value if it is a category.
        self._valued = {
            sensor.name: (place, {value: index for index, value in enumerate(sensor.category.values)})
            for place, sensor in enumerate(stored.sensors)
            if sensor.WhichOneof("kind")
        }
        self._valued_places = np.array([place for place, _ in self._valued.values()], np.int64)
        self._need_format = struct.Struct(f"<{max(1, len(self.needs))}d")

        sensor_order = _places(self.sensors, (sensor.name for sensor in stated.sensors))
        self._sensor_order = None if (np.diff(sensor_order) > 0).all() else sensor_order
        self._need_order = _places(self.needs, (need.name for need in stated.needs))
        self._action_order = _places(self.actions, stated.actions)
        self.stated_index = np.append(self._action_order, -1)  # by stored index, with -1 kept
        stated_values = {sensor.name: list(sensor.category.values) for sensor in stated.sensors}
        self._reordered_values = [
            (column, _places(stated_values[name], values))
            for column, (name, (_, values)) in enumerate(self._valued.items())
            if stated_values[name] != list(values)
        ]

    def pack_tick(
        self,
        packed: pb.PackedTicks,
        sensors: SensorValues,
        needs: NeedLevels | None,
        reward: Reward | None,
        allowed: AllowedActions | None,
        terminated: bool,
        truncated: bool,
        taken: str | None = None,
    ) -> None:
        faults: dict[int, AnimatError] = {}
        if isinstance(sensors, str):
            raise InvalidInput(f"sensors: expected a set of names, such as {{{show(sensors)}}}, got a string")
        if isinstance(sensors, Mapping):
            self._pack_mapping(packed, sensors)
        elif not _is_names(sensors):
            if (
                self._optional
                and isinstance(sensors, Sized)
                and len(sensors) == len(self.sensors) - self._optional
            ):
                sensors = np.pad(_array("sensors", sensors, len(sensors)), (0, self._optional))
            self._pack_sensor_rows(packed, _array("sensors", sensors, len(self.sensors))[None], faults)
        elif self._valued:
            self._pack_mapping(packed, dict.fromkeys(sensors, True))  # type: ignore[arg-type]
        else:
            packed.sensors = _named_bits("sensors", sensors, self._flag_bits)  # type: ignore[arg-type]

        if isinstance(needs, Mapping):
            packed.needs = self._by_need("needs", needs) if needs else b""
        elif needs is not None:
            packed.needs = self._need_rows(_array("needs", needs, len(self.needs))[None])
        if isinstance(reward, float | int):
            with expecting("reward", "a number", reward):
                packed.rewards = struct.pack("<d", reward) * max(1, len(self.needs))
        elif isinstance(reward, Mapping):
            packed.rewards = self._by_need("reward", reward)
        elif reward is not None:
            packed.rewards = self._reward_rows([reward], 1)

        if isinstance(allowed, str):
            raise InvalidInput(f"allowed: expected a set of names, such as {{{show(allowed)}}}, got a string")
        if allowed is not None and _is_names(allowed):
            packed.allowed = _named_bits("allowed", allowed, self._action_bits)  # type: ignore[arg-type]
        elif allowed is not None:
            packed.allowed = self._allowed_rows(_array("allowed", allowed, len(self.actions))[None], faults)
        packed.endings = _TERMINATED if terminated else _TRUNCATED if truncated else _GOES_ON
        if taken is not None:
            if not isinstance(taken, str) or taken not in self._action_bits:
                raise InvalidInput(f"taken: expected one of {show(self.actions)}, got {show(taken)}")
            packed.taken = struct.pack("<i", self.actions.index(taken))
        if faults:
            raise faults[0]

    def pack_rows(
        self,
        packed: pb.PackedTicks,
        rows: int,
        sensors: ArrayLike,
        needs: ArrayLike | None,
        reward: ArrayLike | None,
        terminated: ArrayLike | None,
        truncated: ArrayLike | None,
        allowed: ArrayLike | None,
        taken: ArrayLike | None = None,
    ) -> dict[int, AnimatError]:
        """Returns the rows that must not be sent, with the reasons."""
        faults: dict[int, AnimatError] = {}
        self._pack_sensor_rows(packed, _array("sensors", sensors, rows, len(self.sensors)), faults)
        if needs is not None:
            packed.needs = self._need_rows(_array("needs", needs, rows, len(self.needs)))
        if reward is not None:
            packed.rewards = self._reward_rows(reward, rows)
        if allowed is not None:
            packed.allowed = self._allowed_rows(_array("allowed", allowed, rows, len(self.actions)), faults)
        if taken is not None:
            packed.taken = self._taken_rows(_array("taken", taken, rows), faults)
        if terminated is not None or truncated is not None:
            endings = np.zeros(rows, np.uint8)
            for field, given, ending in (
                ("truncated", truncated, _TRUNCATED),
                ("terminated", terminated, _TERMINATED),
            ):
                if given is not None:
                    endings[_array(field, given, rows) != 0] = ending[0]
            packed.endings = endings.tobytes()
        return faults

    def _pack_mapping(self, packed: pb.PackedTicks, sensors: Mapping[str, Any]) -> None:
        bits, values = 0, []
        for name, value in sensors.items():
            if name in self._valued:
                continue
            if name not in self._flag_bits:
                raise InvalidInput(
                    f"sensors: unknown name {show(name)}; expected one of {show(self.sensors)}"
                )
            if value is not None and not (isinstance(value, int | Real | np.bool_) and value in (0, 1)):
                raise InvalidInput(f"sensor {name!r}: expected True or False, got {show(value)}")
            if value:
                bits |= self._flag_bits[name]
        for name, (place, indices) in self._valued.items():
            if name not in sensors:
                raise InvalidInput(
                    f"sensors: {name!r} is missing; give a mapping with its value, or None if absent"
                )
            value = sensors[name]
            if value is None:
                values.append(0.0)
                continue
            if indices and isinstance(value, float) and value.is_integer() and str(value) not in indices:
                value = int(value)  # JSON has no other kind of whole number
            if indices and str(value) not in indices:
                raise InvalidInput(
                    f"sensor {name!r}: expected one of {show(list(indices))}, got {show(value)}"
                )
            if not indices and (isinstance(value, bool) or not isinstance(value, float | int | Real)):
                raise InvalidInput(f"sensor {name!r}: expected a number, got {show(value)}")
            values.append(indices[str(value)] if indices else value)
            bits |= 1 << place
        packed.sensors = bits.to_bytes(-(-len(self.sensors) // 8), "little")
        try:
            packed.values = struct.pack(f"<{len(values)}d", *values)
        except struct.error:
            raise InvalidInput(f"sensors: expected numbers that fit a float, got {show(sensors)}") from None

    def _pack_sensor_rows(self, packed: pb.PackedTicks, rows: Array, faults: dict[int, AnimatError]) -> None:
        if self._sensor_order is not None:
            rows = rows[:, self._sensor_order]
        if self._valued:
            values = rows[:, self._valued_places].astype("<f8")
            for column, stored_index in self._reordered_values:
                known = np.isin(values[:, column], np.arange(len(stored_index)))
                values[known, column] = stored_index[values[known, column].astype(np.int64)]
            packed.values = values.tobytes()
            rows = rows.copy()
            rows[:, self._valued_places] = 1
        for row, column in _not_binary(rows):
            faults[row] = InvalidInput(
                f"sensor {self.sensors[column]!r}: expected 0 or 1, got {rows[row, column]}"
            )
        packed.sensors = _packed_bits(rows != 0)

    def _by_need(self, field: str, given: Mapping[str, float]) -> bytes:
        try:
            if len(given) == len(self.needs):
                return self._need_format.pack(*[given[name] for name in self.needs])
        except KeyError:
            pass
        except struct.error:
            raise InvalidInput(f"{field}: expected a number for each need, got {show(given)}") from None
        unknown, missing = (
            [name for name in given if name not in self.needs],
            [n for n in self.needs if n not in given],
        )
        fault = (
            f"unknown name {show(unknown[0])}"
            if unknown
            else f"{missing[0]!r} is missing"
            if missing
            else "empty"
        )
        raise InvalidInput(f"{field}: {fault}; the animat's needs are {show(self.needs)}")

    def _need_rows(self, rows: Array) -> bytes:
        return rows[:, self._need_order].astype("<f8").tobytes()

    def _reward_rows(self, reward: object, rows: int) -> bytes:
        with expecting("reward", "numbers", reward):
            by_need = bool(self.needs) and np.ndim(reward) == 2  # type: ignore[arg-type]
        if by_need:
            return self._need_rows(_array("reward", reward, rows, len(self.needs)))
        return _array("reward", reward, rows).astype("<f8").repeat(max(1, len(self.needs))).tobytes()

    def _taken_rows(self, taken: Array, faults: dict[int, AnimatError]) -> bytes:
        known = np.isin(taken, np.arange(-1, len(self.actions)))
        for row in np.flatnonzero(~known).tolist():
            faults[row] = InvalidInput(f"taken: expected -1 or an action's index, got {taken[row]}")
        stored_index = np.append(np.argsort(self._action_order), -1).astype("<i4")
        return stored_index[np.where(known, taken, -1).astype(np.int64)].tobytes()

    def _allowed_rows(self, rows: Array, faults: dict[int, AnimatError]) -> bytes:
        for row, column in _not_binary(rows):
            faults[row] = InvalidInput(f"allowed: expected 0 or 1 for each action, got {rows[row, column]}")
        return _packed_bits(rows[:, self._action_order] != 0)


def packer_for(stored: pb.Body, stated: pb.Body, optional: int) -> Packer:
    """Animats with one body share a packer, which puts them in one block of a batch."""
    return _shared_packer(stored.SerializeToString(), stated.SerializeToString(), optional)


@lru_cache(maxsize=256)
def _shared_packer(stored: bytes, stated: bytes, optional: int) -> Packer:
    return Packer(pb.Body.FromString(stored), pb.Body.FromString(stated), optional)


def _named_bits(field: str, names: Sequence[str], bit_of: Mapping[str, int]) -> bytes:
    bits = 0
    for name in names:
        if name not in bit_of:
            raise InvalidInput(f"{field}: unknown name {show(name)}; expected one of {show(list(bit_of))}")
        bits |= bit_of[name]
    return bits.to_bytes(-(-len(bit_of) // 8), "little")
