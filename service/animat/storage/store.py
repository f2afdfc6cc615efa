"""One population's rows, under a claim that fences off its former owners.

Claiming raises the population's epoch. Every write checks the epoch in its own transaction, so a server
that was paused while another took over cannot commit. Every method blocks.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from animat.errors import Unavailable
from animat.learning.tables import Table, Tables
from animat.storage.database import Database
from animat.storage.rows import Changes, read_rows
from animat.storage.schema import SESSION, TABLES, animat, journal, population

# The tick path's one statement, as driver SQL: it commits by itself, in one round trip.
_APPEND = """INSERT INTO animat_journal (population_id, position, payload)
    SELECT id, {0}, {0} FROM animat_population WHERE id = {0} AND epoch = {0}"""
_APPEND_SQLITE, _APPEND_POSTGRES = _APPEND.format("?"), _APPEND.format("%b") + " FOR SHARE"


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


def populations_with_journal(database: Database) -> list[str]:
    with database.reading() as connection:
        waiting = sa.exists().where(journal.c.population_id == population.c.id)
        return list(connection.scalars(sa.select(population.c.name).where(waiting)))


class Store:
    def __init__(self, database: Database, name: str) -> None:
        """Claims the population, creating it if it is new."""
        self._database, self.name = database, name
        with database.writing() as connection:
            raised = {"epoch": population.c.epoch + 1}
            insert: Any = (
                (sqlite if database.path else postgresql).insert(population).values(name=name, epoch=1)
            )
            upsert = insert.on_conflict_do_update(index_elements=["name"], set_=raised)
            self._id, self._epoch = connection.execute(
                upsert.returning(population.c.id, population.c.epoch)
            ).one()

    def _taken_over(self) -> Unavailable:
        return Unavailable(f"another server has taken over population {self.name!r}")

    def _check_epoch(self, connection: sa.Connection, lock: bool) -> None:
        query = sa.select(population.c.epoch).where(population.c.id == self._id)
        if connection.scalar(query.with_for_update(read=True) if lock else query) != self._epoch:
            raise self._taken_over()

    def check_owner(self) -> None:
        with self._database.reading() as connection:
            self._check_epoch(connection, lock=False)

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with self._database.writing() as connection:
            self._check_epoch(connection, lock=True)
            yield connection

    def append(self, position: int, payload: bytes) -> None:
        try:
            cursor = self._database.writer.connection.cursor()
            statement = _APPEND_SQLITE if self._database.path else _APPEND_POSTGRES
            cursor.execute(statement, (position, payload, self._id, self._epoch))
        except BaseException:
            self._database.reset_writer()
            raise
        if cursor.rowcount != 1:
            raise self._taken_over()

    def journal(self) -> Sequence[tuple[int, bytes]]:
        query = sa.select(journal.c.position, journal.c.payload).where(journal.c.population_id == self._id)
        with self._database.reading() as connection:
            return [
                (position, payload) for position, payload in connection.execute(query.order_by("position"))
            ]

    def trim_journal(self, after: int, through: int) -> None:
        with self._writing() as connection:
            mine = journal.c.population_id == self._id
            connection.execute(journal.delete().where(mine, journal.c.position.between(after + 1, through)))

    def _records(self, *conditions: sa.ColumnElement[bool], limit: int = 1) -> list[Record]:
        columns = (column for column in animat.c if column is not animat.c.population_id)
        query = sa.select(*columns).where(animat.c.population_id == self._id, *conditions)
        with self._database.reading() as connection:
            return [Record(*row) for row in connection.execute(query.order_by(animat.c.id).limit(limit))]

    def find(self, key: int | str) -> Record | None:
        """By id or by name."""
        return next(
            iter(self._records((animat.c.name if isinstance(key, str) else animat.c.id) == key)), None
        )

    def page(self, after_id: int, limit: int) -> list[Record]:
        return self._records(animat.c.id > after_id, limit=limit)

    def session_owners(self, session_ids: Sequence[int]) -> set[int]:
        """The ids of the animats that have these sessions."""
        session = TABLES[SESSION.name]
        query = sa.select(animat.c.id).join(session).where(animat.c.population_id == self._id)
        with self._database.reading() as connection:
            return set(connection.scalars(query.where(session.c.id.in_(session_ids))))

    def load(self, animat_id: int, specs: Iterable[Table]) -> Tables:
        with self._database.reading() as connection:
            return {spec.name: read_rows(connection, spec, animat_id) for spec in specs}

    def create(self, record: Record, tables: Tables) -> Record:
        """Stores a new animat, and returns its record with its id."""
        values = {name: value for name, value in asdict(record).items() if name != "id"}
        with self._writing() as connection:
            insert = animat.insert().values(population_id=self._id, **values).returning(animat.c.id)
            record, changes = replace(record, id=connection.execute(insert).scalar_one()), Changes()
            changes.add(record.id, {}, tables)
            changes.apply(connection)
        return record

    def save(self, records: Sequence[Record], changes: Changes) -> None:
        """A checkpoint: the changed rows, together with the tick that they reflect."""
        values = [
            {
                "key": r.id,
                "tick": r.tick,
                "last_request": r.last_request,
                "learner_version": r.learner_version,
            }
            for r in records
        ]
        with self._writing() as connection:
            connection.execute(animat.update().where(animat.c.id == sa.bindparam("key")), values)
            changes.apply(connection)

    def delete(self, animat_id: int) -> None:
        with self._writing() as connection:
            mine = (animat.c.id == animat_id) & (animat.c.population_id == self._id)
            if connection.scalar(sa.select(sa.exists().where(mine))):
                for table in reversed(TABLES.values()):
                    connection.execute(table.delete().where(table.c.animat_id == animat_id))
                connection.execute(animat.delete().where(mine))
