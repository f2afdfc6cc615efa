"""A handle on one animat."""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np
from google.protobuf import json_format, struct_pb2

from animat_client import files
from animat_client.body import Need, Sensors, decode_sensors, encode_body
from animat_client.channel import Link
from animat_client.errors import Conflict, InvalidInput, NotFound, expecting
from animat_client.explanations import Explanation, decode_explanation
from animat_client.packing import AllowedActions, NeedLevels, SensorValues, packer_for
from animat_client.plans import Call, Plan
from animat_client.sessions import BaseExplorerSession, BaseSession
from animat_proto import animat_pb2 as pb

Session = TypeVar("Session", bound=BaseSession)


def random_id() -> int:
    return secrets.randbits(62) + 1


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def encode_settings(settings: Mapping[str, object]) -> struct_pb2.Struct:
    encoded = struct_pb2.Struct()
    for name, value in settings.items():
        with expecting(
            f"setting {name!r}", "a number, a boolean, text, or a list or mapping of those", value
        ):
            if value is not None:
                encoded[name] = _plain(value)
    return encoded


class Step(NamedTuple):
    """A remembered step, with the readings that were on before and after it."""

    before: list[str]
    action: str
    rewards: dict[str, float]
    after: list[str]
    terminated: bool


class BaseAnimat(Generic[Session]):
    """A handle on one animat. Get one from `Server.animat`.

    Attributes:
        sensors, needs: as stored, with cut points filled in.
        actions: in the order of the call that opened it, which action indices follow.
    """

    _session_type: ClassVar[type[BaseSession]]
    _explorer_session_type: ClassVar[type[BaseExplorerSession]]

    def __init__(self, transport: Link, stored: pb.Animat, stated: pb.Body) -> None:
        self._transport = transport
        self.id, self.name, self.learner, self.seed = stored.id, stored.name, stored.learner, stored.seed
        self._explores = "moves" in stored.settings
        self._take_body(stored, stated)

    def _take_body(self, stored: pb.Animat, stated: pb.Body) -> None:
        places = len(stored.settings.fields["places"].list_value.values) if "places" in stored.settings else 0
        self._stated, self._packer = stated, packer_for(stored.body, stated, places)
        self.sensors = decode_sensors(stored.body)
        self.needs = {need.name: Need(need.best) for need in stored.body.needs}
        self.actions = list(stated.actions)

    def _fetch(self) -> Plan[pb.Animat]:
        stored: pb.Animat = (yield Call("GetAnimat", pb.GetAnimatRequest(name=self.name))).animat
        if stored.id != self.id:
            raise NotFound(f"animat {self.name!r} was deleted; another has its name now")
        return stored

    def _tick(self) -> Plan[int]:
        """How many ticks it has learned from, as the server says now."""
        return (yield from self._fetch()).tick

    def _settings(self) -> Plan[dict[str, Any]]:
        """Every setting of its learner, as the server says now."""
        return dict(sorted(json_format.MessageToDict((yield from self._fetch()).settings).items()))

    def _session(
        self, name: str | None = None, *, resume: bool = False, learn: bool = True, seed: int | None = None
    ) -> Plan[Session]:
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
                session_id=random_id(),
                name=name or "",
                resume=resume,
                evaluate=not learn,
                seed=seed,
            )
        opened = yield Call("OpenSession", request)
        if opened.body_size != self._packer.size:
            yield Call("CloseSession", pb.CloseSessionRequest(session_id=request.session_id))
            raise Conflict(
                f"animat {self.name!r} has had sensors or actions added since it was opened; open it again"
            )
        kind = self._explorer_session_type if self._explores else self._session_type
        session = kind(self._transport, self._packer, request, opened)
        if isinstance(session, BaseExplorerSession):
            session._fetch_animat = self._fetch
        return cast(Session, session)

    def _update(self, **fields: Any) -> Plan[pb.Animat]:
        request = pb.UpdateAnimatRequest(animat_id=self.id, request_id=random_id(), **fields)
        return cast(pb.Animat, (yield Call("UpdateAnimat", request)).animat)

    def _set(self, /, **settings: object) -> Plan[None]:
        """Changes settings, and keeps all that it has learned."""
        yield from self._update(settings=encode_settings(settings))

    def _add(self, *, sensors: Sensors = (), actions: Iterable[str] = ()) -> Plan[None]:
        """Adds sensors and actions after the others, and keeps all that it has learned. Its sessions end."""
        additions, stated = encode_body(sensors, (), actions), pb.Body()
        stored = yield from self._update(additions=additions)
        stated.CopyFrom(self._stated)
        stated.sensors.extend(stored.body.sensors[len(stated.sensors) :])
        stated.actions.extend(stored.body.actions[len(stated.actions) :])
        self._take_body(stored, stated)

    def _fork(self, name: str, *, seed: int | None = None) -> Plan[Self]:
        """A copy under a new name. Without a seed, it goes on exactly as this one would."""
        with expecting("fork", "a name that is text and a seed from 0 to 2^63 - 1", (name, seed)):
            request = pb.ForkAnimatRequest(animat_id=self.id, name=name, seed=seed, request_id=random_id())
        stored = (yield Call("ForkAnimat", request)).animat
        grown = len(stored.body.sensors) + len(stored.body.actions) != self._packer.size
        return type(self)(self._transport, stored, stored.body if grown else self._stated)

    def _export(self, path: files.FilePath) -> Plan[None]:
        """Writes all that it knows to one file, for `Server.import_animats`."""
        yield from files.download(self.id, path)

    def _explain(
        self,
        sensors: SensorValues | None = None,
        needs: NeedLevels | None = None,
        *,
        allowed: AllowedActions | None = None,
        session: str | None = None,
    ) -> Plan[Explanation]:
        """What it would do at this observation, and why; or why the named session did what it last did.

        Changes nothing. Without `needs`, they are all at their best.
        """
        if (sensors is None) == (session is None):
            raise InvalidInput("explain: expected either sensors or the name of a session")
        with expecting("session", "a name", session):
            request = pb.ExplainRequest(animat_id=self.id, session_name=session or "")
        if sensors is not None:
            self._packer.pack_tick(request.packed, sensors, needs, None, allowed, False, False)
        return decode_explanation((yield Call("Explain", request)), self._packer.actions)

    def _history(self) -> Plan[list[Step]]:
        """The steps that it remembers, oldest first."""
        steps, needs = list[Step](), list(self.needs) or ["reward"]
        while page := (
            yield Call("ListSteps", pb.ListStepsRequest(animat_id=self.id, offset=len(steps)))
        ).steps:
            steps += [
                Step(
                    list(s.before),
                    s.action,
                    dict(zip(needs, s.rewards, strict=True)),
                    list(s.after),
                    s.terminated,
                )
                for s in page
            ]
        return steps

    def _record_score(self, returns: Iterable[float]) -> Plan[None]:
        """Stores an evaluation's returns for the SQL view `evaluation_scores`, at its present age."""
        with expecting("returns", "numbers", returns):
            request = pb.RecordScoreRequest(animat_id=self.id, returns=returns)
        request.tick = yield from self._tick()
        yield Call("RecordScore", request)

    def _sync(self) -> Plan[int]:
        """Brings its SQL tables up to date, and returns the tick that they reflect."""
        return int((yield Call("SyncAnimat", pb.SyncAnimatRequest(animat_id=self.id))).tick)

    def _delete(self) -> Plan[None]:
        """Deletes it for good, with its sessions and all that it has learned."""
        yield Call("DeleteAnimat", pb.DeleteAnimatRequest(animat_id=self.id))
