"""One population's rows, under a claim that fences off its former owners.

Claiming raises the population's epoch. Every write checks the epoch in its own transaction, so a server
that was paused while another took over cannot commit. It checks the schema's revision too.
Every method blocks.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from statistics import fmean, pstdev
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from animat.errors import Unavailable
from animat.learning.tables import Tables
from animat.storage import revisions
from animat.storage.database import Database
from animat.storage.rows import Changes
from animat.storage.schema import TABLES, animat, journal, population, score
from animat.storage.shelf import Record, Shelf

# The tick path's one statement, as driver SQL: it commits by itself, in one round trip.
_APPEND = """INSERT INTO animat_journal (population_id, position, payload)
    SELECT id, {0}, {0} FROM animat_population WHERE id = {0} AND epoch = {0} AND {1} = {0}"""
_APPEND_SQLITE = _APPEND.format("?", revisions.CURRENT)
_APPEND_POSTGRES = _APPEND.format("%b", revisions.CURRENT) + " FOR SHARE"
# Postgres's idle timeout does not cover a server that was paused halfway through sending a statement.
_END_STALLED_WRITERS = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE usename = current_user AND datname = current_database() AND state = 'active'
    AND wait_event = 'ClientRead' AND state_change < now() - interval '5 s' AND pid IN
    (SELECT pid FROM pg_locks WHERE relation = 'animat_population'::regclass AND mode = 'RowShareLock')"""


def populations_with_journal(database: Database) -> list[str]:
    with database.reading() as connection:
        waiting = sa.exists().where(journal.c.population_id == population.c.id)
        return list(connection.scalars(sa.select(population.c.name).where(waiting)))


class Store(Shelf):
    def __init__(self, database: Database, name: str) -> None:
        """Claims the population, creating it if it is new."""
        super().__init__(database.reading, name)
        self._database, self._revision = database, revisions.known()[0]
        with database.tables.writing() as connection:
            revisions.require_latest(connection, str(database))
            if not database.path:
                connection.exec_driver_sql(_END_STALLED_WRITERS)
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
        query = sa.select(population.c.epoch).where(
            population.c.id == self._id, sa.literal_column(revisions.CURRENT) == self._revision
        )
        if connection.scalar(query.with_for_update(read=True) if lock else query) != self._epoch:
            raise self._taken_over()

    def check_owner(self) -> None:
        with self._database.reading() as connection:
            self._check_epoch(connection, lock=False)

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with self._database.tables.writing() as connection:
            self._check_epoch(connection, lock=True)
            yield connection

    def append(self, position: int, payload: bytes) -> None:
        try:
            cursor = self._database.journal.connection.connection.cursor()
            statement = _APPEND_SQLITE if self._database.path else _APPEND_POSTGRES
            cursor.execute(statement, (position, payload, self._id, self._epoch, self._revision))
        except BaseException as error:
            self._database.journal.reset(error)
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

    def create(self, animats: Sequence[tuple[Record, Tables]], replacing_all: bool = False) -> list[Record]:
        """Stores new animats, all or none, and returns their records with their ids."""
        records = []
        with self._writing() as connection:
            if replacing_all:
                self._delete(connection, self._mine)
            for record, tables in animats:
                values = {name: value for name, value in asdict(record).items() if name != "id"}
                insert = animat.insert().values(population_id=self._id, **values).returning(animat.c.id)
                records.append(replace(record, id=connection.execute(insert).scalar_one()))
                changes = Changes()
                changes.add(records[-1].id, {}, tables)
                changes.apply(connection)
        return records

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

    def save_score(self, animat_id: int, tick: int, returns: Sequence[float]) -> None:
        with self._writing() as connection:
            if connection.scalar(sa.select(sa.exists().where(self._mine, animat.c.id == animat_id))):
                connection.execute(score.delete().where(score.c.animat_id == animat_id, score.c.tick == tick))
                figures = {
                    "episodes": len(returns),
                    "mean_return": fmean(returns),
                    "deviation": pstdev(returns),
                }
                connection.execute(score.insert().values(animat_id=animat_id, tick=tick, **figures))

    def delete(self, animat_id: int) -> None:
        with self._writing() as connection:
            self._delete(connection, self._mine & (animat.c.id == animat_id))

    def _delete(self, connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
        for table in (score, *reversed(TABLES.values())):
            connection.execute(
                table.delete().where(table.c.animat_id.in_(sa.select(animat.c.id).where(chosen)))
            )
        connection.execute(animat.delete().where(chosen))
