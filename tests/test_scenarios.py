"""proto/scenarios.json, which every client runs."""

import json
import threading
from pathlib import Path

import pytest

import animat_client
from benchmarks.servers import ServerProcess


def revive(value):
    return getattr(animat_client, value["make"])(*value["args"]) if "make" in value else value


SCENARIOS = json.loads(
    (Path(__file__).parents[1] / "proto" / "scenarios.json").read_bytes(), object_hook=revive
)


def assert_has(actual, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_has(actual[key] if isinstance(actual, dict) else getattr(actual, key), value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_has(*pair)
    else:
        assert actual == expected


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    with ServerProcess(str(tmp_path_factory.mktemp("scenarios") / "db")) as process:
        yield process


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["name"])
def test_scenario(process, population, tmp_path, scenario):
    def perform(step):
        if "get" in step:
            return getattr(things[step["on"]], step["get"])
        arguments = [tmp_path / "export" if each == "FILE" else each for each in step.get("args", ())]
        return getattr(things[step["on"]], step["call"])(*arguments, **step.get("options", {}))

    def play(steps):
        for step in steps:
            if "repeat" in step:
                play(step["steps"] * step["repeat"])
            elif "kill_server_after" in step:
                if not step["kill_server_after"]:
                    process.process.kill()
                killers.append(threading.Timer(step["kill_server_after"], process.restart))
                killers[-1].start()
            elif "fails" in step:
                with pytest.raises(getattr(animat_client, step["fails"]), match=step["naming"]):
                    perform(step)
            else:
                things[step.get("as")] = outcome = perform(step)
                if "returns" in step:
                    assert_has(outcome, step["returns"])

    with process.connect(population=population, retry_for=120) as server:
        things, killers = {"server": server}, []
        play(scenario["steps"])
    for killer in killers:
        killer.join()
