"""Tokens, TLS and what may listen where."""

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from animat.api.access import Grant, Tokens
from animat.errors import Unusable
from animat_client import AccessDenied, ServerUnavailable
from animat_proto import animat_pb2 as pb
from animat_proto.animat_pb2_grpc import AnimatServiceStub
from benchmarks.servers import ServerProcess
from tests.support import SMALL, animat, assert_refused

WRITER, READER, TENANT = "w" * 16, "r" * 16, "t" * 16
TOKENS = f"# who may\n{WRITER} read-write\n{READER} read-only\n{TENANT} read-write own other\n"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("guarded"), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca")
    certificate.cert_chain_pems[0].write_to_path(folder / "tls-cert")
    certificate.private_key_pem.write_to_path(folder / "tls-key")
    (folder / "tokens").write_text(TOKENS)
    options = (f"--{name}={folder / name}" for name in ("tokens", "tls-cert", "tls-key"))
    with ServerProcess(str(folder / "db"), *options) as process:
        process.authority = folder / "ca"
        yield process


def test_every_call_but_health_needs_a_token(guarded):
    trust = grpc.ssl_channel_credentials(guarded.authority.read_bytes())
    with grpc.secure_channel(guarded.address, trust, [("grpc.enable_http_proxy", 0)]) as channel:
        assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status == 1
        for method in pb.DESCRIPTOR.services_by_name["AnimatService"].methods:
            for headers in [], [("authorization", "Bearer hunter2hunter2hunter2")]:
                request = getattr(pb, method.input_type.name)()
                with pytest.raises(grpc.RpcError) as refusal:
                    call = getattr(AnimatServiceStub(channel), method.name)
                    next(call(iter([request]) if method.client_streaming else request, metadata=headers))
                assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED, method.name
                assert "hunter2" not in refusal.value.details()
        with pytest.raises(grpc.RpcError, match="needs a token"):
            ProtoReflectionDescriptorDatabase(channel).get_services()


def test_a_read_only_token_evaluates_and_changes_nothing(guarded, tmp_path):
    with (
        guarded.connect(token=WRITER, tls=guarded.authority) as writer,
        guarded.connect(token=READER, tls=guarded.authority) as reader,
    ):
        life, tom = writer.animat("tom", **SMALL).session(), reader.animat("tom", **SMALL)
        with tom.session(learn=False) as trial:
            assert trial.step({"fish"}) == tom.explain({"fish"}).action
        tom.export(file := tmp_path / "tom")
        life._transport = reader._transport  # as one who had learned the session's id
        for change in (
            tom.session,
            tom.delete,
            life.close,
            lambda: reader.batch([writer_session]).step([[0, 0]], [[1]]),
            lambda: tom.set(discount=0.5),
            lambda: tom.fork("copy"),
            lambda: tom.record_score([1]),
            lambda: reader.restore(file),
            lambda: reader.animat("new", **SMALL),
        ):
            (writer_session := writer.animat("tom").session())._transport = reader._transport
            with pytest.raises(AccessDenied, match="read-only"):
                change()
        assert writer.animats() == [("tom", "forest", 0)]


def test_a_token_opens_only_its_populations_and_only_over_tls(guarded):
    with guarded.connect(token=TENANT, tls=guarded.authority, population="own") as server:
        assert server.animats() == []
    with guarded.connect(token=TENANT, tls=guarded.authority) as server, pytest.raises(AccessDenied):
        server.animats()
    with guarded.connect(token=WRITER, retry_for=0) as server, pytest.raises(ServerUnavailable):
        server.animats()


@pytest.mark.parametrize("options", [[], ["--tokens", "tokens"], ["--behind-proxy"]])
def test_an_open_address_is_refused_without_both_tokens_and_tls(tmp_path, options):
    (tmp_path / "tokens").write_text(TOKENS)
    assert_refused(animat(tmp_path, "serve", "--listen", "0.0.0.0:0", *options), "needs --tokens, and either")


def test_a_tokens_file_reads_as_people_save_it_and_no_error_quotes_it(tmp_path):
    (file := tmp_path / "tokens").write_text(
        "\ufeff" + TOKENS.replace("\n", " \r\n\r\n").replace("read-", "Read-")
    )
    assert Tokens(file).grant(f"Bearer {TENANT}") == Grant(True, frozenset({"own", "other"}))
    for line in "hunter2 read-only", f"hunter2{WRITER}", f"read-write hunter2{WRITER}":
        file.write_text(f"\n{line}\n")
        with pytest.raises(Unusable, match="line 2: expected") as refusal:
            Tokens(file)
        assert "hunter2" not in str(refusal.value)
