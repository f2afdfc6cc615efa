"""Which migration a database is at."""

from functools import cache
from importlib.resources import files

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from animat.errors import Unusable
from animat_migrations import VERSION_TABLE

CURRENT = f"(SELECT version_num FROM {VERSION_TABLE})"


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("animat_migrations")).replace("%", "%%"))
    return config


@cache
def known() -> list[str]:
    """The latest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _known_revision(connection: sa.Connection, name: str) -> str | None:
    found = MigrationContext.configure(
        connection, opts={"version_table": VERSION_TABLE}
    ).get_current_revision()
    if found is not None and found not in known():
        raise Unusable(f"db: {name} has schema {found!r}, from a newer release of Animat; upgrade to use it")
    return found


def upgrade(connection: sa.Connection, name: str) -> None:
    _known_revision(connection, name)
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, "head")


def require_latest(connection: sa.Connection, name: str) -> None:
    if (found := _known_revision(connection, name)) != known()[0]:
        state = "has no animats" if found is None else "is from an older release"
        raise Unusable(f"db: {name} {state}; `animat serve` prepares it")


def rewrite(connection: sa.Connection) -> None:
    """A write that changes nothing, but that SQLite cannot skip."""
    for value in "version_num || '.'", "rtrim(version_num, '.')":
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = {value}")
