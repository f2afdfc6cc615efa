"""Creating, opening, changing and deleting animats and their sessions."""

import subprocess
import sys

import numpy as np
import pytest

from animat_client import Category, Conflict, Flag, InvalidInput, Need, NotFound, Number
from tests.support import SMALL, VALUE_LEARNERS, cat_body, live_as_cat, stored, values_of


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sensors": ["fish", "fish"]}, "sensors: expected each name once"),
        ({"sensors": "fish"}, "sensors: expected a list"),
        ({"sensors": ["a\0b"]}, "sensors: expected 1 to 200 characters without NUL"),
        ({"sensors": {"x": Number(1, 1)}}, "sensor 'x': expected finite low < high"),
        ({"sensors": {"x": Number(0, 1, [0.5, 0.2])}}, "sensor 'x': expected finite, rising"),
        ({"sensors": {"x": Number(0, 1, [])}}, "sensor 'x': expected either"),
        ({"sensors": {"x": Category([])}}, "values of sensor 'x'"),
        ({"sensors": {"x": Flag}}, "sensor 'x': expected a name with Flag"),
        ({"sensors": {f"x{n}": Number(0, 1, 16_000) for n in range(5000)}}, "at most 16384 readings"),
        ({"needs": {"heat": Need(best=2)}}, "need 'heat': expected a best level"),
        ({"actions": []}, "actions: expected 1 to 1024"),
        ({"learner": "oracle"}, "learner: expected one of"),
        ({"seed": -1}, "seed: expected"),
        ({"seed": 1.5}, "seed: expected"),
        ({"discount": 1.5}, "setting 'discount'"),
        ({"discount": float("nan")}, "setting 'discount'"),
        ({"discout": 0.9}, "unknown 'discout'; expected any of discount"),
    ],
)
def test_a_bad_declaration_is_named_and_creates_nothing(server, change, message):
    with pytest.raises(InvalidInput, match=message):
        server.animat("tom", **SMALL | change)
    assert list(server.animats()) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sensors": ["fish", "red"]}, "stated but not stored: 'red'.*stored but not stated: 'green'"),
        (
            {"sensors": {"fish": Flag(), "green": Number(0, 1)}},
            "'green' is stated as a number.*stored as a flag",
        ),
        ({"needs": {"energy": Need(best=0)}}, "best at 0.0, stored as best at 1.0"),
        ({"learner": "surprise"}, "learner is stated as 'surprise', stored as 'merge'"),
        ({"seed": 2}, "seed is stated as 2, stored as 1"),
        ({"discount": 0.5}, "discount is stated as 0.5, stored as 0.9"),
    ],
)
def test_a_disagreement_shows_both_sides(server, change, message):
    server.animat("tom", **SMALL, learner="merge", seed=1)
    with pytest.raises(Conflict, match=message):
        server.animat("tom", **SMALL | change)


def test_a_name_alone_only_opens(server):
    with pytest.raises(NotFound, match="no animat 'tom'"):
        server.animat("tom")
    made = server.animat("tom", sensors={"x": Number(0, 1, cuts=9)}, actions=["go"])
    opened = server.animat("tom")
    assert (opened.id, opened.seed) == (made.id, made.seed)
    assert opened.sensors == {"x": Number(0, 1, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])}


def test_another_order_is_matched_by_name(shared_server, server):
    first = {"a": Flag(), "b": Flag(), "c": Category(["p", "q", "r"])}
    server.animat("tom", sensors=first, needs=["m", "n"], actions=["x", "y", "z"], learner="merge")
    other = {"c": Category(["q", "r", "p"]), "b": Flag(), "a": Flag()}
    tom = server.animat("tom", sensors=other, needs=["n", "m"], actions=["z", "x", "y"])
    with tom.session() as life:
        actions = server.batch([life]).step(np.array([[0, 1, 0]]), [[0.5, 0.1]], allowed=[[1, 0, 0]])
        life.end({"c": None}, {"n": 0.5, "m": 0.2})
    assert actions.tolist() == [0]
    tom.sync()
    credited = shared_server.sql(
        "SELECT concept, need, action FROM concept_values WHERE positive AND need IN ('m', 'n')"
    )
    assert sorted(credited) == [("b", "m", "z"), ("c = q", "m", "z")]


def test_names_stay_text(shared_server, server):
    name = "Robert'); DROP TABLE animat;-- %s 猫"
    animat = server.animat(name, sensors=[name], actions=[name], learner="merge")
    assert values_of(shared_server, animat) == {(name, name): 0}


def test_populations_are_apart_and_lists_are_paged(shared_server, server, population):
    names = [f"cat{number}" for number in range(101)]
    for name in names:
        server.animat(name, sensors=[], actions=["x"])
    assert [animat.name for animat in server.animats()] == names
    with shared_server.connect(population=f"{population}-2") as other:
        assert list(other.animats()) == []


def test_a_deleted_animats_session_does_not_reach_its_successor(shared_server, server):
    old = server.animat("tom", **SMALL)
    sessions = [old.session(), old.session(learn=False)]
    for life in sessions:
        life.step({"fish"}, {"energy": 1})
    old.delete()
    new = server.animat("tom", **SMALL)
    before = stored(shared_server, new)
    for life in sessions:
        with pytest.raises(NotFound):
            life.step({"fish"}, {"energy": 0})
    assert new.id != old.id
    assert stored(shared_server, new) == before


@pytest.mark.parametrize(("resume", "visits"), [(True, 1), (False, 0)])
def test_reopening_a_name_cuts_off_its_holder(shared_server, server, resume, visits):
    tom = server.animat("tom", **SMALL, learner="merge")
    first = tom.session("life")
    action = first.step({"fish"}, {"energy": 1})
    second = tom.session("life", resume=resume)
    assert second.last_action == (action if resume else None)
    second.step({"fish"}, {"energy": 0.5})
    with pytest.raises(NotFound, match="another client opened its name"):
        first.step({"fish"}, {"energy": 0.5})
    assert sum(values_of(shared_server, tom, "visits").values()) == visits


@pytest.mark.parametrize("learner", VALUE_LEARNERS)
def test_evaluation_changes_nothing(shared_server, server, learner):
    alone, watched = (
        server.animat(name, **cat_body(), learner=learner, seed=3) for name in ("alone", "watched")
    )
    with alone.session() as life:
        expected = live_as_cat(life, 200)
    with watched.session() as life, watched.session(learn=False) as watcher:
        assert live_as_cat(life, 200, lambda tick: watcher.step({"fish", "green"})) == expected
    assert stored(shared_server, watched) == stored(shared_server, alone)


def test_a_refused_setting_changes_none(server):
    tom = server.animat("tom", **SMALL, learner="merge")
    before = tom.settings
    for bad, message in ({"omega": 7}, "setting 'omega'"), ({"max_formed": 5}, "'max_formed' cannot change"):
        with pytest.raises(InvalidInput, match=message):
            tom.set(discount=0.1, **bad)
    assert tom.settings == before


def test_the_client_loads_neither_numba_nor_sqlalchemy():
    code = "import sys, animat_client; sys.exit(any(m in sys.modules for m in ('numba', 'sqlalchemy', 'animat')))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
