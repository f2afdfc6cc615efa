"""The forest learner: what it learns through a real server, and that it can be stopped anywhere."""

import signal

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from animat.learning.experience import thin_out
from animat.learning.forest.model import values_at
from animat_client import Category, Number
from animat_client.gym import attach
from benchmarks.embedded import Embedded
from benchmarks.learning.abilities import CAT, XOR, swap
from benchmarks.servers import ServerProcess
from tests.support import EmbeddedSession, cat_body, live_as_cat, stored, values_of


def test_the_cat_learns_when_to_eat_and_ignores_the_noise(shared_server, server):
    cat = attach(server, "tom", CAT.make(), seed=1, discount=0.9)
    cat.train(2000)
    assert np.mean(cat.evaluate(10)) > CAT.target
    values = values_of(shared_server, cat.animat)
    assert values["fish AND green", "eat"] > values["fish AND green", "up"]
    assert not any("noise" in concept for concept, _ in values)


def test_a_rule_of_two_sensors_jointly_is_found_among_noise(server):
    """The task goes on without episodes, so nothing but the search over pairs can admit the two sensors."""
    chance, names = np.random.default_rng(0), [f"light_{n}" for n in range(66)]
    animat = server.animat("xor", sensors=names, actions=["0", "1"], seed=1, discount=0.5)
    reward = 0
    rewards = []
    with animat.session() as life:
        for lights in chance.integers(2, size=(1000, 66)):
            reward = int(life.step(lights, reward=reward) == str(XOR.make().rule(lights)))
            rewards.append(reward)
    assert np.mean(rewards[-200:]) > 0.9


@pytest.mark.parametrize(("memory", "low", "high"), [(3, 1, 1), (0, 0.3, 0.7)])
def test_the_t_maze_needs_memory(shared_server, server, memory, low, high):
    agent = attach(server, "rat", gymnasium.make("animat/TMaze-v0"), seed=1, memory=memory)
    agent.train(3000)
    assert low <= np.mean(agent.evaluate(100)) <= high
    recalled = [concept for concept, _ in values_of(shared_server, agent.animat) if "3 ticks ago" in concept]
    assert any("junction" in concept and "cue_" in concept for concept in recalled) == bool(memory)


def test_two_needs_are_both_kept_up(server):
    agent = attach(server, "camel", gymnasium.make("animat/Oasis-v0", max_episode_steps=300), seed=1)
    agent.train(3000)
    assert agent.evaluate(3) == [300] * 3


def test_death_is_no_way_out_of_a_need_that_only_decays():
    animat = Embedded(["here"], ["wait", "jump"], ["energy"])
    life, energy = animat.sessions(), 1.0
    for _ in range(2000):
        jumped, energy = life.tick({"here"}, [energy]) == 1, round(energy - 0.1, 9)
        if jumped or energy == 0:
            life.tick({"here"}, [energy], terminated=True)
            energy = 1.0
    assert animat.sessions(learn=False).tick({"here"}, [0.5]) == 0


def test_it_relearns_when_the_lights_swap_meaning():
    assert np.median([swap(5000, seed, budget=3000)["ticks"] for seed in range(1, 6)]) <= 2000


def test_a_concepts_counts_keep_up_with_those_of_its_parts():
    animat = Embedded(**cat_body())
    live_as_cat(EmbeddedSession(animat), 700)
    first = next(concept for concept in animat.concepts() if " " not in concept and concept != "always")
    always, *parts = (animat.values(concept, "visits").sum() for concept in ("always", first, f"NOT {first}"))
    assert always == sum(parts) > animat.learner.state["surveyed"]


def test_values_reach_the_closed_form_of_a_chain():
    animat, place = Embedded({"place": Category(range(4))}, ["back", "on"], discount=0.5), 0
    life = animat.sessions()
    for _ in range(500):
        place = max(0, place + (1 if life.tick({"place": place}, reward=0) else -1))
        if place == 4:
            life.tick({"place": None}, reward=1, terminated=True)
            place = 0
    q = values_at(animat.learner.model, 1 << np.arange(4)[:, None])[:, 0]
    assert q[:, 1] == pytest.approx([1 / 8, 1 / 4, 1 / 2, 1], abs=1e-3)
    assert q[:, 0] == pytest.approx([1 / 16, 1 / 16, 1 / 8, 1 / 4], rel=0.02)


def test_concepts_leave_out_what_their_other_parts_imply():
    animat = Embedded(
        {"x": Number(0, 8, cuts=7), "kind": Category(["a", "b", "c", "d"])}, ["act"], discount=0
    )
    chance, life = np.random.default_rng(0), animat.sessions()
    for x, kind in zip(chance.uniform(0, 8, 600), chance.integers(4, size=600), strict=True):
        life.tick(np.array([x, kind]))
        life.tick(np.array([x, kind]), reward=int(x) * (1 + kind), terminated=True)
    assert len(animat.concepts()) > 30
    for concept in animat.concepts():
        parts = concept.split(" AND ")
        assert sum(part.startswith("x >") for part in parts) <= 1
        assert sum(part.startswith("NOT x >") for part in parts) <= 1
        assert not (any(part.startswith("kind") for part in parts) and "NOT kind" in concept)


def test_a_full_memory_keeps_the_rare_and_the_latest():
    assert thin_out(np.array([7, 0, 0, 0, 3, 0, 0, 3, 3]), keep=5).tolist() == [0, 5, 6, 7, 8]


@pytest.mark.thorough("postgres")
def test_a_kill_during_a_consolidation_changes_nothing(own_server):
    def running(animat):
        animat.sync()
        return own_server.sql("SELECT reading FROM animat_forest_state WHERE animat_id = :id", id=animat.id)[
            0
        ][0]

    def kill_while_one_runs(tick):
        if tick >= due[0] and running(killed):
            due.pop(0)
            own_server.restart(signal.SIGKILL)

    due = [100, 500, 10**9]
    with own_server.connect() as server:
        unbroken, killed = (
            server.animat(name, **cat_body(), seed=1, capacity=256, memory=1) for name in "ab"
        )
        assert live_as_cat(killed.session(), 700, kill_while_one_runs) == live_as_cat(unbroken.session(), 700)
        assert len(due) == 1
        assert stored(own_server, killed) == stored(own_server, unbroken)


def test_a_batch_of_sessions_on_one_animat_survives_a_kill(tmp_path):
    def run(name, kill_at):
        animat = server.animat(name, sensors=["a", "b"], actions=["x", "y"], seed=1)
        chance = np.random.default_rng(0)
        batch, taken = server.batch([animat.session() for _ in range(20)]), [np.zeros(20)]
        for step in range(30):
            if step == kill_at:
                process.restart()
            taken.append(batch.step(chance.integers(2, size=(20, 2)), reward=taken[-1]))
        return np.array(taken).tolist(), stored(process, animat)

    with ServerProcess(str(tmp_path / "db")) as process, process.connect() as server:
        assert run("killed", kill_at=15) == run("unbroken", kill_at=None)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**63 - 1),
    sensors=st.sampled_from([0, 1, 5, 64, 70]),
    actions=st.sampled_from([1, 2, 70]),
    needs=st.integers(0, 2),
    scale=st.sampled_from([0, 1e-200, 1, 1e12, None]),
    ending=st.sampled_from([0, 0.1, 0.9]),
    options=st.fixed_dictionaries({"discount": st.sampled_from([0, 0.9, 1]), "memory": st.integers(0, 2)}),
)
def test_any_life_gives_finite_values_and_survives_a_reload(
    seed, sensors, actions, needs, scale, ending, options
):
    def born():
        names = [
            [f"{kind}{n}" for n in range(count)]
            for kind, count in (("s", sensors), ("a", actions), ("n", needs))
        ]
        return Embedded(*names, seed=seed, capacity=256, **options)

    def live(animat, ticks):
        chance, life, taken = np.random.default_rng(seed), animat.sessions(), []
        for _ in range(ticks):
            allowed = (chance.random(actions) < 0.7) | (np.arange(actions) == 0)
            reward = None if scale is None and needs else (scale or 0) * chance.uniform(-1, 1)
            levels = chance.choice([0, 0.05, 0.5, 1], needs)
            taken.append(
                life.tick(chance.random(sensors) < 0.3, levels, reward, allowed, chance.random() < ending)
            )
            assert taken[-1] == -1 or allowed[taken[-1]]
        return taken

    original, copy = born(), born()
    live(original, 330)
    tables = original.learner.save()
    assert np.isfinite(tables["value"]["q"]).all()
    copy.learner.load(tables)
    assert live(copy, 60) == live(original, 60)
