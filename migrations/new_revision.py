"""Drafts the next migration from the difference between the latest schema and the models.

Usage: python migrations/new_revision.py 0002 "What it adds". Read the draft: views are not compared.
"""

import sys
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from animat.storage.schema import metadata

if __name__ == "__main__":
    revision, message = sys.argv[1:]
    with sa.create_engine("sqlite://").begin() as connection:
        config = Config(attributes={"connection": connection, "metadata": metadata})
        config.set_main_option("script_location", str(Path(__file__).with_name("animat_migrations")))
        command.upgrade(config, "head")
        command.revision(config, message, autogenerate=True, rev_id=revision)
