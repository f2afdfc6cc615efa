"""The `animat` command, run as a user runs it."""

import re
import subprocess

import pytest

from animat_client import ServerUnavailable, connect
from benchmarks.servers import ANIMAT, free_port
from tests.support import animat, assert_refused, eventually


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["serve", "--db", "mysql://me:hunter2@127.0.0.1/db"], "db: expected a file path or postgresql://"),
        (["serve", "--db", "postgresql://me:hunter2@127.0.0.1:{port}/db"], "db: cannot use postgresql://me:"),
        (["serve", "--db", "no/such/folder.db"], "db: expected a file in an existing folder"),
        (["serve", "--db", "notes.txt"], "notes.txt: file is not a database"),
        (["serve", "--listen", "7420"], "listen: expected HOST:PORT"),
        (["run", "Nowhere-v0"], "ENV_ID: .*Nowhere"),
        (["run", "FrozenLake-v1", "--set", "discount"], "--set: expected"),
        (["run", "FrozenLake-v1", "--set", "discount=high"], "setting 'discount'"),
        (["run", "FrozenLake-v1", "--db", "notes.txt"], "file is not a database"),
        (["run", "Pendulum-v1"], "DiscretizeAction"),
    ],
)
def test_bad_input_gets_one_clear_line(tmp_path, arguments, message):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database\n" * 100)
    assert_refused(animat(tmp_path, *(argument.format(port=free_port()) for argument in arguments)), message)
    assert notes.read_text() == "not a database\n" * 100


def test_a_second_server_on_a_port_or_a_file_exits(tmp_path, shared_server):
    assert_refused(animat(tmp_path, "serve", ANIMAT_LISTEN=shared_server.address), "the port is in use")
    assert_refused(
        animat(tmp_path, "serve", "--listen", "127.0.0.1:0", ANIMAT_DB=shared_server.db), "another server"
    )


@pytest.mark.thorough("postgres")
def test_runs_go_side_by_side_and_resume(tmp_path, db):
    common = ["--db", db, "--episodes", "2"]
    runs = [
        subprocess.Popen(
            [*ANIMAT, "run", world, "--name", name, "--ticks", ticks, *common], stdout=subprocess.DEVNULL
        )
        for world, name, ticks in [("FrozenLake-v1", "short", "10"), ("Taxi-v4", "long", "1000")]
    ]
    assert [run.wait() for run in runs] == [0, 0]
    again = animat(tmp_path, "run", "Taxi-v4", "--name", "long", "--ticks", "10", *common)
    assert re.search(r"Resuming 'long' at tick 1,0\d\d.*mean return", again.stdout, re.DOTALL), again.stderr
    eventually(lambda: not list(tmp_path.glob("*.address")))


def test_a_run_joins_the_server_that_holds_its_database(tmp_path, shared_server, server, population):
    options = ["--db", shared_server.db, "--population", population, "--seed", "4", "--learner", "merge"]
    proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": "", "NO_PROXY": ""}
    result = animat(
        tmp_path,
        "run",
        "animat/Cat-v0",
        "--name",
        "tom",
        "--ticks",
        "5",
        "--episodes",
        "0",
        "--set",
        "omega=0.5",
        *options,
        **proxy,
    )
    assert result.returncode == 0, result.stderr
    tom = server.animat("tom")
    assert (tom.seed, tom.learner, tom.settings["omega"], tom.tick) == (4, "merge", 0.5, 6)


def test_a_client_gives_up_when_no_server_comes():
    with (
        connect(f"127.0.0.1:{free_port()}", retry_for=0.2) as server,
        pytest.raises(ServerUnavailable, match="animat serve"),
    ):
        server.animat("tom")


@pytest.mark.thorough
def test_the_demo_cat_outlives_a_random_one(tmp_path):
    result = animat(tmp_path, "demo")
    assert result.returncode == 0, result.stderr
    killed_at, resumed_at = re.findall(r"at tick ([\d,]+\d)", result.stdout)
    trained, random = map(int, re.search(r"trained cat (\d+), a random cat (\d+)", result.stdout).groups())
    assert killed_at == resumed_at
    assert "fish AND green" in result.stdout
    assert trained > 3 * random
    assert list(tmp_path.iterdir()) == []
