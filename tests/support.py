import time

import gymnasium

import animat_client.worlds  # noqa: F401 (registers the worlds)
from animat.learning.interface import Guided
from animat.learning.registry import LEARNERS
from animat.storage.schema import TABLES

VALUE_LEARNERS = [name for name, kind in LEARNERS.items() if not issubclass(kind, Guided)]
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
