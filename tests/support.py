import os
import re
import subprocess
import time
from itertools import islice

import gymnasium
import pytest
from prometheus_client.parser import text_string_to_metric_families

import animat_client.worlds  # noqa: F401 (registers the worlds)
from animat.learning import registry
from animat.storage.schema import TABLES
from animat_client.worlds.grid import LABELS, MOVES, Grid
from animat_client.worlds.robot import SENSORS, Robot
from benchmarks.servers import ANIMAT, ServerProcess, fetch, free_port

GUIDED = {"explorer": {}, "forager": {"places": LABELS, "actions": ["eat"]}}
LEARNERS = list(registry.LEARNERS)
VALUE_LEARNERS = [name for name in LEARNERS if name not in GUIDED]
SMALL = {"sensors": ["fish", "green"], "needs": ["energy"], "actions": ["move", "eat"]}


def cat_body(noise=8):
    world = gymnasium.make("animat/Cat-v0", noise=noise).unwrapped
    return {"sensors": world.sensor_names, "needs": world.need_names, "actions": world.action_names}


def live_as_cat(session, ticks, before_tick=lambda tick: None, noise=8, seed=0):
    """Takes this many ticks in the cat world, and returns the action of each, or None where an episode ended."""
    world, actions = gymnasium.make("animat/Cat-v0", noise=noise), []
    (sensors, info), terminated, truncated = world.reset(seed=seed), False, False
    for tick in range(ticks):
        before_tick(tick)
        if terminated or truncated:
            actions.append(session.end(sensors, info["needs"], terminated=terminated))
            (sensors, info), terminated, truncated = world.reset(), False, False
        else:
            actions.append(session.step(sensors, info["needs"]))
            sensors, _, terminated, truncated, info = world.step(
                world.unwrapped.action_names.index(actions[-1])
            )
    return actions


def born(server, name, learner):
    body = {"sensors": SENSORS, "moves": MOVES, **GUIDED[learner]} if learner in GUIDED else cat_body()
    return server.animat(name, learner=learner, seed=1, **body)


def live(animat, ticks, seed=0):
    with animat.session("life") as life:
        return live_on(animat, life, ticks, seed)


def live_on(animat, session, ticks, seed=0):
    if animat.learner in GUIDED:
        return list(islice(Robot(Grid.named("training"), seed, senses=True).live(session), ticks))
    return live_as_cat(session, ticks, seed=seed)


class EmbeddedSession:
    """An animat in this process, behind a client session's two methods."""

    def __init__(self, animat):
        self.life, self.actions = animat.sessions(), animat.packer.actions

    def step(self, sensors, needs):
        return self.actions[self.life.tick(sensors, needs)]

    def end(self, sensors, needs, terminated):
        self.life.tick(sensors, needs, terminated=terminated, truncated=True)


def stored(process, animat):
    """Every row that an animat has, without what differs between two equal animats: ids and times."""
    animat.sync()
    tables = {"tick": process.sql("SELECT tick FROM animat WHERE id = :id", id=animat.id)}
    for name, table in TABLES.items():
        columns = "name, state" if name == "session" else ", ".join(f'"{c.name}"' for c in list(table.c)[1:])
        rows = process.sql(f"SELECT {columns} FROM {table.name} WHERE animat_id = :id", id=animat.id)
        tables[name] = sorted(rows, key=repr)
    return tables


def values_of(process, animat, column="q"):
    """A column of `concept_values`, by concept and action."""
    animat.sync()
    rows = process.sql(
        f"""SELECT concept, action, {column} FROM concept_values WHERE animat = :name AND population =
            (SELECT p.name FROM animat_population p JOIN animat a ON a.population_id = p.id WHERE a.id = :id)""",
        name=animat.name,
        id=animat.id,
    )
    return {(concept, action): value for concept, action, value in rows}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.05)


def require(found, reason):
    """A missing program skips a test, but fails it in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found


def animat(folder, *arguments, typed="", **environment):
    options = {"cwd": folder, "env": os.environ | environment, "input": typed}
    return subprocess.run([*ANIMAT, *arguments], capture_output=True, text=True, check=False, **options)


def assert_refused(result, message):
    assert result.returncode == 1
    assert re.search(message, result.stderr), result.stderr
    assert "Traceback" not in result.stderr
    assert "hunter2" not in result.stderr


class Monitored(ServerProcess):
    def __init__(self, db, *options):
        self.monitor = f"127.0.0.1:{free_port()}"
        super().__init__(db, *options, "--monitor", self.monitor)

    def metric(self, name):
        families = text_string_to_metric_families(fetch(self.monitor, "/metrics")[1])
        return next(sample.value for family in families for sample in family.samples if sample.name == name)

    def is_healthy(self):
        return fetch(self.monitor, "/health")[0] == 200
