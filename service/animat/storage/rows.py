"""Reading an animat's tables, and writing only the rows that changed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from animat.learning.kernels import Array
from animat.learning.tables import Rows, Table, Tables
from animat.storage.schema import SPECS, TABLES

_DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}
_ROWS_PER_STATEMENT = 20_000  # so that no gap between statements nears the idle-transaction timeout


def read_rows(connection: sa.Connection, spec: Table, animat_id: int) -> Rows:
    """An animat's rows, in the order of their key."""
    table, kinds = TABLES[spec.name], dict.fromkeys(spec.key, int) | dict(spec.columns)
    query = (
        sa.select(*table.c[*kinds, "animat_id"])
        .where(table.c.animat_id == animat_id)
        .order_by(*table.primary_key)
    )
    found = connection.execute(query).all()
    columns = zip(*found, strict=True) if found else [()] * len(kinds)
    return {
        name: np.array(values, object if name in spec.nullable else _DTYPES.get(kind, object))
        for (name, kind), values in zip(kinds.items(), columns, strict=False)
    }


def _length(rows: Rows) -> int:
    return len(next(iter(rows.values())))


def compare(spec: Table, old: Rows, new: Rows) -> tuple[Array, Array]:
    """The indices of the new rows that are added or changed, and of the old rows that are gone."""
    old_length, new_length = _length(old), _length(new)
    if old_length <= new_length and all((old[key] == new[key][:old_length]).all() for key in spec.key):
        in_old = in_new = np.arange(old_length)  # the usual case: rows were only changed or appended
    else:
        keys = np.array([np.concatenate([old[key], new[key]]) for key in spec.key])
        order = np.lexsort(keys)  # stable, so an old row comes just before the new row with its key
        twins = np.flatnonzero((keys[:, order[1:]] == keys[:, order[:-1]]).all(axis=0))
        in_old, in_new = order[twins], order[twins + 1] - old_length
    differs = np.zeros(len(in_old), bool)
    for column in spec.columns:
        differs |= old[column][in_old] != new[column][in_new]
    changed, gone = np.ones(new_length, bool), np.ones(old_length, bool)
    changed[in_new], gone[in_old] = differs, False
    return np.flatnonzero(changed), np.flatnonzero(gone)


@dataclass
class Changes:
    """Rows to write and keys to delete, of any number of animats, by table."""

    written: dict[str, list[list[Array]]] = field(default_factory=lambda: defaultdict(list))
    deleted: dict[str, list[list[Array]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, animat_id: int, old: Tables, new: Tables) -> None:
        for name, rows in new.items():
            spec, before = SPECS[name], old.get(name)
            if rows is before:
                continue
            changed, gone = (
                compare(spec, before, rows) if before else (np.arange(_length(rows)), np.arange(0))
            )
            if len(changed):
                columns = [rows[column][changed] for column in (*spec.key, *spec.columns)]
                self.written[name].append([np.full(len(changed), animat_id), *columns])
            if before and len(gone):
                self.deleted[name].append(
                    [np.full(len(gone), animat_id), *(before[key][gone] for key in spec.key)]
                )

    def apply(self, connection: sa.Connection) -> None:
        """Parents are written before their children and deleted after them, so keys hold throughout."""
        for name in SPECS:
            _execute(connection, _upsert(name, connection.dialect.name), self.written.get(name))
        for name in reversed(SPECS):
            _execute(connection, _delete(name, connection.dialect.name), self.deleted.get(name))


def _execute(connection: sa.Connection, statement: Any, parts: list[list[Array]] | None) -> None:
    if not parts:
        return
    whole = [np.concatenate(column) for column in zip(*parts, strict=True)]
    for start in range(0, len(whole[0]), _ROWS_PER_STATEMENT):
        columns = [column[start : start + _ROWS_PER_STATEMENT].tolist() for column in whole]
        if isinstance(statement, str):
            connection.exec_driver_sql(statement, list(zip(*columns, strict=True)))
        else:
            connection.execute(statement, {f"column_{place}": values for place, values in enumerate(columns)})


# SQLite is fastest given driver SQL and many rows; Postgres given one statement with an array per column.


def _unnest(columns: Iterable[sa.Column[Any]]) -> Any:
    arrays = (
        sa.bindparam(f"column_{place}", type_=sa.ARRAY(column.type)) for place, column in enumerate(columns)
    )
    return sa.select(*map(sa.func.unnest, arrays))


@cache
def _upsert(name: str, dialect: str) -> Any:
    table = TABLES[name]
    insert: Any = sqlite.insert(table)
    if dialect != "sqlite":
        insert = postgresql.insert(table).from_select(list(table.c), _unnest(table.c))
    if updated := {column: insert.excluded[column] for column in SPECS[name].columns}:
        insert = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=updated)
    return str(insert.compile(dialect=sqlite.dialect())) if dialect == "sqlite" else insert


@cache
def _delete(name: str, dialect: str) -> Any:
    table = TABLES[name]
    if dialect != "sqlite":
        return table.delete().where(sa.tuple_(*table.primary_key).in_(_unnest(table.primary_key)))
    delete = table.delete().where(*(column == sa.bindparam(column.name) for column in table.primary_key))
    return str(delete.compile(dialect=sqlite.dialect()))
