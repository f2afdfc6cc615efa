"""The protocol as a client in another language meets it."""

import struct

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from animat_client.animats import encode_settings
from animat_proto import animat_pb2 as pb
from animat_proto.animat_pb2_grpc import AnimatServiceStub

BODY = {
    "sensors": [{"name": "fish"}, {"name": "far", "number": {"low": 0, "high": 1}}],
    "needs": [{"name": "energy"}],
    "actions": list("abcdefgh"),
}


class Raw:
    def __init__(self, process, population="default"):
        self.channel = grpc.insecure_channel(process.address, [("grpc.enable_http_proxy", 0)])
        self.headers = [("animat-population", population)]
        self.id = self.call("CreateAnimat", name="tom", body=BODY).animat.id
        self.session = self.call("OpenSession", animat_id=self.id).session_id

    def call(self, method, **fields):
        request = getattr(pb, f"{method}Request")(**fields)
        return getattr(AnimatServiceStub(self.channel), method)(
            request, metadata=self.headers, wait_for_ready=True
        )

    def tick(self, sequence, **fields):
        tick = pb.Tick(**{"session_id": self.session, "sequence": sequence, "needs": {"energy": 1}} | fields)
        tick.sensors["far"] = None
        return tick

    def step(self, *ticks):
        return self.call("Step", ticks=ticks).replies

    def age(self):
        return self.call("GetAnimat", name="tom").animat.tick


@pytest.fixture
def raw(shared_server, population):
    return Raw(shared_server, population)


def test_health_and_reflection(raw):
    for service in "", "animat.v1.AnimatService":
        reply = health_pb2_grpc.HealthStub(raw.channel).Check(health_pb2.HealthCheckRequest(service=service))
        assert reply.status == health_pb2.HealthCheckResponse.SERVING
    reflected = ProtoReflectionDescriptorDatabase(raw.channel)
    assert "animat.v1.AnimatService" in reflected.get_services()
    assert reflected.FindFileContainingSymbol("animat.v1.Tick").package == "animat.v1"


def test_a_resent_tick_gets_its_stored_reply_also_after_a_kill(own_server):
    raw = Raw(own_server)
    last = raw.step(*(raw.tick(sequence, flags=["fish"]) for sequence in range(1, 6)))[-1]
    assert last.action
    assert list(raw.step(raw.tick(5, flags=["fish"]))) == [last]
    own_server.restart()
    raw.channel = grpc.insecure_channel(own_server.address, [("grpc.use_local_subchannel_pool", 1)])
    again, other, early, late = raw.step(raw.tick(5, flags=["fish"]), raw.tick(5), raw.tick(4), raw.tick(7))
    assert again == last
    assert {reply.error.code for reply in (other, early, late)} == {pb.ERROR_CODE_SEQUENCE}
    assert "other content" in other.error.message
    assert "expected 6" in late.error.message
    assert raw.age() == 5


def test_one_bad_tick_does_not_stop_its_neighbours(raw):
    replies = raw.step(
        raw.tick(1, flags=["cod"]), raw.tick(1, session_id=12345), raw.tick(1), raw.tick(2, terminated=True)
    )
    assert [reply.error.code for reply in replies] == [pb.ERROR_CODE_INVALID, pb.ERROR_CODE_NO_SESSION, 0, 0]
    assert [bool(reply.action) for reply in replies] == [False, False, True, False]


def test_a_packed_tick_equals_the_named_one(raw):
    [named] = raw.step(raw.tick(1, flags=["fish"]))
    block = {"session_ids": struct.pack("<q", raw.session), "sequences": struct.pack("<q", 1)}
    block |= {"sensors": b"\1", "values": bytes(8), "needs": struct.pack("<d", 1)}
    [packed] = raw.call("Step", packed=[block]).packed
    assert BODY["actions"][struct.unpack("<i", packed.actions)[0]] == named.action
    [short] = raw.call("Step", packed=[block | {"values": b""}]).packed
    assert "values: expected 8 bytes" in short.errors[0].message


def test_management_calls_are_safe_to_repeat(raw):
    opened = [raw.call("OpenSession", animat_id=raw.id, session_id=77, name="life") for _ in range(2)]
    assert opened[0] == opened[1]
    for discount in 0.5, 0.7:
        change = encode_settings({"discount": discount})
        update = raw.call("UpdateAnimat", animat_id=raw.id, request_id=9, settings=change)
        assert update.animat.settings["discount"] == 0.5
    for _ in range(2):
        raw.call("CloseSession", session_id=raw.session)
        raw.call("DeleteAnimat", animat_id=raw.id)
    with pytest.raises(grpc.RpcError) as caught:
        raw.age()
    assert caught.value.code() == grpc.StatusCode.NOT_FOUND


def column(size):
    return st.one_of(st.binary(min_size=size, max_size=size), st.binary(max_size=9))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.fixed_dictionaries(
        {
            "sensors": column(1),
            "values": column(8),
            "needs": column(8),
            "rewards": column(8),
            "allowed": column(1),
            "endings": column(1),
        }
    )
)
def test_any_packed_bytes_are_either_taken_once_or_refused(raw, block):
    age = raw.age()
    block |= {"session_ids": struct.pack("<q", raw.session), "sequences": struct.pack("<q", age + 1)}
    [replies] = raw.call("Step", packed=[block]).packed
    assert raw.age() == age + (not replies.errors)
    assert all(error.code == pb.ERROR_CODE_INVALID for error in replies.errors.values())
