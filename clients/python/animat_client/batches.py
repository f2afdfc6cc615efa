"""Sessions that tick in one message."""

from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from animat_client.blocks import Block, exchange
from animat_client.channel import Link
from animat_client.errors import AnimatError, BatchError, InvalidInput, expecting, show
from animat_client.packing import Packer
from animat_client.plans import Plan
from animat_client.sessions import BaseExplorerSession, BaseSession
from animat_proto import animat_pb2 as pb

BLOCK_ROWS = 4096

Session = TypeVar("Session", bound=BaseSession)


class BaseBatch(Generic[Session]):
    """Sessions that tick in one message. Get one from `Server.batch`. Row i belongs to `sessions[i]`."""

    def __init__(self, transport: Link, sessions: Iterable[Session]) -> None:
        self._transport = transport
        self._sessions: dict[Session, None] = {}
        self._blocks: list[Block] = []
        self._rows: list[list[int]] = []
        for session in sessions:
            self.add(session)

    @property
    def sessions(self) -> list[Session]:
        return list(self._sessions)

    def add(self, session: Session) -> None:
        """Gives the session the last row."""
        if (
            not isinstance(session, BaseSession)
            or session._transport is not self._transport
            or session in self._sessions
        ):
            raise InvalidInput(
                f"batch: expected a session of this connection that is not yet in it, got {show(session)}"
            )
        if isinstance(session, BaseExplorerSession):
            raise InvalidInput(
                "batch: an explorer's action is more than an index, so its sessions step alone"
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
        self._rows = [
            rows[start : start + BLOCK_ROWS]
            for rows in by_body.values()
            for start in range(0, len(rows), BLOCK_ROWS)
        ]
        self._blocks = [Block.gather([sessions[row] for row in rows]) for rows in self._rows]

    def _step(
        self,
        sensors: ArrayLike,
        needs: ArrayLike | None = None,
        *,
        reward: ArrayLike | None = None,
        terminated: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        allowed: ArrayLike | None = None,
        taken: ArrayLike | None = None,
    ) -> Plan[NDArray[np.int64]]:
        """Takes a row per session, and returns each one's action index, or -1 where an episode ended.

        Raises BatchError if some rows are refused; the others have then been taken.
        """
        if not self._blocks or any(block.stale for block in self._blocks):
            self._regroup()
        request, faults, count = pb.StreamStepsRequest(), [], len(self._sessions)
        columns: list[Any] = [sensors, needs, reward, terminated, truncated, allowed, taken]
        for block, rows in zip(self._blocks, self._rows, strict=True):
            own = columns if len(rows) == count else [_select(column, rows, count) for column in columns]
            faults.append(block.sessions[0]._packer.pack_rows(request.packed.add(), len(rows), *own))

        actions, errors = np.empty(count, np.int64), dict[int, AnimatError]()
        answers = yield from exchange(request, self._blocks, faults)
        for block, rows, replies, refused in zip(self._blocks, self._rows, answers, faults, strict=True):
            place = slice(None) if len(rows) == count else rows
            actions[place] = block.sessions[0]._packer.stated_index[np.frombuffer(replies.actions, "<i4")]
            errors |= {rows[row]: error for row, error in refused.items()}
        if errors:
            raise BatchError(errors, actions)
        return actions


def _select(column: Any, rows: list[int], count: int) -> Any:
    with expecting("batch", f"{count} rows", column):
        if column is not None and len(column) != count:
            raise ValueError
        return None if column is None else np.asarray(column)[rows]
