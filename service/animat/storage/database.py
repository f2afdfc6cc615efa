"""Opening a database: its URL, its connections, its one server, and its migrations."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import filelock
import psycopg
import sqlalchemy as sa

from animat.errors import Unusable
from animat.storage import revisions
from animat.storage.location import address_path, describe, lock_path, parse_location, sqlite_path

DATABASE_ERRORS = (sa.exc.SQLAlchemyError, sqlite3.Error, psycopg.Error)

_MIGRATION_LOCK = int.from_bytes(b"animat")  # the key of a Postgres advisory lock

# These keep a lost connection, or a paused server's open transaction, from blocking anyone for long.
_POSTGRES_CONNECTION = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
_POSTGRES_TRANSACTION = (
    "BEGIN; SET LOCAL lock_timeout = '8s'; SET LOCAL idle_in_transaction_session_timeout = '5s';"
    # Foreign keys keep their plans. One made while a table was small would scan all of it for each row.
    "SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
)


class Lane:
    """A writing connection, for one thread at a time."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._connection: sa.Connection | None = None
        self.failed = False  # the last write did

    @property
    def connection(self) -> sa.Connection:
        if self._connection is None:
            self._connection = self._engine.connect()
        return self._connection

    def reset(self, cause: BaseException | None = None) -> None:
        """Drops the connection, and with it any transaction that a failure left open."""
        self.failed = self.failed or isinstance(cause, DATABASE_ERRORS)
        if self._connection is not None:
            self._connection.invalidate()
            self._connection.close()
            self._connection = None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        try:
            begin = "BEGIN IMMEDIATE" if self._engine.name == "sqlite" else _POSTGRES_TRANSACTION
            self.connection.exec_driver_sql(begin)
            yield self.connection
            self.connection.exec_driver_sql("COMMIT")
        except BaseException as error:
            self.reset(error)
            raise


class Database:
    """A migrated database. Any thread may read.

    The journal has a lane of its own, so that ticks need not wait for a checkpoint. Not so with SQLite,
    which has one writer at a time, and before 3.51.3 can corrupt a file that two connections write to.
    """

    def __init__(self, location: str) -> None:
        self.url = parse_location(location)
        self.path = sqlite_path(self.url)
        self._resources = ExitStack()
        try:
            self._open()
        except (*DATABASE_ERRORS, OSError) as error:
            self.close()
            raise Unusable(f"db: cannot use {self}: {cause_of(error)}") from None
        except BaseException:
            self.close()
            raise

    def __str__(self) -> str:
        return describe(self.url)

    def _open(self) -> None:
        if self.path:
            if not self.path.parent.is_dir() or self.path.is_dir():
                raise Unusable(f"db: expected a file in an existing folder, got {self.path}")
            try:
                self._resources.enter_context(
                    filelock.FileLock(lock_path(self.path), timeout=0, thread_local=False)
                )
            except filelock.Timeout:
                raise Unusable(
                    f"db: another server is using {self.path}; a SQLite file can have only one"
                ) from None
            address_path(self.path).unlink(missing_ok=True)  # left by a server that was killed
        stated = self.url.query
        options = {} if self.path else {k: v for k, v in _POSTGRES_CONNECTION.items() if k not in stated}
        self._engine = sa.create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",  # transactions are begun by hand, as SQLite needs BEGIN IMMEDIATE
            pool_size=4,
            max_overflow=0,
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args=options,
        )
        self._resources.callback(self._engine.dispose)
        sa.event.listen(self._engine, "connect", _prepare_sqlite if self.path else _prepare_postgres)
        self.tables = Lane(self._engine)
        self.journal = self.tables if self.path else Lane(self._engine)
        self._resources.callback(self.tables.reset)
        self._resources.callback(self.journal.reset)
        self._migrate()

    def _migrate(self) -> None:
        with self.tables.writing() as connection:
            if not self.path:
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            revisions.upgrade(connection, str(self))

    def reading(self) -> sa.Connection:
        return self._engine.connect()

    def check(self, writing: bool) -> None:
        """Raises if it cannot be read or, if asked, written."""
        with self.reading() as connection:
            revisions.require_latest(connection, str(self))
        if writing:
            with self.tables.writing() as connection:
                revisions.rewrite(connection)
            self.tables.failed = self.journal.failed = False

    @property
    def is_failing(self) -> bool:
        return self.tables.failed or self.journal.failed

    def close(self) -> None:
        self._resources.close()


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    # With WAL, anything less than FULL can lose answered ticks when the power fails.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")


def _prepare_postgres(connection: sqlite3.Connection, _record: object) -> None:
    # A database's default of `off` would answer ticks before they are on disk. Stricter values stay.
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )
    connection.commit()


def cause_of(error: BaseException) -> str:
    """The driver's own words, without the statement."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]
