"""Opening a database: its URL, its connections, its one server, and its migrations."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files

import filelock
import psycopg
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from animat.errors import Unusable
from animat.storage.location import lock_path, parse_location, sqlite_path
from animat_migrations import VERSION_TABLE

DATABASE_ERRORS = (sa.exc.SQLAlchemyError, sqlite3.Error, psycopg.Error)

_MIGRATION_LOCK = int.from_bytes(b"animat")  # the key of a Postgres advisory lock

# These keep a lost connection, or a paused server's open transaction, from blocking anyone for long.
_POSTGRES_CONNECTION = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
_POSTGRES_TRANSACTION = (
    "BEGIN; SET LOCAL lock_timeout = '8s'; SET LOCAL idle_in_transaction_session_timeout = '5s'"
)


class Database:
    """A migrated database. One thread at a time may write, and any may read."""

    def __init__(self, location: str) -> None:
        self.url = parse_location(location)
        self.path = sqlite_path(self.url)
        self._resources = ExitStack()
        self._writer: sa.Connection | None = None
        try:
            self._open()
        except (*DATABASE_ERRORS, OSError) as error:
            self.close()
            raise Unusable(f"db: cannot use {self}: {cause_of(error)}") from None
        except BaseException:
            self.close()
            raise

    def __str__(self) -> str:
        return str(self.path or self.url.set(drivername="postgresql", query={}))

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
        stated = self.url.query
        options = {} if self.path else {k: v for k, v in _POSTGRES_CONNECTION.items() if k not in stated}
        self._engine = sa.create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",  # transactions are begun by hand, as SQLite needs BEGIN IMMEDIATE
            pool_size=3,
            max_overflow=0,
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args=options,
        )
        self._resources.callback(self._engine.dispose)
        sa.event.listen(self._engine, "connect", _prepare_sqlite if self.path else _prepare_postgres)
        self._migrate()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(files("animat_migrations")).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        with self.writing() as connection:
            if not self.path:
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            found = MigrationContext.configure(
                connection, opts={"version_table": VERSION_TABLE}
            ).get_current_revision()
            if found is not None and found not in known:
                raise Unusable(
                    f"db: {self} has schema {found!r}, from a newer release of Animat; upgrade to use it"
                )
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    @property
    def writer(self) -> sa.Connection:
        """The one writing connection: SQLite before 3.51.3 can corrupt a file that two write to."""
        if self._writer is None:
            self._writer = self._engine.connect()
        return self._writer

    def reset_writer(self) -> None:
        """Drops the writing connection, and with it any transaction that a failure left open."""
        if self._writer is not None:
            self._writer.invalidate()
            self._writer.close()
            self._writer = None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        try:
            self.writer.exec_driver_sql("BEGIN IMMEDIATE" if self.path else _POSTGRES_TRANSACTION)
            yield self.writer
            self.writer.exec_driver_sql("COMMIT")
        except BaseException:
            self.reset_writer()
            raise

    def reading(self) -> sa.Connection:
        return self._engine.connect()

    def close(self) -> None:
        self.reset_writer()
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
