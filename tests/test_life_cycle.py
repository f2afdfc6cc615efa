"""Explaining, copying, changing and teaching an animat."""

import io
import json
import zipfile

import numpy as np
import pytest

from animat_client import Category, Conflict, InvalidInput, NotFound
from animat_client.worlds.grid import LABELS
from benchmarks.servers import ServerProcess
from tests.support import GUIDED, LEARNERS, SMALL, VALUE_LEARNERS, born, live, live_as_cat, stored, values_of


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("observations", [100, 1000])
@pytest.mark.thorough("1000")
def test_an_explanation_chooses_as_a_fresh_evaluation_does_and_changes_nothing(
    shared_server, server, learner, observations
):
    animat, chance = born(server, "tom", learner), np.random.default_rng(0)
    live(animat, 700)
    before, chosen = stored(shared_server, animat), set()
    for _ in range(observations):
        seen = {
            sensor for sensor in list(animat.sensors)[:15] if sensor not in LABELS and chance.random() < 0.4
        }
        needs = {need: chance.random() for need in animat.needs} or None
        action = animat.session(learn=False).step(seen, needs)
        chosen.add(action := action if isinstance(action, str) else action.move or "guess")
        assert animat.explain(seen, needs).action == action
    assert len(chosen) > 1 or learner in GUIDED
    assert stored(shared_server, animat) == before


@pytest.mark.parametrize("learner", ["forest", "merge"])
def test_an_explanation_adds_up_and_agrees_with_the_tables(shared_server, server, learner):
    animat = born(server, "tom", learner)
    live(animat, 700)
    why, table = animat.explain({"fish", "green"}, {"energy": 0.5}), values_of(shared_server, animat)
    assert why.utility[why.action] == max(why.utility.values())
    for action, q in why.needs["energy"].q.items():
        assert q == pytest.approx(
            sum(concept.weight * table[concept.text, action] for concept in why.concepts)
        )


def test_a_sessions_last_action_is_explained_with_its_motive(server):
    tom = server.animat("tom", **SMALL, seed=1, learner="merge")
    life = tom.session("life")
    with pytest.raises(InvalidInput, match="no action to explain"):
        life.explain()
    action, explored = None, set()
    for _ in range(40):
        action = life.step({"fish"}, {"energy": 0.25}, reward=1 if action == "eat" else -1)
        why = tom.explain(session="life")
        assert (why, why.action, why.needs["energy"].level) == (life.explain(), action, 0.25)
        explored |= {action} if why.explored and life.sequence > 10 else set()
    assert explored == {"move"}


@pytest.fixture(scope="module")
def elsewhere(postgres):
    with ServerProcess(postgres.new_database()) as process:
        yield process


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.thorough("surprise", "explorer")
def test_an_import_into_postgres_and_a_fork_go_on_as_the_original(
    shared_server, server, elsewhere, tmp_path, learner
):
    original = born(server, learner, learner)
    live(original, 200)
    original.export(tmp_path / "file")
    fork, reseeded = original.fork("fork"), original.fork("reseeded", seed=2)
    with elsewhere.connect() as other:
        assert other.import_animats(tmp_path / "file") == [learner]
        imported, expected = other.animat(learner), live(original, 400, 1)
        assert live(imported, 400, 1) == live(fork, 400, 1) == expected != live(reseeded, 400, 1)
        assert stored(elsewhere, imported) == stored(shared_server, original) == stored(shared_server, fork)


def test_exports_and_inspections_every_ten_ticks_change_nothing(shared_server, server, tmp_path):
    watched, alone = (born(server, name, "forest") for name in "ab")

    def meddle(tick):
        if tick % 10 == 0:
            watched.export(tmp_path / "file")
            watched.explain({"fish"})
            watched.history()

    assert live_as_cat(watched.session(), 400, meddle) == live_as_cat(alone.session(), 400)
    assert stored(shared_server, watched) == stored(shared_server, alone)


def test_a_saved_game_is_restored_whole_and_its_sessions_resume(server, tmp_path):
    lives = [born(server, name, "forest").session("life") for name in "ab"]
    last = [live_as_cat(life, 30)[-1] for life in lives]
    server.export(tmp_path / "game")
    expected = live_as_cat(lives[0], 50)
    born(server, "later", "merge")
    with pytest.raises(Conflict, match="already has 'a', 'b'"):
        server.import_animats(tmp_path / "game")
    server.restore(tmp_path / "game")
    assert [(summary.name, summary.tick) for summary in server.animats()] == [("a", 30), ("b", 30)]
    with pytest.raises(NotFound):
        lives[0].step(set(), {"energy": 1})
    resumed = server.animat("a").session("life", resume=True)
    assert (resumed.last_action, live_as_cat(resumed, 50)) == (last[0], expected)


def repacked(whole, change):
    with zipfile.ZipFile(io.BytesIO(whole)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return file.getvalue()


def test_a_truncated_foreign_or_newer_export_is_refused_whole(server, tmp_path):
    for name in "ab":
        born(server, name, "forest")
    server.export(file := tmp_path / "game")
    whole, before = file.read_bytes(), [server.animat(name).id for name in "ab"]

    def newer(name, data):
        return json.dumps(json.loads(data) | {"version": 2}) if name.endswith("json") else data

    for data, message in [
        (whole[:-30], "not a whole export"),
        (b"", "not a whole export"),
        (b"SQLite format 3\0" * 99, "not a whole export"),
        (repacked(whole, newer), "from a newer release"),
        (
            repacked(whole, lambda name, data: data[:-9] if name.startswith("1") else data),
            "animat 'b' are damaged",
        ),
    ]:
        file.write_bytes(data)
        with pytest.raises(InvalidInput, match=message):
            server.restore(file)
    assert [server.animat(name).id for name in "ab"] == before


@pytest.mark.parametrize("learner", VALUE_LEARNERS)
def test_added_sensors_and_actions_leave_what_it_knew(shared_server, server, learner):
    tom = born(server, "tom", learner)
    live(tom, 600)
    before, stale = values_of(shared_server, tom), server.animat("tom")
    tom.add(sensors={"weather": Category(["sun", "rain"])}, actions=["purr"])
    assert before.items() < values_of(shared_server, tom).items()
    with pytest.raises(Conflict, match="open it again"):
        stale.session()
    life, seen = tom.session(), dict.fromkeys(tom.sensors, False) | {"weather": "sun"}
    actions = ["none"]
    for _ in range(600):
        actions.append(life.step(seen, reward=float(actions[-1] == "purr")))
    assert "purr" in actions


def test_a_demonstration_teaches_the_action_really_taken(server):
    tom = server.animat("tom", sensors=["red"], actions=["stop", "go", "wait"], seed=1, discount=0)
    life, chance, shown, seen = tom.session(), np.random.default_rng(0), [], set()
    life.step(seen)
    for _ in range(200):
        shown.append(str(chance.choice(tom.actions)))
        reward, seen = (
            float(shown[-1] == ("stop" if seen else "go")),
            {"red"} if chance.random() < 0.5 else set(),
        )
        life.step(seen, reward=reward, taken=shown[-1])
    assert [step.action for step in tom.history()] == shown
    assert [tom.explain(seen).action for seen in ({"red"}, set())] == ["stop", "go"]
