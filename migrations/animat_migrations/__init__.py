"""Alembic migrations, the only way that a database gets its schema."""

VERSION_TABLE = "animat_schema_version"  # not Alembic's default, which another program may be using
