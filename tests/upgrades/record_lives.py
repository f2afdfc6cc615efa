"""Makes fixtures of animats in mid-life, for every later release to open: python -m tests.upgrades.record_lives

To record what an earlier commit writes, copy this file into a checkout of it, and run it there with
PYTHONPATH=service:proto:migrations:clients/python, as absolute paths.
"""

import json
import lzma
import signal
import tempfile
from pathlib import Path
from statistics import fmean

import gymnasium
import numpy as np
from gymnasium.wrappers import RecordEpisodeStatistics

import animat_client.worlds  # noqa: F401 (registers the worlds)
from animat.storage import revisions
from animat.storage.reader import Reader
from animat_client import Category, Number
from animat_client.gym import attach
from benchmarks.servers import ServerProcess

LIGHTS, NEEDS, LONGEST_LIFE = ["red", "green", "blue"], ["food", "water"], 200
VALUES = """SELECT concept, action, q FROM concept_values WHERE animat = :name AND population =
    (SELECT p.name FROM animat_population p JOIN animat a ON a.population_id = p.id WHERE a.id = :id)"""


def cat_in_world(server, name, **options):
    world = gymnasium.make("animat/Cat-v0", noise=8, max_episode_steps=LONGEST_LIFE)
    return attach(server, name, RecordEpisodeStatistics(world, 5), **options)


def mean_life(cat):
    cat.evaluate(5)
    return fmean(cat.env.length_queue)


def watch_lights(session, ticks, chance, last=None):
    """Each need is met by its action a tick after its light. Returns the last two sights, and the action."""
    earlier, seen, action = last or ([], [], None)
    for _ in range(ticks):
        met = action == "eat" and "red" in earlier, action == "drink" and "blue" in earlier
        earlier, seen = seen, ["green"] + [light for light in ("red", "blue") if chance.random() < 0.5]
        rewards = {need: float(is_met) for need, is_met in zip(NEEDS, met, strict=True)}
        action = session.step(set(seen), dict.fromkeys(NEEDS, 0.5), reward=rewards)
    return earlier, seen, action


def watch_weather(session, ticks, chance):
    reward = 0.0
    for _ in range(ticks):
        sky, heat = str(chance.choice(["sun", "rain", "snow"])), chance.uniform(0, 30)
        action = session.step({"sky": sky, "heat": heat if chance.random() < 0.9 else None}, reward=reward)
        reward = float((action == "out") == (sky == "sun" and heat > 15))


def knowledge(process, animat):
    """What it remembers, and its concepts' values, as JSON would give them back."""
    animat.sync()
    values = process.sql(VALUES, name=animat.name, id=animat.id)
    return json.loads(json.dumps({"history": animat.history(), "values": sorted(values)}))


def record(process, server, folder):
    chance, expected = np.random.default_rng(0), {}

    def is_consolidating(animat):
        return process.sql("SELECT reading FROM animat_forest_state WHERE animat_id = :a", a=animat.id)[0][0]

    cat = cat_in_world(server, "cat", seed=1, discount=0.9)
    cat.train(3000)
    expected["mean_life"] = mean_life(cat)

    senses = {"sky": Category(["sun", "rain", "snow"]), "heat": Number(0, 30)}
    thinned = server.animat("thinned", sensors=senses, actions=["in", "out"], seed=1, capacity=256)
    with thinned.session() as session:
        watch_weather(session, 700, chance)
    assert len(thinned.history()) < 400

    body = {"sensors": LIGHTS, "needs": NEEDS, "actions": ["eat", "drink", "wait"]}
    recalling = server.animat("recalling", **body, seed=1, memory=2, discount=0.5)
    last = watch_lights(life := recalling.session("life"), 500, chance)
    for running in False, True:  # until one has just begun
        while recalling.sync() and bool(is_consolidating(recalling)) != running:
            last = watch_lights(life, 1, chance, last)

    watch_lights(trial := recalling.session(learn=False), 7, chance)
    why = trial.explain()
    expected["evaluation"] = {
        "state": trial._block.state_of(0).hex(),
        "sequence": trial.sequence,
        "action": why.action,
        "concepts": sorted(concept.text for concept in why.concepts),
    }
    expected["knowledge"] = {each.name: knowledge(process, each) for each in (cat.animat, thinned, recalling)}
    server.export(folder / "export.animat")

    def note_session(animat, session, last):
        seen, action = last[1:]
        note = {"sequence": session.sequence, "seen": seen, "action": action, "history": animat.history()}
        expected.setdefault("sessions", {})[animat.name] = note

    note_session(recalling, life, last)
    busy = recalling.fork("recalling busy")
    busy_life = busy.session("life", resume=True)
    note_session(busy, busy_life, watch_lights(busy_life, 5, chance, last))
    process.stop(signal.SIGKILL)
    saved = process.sql("SELECT tick FROM animat WHERE name LIKE 'recalling%'")
    assert saved[0] == saved[1], "a checkpoint came first; run it again"
    [(left,)] = process.sql("SELECT due - steps FROM animat_forest_state WHERE animat_id = :a", a=busy.id)
    assert is_consolidating(busy)
    assert left > 5, "the consolidation should outlast the journal"
    return expected


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"{revisions.known()[0]}-lives")
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, ServerProcess(f"{scratch}/db") as process:
        expected = record(process, process.connect(), folder)
        Reader(process.db).back_up(copy := Path(scratch, "copy"))
        (folder / "database.sqlite.xz").write_bytes(lzma.compress(copy.read_bytes()))
        (folder / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))
