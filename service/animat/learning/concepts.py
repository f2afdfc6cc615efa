"""The concept tables, which every learner with a perception graph shares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from animat.learning.kernels import Array
from animat.learning.tables import Rows, Table, Tables, indices, objects, or_null, require

ALWAYS = "always"  # the text of the concept with no parts

CONCEPT = Table(
    "concept",
    ("id",),
    {"text": str, "parent_id": int, "other_parent_id": int},
    nullable=("parent_id", "other_parent_id"),
)
CONCEPT_PART = Table(
    "concept_part",
    ("concept_id", "reading_id", "ticks_ago"),
    {"negated": bool},
    {"concept_id": "concept", "reading_id": "reading"},
)
VALUE = Table(
    "value",
    ("concept_id", "need_id", "action_id"),
    {"q": float, "visits": int, "positive": int, "negative": int},
    {"concept_id": "concept", "need_id": "need", "action_id": "action"},
)
CONCEPT_SCHEMA = (CONCEPT, CONCEPT_PART, VALUE)


class Values(NamedTuple):
    """Each is indexed [concept, need, action]."""

    q: Array  # Definition 5
    visits: Array  # how many ticks the Q-value was learned from
    positive: Array  # with `negative`, Definition 9
    negative: Array

    @staticmethod
    def zeros(concepts: int, needs: int, actions: int) -> "Values":
        shape = (concepts, needs, actions)
        return Values(np.zeros(shape), *(np.zeros(shape, np.int64) for _ in range(3)))

    def of(self, concepts: Array | slice) -> "Values":
        """A copy of these concepts' values."""
        return Values(*(array[concepts].copy() for array in self))


def concept_rows(texts: Sequence[str], parents: Array) -> Rows:
    """`parents` has two columns, with -1 for none."""
    first, second = or_null(parents).T
    return {
        "id": np.arange(len(texts)),
        "text": objects(list(texts)),
        "parent_id": first,
        "other_parent_id": second,
    }


def load_parents(tables: Tables) -> Array:
    rows = tables[CONCEPT.name]
    require(np.array_equal(rows["id"], np.arange(len(rows["id"]))), "concept ids from 0 without a gap")
    parents = np.column_stack([rows["parent_id"], rows["other_parent_id"]])
    parents = np.where(np.equal(parents, None), -1, parents).astype(np.int64)  # type: ignore[call-overload]
    require(
        (parents < rows["id"][:, None]).all() and (parents >= -1).all(), "parents older than their concepts"
    )
    return parents


def cell_rows(shape: tuple[int, ...]) -> Rows:
    """The keys of a table with a row per concept, need and action."""
    return dict(zip(VALUE.key, np.indices(shape, np.int32).reshape(3, -1), strict=True))


def cells(rows: Rows, shape: tuple[int, ...]) -> tuple[Array, ...]:
    """Where the rows of such a table go in an array of this shape."""
    return tuple(indices(rows, column, size) for column, size in zip(VALUE.key, shape, strict=True))


def value_rows(values: Values, concepts: int) -> Rows:
    columns = {name: array[:concepts].flatten() for name, array in values._asdict().items()}
    return cell_rows(values.q[:concepts].shape) | columns


def load_values(tables: Tables, values: Values, concepts: int) -> None:
    rows = tables[VALUE.name]
    require(len(rows["q"]) == values.q[:concepts].size, "a value for each concept, need and action")
    require(np.isfinite(rows["q"]).all(), "finite Q-values")
    where = cells(rows, values.q[:concepts].shape)
    for name, array in values._asdict().items():
        array[where] = rows[name]
