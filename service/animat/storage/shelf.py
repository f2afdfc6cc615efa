"""Reading one population's animats. Every method blocks."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import sqlalchemy as sa

from animat.learning.tables import Table, Tables
from animat.storage.rows import read_rows
from animat.storage.schema import SESSION, TABLES, animat, population


@dataclass(frozen=True)
class Record:
    """An animat's own row."""

    id: int
    name: str
    learner: str
    learner_version: int
    seed: int
    tick: int = 0
    last_request: int = 0


class Shelf:
    def __init__(self, reading: Callable[[], AbstractContextManager[sa.Connection]], name: str) -> None:
        self._reading, self.name = reading, name
        self._mine = (
            animat.c.population_id
            == sa.select(population.c.id).where(population.c.name == name).scalar_subquery()
        )

    def _records(self, *conditions: sa.ColumnElement[bool], limit: int | None = 1) -> list[Record]:
        columns = (column for column in animat.c if column is not animat.c.population_id)
        query = sa.select(*columns).where(self._mine, *conditions)
        with self._reading() as connection:
            return [Record(*row) for row in connection.execute(query.order_by(animat.c.id).limit(limit))]

    def find(self, key: int | str) -> Record | None:
        """By id or by name."""
        return next(
            iter(self._records((animat.c.name if isinstance(key, str) else animat.c.id) == key)), None
        )

    def page(self, after_id: int, limit: int | None) -> list[Record]:
        return self._records(animat.c.id > after_id, limit=limit)

    def session_owners(self, session_ids: Sequence[int]) -> dict[int, int]:
        """For each of these sessions that is stored, the id of its animat."""
        session = TABLES[SESSION.name]
        query = sa.select(session.c.id, animat.c.id).join_from(animat, session).where(self._mine)
        with self._reading() as connection:
            return {row[0]: row[1] for row in connection.execute(query.where(session.c.id.in_(session_ids)))}

    def load(self, animat_id: int, specs: Iterable[Table]) -> Tables:
        with self._reading() as connection:
            return {spec.name: read_rows(connection, spec, animat_id) for spec in specs}
