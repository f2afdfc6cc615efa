"""Sessions, ticking alone or in a batch."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from animat_client.errors import (
    AnimatError,
    BatchError,
    Conflict,
    Damaged,
    InvalidInput,
    NotFound,
    ServerUnavailable,
    expecting,
    show,
)
from animat_client.packing import AllowedActions, NeedLevels, Packer, Reward, SensorValues
from animat_client.transport import Transport
from animat_proto import animat_pb2 as pb

_ERRORS = {
    pb.ERROR_CODE_INVALID: InvalidInput,
    pb.ERROR_CODE_NO_SESSION: NotFound,
    pb.ERROR_CODE_SEQUENCE: Conflict,
    pb.ERROR_CODE_DAMAGED: Damaged,
}
_MOST_RESTORES = 5  # in one tick: the server may be lost again while sessions are being restored


class Session:
    """One use of an animat. Get one from `Animat.session`, and use it from one thread at a time.

    Attributes:
        last_action: the action that a resumed episode was last given, or None.
    """

    def __init__(self, transport: Transport, packer: Packer, request: pb.OpenSessionRequest) -> None:
        opened = transport.call(transport.stub.OpenSession, request)
        self._transport, self._packer, self._request = transport, packer, request
        self.last_action, self._closed = opened.action or None, False
        # Its sequence number and state are kept by the block that it last ticked in.
        self._block = self._alone = _Block([self], [opened.sequence], [opened.state])
        self._row = 0

    @property
    def sequence(self) -> int:
        """How many ticks it has had."""
        return int(self._block.sequences[self._row]) - 1

    def step(
        self,
        sensors: SensorValues,
        needs: NeedLevels | None = None,
        *,
        reward: Reward | None = None,
        allowed: AllowedActions | None = None,
    ) -> str:
        """Sends an observation and returns the name of the action to take.

        Args:
            sensors: the set of flags that are on, a mapping from name to value (None if absent), or an array.
            needs: each need's level in [0, 1]. The reward is its change, unless `reward` is given.
            reward: for the previous action; a number, or a mapping by need.
            allowed: the names of the actions permitted now, or a mask.
        """
        return self._packer.actions[self._tick(sensors, needs, reward, allowed, False, False)]

    def end(
        self,
        sensors: SensorValues,
        needs: NeedLevels | None = None,
        *,
        reward: Reward | None = None,
        terminated: bool = False,
        allowed: AllowedActions | None = None,
    ) -> None:
        """Sends an episode's final observation. The next step starts a new episode.

        Without `terminated` the episode was only cut short, and its value is bootstrapped. With needs and
        no stated reward, `terminated` is death.
        """
        self._tick(sensors, needs, reward, allowed, terminated, True)

    def _tick(self, *tick: Any) -> int:
        request = pb.StreamStepsRequest()
        self._packer.pack_tick(request.packed.add(), *tick)
        if self._alone.stale:
            self._alone = _Block.gather([self])
        [(actions, errors)] = _exchange(self._transport, request, [self._alone], [{}])
        if errors:
            raise errors[0]
        return int.from_bytes(actions, "little", signed=True)

    def _restore(self) -> None:
        request = pb.OpenSessionRequest(restore=self._block.state_of(self._row))
        request.MergeFrom(self._request)
        self._transport.call(self._transport.stub.OpenSession, request)

    def close(self) -> None:
        """Ends the session and brings the animat's SQL tables up to date. A named one can be resumed."""
        self._close(patient=True)

    def _close(self, patient: bool) -> None:
        if not self._closed and not self._transport.closed:
            self._closed = self._block.stale = True
            request = pb.CloseSessionRequest(session_id=self._request.session_id)
            self._transport.call(self._transport.stub.CloseSession, request, patient)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            with suppress(AnimatError):  # neither delays nor hides the error that is on its way
                self._close(patient=False)


class _Block:
    """Sessions of one body that tick together, with their next sequence numbers and latest states."""

    def __init__(
        self, sessions: Sequence[Session], sequences: Sequence[int], states: Sequence[bytes]
    ) -> None:
        self.sessions = sessions
        self.ids = np.array([session._request.session_id for session in sessions], "<i8")
        self.sequences = np.array(sequences, "<i8") + 1
        self.stale = False  # one of its sessions has since closed, or ticked in another block
        self._closed_rows = [row for row, session in enumerate(sessions) if session._closed]
        self._states, self._older_states = b"", dict(enumerate(states))

    @staticmethod
    def gather(sessions: Sequence[Session]) -> "_Block":
        block = _Block(
            sessions, [s.sequence for s in sessions], [s._block.state_of(s._row) for s in sessions]
        )
        for row, session in enumerate(sessions):
            session._block.stale = True
            session._block, session._row = block, row
        return block

    def state_of(self, row: int) -> bytes:
        width = len(self._states) // len(self.sessions)
        return self._older_states.get(row, self._states[row * width : (row + 1) * width])

    def address(self, packed: pb.PackedTicks, withheld: dict[int, AnimatError]) -> None:
        for row in self._closed_rows:
            withheld[row] = NotFound("the session is closed")
        ids = self.ids
        if withheld:
            ids = ids.copy()
            ids[list(withheld)] = 0  # no session has this id
        packed.session_ids, packed.sequences = ids.tobytes(), self.sequences.tobytes()

    def restore_lost(self, replies: pb.PackedReplies, errors: dict[int, AnimatError]) -> bool:
        """Opens again the evaluation sessions that a restarted server does not know. True if there were any."""
        restored = False
        for row, error in replies.errors.items():
            if (
                error.code == pb.ERROR_CODE_NO_SESSION
                and self.sessions[row]._request.evaluate
                and row not in errors
            ):
                try:
                    self.sessions[row]._restore()
                    restored = True
                except (NotFound, Conflict) as refusal:
                    errors[row] = NotFound(str(refusal))
        return restored

    def advance(self, replies: pb.PackedReplies, errors: dict[int, AnimatError]) -> None:
        self.sequences += 1
        for row, error in replies.errors.items():
            errors.setdefault(row, _ERRORS.get(error.code, AnimatError)(error.message))
            self.sequences[row] -= 1
        if states := replies.states:
            self._states, self._older_states = states, {row: self.state_of(row) for row in errors}


def _exchange(
    transport: Transport,
    request: pb.StreamStepsRequest,
    blocks: Sequence[_Block],
    errors: Sequence[dict[int, AnimatError]],
) -> list[tuple[bytes, dict[int, AnimatError]]]:
    """Sends a tick for each session, but for the rows already in `errors`. Returns each block's outcome."""
    for block, packed, withheld in zip(blocks, request.packed, errors, strict=True):
        block.address(packed, withheld)
    for _ in range(_MOST_RESTORES):
        answered = list(zip(blocks, transport.exchange(request).packed, errors, strict=True))
        # Sending the whole request again is harmless: rows that were taken get their stored replies.
        if not sum(
            block.restore_lost(replies, refused) for block, replies, refused in answered if replies.errors
        ):
            for block, replies, refused in answered:
                block.advance(replies, refused)
            return [(replies.actions, refused) for _, replies, refused in answered]
    raise ServerUnavailable(f"the server at {transport.address} keeps losing this evaluation session")


class Batch:
    """Sessions that tick in one message. Get one from `Server.batch`. Row i belongs to `sessions[i]`."""

    def __init__(self, transport: Transport, sessions: Iterable[Session]) -> None:
        self._transport = transport
        self._sessions: dict[Session, None] = {}
        self._blocks: list[_Block] = []
        self._rows: list[list[int]] = []
        for session in sessions:
            self.add(session)

    @property
    def sessions(self) -> list[Session]:
        return list(self._sessions)

    def add(self, session: Session) -> None:
        """Gives the session the last row."""
        if (
            not isinstance(session, Session)
            or session._transport is not self._transport
            or session in self._sessions
        ):
            raise InvalidInput(
                f"batch: expected a session of this connection that is not yet in it, got {show(session)}"
            )
        self._sessions[session], self._blocks = None, []

    def remove(self, session: Session) -> None:
        """Later rows move up. The session stays open."""
        if session not in self._sessions:
            raise InvalidInput("batch: expected a session that is in it")
        del self._sessions[session]
        self._blocks = []

    def _regroup(self) -> None:
        sessions, by_body = self.sessions, dict[Packer, list[int]]()
        for row, session in enumerate(sessions):
            by_body.setdefault(session._packer, []).append(row)
        self._rows = list(by_body.values())
        self._blocks = [_Block.gather([sessions[row] for row in rows]) for rows in self._rows]

    def step(
        self,
        sensors: ArrayLike,
        needs: ArrayLike | None = None,
        *,
        reward: ArrayLike | None = None,
        terminated: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        allowed: ArrayLike | None = None,
    ) -> NDArray[np.int64]:
        """Takes a row per session, and returns each one's action index, or -1 where an episode ended.

        Raises BatchError if some rows are refused; the others have then been taken.
        """
        if not self._blocks or any(block.stale for block in self._blocks):
            self._regroup()
        request, faults, count = pb.StreamStepsRequest(), [], len(self._sessions)
        columns: list[Any] = [sensors, needs, reward, terminated, truncated, allowed]
        for block, rows in zip(self._blocks, self._rows, strict=True):
            own = columns if len(rows) == count else [_select(column, rows, count) for column in columns]
            faults.append(block.sessions[0]._packer.pack_rows(request.packed.add(), len(rows), *own))

        actions, errors = np.empty(count, np.int64), dict[int, AnimatError]()
        outcomes = _exchange(self._transport, request, self._blocks, faults)
        for block, rows, (stored, refused) in zip(self._blocks, self._rows, outcomes, strict=True):
            place = slice(None) if len(rows) == count else rows
            actions[place] = block.sessions[0]._packer.stated_index[np.frombuffer(stored, "<i4")]
            errors |= {rows[row]: error for row, error in refused.items()}
        if errors:
            raise BatchError(errors, actions)
        return actions


def _select(column: Any, rows: list[int], count: int) -> Any:
    with expecting("batch", f"{count} rows", column):
        if column is not None and len(column) != count:
            raise ValueError
        return None if column is None else np.asarray(column)[rows]
