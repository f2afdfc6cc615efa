"""Sequence numbers and resending: how ticks of some sessions are sent so that each counts once."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from animat_client.errors import AnimatError, Conflict, Damaged, InvalidInput, NotFound, ServerUnavailable
from animat_client.plans import Plan
from animat_proto import animat_pb2 as pb

if TYPE_CHECKING:
    from animat_client.sessions import BaseSession

_ERRORS = {
    pb.ERROR_CODE_INVALID: InvalidInput,
    pb.ERROR_CODE_NO_SESSION: NotFound,
    pb.ERROR_CODE_SEQUENCE: Conflict,
    pb.ERROR_CODE_DAMAGED: Damaged,
}
_MOST_RESTORES = 5  # in one tick: the server may be lost again while sessions are being restored


class Block:
    """Sessions of one body that tick together, with their next sequence numbers and latest states."""

    def __init__(
        self, sessions: Sequence["BaseSession"], sequences: Sequence[int], states: Sequence[bytes]
    ) -> None:
        self.sessions = sessions
        self.ids = np.array([session._request.session_id for session in sessions], "<i8")
        self.sequences = np.array(sequences, "<i8") + 1
        self.stale = False  # one of its sessions has since closed, or ticked in another block
        self._closed_rows = [row for row, session in enumerate(sessions) if session._closed]
        self._states, self._older_states = b"", dict(enumerate(states))

    @staticmethod
    def gather(sessions: Sequence["BaseSession"]) -> "Block":
        block = Block(sessions, [s.sequence for s in sessions], [s._block.state_of(s._row) for s in sessions])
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

    def restore_lost(self, replies: pb.PackedReplies, errors: dict[int, AnimatError]) -> Plan[bool]:
        """Opens again the evaluation sessions that a restarted server does not know. True if there were any."""
        restored = False
        for row, error in replies.errors.items():
            if (
                error.code == pb.ERROR_CODE_NO_SESSION
                and self.sessions[row]._request.evaluate
                and row not in errors
            ):
                try:
                    yield from self.sessions[row]._restore()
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


def exchange(
    request: pb.StreamStepsRequest,
    blocks: Sequence[Block],
    errors: Sequence[dict[int, AnimatError]],
) -> Plan[Sequence[pb.PackedReplies]]:
    """Sends a tick for each session, but for the rows already in `errors`, to which refusals are added."""
    for block, packed, withheld in zip(blocks, request.packed, errors, strict=True):
        block.address(packed, withheld)
    for _ in range(_MOST_RESTORES):
        response, restored = (yield request), False
        answered = list(zip(blocks, response.packed, errors, strict=True))
        for block, replies, refused in answered:
            if replies.errors:
                restored |= yield from block.restore_lost(replies, refused)
        # Sending the whole request again is harmless: rows that were taken get their stored replies.
        if not restored:
            for block, replies, refused in answered:
                block.advance(replies, refused)
            return [replies for _, replies, _ in answered]
    raise ServerUnavailable("the server keeps losing this evaluation session")
