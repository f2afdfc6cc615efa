"""The commands that inspect, keep and change animats."""

import csv
import io
import json
import subprocess
import sys
from functools import partial

import pytest

from animat.errors import Invalid
from animat.storage.reader import Reader
from benchmarks.servers import ServerProcess
from tests.support import SMALL, animat, assert_refused, cat_body, live_as_cat, stored

AWKWARD = ["=1+1", "<script>'\";--", "\x1b[31m[bold]猫\u202e"]


@pytest.fixture
def run(tmp_path, shared_server, population):
    return partial(animat, tmp_path, ANIMAT_DB=shared_server.db, ANIMAT_POPULATION=population)


def as_json(run, *arguments):
    result = run(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_an_animat_is_inspected_copied_changed_and_deleted(run, server):
    tom = server.animat("tom", **cat_body(), seed=1, discount=0.9)
    with tom.session("life") as life:
        last = live_as_cat(life, 1500)[-1]
    assert as_json(run, "show", "tom")["settings"]["discount"] == 0.9
    assert as_json(run, "concepts", "tom", "--containing", "fish AND")[0]["concept"].count("fish AND") == 1
    assert "It chooses 'eat'" in run("explain", "tom", "fish", "green", "--need", "energy=0.5").stdout
    assert as_json(run, "explain", "tom", "--session", "life")["action"] == last

    as_json(run, "export", "tom", "tom.animat")
    assert_refused(run("export", "tom.animat"), "exists; give --force")
    as_json(run, "import", "tom.animat", "--name", "twin")
    as_json(run, "fork", "twin", "kitten", "--seed", "2")
    as_json(run, "set", "kitten", "discount=0.5", "--add-sensor", "heat=0..40", "--add-action", "purr")
    kitten = server.animat("kitten", seed=2, discount=0.5)
    assert (kitten.sensors["heat"].high, kitten.actions[-1]) == (40, "purr")

    assert run("delete", "tom", typed="n\n").returncode == 1
    assert run("delete", "twin", typed="y\n").returncode == 0
    assert as_json(run, "list") == [
        {"name": name, "learner": "forest", "tick": 1500} for name in ("tom", "kitten")
    ]
    assert_refused(run("show", "twin"), "no animat 'twin'")


def test_awkward_names_stay_text(run, server, population):
    with server.animat(AWKWARD[2], sensors=AWKWARD, actions=AWKWARD, seed=1).session() as life:
        for tick in range(90):
            life.step({AWKWARD[tick % 3]}, reward=tick % 3)
    for arguments in (
        ["list"],
        *([command, AWKWARD[2]] for command in ("show", "concepts", "explain", "history")),
    ):
        text = run(*arguments).stdout
        assert "[bold]猫" in text
        assert not {"\x1b", "\u202e"} & set(text)
    cells = {cell for row in csv.reader(io.StringIO(text)) for cell in row}
    assert {"'=1+1", AWKWARD[1]} <= cells
    assert "=1+1" not in cells
    query = f"SELECT sensor FROM sensor_importance WHERE population = '{population}'"
    assert {row["sensor"] for row in as_json(run, "sql", query)} == set(AWKWARD)


def test_the_database_refuses_writes_and_stops_endless_queries(own_server, tmp_path):
    with own_server.connect() as server:
        server.animat("tom", **SMALL, learner="merge")
    assert_refused(animat(tmp_path, "sql", "UPDATE animat SET tick = 9", "--db", own_server.db), "read-?only")
    for statement in (
        "COMMIT; UPDATE animat SET tick = 9",
        "WITH gone AS (DELETE FROM animat_value RETURNING 1) SELECT 1",
        "DROP VIEW animats",
        f"VACUUM INTO '{tmp_path}/copy'",
    ):
        with pytest.raises(Invalid):
            Reader(own_server.db).query(statement, 1)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    with pytest.raises(Invalid, match=r"stopped after 0\.3 s"):
        Reader(own_server.db, 0.3).query(endless, 1)
    assert own_server.sql("SELECT tick FROM animats") == [(0,)]
    assert not (tmp_path / "copy").exists()


def test_a_backup_of_a_live_database_is_served_and_goes_on(shared_server, server, population, run, tmp_path):
    tom = server.animat("tom", **cat_body(), seed=1)
    live_as_cat(life := tom.session("life"), 200)
    assert run("backup", "copy.db").returncode == 0
    with ServerProcess(str(tmp_path / "copy.db")) as copy, copy.connect(population=population) as restored:
        twin = restored.animat("tom")
        assert live_as_cat(twin.session("life", resume=True), 100) == live_as_cat(life, 100)
        assert stored(copy, twin) == stored(shared_server, tom)


def test_scores_are_kept_as_a_run_goes(run, shared_server, population):
    assert (
        run("run", "FrozenLake-v1", "--ticks", "90", "--eval-every", "30", "--episodes", "2").returncode == 0
    )
    assert (
        shared_server.sql("SELECT episodes FROM evaluation_scores WHERE population = :p", p=population)
        == [(2,)] * 3
    )


def test_help_loads_nothing_heavy():
    check = "import sys, animat.cli.main; assert not {'numpy', 'sqlalchemy', 'grpc'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("demo", "expected"),
    [(["explorer"], "The route arrived"), (["meadow", "--steps", "300", "--clients", "2"], "starts 2")],
)
@pytest.mark.thorough("arrived")
def test_the_other_demos(tmp_path, demo, expected):
    result = animat(tmp_path, "demo", *demo)
    assert expected in result.stdout, result.stdout + result.stderr
