"""What an older version of a learner wrote is upgraded, and what a newer one wrote is refused and kept."""

import asyncio
import io
import json
import shutil
import signal
import struct
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np
import pytest
import sqlalchemy as sa

from animat.api.steps import take_steps
from animat.errors import Damaged, Invalid, TooNew, Unavailable
from animat.learning.body import Body, Sensor
from animat.learning.merge.learner import PAIR_REWARD, STATE, Merge
from animat.learning.registry import LEARNERS
from animat.runtime import copying, lifecycle, recovery, states
from animat.runtime.admission import ACTION, SEQUENCE
from animat.runtime.ledger import JOURNAL_FORMAT, Ledger, Turns
from animat.runtime.population import Population
from animat.runtime.residents import Budget
from animat.runtime.upkeep import Limits, Upkeep
from animat.storage.database import Database
from animat.storage.rows import Changes
from animat.storage.schema import TABLES
from animat.storage.store import Store
from animat_client import BatchError, Conflict, InvalidInput
from animat_proto import animat_pb2 as pb
from benchmarks.servers import ServerProcess

BODY = Body(tuple(map(Sensor, "abc")), (), ("x", "y", "z"))
LIFE, TRIAL, UPGRADED = 1, 2, 77
UPGRADE = "from a newer release of Animat; upgrade"


class NextMerge(Merge):
    """Its values are twice as large, it forgets its pairs, and a session's memory has a new first word."""

    version = Merge.version + 1

    def upgrade(self, tables, version):
        assert version == Merge.version
        tables["value"]["q"] *= 2
        return tables | {
            PAIR_REWARD.name: {name: rows[:0] for name, rows in tables[PAIR_REWARD.name].items()}
        }

    def upgrade_memory(self, memory, version):
        assert version == Merge.version
        return np.append(UPGRADED, memory)

    def new_memory(self, seed):
        return np.append(0, super().new_memory(seed))

    @classmethod
    def stepper(cls, learners, memories, rows):
        return super().stepper(learners, [memory[1:] for memory in memories], rows)


class Running:
    """A recovered population in this process, which checkpoints only when it is told to."""

    def __init__(self, database, run):
        self.database, self.run, store = database, run, Store(database, "default")
        journal = store.journal()
        ledger = Ledger(store, Turns(database.journal is database.tables), journal[-1][0] if journal else 0)
        self.population = Population(ledger, Budget(np.inf))
        run(recovery.replay(self.population, journal))
        self._upkeep = Upkeep(self.population, Limits(np.inf, np.inf, np.inf))

    def checkpoint(self):
        self.run(self._upkeep.checkpoint_now())

    def get(self, name="tom"):
        return self.run(self.population.get(name))

    def create(self, name="tom", learner="merge"):
        return self.run(lifecycle.create(self.population, name, BODY, learner, 1, {}, True))

    def open(self, session_id, name=None, restore=b"", animat="tom"):
        options = {"learns": bool(name), "resume": False, "seed": None, "restore": restore}
        return self.run(self.population.open_session(self.get(animat).id, session_id, name, **options))[0]

    def live(self, ticks, session_id=LIFE):
        """Returns the last reply."""
        first = self.run(self.population.session(session_id))[0].state[SEQUENCE] + 1
        request, response = pb.StepRequest(), pb.StepResponse()
        for tick in range(first, first + ticks):
            flags = [flag for place, flag in enumerate("abc") if tick >> place & 1]
            request.ticks.add(session_id=session_id, sequence=tick, flags=flags, reward=tick % 3 - 1)
        self.run(take_steps(self.population, request, response, True))
        assert all(reply.action for reply in response.replies)
        return response.replies[-1]

    def export(self):
        self.run(copying.export(self.population, None, file := io.BytesIO()))
        return file.getvalue()

    def import_(self, data, name):
        self.run(copying.import_(self.population, io.BytesIO(data), name, False, 0))
        return self.get(name)

    def sql(self, statement, **parameters):
        with self.database.tables.writing() as connection:
            result = connection.execute(sa.text(statement), parameters)
            return [tuple(row) for row in result] if result.returns_rows else []

    def rows(self):
        names = "animat", "animat_journal", *(table.name for table in TABLES.values())
        return {name: sorted(self.sql(f"SELECT * FROM {name}"), key=repr) for name in names}


@contextmanager
def running(db, merge=Merge):
    """A release with this merge learner. It ends as a kill does."""
    with pytest.MonkeyPatch.context() as patch, closing(Database(db)) as database, asyncio.Runner() as runner:
        patch.setitem(LEARNERS, "merge", merge)
        yield Running(database, runner.run)


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "db")


def raise_tom(server):
    server.create()
    server.open(LIFE, "life")
    server.live(100)
    server.checkpoint()


def contents(animat):
    """Without what differs between two equal animats: ids and times."""
    tables = animat.snapshot().tables
    tables["session"] = {"state": tables["session"]["state"]}
    return {
        name: sorted(zip(*(rows[column].tolist() for column in sorted(rows)), strict=True), key=repr)
        for name, rows in tables.items()
    }


def test_an_upgrade_is_saved_whole_or_not_at_all(db, monkeypatch):
    with running(db) as old:
        raise_tom(old)
        before, state = old.rows(), old.get().sessions[LIFE].state.copy()
        values, memory = old.get().learner.save()["value"]["q"], old.get().memory_of(old.get().sessions[LIFE])
    assert values.any()
    assert before["animat_pair_reward"]

    def fail_at_the_end(changes, connection, apply=Changes.apply):
        apply(changes, connection)
        raise Unavailable("killed")

    with running(db, NextMerge) as new, monkeypatch.context() as patch:
        upgraded = contents(new.get())
        patch.setattr(Changes, "apply", fail_at_the_end)
        with pytest.raises(Unavailable):
            new.checkpoint()
        assert new.rows() == before
    with running(db, NextMerge) as new:
        new.get()
        new.checkpoint()  # although it has had no tick
        assert new.sql("SELECT learner_version FROM animat") == [(NextMerge.version,)]
        assert new.sql("SELECT state FROM animat_session")[0][0].startswith(states.header(new.get().learner))
        assert not new.rows()["animat_pair_reward"]
    with running(db, NextMerge) as new:
        tom = new.get()
        assert not tom.unsaved
        assert contents(tom) == upgraded
        assert tom.learner.save()["value"]["q"].tolist() == (2 * values).tolist()
        assert tom.memory_of(tom.sessions[LIFE]).tolist() == [UPGRADED, *memory]
        assert tom.sessions[LIFE].state[ACTION] == state[ACTION]


def test_kills_around_an_upgrade_lose_no_tick(tmp_path):
    calm, shaken = str(tmp_path / "calm"), str(tmp_path / "shaken")
    for db in calm, shaken:
        with running(db) as old:
            raise_tom(old)
            old.live(10)
    with running(calm, NextMerge) as new:
        new.live(30)
        expected = contents(new.get())
    for checkpoints in False, True, False:
        with running(shaken, NextMerge) as new:
            new.live(10)
            if checkpoints:
                new.checkpoint()
    with running(shaken, NextMerge) as new:
        assert (new.get().tick, contents(new.get())) == (140, expected)


def edited(export, edit_tables=lambda tables: None, **listed):
    with zipfile.ZipFile(io.BytesIO(export)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        manifest, tables = json.loads(old.read("animat.json")), msgspec.msgpack.decode(old.read("0.msgpack"))
        manifest["animats"][0] |= listed
        edit_tables(tables)
        new.writestr("animat.json", json.dumps(manifest))
        new.writestr("0.msgpack", msgspec.msgpack.encode(tables))
    return file.getvalue()


def test_an_older_export_reads_as_a_migration_would_leave_it(sqlite):
    def in_another_schema(tables):
        del tables[PAIR_REWARD.name], tables["value"]["negative"]
        tables["gone"], tables["value"]["gone"] = {"id": [0]}, tables["value"]["q"]

    with running(sqlite) as old:
        raise_tom(old)
        whole = old.export()
        with pytest.raises(Invalid, match="damaged"):
            old.import_(other := edited(whole, in_another_schema), "refused")
    with running(sqlite, NextMerge) as new:
        assert contents(new.import_(whole, "whole")) == contents(new.get())
        values, known = new.import_(other, "other").learner.save()["value"], new.get().learner.save()["value"]
        assert known["negative"].any()
        assert not values["negative"].any()
        assert values["q"].tolist() == known["q"].tolist()
        assert new.sql("SELECT learner_version FROM animat WHERE name <> 'tom'") == [(NextMerge.version,)] * 2


def test_a_newer_export_is_refused(sqlite):
    with running(sqlite, NextMerge) as new:
        raise_tom(new)
        export = new.export()
    with running(sqlite) as old:
        before = old.rows()
        for newer in export, edited(export, learner="oracle"), edited(export, learner_version=Merge.version):
            with pytest.raises(Invalid, match=UPGRADE) as refused:
                old.import_(newer, "copy")
            assert "damaged" not in str(refused.value)
        assert old.rows() == before


@pytest.mark.parametrize("newer", ["animat", "session"])
@pytest.mark.thorough("postgres")
def test_a_newer_animat_keeps_its_rows_and_its_ticks_while_others_go_on(db, newer):
    with running(db, NextMerge) as new:
        raise_tom(new)
        new.live(10)
        expected = contents(new.get())
        if newer == "session":
            new.sql("UPDATE animat SET learner_version = :version", version=Merge.version)
        before = new.rows()
    for _ in range(2):
        with running(db) as old:
            other = old.create("other")
            old.open(5, "life", animat="other")
            old.live(5, 5)
            old.checkpoint()
            for refused in old.get, old.create, old.export, lambda: old.live(1):
                with pytest.raises(TooNew, match=f"version {NextMerge.version} of the merge.*{UPGRADE}"):
                    refused()
            old.run(lifecycle.delete(old.population, other.id))
            assert old.rows() == before
    with running(db, NextMerge) as new:
        new.sql("UPDATE animat SET learner_version = :version", version=NextMerge.version)
    with running(db, NextMerge) as new:
        assert contents(new.get()) == expected


def test_a_newer_journal_is_refused_unchanged(sqlite):
    with running(sqlite) as server:
        raise_tom(server)
        server.live(1)
        payload = msgspec.msgpack.encode((JOURNAL_FORMAT + 1, "laid out", "otherwise"))
        server.sql("INSERT INTO animat_journal VALUES (1, 99, :payload)", payload=payload)
    with pytest.raises(TooNew, match=f"row 99 of the journal .*{UPGRADE}"), running(sqlite):
        pass
    with closing(Database(sqlite)) as database:
        assert [row[1] == payload for row in Store(database, "default").journal()] == [False, True]


def test_clients_are_told_to_upgrade(sqlite):
    with ServerProcess(sqlite) as process, process.connect() as server:
        newer, other = (server.animat(name, sensors=["a"], actions=["x"], learner="merge") for name in "ab")
        life, lost, trial = newer.session(), newer.session(learn=False), other.session(learn=False)
        life.step(set())
        process.stop(signal.SIGKILL)
        process.sql("UPDATE animat SET learner_version = 99 WHERE name = 'a'")
        process.start()
        with pytest.raises(Conflict, match=f"animat 'a' has version 99 .*{UPGRADE}"):
            server.animat("a")
        with pytest.raises(InvalidInput, match=UPGRADE):
            life.step(set(), reward=0)
        with pytest.raises(BatchError) as batch:
            server.batch([life, lost, trial]).step(np.zeros((3, 1)), reward=np.zeros(3))
        assert {row: UPGRADE in str(error) for row, error in batch.value.errors.items()} == {0: True, 1: True}
        assert trial.sequence == 1


def test_a_clients_state_is_upgraded_or_refused_by_its_own_version(sqlite):
    with running(sqlite) as old:
        raise_tom(old)
        trial = old.open(TRIAL)
        older, memory = old.live(5, TRIAL).state, old.get().memory_of(trial).tolist()
        assert older == old.get().packed_state(trial)
    with running(sqlite, NextMerge) as new:
        for state in older, older + bytes(83):
            trial = new.open(TRIAL, restore=state)
            assert (trial.state[SEQUENCE], new.get().memory_of(trial).tolist()) == (5, [UPGRADED, *memory])
        newer = new.live(1, TRIAL).state
        assert new.open(TRIAL, restore=newer).state[SEQUENCE:].tolist() == trial.state[SEQUENCE:].tolist()
    with running(sqlite) as old:
        for state in newer, older[:8] + struct.pack("<I", states.FORMAT + 1) + older[12:]:
            with pytest.raises(TooNew, match=UPGRADE):
                old.open(TRIAL, restore=state)
        old.sql("UPDATE animat_session SET state = :state", state=older[16:])
    with running(sqlite) as old, pytest.raises(Damaged, match="a session in a known format"):
        old.get()


@pytest.mark.parametrize("learner", ["merge", "forest"])
def test_any_state_from_a_client_is_harmless(sqlite, learner):
    chance, taken = np.random.default_rng(0), 0
    with running(sqlite, NextMerge) as server:
        tom = server.create(learner=learner)
        before, sound = contents(tom), tom.packed_state(server.open(TRIAL))
        for _ in range(300):
            header = sound[:8] + struct.pack("<II", states.FORMAT, chance.integers(tom.learner.version + 2))
            words = chance.integers(-(2**63), 2**63, 150) >> chance.choice([0, 32, 63], 150)
            words[0], words[ACTION - SEQUENCE] = chance.integers(-1, 9), chance.integers(-2, 4)
            state = header * (chance.random() < 0.7) + words.tobytes()
            try:
                server.open(TRIAL, restore=state[: chance.integers(1, chance.choice([100, len(state)]))])
            except (Invalid, TooNew):
                continue
            server.live(2, TRIAL)
            taken += 1
        assert taken > 10
        assert contents(tom) == before


@pytest.mark.parametrize("learner", ["forest", "merge", "forager"])
def test_recorded_actions_stand_where_it_would_now_choose_otherwise(tmp_path, learner):
    def replayed(db):
        with running(db) as server:
            animat = server.get(f"{learner} busy")
            [session], tables = animat.sessions.values(), contents(animat)
            if learner == "merge":
                return session.state[ACTION], tables["value"]
            places = {name: rows for name, rows in tables.items() if name.startswith("explorer")}
            return session.state[ACTION], animat.learner.remembered(0, 1000), places

    fixture = Path(__file__).with_name("0004") / "database.sqlite"
    same, erratic = (str(shutil.copy(fixture, tmp_path / name)) for name in ("same", "erratic"))
    for db in same, erratic:
        with closing(Database(db)) as database, database.tables.writing() as connection:
            # Merges are drawn with the random state that choices use.
            connection.exec_driver_sql(
                "UPDATE animat_setting SET value = '0' WHERE name = 'merge_probability'"
            )
            if db == erratic:
                connection.exec_driver_sql("UPDATE animat_setting SET value = '1' WHERE name = 'exploration'")
                connection.execute(TABLES[STATE.name].update().values(exploration=1))
    assert replayed(erratic) == replayed(same)
