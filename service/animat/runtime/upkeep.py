"""A population's background work: checkpoints, expiry of sessions and unloading of idle animats."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from animat.runtime.admission import USED_AT
from animat.runtime.population import Population

SHORTEST_PAUSE, LONGEST_PAUSE = 1.0, 30.0  # seconds between rounds
PAUSE_PER_SECOND_WORKED = 9  # so that checkpoints take a tenth of the time under heavy load
BYTES_PER_TRANSACTION = 1 << 20  # of animats' memory. Ticks commit between two transactions


@dataclass(frozen=True)
class Limits:
    session_idle: float  # seconds until an unnamed or evaluation session expires
    animat_idle: float  # seconds until an animat is unloaded


class Upkeep:
    def __init__(self, population: Population, limits: Limits) -> None:
        self._population, self._limits = population, limits
        self._ledger, self._residents = population.ledger, population.residents
        # The journal's rows from before are kept while they hold ticks of an animat that was not recovered.
        self._kept_through = self._ledger.position if self._residents.unrecovered else 0

    async def run(self) -> None:
        """Returns when the ledger closes."""
        pause = SHORTEST_PAUSE
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ledger.crowded.wait(), pause)
                self._ledger.check()
                started = time.monotonic()
                await self.checkpoint()
                await self._expire_sessions()
                self._unload_idle()
                await self._residents.read(self._ledger.store.check_owner)
                pause = min(
                    LONGEST_PAUSE, max(SHORTEST_PAUSE, PAUSE_PER_SECOND_WORKED * (time.monotonic() - started))
                )
        except Exception as error:
            self._ledger.fail(error)

    async def checkpoint(self) -> None:
        """Saves every animat, and drops the journal's rows that this makes needless."""
        position, journal_bytes = self._ledger.position, self._ledger.journal_bytes
        group, size = [], 0
        for animat in [animat for animat in self._residents.animats.values() if animat.unsaved]:
            group.append(animat)
            size += animat.learner.nbytes
            if size > BYTES_PER_TRANSACTION:
                await self._ledger.checkpoint(group)
                group, size = [], 0
        await self._ledger.checkpoint(group)
        if position > self._kept_through:
            await self._ledger.trim(self._kept_through, position, journal_bytes)
            self._kept_through = position

    async def _expire_sessions(self) -> None:
        expired, too_old = defaultdict(list), time.time() - self._limits.session_idle - 1
        for session in list(self._residents.sessions.values()):
            if animat := self._residents.animats.get(session.animat_id):
                animat.used_at = max(animat.used_at, session.state[USED_AT] + 1)  # it is in whole seconds
            if session.state[USED_AT] < too_old:
                if not session.learns:
                    self._residents.remove_session(session)
                elif animat and session.name is None:
                    expired[animat].append(session)
        for animat, sessions in expired.items():
            await self._population.end_sessions(animat, sessions)

    def _unload_idle(self) -> None:
        if self._residents.loading.locked():
            return  # a load in progress may have read a record that is about to be outdated
        too_old = time.time() - self._limits.animat_idle
        for animat in list(self._residents.animats.values()):
            if animat.used_at < too_old and not animat.unsaved and not animat.pins:
                self._residents.unload(animat)
