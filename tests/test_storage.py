"""The storage layer's guarantees, the same on SQLite and on Postgres."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from animat.errors import Unavailable, Unusable
from animat.learning.tables import Table
from animat.runtime.live import LiveAnimat
from animat.storage.database import Database
from animat.storage.location import parse_location
from animat.storage.rows import Changes, compare
from animat.storage.schema import TABLES, metadata
from animat.storage.store import Store
from animat_client import Category, Flag, Need, Number
from animat_migrations import VERSION_TABLE
from benchmarks.embedded import Embedded
from tests.support import VALUE_LEARNERS


@pytest.fixture
def database(db):
    with closing(Database(db)) as opened:
        yield opened


def subject(learner="merge"):
    sensors = {"wolf": Flag(), "item": Category(["key", "gem"]), "far": Number(0, 1, 3)}
    return Embedded(sensors, ["x", "y"], {"food": Need(), "fear": Need(best=0)}, learner=learner)


def live(animat, ticks, seed):
    chance, life, actions = np.random.default_rng(seed), animat.sessions(), []
    sensors = np.zeros(3)
    for _ in range(ticks):
        paid = bool(actions) and actions[-1] == (sensors[0] and sensors[2] > 0.5)
        sensors = np.array([chance.integers(2), chance.integers(2), chance.random()])
        actions.append(life.tick(sensors, chance.random(2), reward={"food": paid - 0.5, "fear": 0.1}))
    return actions


def listed(tables):
    return {
        name: sorted(zip(*(rows[c].tolist() for c in sorted(rows)), strict=True), key=repr)
        for name, rows in tables.items()
    }


def test_the_migrated_schema_equals_the_models(database):
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        for table in metadata.tables.values():  # Alembic does not compare primary keys
            key = sa.inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]


@pytest.mark.parametrize("learner", VALUE_LEARNERS)
def test_an_animat_loaded_from_its_checkpoints_goes_on_as_the_original(database, learner):
    store, original = Store(database, "default"), subject(learner)
    saved = original.live.snapshot().tables
    record = store.create([(original.live.record, saved)])[0]
    for seed in range(4):
        live(original, 150, seed)
        changes, latest = Changes(), original.live.snapshot().tables
        changes.add(record.id, saved, latest)
        store.save([replace(record, tick=original.live.tick)], changes)
        saved = latest

    copy = subject(learner)
    copy.live = LiveAnimat.load(store, store.find(record.id))
    assert (copy.live.body, copy.live.tick) == (original.live.body, 600)
    assert listed(copy.live.snapshot().tables) == listed(saved)
    assert live(copy, 300, 9) == live(original, 300, 9)


def test_deleting_leaves_no_row_and_frees_no_id(database):
    store, animat = Store(database, "default"), subject()
    live(animat, 200, 0)
    first = store.create([animat.live.snapshot()])[0]
    Store(database, "other").delete(first.id)
    assert store.find(first.id) == first
    store.delete(first.id)
    with database.reading() as connection:
        assert not any(
            connection.scalar(sa.select(sa.func.count()).select_from(table)) for table in TABLES.values()
        )
    assert store.create([(animat.live.record, {})])[0].id > first.id


def test_a_failed_checkpoint_writes_nothing(database):
    store, animat, changes = Store(database, "default"), subject(), Changes()
    tables = animat.live.snapshot().tables
    record = store.create([(animat.live.record, tables)])[0]
    changes.add(
        record.id, {}, {"value": tables["value"] | {"concept_id": tables["value"]["concept_id"] + 999}}
    )
    with pytest.raises(sa.exc.IntegrityError):
        store.save([replace(record, tick=5)], changes)
    assert store.find(record.id).tick == 0


def test_the_journal_keeps_its_order_and_is_trimmed_by_population(database):
    ours, theirs = Store(database, "ours"), Store(database, "theirs")
    for position in 1, 2, 3:
        ours.append(position, bytes([0, position]))
        theirs.append(position, b"x")
    ours.trim_journal(after=1, through=2)
    assert ours.journal() == [(1, b"\0\1"), (3, b"\0\3")]
    assert len(theirs.journal()) == 3


def test_a_former_owner_cannot_write(database):
    former, owner = Store(database, "default"), Store(database, "default")
    for write in (
        lambda: former.append(1, b"x"),
        lambda: former.create([subject().live.snapshot()]),
        former.check_owner,
    ):
        with pytest.raises(Unavailable, match="taken over"):
            write()
    assert (owner.journal(), owner.page(0, 10)) == ([], [])


def test_commits_are_flushed_even_if_the_database_says_otherwise(db):
    postgres = db.startswith("postgres")
    with closing(Database(f"{db}?options=-csynchronous_commit=off" if postgres else db)) as database:
        setting = database.journal.connection.exec_driver_sql(
            "SHOW synchronous_commit" if postgres else "PRAGMA synchronous"
        )
        assert setting.scalar() == ("on" if postgres else 2)


def test_other_programs_versions_are_left_alone_and_a_newer_schema_is_refused(db):
    engine = sa.create_engine(parse_location(db), poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num")
        Database(db).close()
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
        with pytest.raises(Unusable, match="newer release"):
            Database(db)
        versions = connection.exec_driver_sql(f"SELECT * FROM alembic_version, {VERSION_TABLE}")
        assert versions.all() == [("theirs", "9999")]


small_tables = st.dictionaries(st.tuples(st.integers(0, 3), st.integers(0, 3)), st.integers(0, 1))


@given(small_tables, small_tables)
def test_comparing_finds_exactly_the_changed_and_the_gone(old, new):
    def rows(table):
        return dict(
            zip("abv", np.array([(*key, v) for key, v in table.items()], int).reshape(-1, 3).T, strict=True)
        )

    changed, gone = compare(Table("t", ("a", "b"), {"v": int}), rows(old), rows(new))
    assert {list(new)[row] for row in changed} == {key for key in new if old.get(key) != new[key]}
    assert {list(old)[row] for row in gone} == old.keys() - new.keys()
