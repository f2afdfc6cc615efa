"""Kills, a full disk and a failing database: every answered tick is stored, and counts once."""

import random
import resource
import socket
import threading
import time
from contextlib import suppress

import psycopg
import pytest

from animat_client import Damaged, ServerUnavailable
from benchmarks.servers import ServerProcess
from tests.faults.crowd import FULL, Crowd
from tests.support import SMALL, Monitored, cat_body, eventually, live_as_cat


@pytest.mark.timeout(3600)
def test_kills_at_random_moments_under_16_clients(own_server):
    chance = random.Random(0)
    with Crowd(own_server.address, 16, populations=2) as crowd:
        for _ in range(200 if FULL else 2):
            own_server.restart()
            if chance.random() < 0.7:  # otherwise the kill falls in recovery
                crowd.wait_for_progress(1)
            time.sleep(chance.expovariate(3))
        crowd.wait_for_progress()


@pytest.mark.skipif(
    not hasattr(resource, "prlimit"), reason="it needs Linux to limit another process's files"
)
def test_nothing_is_answered_while_the_disk_is_full_and_then_it_recovers(tmp_path):
    def limit_files(size):
        resource.prlimit(process.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Monitored(str(tmp_path / "db")) as process, Crowd(process.address, 4) as crowd:
        for kill in False, True:
            limit_files(0)
            eventually(lambda: not process.is_healthy())
            answered = crowd.ticks()
            time.sleep(1)
            assert crowd.ticks() == answered
            process.restart() if kill else limit_files(resource.RLIM_INFINITY)
            crowd.wait_for_progress()
            eventually(process.is_healthy)


def test_postgres_restarts_during_commits(postgres):
    with Monitored(postgres.new_database()) as process, Crowd(process.address, 4, pause=0) as crowd:
        for _ in range(10 if FULL else 1):
            postgres.stop()
            eventually(lambda: not process.is_healthy())
            postgres.start()
            crowd.wait_for_progress(30)
            eventually(process.is_healthy)


class Relay:
    """Stands between a server and its Postgres, and loses the answer to a commit that succeeded."""

    def __init__(self, port):
        self._port, self._listener, self.lose_next = port, socket.create_server(("127.0.0.1", 0)), None
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._port))
            for pair in ends, ends[::-1]:
                threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, target):
        with suppress(OSError), source:
            while data := source.recv(1 << 16):
                # The end of a statement, and then "ready, in no transaction".
                if (tag := self.lose_next) and data.endswith(tag + b"\0Z\0\0\0\5I"):
                    self.lose_next = None
                    break
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


def test_a_commit_whose_outcome_is_unknown_counts_once(postgres):
    def epoch():
        return process.sql("SELECT epoch FROM animat_population")

    relay, db = Relay(postgres.port), postgres.new_database()
    with (
        ServerProcess(db.replace(f":{postgres.port}/", f":{relay.port}/")) as process,
        Crowd(process.address, 4) as crowd,
    ):
        for of_journal_or_checkpoint in [b"INSERT 0 1", b"COMMIT"] * (10 if FULL else 1):
            claims = epoch()
            while epoch() == claims:  # the answer that is lost may be a reader's
                relay.lose_next = of_journal_or_checkpoint
                eventually(lambda: relay.lose_next is None)
                crowd.wait_for_progress(10)


@pytest.mark.thorough
def test_a_writer_that_stalls_inside_a_statement_does_not_block_a_claim(postgres):
    with ServerProcess(postgres.new_database()) as process, process.connect() as server:
        tom = server.animat("tom", **SMALL, learner="merge")
        stalled = psycopg.pq.PGconn.connect(process.db.encode())
        stalled.enter_pipeline_mode()
        stalled.send_query_params(b"SELECT 1 FROM animat_population FOR SHARE", None)
        stalled.send_flush_request()
        stalled.flush()
        stalled.get_result()
        process.restart()
        assert tom.tick == 0


def test_a_server_whose_database_is_migrated_stops_and_writes_nothing(own_server):
    def contents():
        return [
            own_server.sql(f"SELECT * FROM {table}")
            for table in ("animat", "animat_journal", "animat_population")
        ]

    with own_server.connect(retry_for=1) as server:
        life = server.animat("tom", **SMALL, learner="merge").session()
        life.step({"fish"})
        own_server.sql("UPDATE animat_schema_version SET version_num = 'later'")
        before = contents()
        with pytest.raises(ServerUnavailable):
            life.step({"fish"}, reward=1)
        assert own_server.process.wait(30) == 1
        assert contents() == before
        assert "from a newer release" in own_server.log()


BREAK_CONSOLIDATIONS = """
from animat.learning.forest import consolidation
real = consolidation.consolidate
consolidation.consolidate = lambda experience, model, terms: real(experience, model, terms) if terms.discount else 1 / 0
"""


def test_an_animat_whose_consolidation_fails_fails_alone(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(BREAK_CONSOLIDATIONS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with ServerProcess(str(tmp_path / "db")) as process, process.connect(retry_for=0) as server:
        well = server.animat("well", **cat_body()).session()
        with pytest.raises(Damaged, match="animat 'hurt' cannot learn"):
            live_as_cat(server.animat("hurt", **cat_body(), discount=0).session(), 50)
        live_as_cat(well, 50)
        assert "ZeroDivisionError" in process.log()
