"""A database that is only read, beside a running server or without one. The database itself refuses writes."""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from animat.errors import Invalid, Unusable
from animat.storage import revisions
from animat.storage.database import DATABASE_ERRORS, cause_of
from animat.storage.location import describe, existing_location, sqlite_path

QUERY_SECONDS = 30.0


def _open_sqlite(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA query_only = ON")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would make files
    return connection


class Reader:
    def __init__(self, location: str, seconds: float = QUERY_SECONDS) -> None:
        url, self._seconds = existing_location(location), seconds
        self.name, self.path = describe(url), (path := sqlite_path(url))
        options: dict[str, Any] = {"connect_args": {"connect_timeout": 5}}
        if path:
            options = {"creator": lambda: _open_sqlite(path)}
        self._engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool, **options)
        with self.reading() as connection:
            revisions.require_latest(connection, self.name)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent view of the database, for a limited time."""
        try:
            with self._engine.connect() as connection:
                driver: Any = connection.connection.driver_connection
                if self.path:
                    deadline = time.monotonic() + self._seconds
                    driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
                    connection.exec_driver_sql("BEGIN")
                else:
                    limit = f"SET LOCAL statement_timeout = {int(1000 * self._seconds)}"
                    connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {limit}")
                yield connection
        except DATABASE_ERRORS as error:
            raise Unusable(f"db: cannot read {self.name}: {cause_of(error)}") from None

    def rows(self, statement: str, parameters: Mapping[str, object]) -> list[dict[str, Any]]:
        with self.reading() as connection:
            return [dict(row) for row in connection.execute(sa.text(statement), parameters).mappings()]

    def query(self, statement: str, most_rows: int) -> tuple[list[str], list[tuple[Any, ...]]]:
        """A user's one statement, as written. Returns the columns' names and the first rows."""
        with self.reading() as connection:
            driver: Any = connection.connection.driver_connection
            started, cursor = time.monotonic(), driver.cursor()
            try:
                # Prepared, because Postgres then takes only one statement: a second could follow a COMMIT.
                cursor.execute(statement) if self.path else cursor.execute(statement, prepare=True)
                columns = [column[0] for column in cursor.description or ()]
                return columns, cursor.fetchmany(most_rows) if columns else []
            except DATABASE_ERRORS as error:
                late = time.monotonic() - started >= self._seconds * 0.95
                raise Invalid(
                    f"sql: {f'stopped after {self._seconds:g} s' if late else cause_of(error)}"
                ) from None

    def back_up(self, target: Path) -> None:
        """Copies a SQLite database as it is at one instant, journal included."""
        if not self.path:
            raise Unusable("backup: this is for SQLite; for Postgres, use pg_dump")
        try:
            with closing(_open_sqlite(self.path)) as source, closing(sqlite3.connect(target)) as copy:
                source.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")  # so that it is one file
        except sqlite3.Error as error:
            raise Unusable(f"backup: {error}") from None
