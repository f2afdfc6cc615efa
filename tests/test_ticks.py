"""The rules of a tick, through a real server. Values are the merge learner's: rate 0.5, discount 0.9."""

import math

import numpy as np
import pytest

from animat_client import BatchError, Category, Flag, InvalidInput, Number
from tests.support import SMALL, VALUE_LEARNERS, stored, values_of

KINDS = {"wolf": Flag(), "item": Category(["key", "gem"]), "distance": Number(0, 10, cuts=[2.5, 5])}


@pytest.fixture
def plain(server):
    return server.animat(
        "plain", sensors=["here", "there"], actions=["a", "b", "c"], learner="merge", learning_rate=0.5
    )


@pytest.fixture
def tom(server):
    return server.animat("tom", **SMALL, learner="merge", learning_rate=0.5)


def teach(animat, sensor, **wanted_q):
    with animat.session() as life:
        for action, q in wanted_q.items():
            life.step({sensor}, allowed={action})
            life.end(set(), reward=2 * q, terminated=True)


@pytest.mark.parametrize(
    ("terminated", "truncated", "expected"), [(False, True, 0.13), (True, False, -0.05), (True, True, -0.05)]
)
def test_only_an_episode_cut_short_is_bootstrapped(
    shared_server, server, plain, terminated, truncated, expected
):
    teach(plain, "there", b=0.4)
    life = plain.session()
    life.step({"here"}, allowed={"a"})
    actions = server.batch([life]).step(
        [[0, 1]], reward=[-0.1], terminated=[terminated], truncated=[truncated]
    )
    assert actions.tolist() == [-1]
    assert values_of(shared_server, plain)["here", "a"] == pytest.approx(expected)


def test_nothing_is_learned_across_two_episodes(shared_server, tom):
    with tom.session() as life:
        life.step({"fish"}, {"energy": 0.1})
        life.end({"fish"}, {"energy": 0.1})
        life.step({"green"}, {"energy": 1.0})
    assert set(values_of(shared_server, tom).values()) == {0}
    assert sum(values_of(shared_server, tom, "visits").values()) == 1


def test_death_costs_the_rest_of_every_need_and_one_more(shared_server, tom):
    with tom.session() as life:
        life.step({"fish"}, {"energy": 0.6}, allowed={"eat"})
        life.end({"fish"}, {"energy": 0.5}, terminated=True)
    assert values_of(shared_server, tom)["fish", "eat"] == pytest.approx(0.5 * -1.6)


def test_a_stated_reward_replaces_the_change_in_needs(shared_server, tom):
    with tom.session() as life:
        life.step({"fish"}, {"energy": 0.6}, allowed={"eat"})
        life.end({"fish"}, {"energy": 0.0}, reward={"energy": 2}, terminated=True)
    assert values_of(shared_server, tom)["fish", "eat"] == 1


def test_a_change_from_unknown_levels_is_not_learned_from(shared_server, tom):
    with tom.session() as life:
        life.step({"fish"})
        life.step({"fish"}, {"energy": 0.2})
    assert not any(values_of(shared_server, tom, "visits").values())


def test_forbidden_actions_are_not_bootstrapped(shared_server, plain):
    teach(plain, "there", a=0.9, b=0.2, c=0.1)
    with plain.session() as life:
        life.step({"here"}, allowed={"a"})
        life.step({"there"}, reward=0, allowed={"b", "c"})
    assert values_of(shared_server, plain)["here", "a"] == pytest.approx(0.09)


@pytest.mark.parametrize("learner", VALUE_LEARNERS)
def test_exploration_keeps_to_the_allowed_actions(server, learner):
    actions, allowed = [f"a{n}" for n in range(210)], {"a0", "a77", "a209"}
    with server.animat(
        "many", sensors=["s"], actions=actions, learner=learner, exploration=1
    ).session() as life:
        assert {life.step({"s"}, reward=0, allowed=allowed) for _ in range(60)} == allowed
        with pytest.raises(InvalidInput, match="allowed: expected at least one action"):
            life.step({"s"}, reward=0, allowed=set())


@pytest.mark.parametrize("learner", VALUE_LEARNERS)
def test_empty_episodes_and_empty_observations(shared_server, server, learner):
    tom = server.animat("tom", **SMALL, learner=learner)
    with tom.session() as life:
        life.end({"fish"}, {"energy": 0.0}, terminated=True)
        assert life.step(set(), {"energy": 1.0}) in SMALL["actions"]
    for column in "q", "visits", "positive", "negative":
        assert set(values_of(shared_server, tom, column).values()) == {0}


BAD_TICKS = [
    *(
        ({"needs": {"energy": level}}, "need 'energy': expected a level in")
        for level in (math.nan, math.inf, -0.1, 1.1)
    ),
    ({"needs": {"energy": "full"}}, "needs: expected a number"),
    ({"needs": {"power": 1}}, "needs: unknown name 'power'"),
    ({"needs": [1, 1]}, r"needs: expected an array of shape \(1,\)"),
    ({"needs": None}, "a learning tick must give the needs"),
    ({"sensors": {"wolf": True, "item": "key"}}, "'distance' is missing"),
    ({"sensors": {"Wolf": True, "item": "key", "distance": 1}}, "unknown name 'Wolf'"),
    ({"sensors": {"wolf": 0.5, "item": "key", "distance": 1}}, "sensor 'wolf': expected True or False"),
    ({"sensors": {"item": "axe", "distance": 1}}, "sensor 'item': expected one of"),
    ({"sensors": {"item": None, "distance": math.nan}}, "sensor 'distance': expected a finite number"),
    ({"sensors": {"item": None, "distance": "far"}}, "sensor 'distance': expected a number"),
    ({"sensors": np.array([1, 0])}, r"sensors: expected an array of shape \(3,\)"),
    ({"sensors": np.array([math.nan, 0, 0])}, "sensor 'wolf': expected 0 or 1"),
    ({"sensors": np.array([1, 2, 0])}, "sensor 'item': expected a value's index"),
    ({"sensors": "wolf"}, "sensors: expected a set"),
    ({"sensors": None}, "sensors: expected"),
    ({"reward": math.nan}, "reward for 'energy': expected a number"),
    ({"reward": "good"}, "reward: expected"),
    ({"allowed": {"fly"}}, "allowed: unknown name 'fly'"),
]


def test_a_bad_tick_is_named_and_changes_nothing(shared_server, server):
    animat = server.animat("kinds", sensors=KINDS, needs=["energy"], actions=["run"])
    good = {"sensors": {"wolf": True, "item": "key", "distance": 1}, "needs": {"energy": 0.5}}
    with animat.session() as life:
        life.step(**good)
        before = stored(shared_server, animat)
        for change, message in BAD_TICKS:
            with pytest.raises(InvalidInput, match=message):
                life.step(**good | change)
        assert stored(shared_server, animat) == before
        assert life.step(**good) == "run"


@pytest.mark.parametrize(
    ("sensors", "lit"),
    [
        ({"wolf": True, "item": "gem", "distance": 3}, {"wolf", "item = gem", "distance > 2.5"}),
        ({"item": None, "distance": 2.5}, set()),
        ({"item": None, "distance": None}, {"distance absent"}),
        (np.array([0, 0, 99.0]), {"item = key", "distance > 2.5", "distance > 5"}),
    ],
)
def test_categories_and_numbers_become_readings(shared_server, server, sensors, lit):
    animat = server.animat("kinds", sensors=KINDS, actions=["run"], learner="merge")
    with animat.session() as life:
        life.step(sensors)
        life.end(sensors, reward=1)
    assert {
        concept for (concept, _), count in values_of(shared_server, animat, "positive").items() if count
    } == lit


def test_two_sessions_never_share_a_transition(shared_server, tom):
    with tom.session() as full, tom.session() as starving:
        for _ in range(10):
            full.step({"fish"}, {"energy": 0.9})
            starving.step({"green"}, {"energy": 0.1})
    assert set(values_of(shared_server, tom).values()) == {0}
    assert sum(values_of(shared_server, tom, "visits").values()) == 18


def test_a_batch_takes_its_good_rows_and_explains_the_others(server, tom):
    other = server.animat("other", sensors=["x", "y"], needs=["water"], actions=["only"])
    sessions = [tom.session(), other.session(), tom.session(), tom.session(learn=False)]
    batch, sensors = server.batch(sessions), np.array([[1, 0], [1, 1], [0, 2], [0, 0]])
    with pytest.raises(BatchError) as caught:
        batch.step(sensors, [[1.5], [1], [1], [1]])
    assert caught.value.actions[:3].tolist() == [-1, 0, -1]
    assert {row: str(error)[:14] for row, error in caught.value.errors.items()} == {
        0: "need 'energy':",
        2: "sensor 'green'",
    }
    sessions[1].step({"x"}, {"water": 1})
    batch.remove(sessions[2])
    assert (batch.step(np.zeros((3, 2)), np.ones((3, 1))) >= 0).all()
    assert [session.sequence for session in sessions] == [1, 3, 0, 2]
    sessions[3].close()
    with pytest.raises(BatchError, match="1 of 3 rows were refused; row 2: the session is closed"):
        batch.step(np.zeros((3, 2)), np.ones((3, 1)))
