"""How a learner describes its tables and hands over their rows, without knowing any SQL.

Every table also has the column `animat_id`, first in its key, which storage fills in.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from animat.learning.kernels import Array

Rows = dict[str, Array]  # a table's rows as an array per column; text and bytes are object arrays
Tables = dict[str, Rows]  # by table name. Once handed over, neither a Rows nor its arrays may change.


@dataclass(frozen=True)
class Table:
    name: str
    key: tuple[str, ...]  # integer columns
    columns: Mapping[str, type] = field(default_factory=dict)  # int, float, bool, str or bytes
    references: Mapping[str, str] = field(default_factory=dict)  # column: the table whose `id` it holds
    nullable: tuple[str, ...] = ()
    indexed: tuple[str, ...] = ()


def objects(items: Sequence[object]) -> Array:
    column = np.empty(len(items), object)
    column[:] = items
    return column


def or_null(ids: Array) -> Array:
    """A column of ids, with NULL in place of -1."""
    column = ids.astype(object)
    column[ids < 0] = None
    return column


def indices(rows: Rows, column: str, count: int) -> Array:
    """A column that kernels will index with. They check no bounds, and rows can be edited by hand."""
    values = rows[column].astype(np.int64)
    if len(values) and not 0 <= values.min() <= values.max() < count:
        raise ValueError(f"{column} should be from 0 to {count - 1}")
    return values


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"expected {what}")
