"""An explorer's mind as tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from animat.learning.explorer.geometry import Facts, Path
from animat.learning.explorer.links import LONGEST_CHAIN
from animat.learning.explorer.memory import LONGEST_FEATURE, MAX_FEATURES, MAX_LABELS, NONE_NAME, Situation
from animat.learning.explorer.mind import Mind
from animat.learning.kernels import Array
from animat.learning.tables import Rows, Table, Tables, objects, require

_COUNTS = "off_failed", "off_succeeded", "on_failed", "on_succeeded"

STATE = Table("explorer_state", (), {"random": int, "false_bumps": float, "thin_walls": int, "changing": int})
LABEL = Table("explorer_label", ("id",), {"name": str})
FEATURE = Table("explorer_feature", ("id",), {"moves": str, "code": int})
SITUATION = Table(
    "explorer_situation",
    ("id",),
    {"label_id": int, "count": float, "wants_survey": bool, "surveyed": bool},
    {"label_id": LABEL.name},
)
VALUE = Table(
    "explorer_value",
    ("situation_id", "feature_id"),
    {"value": int},
    {"situation_id": SITUATION.name, "feature_id": FEATURE.name},
)
SURVEY = Table(
    "explorer_survey",
    ("situation_id", "x", "y", "action_id"),
    {"feasible": bool},
    {"situation_id": SITUATION.name, "action_id": "action"},
)
SEQUENCE = Table("explorer_sequence", ("id",), {"moves": str, "needed": int})
OBSERVATION = Table(
    "explorer_observation",
    ("sequence_id", "reading_id"),
    dict.fromkeys(_COUNTS, int),
    {"sequence_id": SEQUENCE.name, "reading_id": "reading"},
)
LINK = Table(
    "explorer_link", ("sequence_id",), {"reading_id": int, "on_means_free": bool}, OBSERVATION.references
)
ROAMING = Table("explorer_roaming", ("place", "action_id"), {"age": int, "q": float}, {"action_id": "action"})
EXPLORER_SCHEMA = (STATE, LABEL, FEATURE, SITUATION, VALUE, SURVEY, SEQUENCE, OBSERVATION, LINK, ROAMING)

_DIGITS = "123456789abcdefg"


def _code(path: Path) -> int:
    """A number with a digit per move, in base 17."""
    return int("".join(_DIGITS[move] for move in path), 17)


def _path(code: int, moves: int, longest: int) -> Path:
    require(code > 0, "a sequence of moves")
    path = tuple(_DIGITS.index(digit) for digit in np.base_repr(code, 17).lower())
    require(max(path) < moves and len(path) <= longest, "a short sequence of known moves")
    return path


def _rows(table: Table, records: Iterable[Sequence[object]]) -> Rows:
    kinds = dict.fromkeys(table.key, int) | dict(table.columns)
    columns = list(zip(*records, strict=True)) or [()] * len(kinds)
    return {
        name: objects(column) if kind is str else np.array(column, kind)
        for (name, kind), column in zip(kinds.items(), columns, strict=True)
    }


def _records(tables: Tables, table: Table) -> Iterable[Any]:
    return zip(*(tables[table.name][name].tolist() for name in (*table.key, *table.columns)), strict=True)


def survey_rows(mind: Mind, surveys: Sequence[tuple[int, Facts]]) -> Rows:
    geometry = mind.geometry
    return _rows(
        SURVEY,
        (
            (situation, *geometry.places[cell], move, bool(edge & survey.free))
            for situation, survey in surveys
            for edge, (cell, move, _) in geometry.ends.items()
            if edge & survey.known
        ),
    )


def mind_rows(mind: Mind, random: Array, moves: Sequence[str]) -> Tables:
    """All but the surveys."""
    memory, tables = mind.memory, sorted(mind.links.tables.items())

    def text(path: Path) -> str:
        return ", ".join(moves[move] for move in path)

    records: dict[str, Iterable[Sequence[object]]] = {
        STATE.name: [(random[0], mind.false_bumps, mind.thin_walls, mind.changing)],
        LABEL.name: enumerate(memory.labels),
        FEATURE.name: ((place, text(path), _code(path)) for place, path in enumerate(memory.features)),
        SITUATION.name: (
            (s.id, s.label, s.count, s.wants_survey, s.survey is not None) for s in memory.situations
        ),
        VALUE.name: ((s.id, *value) for s in memory.situations for value in s.values.items()),
        SEQUENCE.name: ((_code(path), text(path), table.needed) for path, table in tables),
        LINK.name: ((_code(path), *link) for path, link in mind.links.links.items()),
    }
    counts = np.array([table.counts for _, table in tables], np.int64).reshape(-1, 4)
    q = np.array(list(mind.roaming.q.values()), float).reshape(-1, len(moves))
    return {
        **{
            table.name: _rows(table, records[table.name])
            for table in EXPLORER_SCHEMA
            if table.name in records
        },
        OBSERVATION.name: {
            "sequence_id": np.array([_code(path) for path, _ in tables], np.int64).repeat(mind.readings),
            "reading_id": np.tile(np.arange(mind.readings), len(tables)),
            **dict(zip(_COUNTS, counts.T, strict=True)),
        },
        ROAMING.name: {
            "place": np.array(list(mind.roaming.q), np.int64).repeat(len(moves)),
            "action_id": np.tile(np.arange(len(moves)), len(q)),
            "age": np.arange(len(q)).repeat(len(moves)),
            "q": q.ravel(),
        },
    }


def load_mind(mind: Mind, random: Array, tables: Tables) -> None:
    geometry, memory, moves = mind.geometry, mind.memory, len(mind.geometry.moves)
    [(random[0], mind.false_bumps, mind.thin_walls, mind.changing)] = _records(tables, STATE)
    require(mind.false_bumps > 0 and min(mind.thin_walls, mind.changing) >= 0, f"a sound row in {STATE.name}")
    for table, most in (LABEL, MAX_LABELS), (FEATURE, MAX_FEATURES):
        ids = tables[table.name]["id"]
        require(np.array_equal(ids, np.arange(min(most, len(ids)))), f"{table.name} ids from 0 without a gap")
    memory.labels = [name for _, name in _records(tables, LABEL)]
    require(memory.labels[:1] == [NONE_NAME], f"{NONE_NAME!r} as the first label")
    memory.features = [_path(code, moves, LONGEST_FEATURE) for *_, code in _records(tables, FEATURE)]
    require(all(len(geometry.edges_of(f)) == len(f) for f in memory.features), "features inside the boundary")

    situations = {
        key: Situation(key, label, {}, count, Facts() if surveyed else None, wants_survey)
        for key, label, count, wants_survey, surveyed in _records(tables, SITUATION)
    }
    memory.situations = list(situations.values())
    require(
        all(0 <= s.label < len(memory.labels) and 0 < s.count < 1e18 for s in memory.situations),
        "sound situations",
    )
    for key, feature, value in _records(tables, VALUE):
        require(0 <= feature < len(memory.features), "values of known features")
        situations[key].values[feature] = value
    edges = {(*geometry.places[cell], move): edge for edge, (cell, move, _) in geometry.ends.items()}
    for key, x, y, move, feasible in _records(tables, SURVEY):
        edge = edges[x, y, move]
        situations[key].survey = Facts(edge * feasible, edge * (not feasible)).over(
            situations[key].survey or Facts()
        )

    paths = {code: _path(code, moves, LONGEST_CHAIN) for code, _, _ in _records(tables, SEQUENCE)}
    for code, _, needed in _records(tables, SEQUENCE):
        mind.links.table(paths[code]).needed = needed
    for code, reading, *counts in _records(tables, OBSERVATION):
        mind.links.tables[paths[code]].counts[reading].flat = counts
    for code, reading, on_means_free in _records(tables, LINK):
        require(0 <= reading < mind.readings, "links to known readings")
        mind.links.links[paths[code]] = reading, on_means_free
    for place, move, _, q in sorted(_records(tables, ROAMING), key=lambda record: record[2]):
        mind.roaming.q.setdefault(place, [0.0] * moves)[move] = q
