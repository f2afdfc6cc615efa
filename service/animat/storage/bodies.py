"""A body and its settings, to and from rows."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from animat.learning.body import PLAIN_REWARD, Body, Need, Sensor
from animat.learning.tables import Rows, Table, Tables, objects, require
from animat.storage.schema import ACTION, NEED, READING, SENSOR, SETTING


def _numbered(spec: Table, records: Sequence[Sequence[object]]) -> Rows:
    columns = {
        name: objects([record[place] for record in records]) for place, name in enumerate(spec.columns)
    }
    return {"id": np.arange(len(records)), **columns}


def _records(tables: Tables, spec: Table) -> Iterable[Any]:
    rows = tables[spec.name]
    require(np.array_equal(rows["id"], np.arange(len(rows["id"]))), f"{spec.name} ids from 0 without a gap")
    return zip(*(rows[name].tolist() for name in spec.columns), strict=True)


@lru_cache(maxsize=64)
def shared(body: Body) -> Body:
    """One object for equal bodies, so that a thousand animats hold one copy."""
    return body


@lru_cache(maxsize=64)
def body_tables(body: Body) -> Tables:
    sensors = [(sensor.name, sensor.kind, sensor.low, sensor.high) for sensor in body.sensors]
    return {
        SENSOR.name: _numbered(SENSOR, sensors),
        READING.name: _numbered(READING, body.readings),
        NEED.name: _numbered(NEED, body.needs or [(PLAIN_REWARD, None)]),
        ACTION.name: _numbered(ACTION, [(action,) for action in body.actions]),
    }


def load_body(tables: Tables) -> Body:
    values, cuts = defaultdict(list), defaultdict(list)
    for sensor, _text, value, cut in _records(tables, READING):
        if value is not None:
            values[sensor].append(value)
        if cut is not None:
            cuts[sensor].append(cut)
    body = Body(
        sensors=tuple(
            Sensor(name, kind, tuple(values[sensor]), low, high, tuple(cuts[sensor]))
            for sensor, (name, kind, low, high) in enumerate(_records(tables, SENSOR))
        ),
        needs=tuple(Need(name, best) for name, best in _records(tables, NEED) if best is not None),
        actions=tuple(name for (name,) in _records(tables, ACTION)),
    )
    body.check()
    require(list(body.readings) == list(_records(tables, READING)), "the readings that its sensors give")
    return shared(body)


def setting_rows(settings: Mapping[str, object]) -> Rows:
    return _numbered(SETTING, [(name, json.dumps(value)) for name, value in settings.items()])


def load_settings(tables: Tables) -> dict[str, object]:
    return {name: json.loads(value) for name, value in _records(tables, SETTING)}
