"""A session, ticking alone."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from animat_client.blocks import Block, exchange
from animat_client.channel import Link
from animat_client.errors import AnimatError, InvalidInput, show
from animat_client.explanations import Explanation, decode_explanation
from animat_client.explorer import Action, Legs, Route, decode_report, encode_cue, encode_legs
from animat_client.packing import AllowedActions, NeedLevels, Packer, Reward, SensorValues
from animat_client.plans import Call, Plan
from animat_proto import animat_pb2 as pb

MAX_LEGS = 64


class BaseSession:
    """One use of an animat. Get one from `Animat.session`, and use it from one thread at a time.

    Attributes:
        last_action: the action that a resumed episode was last given, or None.
    """

    def __init__(
        self, transport: Link, packer: Packer, request: pb.OpenSessionRequest, opened: pb.OpenSessionResponse
    ) -> None:
        self._transport, self._packer, self._request = transport, packer, request
        self.last_action, self._closed = opened.action or None, False
        # Its sequence number and state are kept by the block that it last ticked in.
        self._block = self._alone = Block([self], [opened.sequence], [opened.state])
        self._row = 0

    @property
    def sequence(self) -> int:
        """How many ticks it has had."""
        return int(self._block.sequences[self._row]) - 1

    def _step(
        self,
        sensors: SensorValues,
        needs: NeedLevels | None = None,
        *,
        reward: Reward | None = None,
        allowed: AllowedActions | None = None,
        taken: str | None = None,
    ) -> Plan[str]:
        """Sends an observation and returns the name of the action to take.

        Args:
            sensors: the set of flags that are on, a mapping from name to value (None if absent), or an array.
            needs: each need's level in [0, 1]. The reward is its change, unless `reward` is given.
            reward: for the previous action; a number, or a mapping by need.
            allowed: the names of the actions permitted now, or a mask.
            taken: the action that was really taken after the previous tick, if it was not the animat's own.
        """
        return (yield from self._tick(sensors, needs, reward, allowed, False, False, taken))[0]

    def _end(
        self,
        sensors: SensorValues,
        needs: NeedLevels | None = None,
        *,
        reward: Reward | None = None,
        terminated: bool = False,
        allowed: AllowedActions | None = None,
        taken: str | None = None,
    ) -> Plan[None]:
        """Sends an episode's final observation. The next step starts a new episode.

        Without `terminated` the episode was only cut short, and its value is bootstrapped. With needs and
        no stated reward, `terminated` is death.
        """
        yield from self._tick(sensors, needs, reward, allowed, terminated, True, taken)

    def _tick(self, *tick: Any, cue: pb.Cue | None = None) -> Plan[tuple[str, pb.PackedReplies]]:
        request, errors = pb.StreamStepsRequest(), dict[int, AnimatError]()
        self._packer.pack_tick(request.packed.add(cues=None if cue is None else [cue]), *tick)
        if self._alone.stale:
            self._alone = Block.gather([self])
        [replies] = yield from exchange(request, [self._alone], [errors])
        if errors:
            raise errors[0]
        return self._packer.actions[int.from_bytes(replies.actions, "little", signed=True)], replies

    def _restore(self) -> Plan[None]:
        request = pb.OpenSessionRequest(restore=self._block.state_of(self._row))
        request.MergeFrom(self._request)
        yield Call("OpenSession", request)

    def _explain(self) -> Plan[Explanation]:
        """Why its last action was chosen. Changes nothing."""
        if self._request.evaluate and not self._closed:
            yield from self._restore()  # the server may have restarted since
        request = pb.ExplainRequest(animat_id=self._request.animat_id, session_id=self._request.session_id)
        return decode_explanation((yield Call("Explain", request)), self._packer.actions)

    def _close(self, patient: bool = True) -> Plan[None]:
        """Ends the session and brings the animat's SQL tables up to date. A named one can be resumed."""
        if not self._closed and not self._transport.closed:
            self._closed = self._block.stale = True
            yield Call("CloseSession", pb.CloseSessionRequest(session_id=self._request.session_id), patient)

    def _exit(self, kind: type[BaseException] | None, *_: object) -> Plan[None]:
        if kind is None:
            yield from self._close()
        else:
            with suppress(AnimatError):  # neither delays nor hides the error that is on its way
                yield from self._close(patient=False)


class BaseExplorerSession(BaseSession):
    """
    Attributes:
        route: how its latest route stands, or None.
    """

    route: Route | None = None
    _legs: Legs = ()
    _fetch_animat: Callable[[], Plan[pb.Animat]]

    def _explore(
        self,
        sensors: SensorValues = (),
        needs: NeedLevels | None = None,
        *,
        feasible: bool | None = None,
        label: str | None = None,
        reward: Reward | None = None,
        place: object = None,
        reset: bool = False,
    ) -> Plan[Action]:
        """Tells it what came of its last action, and returns the next.

        Args:
            feasible: after a move, whether it succeeded.
            label: after a guess, the right name of the place, or "none". Without one, nothing is learned.
            place: anything that prints the same whenever it is in the same cell. With it, roaming seeks rewards.
            reset: it was put somewhere else.
        """
        cue = encode_cue(feasible, label, place, reset, self._legs)
        name, replies = yield from self._tick(sensors, needs, reward, None, False, False, cue=cue)
        (action, self.route), self._legs = decode_report(name, replies.reports[0]), ()
        return action

    def _follow(self, legs: Legs) -> Plan[None]:
        """Starts a route with the next step. [("right", "door"), ("up", "tee")] is right until a door, then up."""
        encoded, stored = encode_legs(legs), (yield from self._fetch_animat())
        if not 0 < len(encoded) <= MAX_LEGS:
            raise InvalidInput(f"route: expected 1 to {MAX_LEGS} legs, got {len(encoded)}")
        moves = sorted(stored.settings.fields["moves"].struct_value.fields)
        for number, leg in enumerate(encoded):
            for what, name, known in ("move", leg.move, moves), ("label", leg.label, list(stored.labels)):
                if name not in known:
                    raise InvalidInput(
                        f"route[{number}]: unknown {what} {show(name)}; expected one of {show(known)}"
                    )
        self._legs, self.route = [(leg.move, leg.label) for leg in encoded], Route("following", 0)
