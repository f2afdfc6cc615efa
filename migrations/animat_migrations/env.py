"""Runs the migrations inside the caller's transaction, on the connection that it supplies."""

from alembic import context

from animat_migrations import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=context.config.attributes.get("metadata"),
    version_table=VERSION_TABLE,
)
context.run_migrations()
