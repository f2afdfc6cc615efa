"""Generated bad requests and imports: no crash, no INTERNAL status, and no change by one that is refused."""

import io
import random
import zipfile
from collections import Counter
from contextlib import suppress

import grpc
import msgspec
import pytest
from google.protobuf.descriptor import FieldDescriptor as Field

from animat_client import InvalidInput
from animat_proto import animat_pb2 as pb
from animat_proto.animat_pb2_grpc import AnimatServiceStub
from benchmarks.servers import ServerProcess
from tests.faults.crowd import FULL
from tests.support import GUIDED, LEARNERS, born, live, stored

REQUESTS, IMPORTS = (97_000, 3000) if FULL else (3000, 120)
WORDS = [
    "",
    "fish",
    "energy",
    "eat",
    "up",
    "door",
    "guess",
    "forest",
    "merge",
    "explorer",
    "forager",
    "\0",
    "猫" * 300,
]
WORDS += ["discount", "memory", "capacity", "moves", "radius", "places", "exploration", "life", "0", "-1"]
WHOLE = [0, 1, 2, 3, -1, -2, 63, 64, 255, 4097, 2**31 - 1, -(2**31)]
REAL = [0.0, 0.5, 1.0, 2.0, -1.0, 1e-320, 1e30, -1e308, float("nan"), float("inf")]
REFUSALS = {grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND, grpc.StatusCode.FAILED_PRECONDITION}


@pytest.fixture(scope="module")
def checked_server(tmp_path_factory):
    """With numba's bounds checks in the full form, since those need a compilation of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_BOUNDSCHECK", str(int(FULL)))
        with ServerProcess(str(tmp_path_factory.mktemp("checked") / "db")) as process:
            yield process
    assert "Traceback" not in process.log()


def scramble(message, chance, depth=0):
    """Gives a field or two a value that is likely to be wrong."""

    def value(field, old=b""):
        if field.type == Field.TYPE_BYTES:
            spoilt = bytearray(
                old if chance.random() < 0.7 and old else chance.randbytes(chance.choice([1, 4, 8, 9]))
            )
            spoilt[chance.randrange(len(spoilt))] = chance.choice([0, 1, 127, 128, 255])
            return bytes(spoilt)
        pools = {Field.TYPE_STRING: WORDS, Field.TYPE_DOUBLE: REAL, Field.TYPE_BOOL: [True, False]}
        return chance.choice(
            (pools | {Field.TYPE_INT64: [*WHOLE, 2**63 - 1], Field.TYPE_ENUM: [0]}).get(field.type, WHOLE)
        )

    for field in chance.choices(message.DESCRIPTOR.fields, k=chance.randint(1, 2)) if depth < 6 else ():
        own, kind = getattr(message, field.name), field.message_type
        if kind and kind.GetOptions().map_entry and kind.fields[1].message_type:
            scramble(own[chance.choice(WORDS)], chance, depth + 1)
        elif kind and kind.GetOptions().map_entry:
            own[chance.choice(WORDS)] = value(kind.fields[1])
        elif kind and hasattr(own, "add"):
            scramble(own[0] if own and chance.random() < 0.9 else own.add(), chance, depth + 1)
        elif kind:
            scramble(own, chance, depth + 1)
        elif hasattr(own, "append"):
            own.append(value(field))
        else:
            setattr(message, field.name, value(field, own))


def sound_requests(animat, session, chance):
    sequence = session.sequence + 1
    tick = {"session_id": session.session_id, "sequence": sequence, "reward": 0}
    packed = {
        "session_ids": session.session_id.to_bytes(8, "little"),
        "sequences": sequence.to_bytes(8, "little"),
        "sensors": chance.randbytes(-(-len(animat.sensors) // 8)),
        "rewards": bytes(8),
        "cues": [{"feasible": True}] * (animat.learner in GUIDED),
    }
    own = {"animat_id": animat.id}
    return [
        *[("Step", {"ticks": [tick]}), ("Step", {"packed": [packed]})] * 4,
        ("Explain", own | {"tick": tick}),
        ("Explain", own | {"packed": packed}),
        ("OpenSession", own | {"evaluate": True, "session_id": session.session_id, "restore": session.state}),
        ("CreateAnimat", {"name": "", "body": {"sensors": [{"name": "a"}], "actions": ["a"]}}),
        ("UpdateAnimat", own | {"additions": {"needs": [{"name": "a"}]}}),
        ("ForkAnimat", own | {"seed": -1}),
        ("ListSteps", own),
        ("ListAnimats", {}),
        ("GetAnimat", {}),
        ("RecordScore", own),
    ]


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("learner", LEARNERS)
def test_malformed_requests(checked_server, population, learner):
    """A scrambled request may happen to be sound. So the test counts those, to know what should have changed."""
    chance, outcomes = random.Random(learner), Counter()
    with (
        checked_server.connect(population=population, retry_for=0) as server,
        grpc.insecure_channel(checked_server.address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):

        def call(method, request):
            return getattr(AnimatServiceStub(channel), method)(
                request, metadata=[("animat-population", population)]
            )

        live(animat := born(server, "tom", learner), 300)
        twin = animat.fork("twin")
        opened = {
            (each, evaluate): call("OpenSession", pb.OpenSessionRequest(animat_id=each.id, evaluate=evaluate))
            for each in (animat, twin)
            for evaluate in (False, True)
        }
        while outcomes["refused"] < REQUESTS / len(LEARNERS):
            session = opened[animat, evaluates := chance.random() < 0.5]
            method, fields = chance.choice(sound_requests(animat, session, chance))
            scramble(request := getattr(pb, f"{method}Request")(**fields), chance)
            try:
                response = call(method, request)
            except grpc.RpcError as error:
                assert error.code() in REFUSALS, (request, error.details(), checked_server.log()[-3000:])
                outcomes["refused"] += 1
                continue
            if method == "OpenSession" and response.session_id == session.session_id:
                session.CopyFrom(response)
            elif method == "OpenSession":
                call("CloseSession", pb.CloseSessionRequest(session_id=response.session_id))
            elif method == "Step":
                replies = [(r.HasField("error"), r.state) for r in response.replies]
                replies += [(bool(r.errors) or not r.actions, r.states) for r in response.packed]
                outcomes["refused"] += all(refused for refused, _ in replies)
                for state in (state for refused, state in replies if not refused):
                    session.sequence, session.state = session.sequence + 1, state
                    outcomes["taken"] += 1
                    if not evaluates:  # the twin gets only the requests that were taken
                        ids = (own.session_id.to_bytes(8, "little") for own in (session, opened[twin, False]))
                        for tick in request.ticks:
                            tick.session_id += (opened[twin, False].session_id - session.session_id) * (
                                tick.session_id == session.session_id
                            )
                        call("Step", pb.StepRequest.FromString(request.SerializeToString().replace(*ids)))
        assert outcomes["taken"] > 10
        sessions = {"session": []}  # requests may have opened named ones
        assert stored(checked_server, animat) | sessions == stored(checked_server, twin) | sessions


def spoil(whole, chance):
    """Mostly one cell of one table, in a file that is otherwise sound."""
    if chance.random() < 0.2:
        place = chance.randrange(len(whole))
        return whole[:place] + chance.randbytes(2) + whole[place + chance.choice([2, 2, 50, len(whole)]) :]
    with zipfile.ZipFile(io.BytesIO(whole)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        tables = msgspec.msgpack.decode(old.read("0.msgpack"))
        table = chance.choice([table for table in tables.values() if any(table.values())])
        column = chance.choice(list(table.values()))
        old_value = column[row := chance.randrange(len(column))]
        if chance.random() < 0.2:
            for each in table.values():
                each[row : row + 1] = [each[row]] * chance.choice([0, 2])
        elif isinstance(old_value, bytes):
            place = chance.randrange(len(old_value))
            column[row] = old_value[:place] + chance.randbytes(8) + old_value[place + 8 :]
        else:
            column[row] = chance.choice(
                {str: WORDS, float: REAL, bool: [True, False]}.get(type(old_value), [*WHOLE, 2**62])
            )
        new.writestr("0.msgpack", msgspec.msgpack.encode(tables))
        new.writestr("animat.json", old.read("animat.json"))
    return file.getvalue()


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("learner", LEARNERS)
def test_malformed_imports(checked_server, population, tmp_path, learner):
    chance, refused = random.Random(learner), 0
    with checked_server.connect(population=population, retry_for=0) as server:
        live(original := born(server, "tom", learner), 300)
        original.export(file := tmp_path / "file")
        whole, before = file.read_bytes(), stored(checked_server, original)
        for _ in range(IMPORTS // len(LEARNERS)):
            file.write_bytes(spoil(whole, chance))
            try:
                server.import_animats(file, "copy")
            except InvalidInput:
                refused += 1
            else:  # then it is an animat like any other, though perhaps with another body
                with suppress(InvalidInput, KeyError, ValueError):
                    live(server.animat("copy"), 40)
                server.animat("copy").delete()
            assert [summary.name for summary in server.animats()] == ["tom"]
        assert refused > IMPORTS / len(LEARNERS) / 4
        assert stored(checked_server, original) == before
