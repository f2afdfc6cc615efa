"""Decisions of a copy of an animat, loaded from its rows, so that the real one is not disturbed."""

from collections.abc import Mapping
from functools import lru_cache

from animat.api.explanations import explain
from animat.errors import NotFound, parse_number, some
from animat.learning.body import Sensor
from animat.runtime.admission import HAS_LEVELS, USED_AT
from animat.runtime.live import LiveAnimat
from animat.storage.reader import Reader
from animat.storage.shelf import Record, Shelf
from animat_client.explanations import Explanation, decode_explanation
from animat_proto import animat_pb2 as pb


def load(reader: Reader, population: str, name: str) -> LiveAnimat:
    if (record := Shelf(reader.reading, population).find(name)) is None:
        raise NotFound(f"population {some([population])} has no animat {some([name])}")
    return _load(reader, population, record)


@lru_cache(maxsize=4)
def _load(reader: Reader, population: str, record: Record) -> LiveAnimat:
    return LiveAnimat.load(Shelf(reader.reading, population), record)


def _reading(sensor: Sensor, text: str) -> bool | float | str | None:
    if sensor.kind == "flag":
        return bool(text)
    if not text:
        return None
    return parse_number(sensor.name, text) if sensor.kind == "number" else text


def decide(animat: LiveAnimat, form: Mapping[str, str]) -> Explanation:
    """The form has `s0`, `s1`... for the sensors, and `n0`, `n1`... for the needs."""
    body, request = animat.body, pb.ExplainRequest()
    request.tick.SetInParent()
    for place, sensor in enumerate(body.sensors):
        request.tick.sensors[sensor.name] = _reading(sensor, form.get(f"s{place}", ""))
    for place, need in enumerate(body.needs):
        request.tick.needs[need.name] = parse_number(need.name, form.get(f"n{place}") or str(need.best))
    return decode_explanation(explain(animat, request, {}), body.actions)


def latest_levels(animat: LiveAnimat) -> dict[str, float]:
    """How well each need was met at the latest stored tick of any session."""
    ticked = [session for session in animat.sessions.values() if session.state[HAS_LEVELS]]
    if not ticked:
        return {}
    latest = max(ticked, key=lambda session: session.state[USED_AT])
    return dict(zip(animat.body.rewarded, animat.levels_of(latest).tolist(), strict=True))
