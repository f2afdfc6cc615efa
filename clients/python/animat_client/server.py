"""A server, and the animats in one of its populations."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from google.protobuf import struct_pb2

from animat_client.body import Need, Needs, Sensors, decode_sensors, encode_body
from animat_client.errors import InvalidInput, NotFound, expecting
from animat_client.packing import Packer
from animat_client.sessions import Batch, Session
from animat_client.transport import Transport
from animat_proto import animat_pb2 as pb

DEFAULT_ADDRESS = "127.0.0.1:7420"


def connect(
    address: str = DEFAULT_ADDRESS,
    *,
    population: str = "default",
    token: str | None = None,
    retry_for: float = 30,
) -> "Server":
    """Connects on first use. While the server is away, each call waits and resends for `retry_for` seconds."""
    return Server(Transport(address, population, token, retry_for))


def _random_id() -> int:
    return secrets.randbits(62) + 1


def _encode_settings(settings: Mapping[str, object]) -> struct_pb2.Struct:
    encoded = struct_pb2.Struct()
    for name, value in settings.items():
        with expecting(f"setting {name!r}", "a number, a boolean or text", value):
            if value is not None:
                encoded[name] = value.item() if isinstance(value, np.generic) else value  # type: ignore[assignment]
    return encoded


class AnimatSummary(NamedTuple):
    name: str
    learner: str
    tick: int


class Server:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._packers: dict[tuple[bytes, bytes], Packer] = {}

    def animat(
        self,
        name: str,
        *,
        sensors: Sensors | None = None,
        needs: Needs | None = None,
        actions: Iterable[str] | None = None,
        learner: str | None = None,
        seed: int | None = None,
        **settings: object,
    ) -> "Animat":
        """Creates the animat, or opens it if all that is stated agrees with what is stored.

        Without a body it only opens. Other keywords are the learner's settings, such as `discount=0.9`.
        """
        transport, request = self._transport, pb.CreateAnimatRequest(settings=_encode_settings(settings))
        for field, expected, value in (
            ("name", "text", name),
            ("learner", "text", learner),
            ("seed", "0 to 2^63 - 1", seed),
        ):
            with expecting(field, expected, value):
                if value is not None:
                    setattr(request, field, value)
        if sensors is None and needs is None and actions is None:
            stored = transport.call(transport.stub.GetAnimat, pb.GetAnimatRequest(name=request.name)).animat
            request.body.CopyFrom(stored.body)
            if learner is None and seed is None and not settings:
                return Animat(transport, stored, self._packer(stored.body, stored.body))
        elif actions is None:
            raise InvalidInput("actions: a body needs them; to open an existing animat, give only its name")
        else:
            request.body.CopyFrom(
                encode_body(() if sensors is None else sensors, () if needs is None else needs, actions)
            )
        stored = transport.call(transport.stub.CreateAnimat, request).animat
        return Animat(transport, stored, self._packer(stored.body, request.body))

    def _packer(self, stored: pb.Body, stated: pb.Body) -> Packer:
        """Animats with one body share a packer, which puts them in one block of a batch."""
        key = stored.SerializeToString(), stated.SerializeToString()
        if key not in self._packers:
            self._packers[key] = Packer(stored, stated)
        return self._packers[key]

    def animats(self) -> Iterator[AnimatSummary]:
        """The population's animats, oldest first."""
        request = pb.ListAnimatsRequest()
        while True:
            page = self._transport.call(self._transport.stub.ListAnimats, request)
            yield from (AnimatSummary(animat.name, animat.learner, animat.tick) for animat in page.animats)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def batch(self, sessions: Iterable[Session] = ()) -> Batch:
        return Batch(self._transport, sessions)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Animat:
    """A handle on one animat. Get one from `Server.animat`.

    Attributes:
        sensors, needs: as stored, with cut points filled in.
        actions: in the order of the call that opened it, which action indices follow.
    """

    def __init__(self, transport: Transport, stored: pb.Animat, packer: Packer) -> None:
        self._transport, self._packer = transport, packer
        self.id, self.name, self.learner, self.seed = stored.id, stored.name, stored.learner, stored.seed
        self.sensors = decode_sensors(stored.body)
        self.needs = {need.name: Need(need.best) for need in stored.body.needs}
        self.actions = list(packer.stated_actions)

    def _fetch(self) -> pb.Animat:
        stored = self._transport.call(
            self._transport.stub.GetAnimat, pb.GetAnimatRequest(name=self.name)
        ).animat
        if stored.id != self.id:
            raise NotFound(f"animat {self.name!r} was deleted; another has its name now")
        return stored

    @property
    def tick(self) -> int:
        """How many ticks it has learned from, as the server says now."""
        return self._fetch().tick

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting of its learner, as the server says now."""
        return dict(sorted(self._fetch().settings.items()))

    def session(
        self, name: str | None = None, *, resume: bool = False, learn: bool = True, seed: int | None = None
    ) -> Session:
        """Opens a session.

        Args:
            name: opening a name again cuts off its earlier holder and starts a new episode.
            resume: continue the named session's episode instead.
            learn: if false, evaluate: do not explore, and change nothing about the animat.
            seed: for an evaluation session's own random state, which breaks ties.
        """
        with expecting("session", "a name that is text and a seed that is a whole number", (name, seed)):
            if name == "":
                raise ValueError
            request = pb.OpenSessionRequest(
                animat_id=self.id,
                session_id=_random_id(),
                name=name or "",
                resume=resume,
                evaluate=not learn,
                seed=seed,
            )
        return Session(self._transport, self._packer, request)

    def set(self, **settings: object) -> None:
        """Changes settings, and keeps all that it has learned."""
        request = pb.UpdateAnimatRequest(
            animat_id=self.id, settings=_encode_settings(settings), request_id=_random_id()
        )
        self._transport.call(self._transport.stub.UpdateAnimat, request)

    def sync(self) -> int:
        """Brings its SQL tables up to date, and returns the tick that they reflect."""
        return self._transport.call(
            self._transport.stub.SyncAnimat, pb.SyncAnimatRequest(animat_id=self.id)
        ).tick

    def delete(self) -> None:
        """Deletes it for good, with its sessions and all that it has learned."""
        self._transport.call(self._transport.stub.DeleteAnimat, pb.DeleteAnimatRequest(animat_id=self.id))
