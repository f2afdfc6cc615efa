"""How a population's changes reach the database: group commits to the journal, and checkpoints.

Memory runs ahead of the database, and a reply waits for its commit. If a write fails, or its outcome is
unknown, memory can no longer be trusted: the ledger closes, and the population must be loaded afresh.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec

from animat.errors import NotFound, Unavailable, some
from animat.learning.tables import require
from animat.runtime import metrics
from animat.runtime.admission import Columns
from animat.runtime.live import LiveAnimat, Mark, Snapshot
from animat.storage.database import DATABASE_ERRORS, cause_of
from animat.storage.rows import Changes
from animat.storage.store import Store

JOURNAL_FORMAT = 1
JOURNAL_LIMIT = 128 << 20  # bytes. Past this, ticks wait for a checkpoint, which bounds the time to recover
TRIMMED_AT_ONCE = 2 << 20  # bytes
MANY_TICKS = 8

Result = TypeVar("Result")
log = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A block of ticks in the journal. The last three hold an int64 per row."""

    columns: Columns
    animat_ids: bytes
    actions: bytes
    ticks: bytes  # the animat's tick count after the row, or 0 if the row was not learned from


def format_of(payload: bytes) -> int:
    """A row of the journal, in any format, is an array that begins with this number."""
    parts = msgspec.msgpack.decode(payload, type=list[msgspec.Raw])
    require(parts, "a journal format")
    return msgspec.msgpack.decode(parts[0], type=int)


def read_entries(payload: bytes) -> Iterator[Entry]:
    version, entries = msgspec.msgpack.decode(payload, type=tuple[int, msgspec.Raw])
    if version != JOURNAL_FORMAT:
        raise ValueError(f"expected journal format {JOURNAL_FORMAT}, got {version}")
    return iter(msgspec.msgpack.decode(entries, type=list[Entry]))


class Turns:
    """Who may use the database's lanes now. Shared by all populations, and first come, first served."""

    def __init__(self, one_lane: bool) -> None:
        self.tables = asyncio.Lock()
        self.journal = self.tables if one_lane else asyncio.Lock()

    @asynccontextmanager
    async def both(self) -> AsyncIterator[None]:
        async with self.tables, nullcontext() if self.journal is self.tables else self.journal:
            yield


class Ledger:
    def __init__(self, store: Store, turns: Turns, position: int) -> None:
        self.store = store
        self.failure: str | None = None
        self.mark = Mark(position, 0)  # the journal's end
        self.wake = asyncio.Event()  # upkeep is needed at once
        self._trimmed_to, self._trimmed, self._turns = 0, asyncio.Event(), turns
        self._saving = asyncio.Lock()  # keeps each animat's snapshots in order
        self._uncommitted: list[Entry] = []

    @property
    def journal_bytes(self) -> int:
        return self.mark.written - self._trimmed_to

    @property
    def crowded(self) -> bool:
        return self.journal_bytes > JOURNAL_LIMIT / 2

    def check(self) -> None:
        if self.failure:
            raise Unavailable(self.failure)

    def close(self, reason: str) -> None:
        self.failure = self.failure or reason
        self._trimmed.set()
        self.wake.set()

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
            async with self._turns.journal:
                if entries is self._uncommitted:
                    self._write_journal()
        self.check()

    def _write_journal(self) -> None:
        # This blocks the event loop for one flush, which costs less than a hand-over to a thread and
        # back. Messages that arrive meanwhile make up the next group.
        self.check()
        payload = msgspec.msgpack.encode((JOURNAL_FORMAT, self._uncommitted))
        started = time.perf_counter()
        try:
            self.store.append(self.mark.position + 1, payload)
        except Exception as error:
            raise self.fail(error) from error
        metrics.COMMIT_SECONDS.observe(time.perf_counter() - started)
        self._uncommitted, self.mark = [], Mark(self.mark.position + 1, self.mark.written + len(payload))
        if self.crowded:
            self.wake.set()

    async def wait_for_room(self) -> None:
        while self.journal_bytes > JOURNAL_LIMIT and not self.failure:
            self._trimmed.clear()
            await self._trimmed.wait()
        self.check()

    async def in_thread(self, work: Callable[[], Result]) -> Result:
        """Runs a write, for a caller whose turn it is."""
        self.check()
        try:
            return await asyncio.to_thread(work)
        except Exception as error:
            raise self.fail(error) from error

    async def write(self, work: Callable[[], Result]) -> Result:
        async with self._saving, self._turns.tables:
            return await self.in_thread(work)

    async def checkpoint(self, animats: Sequence[LiveAnimat]) -> float:
        """Saves those that are unsaved. Returns for how many seconds that held up many other ticks."""
        held = 0.0
        async with self._saving:
            if unsaved := [animat for animat in animats if animat.unsaved and not animat.deleted]:
                mark, (snapshots, changes) = self.mark, await _compare(unsaved)
                async with self._turns.tables:
                    started = time.monotonic()
                    await self._save(snapshots, changes, mark)
                    if (
                        sum(len(entry.ticks) // 8 for entry in self._uncommitted) >= MANY_TICKS
                        and self._turns.journal.locked()
                    ):
                        held = time.monotonic() - started
        self.check()
        return held

    @asynccontextmanager
    async def changing(self, animat: LiveAnimat) -> AsyncIterator[None]:
        """For a change that is not a tick. It is saved at once, ahead of every tick that follows it."""
        animat.pins += 1
        try:
            async with self._saving, self._turns.both():
                self.check()
                if animat.deleted:
                    raise NotFound(f"animat {some([animat.record.name])} was deleted")
                yield
                mark = self.mark
                await self._save(*await _compare([animat]), mark)
        finally:
            animat.pins -= 1

    async def _save(self, snapshots: dict[LiveAnimat, Snapshot], changes: Changes, mark: Mark) -> None:
        await self.in_thread(
            lambda: self.store.save([snapshot.record for snapshot in snapshots.values()], changes)
        )
        for animat, snapshot in snapshots.items():
            animat.saved, animat.saved_at = snapshot, mark

    async def trim(self, after: int, through: Mark) -> None:
        # In pieces, since ticks may be waiting for the lane.
        pieces = 1 + (through.written - self._trimmed_to) // TRIMMED_AT_ONCE
        for first in range(after, through.position, step := -(-(through.position - after) // pieces)):
            await self.write(partial(self.store.trim_journal, first, min(first + step, through.position)))
        self._trimmed_to = through.written
        self._trimmed.set()


async def _compare(animats: Sequence[LiveAnimat]) -> tuple[dict[LiveAnimat, Snapshot], Changes]:
    """Their state as it is now, and how that differs from the database."""
    frozen = {animat: animat.freeze() for animat in animats}

    def compare() -> tuple[dict[LiveAnimat, Snapshot], Changes]:
        snapshots, changes = {animat: thaw() for animat, thaw in frozen.items()}, Changes()
        for animat, snapshot in snapshots.items():
            changes.add(animat.id, animat.saved.tables, snapshot.tables)
        return snapshots, changes

    return await asyncio.to_thread(compare)
