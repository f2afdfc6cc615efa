"""How a population's changes reach the database: group commits to the journal, and checkpoints.

Memory runs ahead of the database, and a reply waits for its commit. If a write fails, or its outcome is
unknown, memory can no longer be trusted: the ledger closes, and the population must be loaded afresh.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

import msgspec

from animat.errors import Unavailable
from animat.runtime.admission import Columns
from animat.runtime.live import LiveAnimat, Snapshot
from animat.storage.database import DATABASE_ERRORS, cause_of
from animat.storage.rows import Changes
from animat.storage.store import Store

JOURNAL_FORMAT = 1
JOURNAL_LIMIT = 32 << 20  # bytes. Past this, ticks wait for a checkpoint, which bounds the time to recover

Result = TypeVar("Result")
log = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A block of ticks in the journal. The last three hold an int64 per row."""

    columns: Columns
    animat_ids: bytes
    actions: bytes
    ticks: bytes  # the animat's tick count after the row, or 0 if the row was not learned from


def read_entries(payload: bytes) -> Iterator[Entry]:
    version, entries = msgspec.msgpack.decode(payload, type=tuple[int, msgspec.Raw])
    if version != JOURNAL_FORMAT:
        raise ValueError(f"expected journal format {JOURNAL_FORMAT}, got {version}")
    return iter(msgspec.msgpack.decode(entries, type=list[Entry]))


class Ledger:
    def __init__(self, store: Store, writer: asyncio.Lock, position: int) -> None:
        self.store = store
        self.failure: str | None = None
        self.position = position  # of the journal's last row
        self.journal_bytes = 0
        self.crowded = asyncio.Event()  # the journal is half full
        self._trimmed = asyncio.Event()
        self._writer = writer  # shared by all populations, and first come, first served
        self._saving = asyncio.Lock()  # keeps each animat's snapshots in order
        self._uncommitted: list[Entry] = []

    def check(self) -> None:
        if self.failure:
            raise Unavailable(self.failure)

    def close(self, reason: str) -> None:
        self.failure = self.failure or reason
        self._trimmed.set()
        self.crowded.set()

    def fail(self, error: Exception) -> Unavailable:
        foreseen = isinstance(error, (Unavailable, *DATABASE_ERRORS))
        reason = "an internal fault, which the server's log describes"
        if foreseen:
            reason = (
                str(error) if isinstance(error, Unavailable) else f"the database failed: {cause_of(error)}"
            )
        if not self.failure:
            log.warning(
                "dropping population %r: %s", self.store.name, reason, exc_info=None if foreseen else error
            )
        self.close(reason)
        return Unavailable(reason)

    def append(self, entry: Entry) -> None:
        self._uncommitted.append(entry)

    async def commit(self) -> None:
        """Returns once every entry appended so far is on disk."""
        if entries := self._uncommitted:
            await asyncio.sleep(0)  # lets the other messages that have arrived join this commit
        if entries and entries is self._uncommitted:
            async with self._writer:
                if entries is self._uncommitted:
                    self._write_journal()
        self.check()

    def _write_journal(self) -> None:
        # This blocks the event loop for one flush, which costs less than a hand-over to a thread and
        # back. Messages that arrive meanwhile make up the next group.
        self.check()
        payload = msgspec.msgpack.encode((JOURNAL_FORMAT, self._uncommitted))
        try:
            self.store.append(self.position + 1, payload)
        except Exception as error:
            raise self.fail(error) from error
        self._uncommitted = []
        self.position += 1
        self.journal_bytes += len(payload)
        if self.journal_bytes > JOURNAL_LIMIT / 2:
            self.crowded.set()

    async def wait_for_room(self) -> None:
        while self.journal_bytes > JOURNAL_LIMIT and not self.failure:
            self._trimmed.clear()
            await self._trimmed.wait()
        self.check()

    async def in_thread(self, work: Callable[[], Result]) -> Result:
        """Runs a write, for a caller that holds the writer."""
        self.check()
        try:
            return await asyncio.to_thread(work)
        except Exception as error:
            raise self.fail(error) from error

    async def write(self, work: Callable[[], Result]) -> Result:
        async with self._saving, self._writer:
            return await self.in_thread(work)

    async def checkpoint(self, animats: Sequence[LiveAnimat]) -> None:
        """Saves those that have unsaved ticks. Other ticks are held up only while the rows are written."""
        async with self._saving:
            snapshots = {
                animat: animat.snapshot() for animat in animats if animat.unsaved and not animat.deleted
            }
            if snapshots:
                changes = await asyncio.to_thread(_changes, snapshots)
                async with self._writer:
                    await self._save(snapshots, changes)
        self.check()

    @asynccontextmanager
    async def changing(self, animat: LiveAnimat) -> AsyncIterator[None]:
        """For a change that is not a tick. It is saved at once, ahead of every tick that follows it."""
        async with self._saving, self._writer:
            self.check()
            yield
            snapshots = {animat: animat.snapshot()}
            await self._save(snapshots, await asyncio.to_thread(_changes, snapshots))

    async def _save(self, snapshots: dict[LiveAnimat, Snapshot], changes: Changes) -> None:
        await self.in_thread(
            lambda: self.store.save([snapshot.record for snapshot in snapshots.values()], changes)
        )
        for animat, snapshot in snapshots.items():
            animat.saved = snapshot

    async def trim(self, after: int, through: int, freed_bytes: int) -> None:
        await self.write(lambda: self.store.trim_journal(after, through))
        self.journal_bytes -= freed_bytes
        if self.journal_bytes <= JOURNAL_LIMIT / 2:
            self.crowded.clear()
        self._trimmed.set()


def _changes(snapshots: dict[LiveAnimat, Snapshot]) -> Changes:
    changes = Changes()
    for animat, snapshot in snapshots.items():
        changes.add(animat.id, animat.saved.tables, snapshot.tables)
    return changes
