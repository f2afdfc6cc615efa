"""Animats that a release left in mid-life go on from where they were. Tests that teach one take a fork."""

import json
import lzma
import signal
from pathlib import Path
from typing import NamedTuple

import grpc
import pytest

from animat.learning.registry import LEARNERS
from animat_client import Server
from animat_proto import animat_pb2 as pb
from animat_proto.animat_pb2_grpc import AnimatServiceStub
from benchmarks.servers import ServerProcess
from tests.support import stored
from tests.upgrades.record_lives import NEEDS, cat_in_world, knowledge, mean_life

POPULATIONS = {"database": "default", "export": "imported"}


class Opened(NamedTuple):
    process: ServerProcess
    servers: dict[str, Server]  # by where their animats came from
    expected: dict


@pytest.fixture(scope="module", params=sorted(Path(__file__).parent.glob("*-lives")), ids=lambda f: f.name)
def opened(request, tmp_path_factory):
    folder, db = request.param, tmp_path_factory.mktemp("lives") / "db"
    db.write_bytes(lzma.decompress((folder / "database.sqlite.xz").read_bytes()))
    expected = json.loads(lzma.decompress((folder / "expected.json.xz").read_bytes()))
    with (
        ServerProcess(str(db)) as process,
        process.connect() as original,
        process.connect(population=POPULATIONS["export"]) as imported,
    ):
        imported.import_animats(folder / "export.animat")
        yield Opened(process, {"database": original, "export": imported}, expected)


@pytest.mark.parametrize("source", POPULATIONS)
def test_they_know_what_they_knew(opened, source):
    for name, known in opened.expected["knowledge"].items():
        assert knowledge(opened.process, opened.servers[source].animat(name)) == known


@pytest.mark.parametrize(
    ("source", "name"), [("database", "recalling"), ("database", "recalling busy"), ("export", "recalling")]
)
def test_a_named_session_resumes_in_mid_episode(opened, source, name):
    animat = opened.servers[source].animat(name).fork(f"{name} resumed")
    noted = opened.expected["sessions"][name]
    assert json.loads(json.dumps(animat.history())) == noted["history"]
    with animat.session("life", resume=True) as life:
        assert (life.sequence, life.last_action) == (noted["sequence"], noted["action"])
        rewards = {"food": 0.25, "water": 0.5}
        life.step({"red"}, dict.fromkeys(NEEDS, 0.5), reward=rewards)
        step = animat.history()[len(noted["history"])]
        assert (set(step.before), *step[1:]) == (set(noted["seen"]), noted["action"], rewards, ["red"], False)
        for _ in range(40):  # until after the consolidation that was running
            life.step({"green"}, reward=rewards)
    assert len(animat.history()) == len(noted["history"]) + 41


@pytest.mark.parametrize("padding", [0, 800])
def test_an_evaluation_session_is_restored_in_mid_episode(opened, padding):
    noted, animat_id = opened.expected["evaluation"], opened.servers["database"].animat("recalling").id
    with grpc.insecure_channel(opened.process.address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub, state = AnimatServiceStub(channel), bytes.fromhex(noted["state"]) + bytes(padding)
        session = stub.OpenSession(pb.OpenSessionRequest(animat_id=animat_id, evaluate=True, restore=state))
        assert (session.sequence, session.action) == (noted["sequence"], noted["action"])
        why = stub.Explain(pb.ExplainRequest(animat_id=animat_id, session_id=session.session_id))
        assert sorted(concept.text for concept in why.concepts) == noted["concepts"]
        tick = pb.Tick(session_id=session.session_id, sequence=session.sequence + 1, flags=["green"])
        assert stub.Step(pb.StepRequest(ticks=[tick])).replies[0].action


@pytest.mark.parametrize("source", POPULATIONS)
@pytest.mark.thorough("export")
def test_the_cat_lives_as_long_at_once_and_after_more_learning(opened, source):
    server = opened.servers[source]
    cat = cat_in_world(server, server.animat("cat").fork("older cat").name)
    assert mean_life(cat) >= 0.8 * opened.expected["mean_life"]
    cat.train(600)
    assert mean_life(cat) >= 0.8 * opened.expected["mean_life"]


def test_a_restart_after_the_upgrade_changes_nothing(opened):
    process, server = opened.process, opened.servers["database"]
    animats = [server.animat(name) for name in (*opened.expected["knowledge"], "recalling busy")]
    before = [stored(process, animat) for animat in animats]
    assert process.sql("SELECT DISTINCT learner_version FROM animat") == [(LEARNERS["forest"].version,)]
    process.restart(signal.SIGKILL)
    assert [stored(process, animat) for animat in animats] == before
    # A fork is written whole from memory, so it shows a row that a checkpoint has left behind.
    apart = {"session": None}  # a state keeps its older format until its animat has something to save
    for animat, rows in zip(animats, before, strict=True):
        assert stored(process, animat.fork(f"{animat.name} twin")) | apart == rows | apart
