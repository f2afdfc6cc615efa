"""Databases and connections under pressure."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from benchmarks.servers import ServerProcess
from tests.support import SMALL, cat_body, eventually, live_as_cat


def test_32_clients_create_and_step_at_once_on_sqlite(shared_server, population):
    def client(number):
        with shared_server.connect(population=population, retry_for=0) as server:
            animat = server.animat(f"cat {number}", **cat_body(), seed=1)
            with animat.session() as life:
                return tuple(live_as_cat(life, 30)), animat.tick

    with ThreadPoolExecutor(32) as pool:
        [(_, tick)] = set(pool.map(client, range(32)))
    assert tick == 30


@pytest.mark.thorough
def test_200_animats_share_a_few_postgres_connections(postgres):
    with ServerProcess(postgres.new_database()) as process:
        process.sql("CREATE ROLE thrifty LOGIN CONNECTION LIMIT 4 IN ROLE animat")
        process.db = process.db.replace("animat@", "thrifty@")
        process.restart()
        with process.connect(retry_for=0) as server, ThreadPoolExecutor(40) as pool:
            actions = pool.map(
                lambda n: server.animat(f"cat {n}", **SMALL).session().step({"fish"}), range(200)
            )
            assert set(actions) == {"move", "eat"}
        assert process.sql("SELECT count(*) FROM animats") == [(200,)]


def test_ticks_and_checkpoints_go_on_beside_an_open_transaction(own_server):
    with own_server.connect() as server, own_server.engine.connect() as reader:
        tom, query = server.animat("tom", **cat_body()), sa.text("SELECT max(visits) FROM concept_values")
        sqlite = own_server.engine.name == "sqlite"
        reader.exec_driver_sql("BEGIN" if sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        assert reader.scalar(query) == 0
        live_as_cat(tom.session(), 100)
        eventually(lambda: own_server.sql("SELECT tick FROM animats") == [(100,)])
        assert reader.scalar(query) == 0 < own_server.sql(query.text)[0][0]


def test_three_servers_start_on_an_empty_postgres(postgres):
    with ThreadPoolExecutor(3) as pool, ExitStack() as stack:
        for number, process in enumerate(list(pool.map(ServerProcess, [postgres.new_database()] * 3))):
            with stack.enter_context(process).connect(population=f"p{number}") as server:
                server.animat("tom", **SMALL, learner="merge")
        assert process.sql("SELECT count(*) FROM animats") == [(3,)]


FORKING = """
import os, sys, animat_client
life = animat_client.connect(sys.argv[1], population=sys.argv[2]).animat("tom").session()
life.step({"fish"})
if (child := os.fork()) == 0:
    try:
        life.step({"fish"}, reward=0)
    except animat_client.AnimatError as error:
        print(error, flush=True)
    os._exit(0)
os.waitpid(child, 0)
print(life.step({"fish"}, reward=0), life.sequence)
"""


def test_a_forked_child_fails_at_once_and_its_parent_goes_on(shared_server, server, population):
    server.animat("tom", **SMALL)
    command = [sys.executable, "-c", FORKING, shared_server.address, population]
    child, parent = subprocess.run(
        command, capture_output=True, text=True, timeout=60, check=True
    ).stdout.splitlines()
    assert "after a fork" in child
    assert parent in ("move 2", "eat 2")


def test_a_stream_outlasts_five_keepalive_periods(shared_server, population):
    with shared_server.connect(population=population, retry_for=0) as server:
        life = server.animat("tom", **SMALL).session()
        life.step({"fish"})
        time.sleep(10.5)
        life.step({"fish"}, reward=0)
        assert life.sequence == 2


def test_no_thread_is_left_when_the_server_has_ended_100_streams(tmp_path):
    with ServerProcess(str(tmp_path / "db")) as process, process.connect(retry_for=120) as server:
        life = server.animat("tom", **SMALL, learner="merge").session()
        life.step({"fish"})
        threads = threading.active_count()
        for _ in range(100):
            # The server takes this for another's claim, and ends the population's streams.
            process.sql("UPDATE animat_population SET epoch = epoch + 1")
            life.step({"fish"}, reward=0)
        assert process.sql("SELECT epoch FROM animat_population") == [(201,)]
        eventually(lambda: threading.active_count() <= threads)
