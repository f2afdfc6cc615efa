"""What the `--db` option means."""

from pathlib import Path

import sqlalchemy as sa

from animat.errors import Unusable

_EXPECTED = "db: expected a file path or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


def parse_location(location: str) -> sa.URL:
    try:
        url = sa.make_url(location) if "://" in location else sa.URL.create("sqlite", database=location)
    except (sa.exc.ArgumentError, ValueError):
        raise Unusable(f"{_EXPECTED}, got a URL that cannot be parsed") from None  # it may hold a password
    backend = url.get_backend_name().lower()
    if backend in ("postgresql", "postgres"):
        if "@" in (url.host or ""):
            raise Unusable(f"{_EXPECTED}; write an @ in the password as %40")
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise Unusable(f"{_EXPECTED}, got a {backend!r} URL")
    if url.database in (None, "", ":memory:"):
        raise Unusable(f"{_EXPECTED}; a database in memory would lose what animats learn")
    return sa.URL.create("sqlite", database=str(Path(url.database).expanduser().resolve()))


def existing_location(location: str) -> sa.URL:
    """For a command that must not make an empty database of a mistyped path."""
    url = parse_location(location)
    if (path := sqlite_path(url)) and not path.is_file():
        raise Unusable(f"db: there is no file {path}")
    return url


def describe(url: sa.URL) -> str:
    """For messages, without the password."""
    return str(sqlite_path(url) or url.set(drivername="postgresql", query={}))


def sqlite_path(url: sa.URL) -> Path | None:
    return Path(url.database) if url.drivername == "sqlite" and url.database else None


def lock_path(database: Path) -> Path:
    """The file that a SQLite database's server keeps locked."""
    return database.with_name(f"{database.name}.lock")


def address_path(database: Path) -> Path:
    """The file where a SQLite database's server says how to reach it."""
    return database.with_name(f"{database.name}.address")
