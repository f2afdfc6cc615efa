"""A population's background work: checkpoints, expiry of sessions and unloading of animats."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from animat.runtime.admission import USED_AT
from animat.runtime.live import LiveAnimat
from animat.runtime.population import Population

PAUSE = 1.0  # seconds between rounds
UNPACED_SECONDS = 0.25  # of a round. After that it pauses between transactions
PAUSE_PER_SECOND_WORKED = 19  # so that checkpoints take a twentieth of the time under heavy load
BYTES_PER_TRANSACTION = 1 << 18  # of animats' memory. Ticks commit between two transactions
# An animat whose checkpoint holds many ticks up for long rests, so that under 1% of ticks meet one.
LONG_HOLD, REST_PER_SECOND_HELD, LONGEST_REST = 0.03, 200, 300
IN_USE_SECONDS = 2  # an animat used this lately stays, whatever the budget


@dataclass(frozen=True)
class Limits:
    session_idle: float  # seconds until an unnamed or evaluation session expires
    animat_idle: float  # seconds until an animat is unloaded
    memory: float  # bytes for animats


class Upkeep:
    def __init__(self, population: Population, limits: Limits) -> None:
        self._population, self._limits = population, limits
        self._ledger, self._residents = population.ledger, population.residents
        # The journal's rows from before are kept while they hold ticks of an animat that was not recovered.
        self._kept_through = self._ledger.mark.position if self._residents.unrecovered else 0
        self._round, self._hurry = asyncio.Lock(), False

    async def run(self) -> None:
        """Returns when the ledger closes."""
        try:
            while True:
                await self._pause(PAUSE)
                self._ledger.wake.clear()
                await self._checkpoint()
                await self._expire_sessions()
                await self._unload()
                await asyncio.sleep(PAUSE / 20)  # so that a budget which cannot be met does not make it spin
        except Exception as error:
            self._ledger.fail(error)
        finally:
            del self._residents.budget.used[self._ledger.store.name]

    async def _pause(self, seconds: float) -> None:
        """Ends early if upkeep is needed. Every second, it makes sure that the population is still its own."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not self._ledger.wake.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ledger.wake.wait(), min(left, PAUSE))
            self._ledger.check()
            await self._residents.read(self._ledger.store.check_owner)
        self._ledger.check()

    async def checkpoint_now(self) -> None:
        self._hurry = True
        self._ledger.wake.set()
        try:
            await self._checkpoint()
        finally:
            self._hurry = False

    async def _checkpoint(self) -> None:
        """Saves the animats, and drops the journal's rows that this makes needless."""
        async with self._round:
            start, animats, worked = self._ledger.mark, self._residents.animats, 0.0
            for group in self._groups():
                position, started = self._ledger.mark.position, time.monotonic()
                held = await self._ledger.checkpoint(group)
                elapsed = time.monotonic() - started
                for animat in group:
                    animat.current_at = time.time() - elapsed
                    animat.rests_until = started + min(LONGEST_REST, REST_PER_SECOND_HELD * held) * (
                        held > LONG_HOLD
                    )
                worked += elapsed
                if (
                    worked > UNPACED_SECONDS
                    and self._ledger.mark.position > position
                    and not self._is_urgent()
                ):
                    await self._pause(PAUSE_PER_SECOND_WORKED * elapsed)
            through = min([start, *(animat.saved_at for animat in animats.values() if animat.unsaved)])
            if through.position > self._kept_through:
                await self._ledger.trim(self._kept_through, through)
                self._kept_through = through.position

    def _is_urgent(self) -> bool:
        return self._hurry or self._ledger.crowded or self._residents.budget.excess > 0.1

    def _groups(self) -> Iterator[list[LiveAnimat]]:
        group, size = list[LiveAnimat](), 0
        for animat in list(self._residents.animats.values()):
            if not animat.unsaved:
                animat.saved_at, animat.current_at = self._ledger.mark, time.time()
            elif animat.rests_until < time.monotonic() or self._is_urgent():
                if group and size + animat.learner.nbytes > BYTES_PER_TRANSACTION:
                    yield group
                    group, size = [], 0
                group, size = [*group, animat], size + animat.learner.nbytes
        yield group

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

    async def _unload(self) -> None:
        """Those that are idle, and those unused for longest while the budget is exceeded."""
        residents, name = self._residents, self._ledger.store.name
        # Not during a load, which may have read a record that is about to be outdated.
        async with residents.loading:
            sizes = {animat: animat.nbytes for animat in residents.animats.values()}
            residents.budget.used[name] = sum(sizes.values())
            excess, now, leaving = residents.budget.excess * residents.budget.used[name], time.time(), []
            for animat in sorted(sizes, key=lambda animat: animat.used_at):
                idle = (
                    self._limits.animat_idle if excess <= 0 else min(IN_USE_SECONDS, self._limits.animat_idle)
                )
                if animat.used_at < now - idle and not animat.unsaved and not animat.pins:
                    leaving.append(animat)
                    excess -= sizes[animat]
                    residents.budget.used[name] -= sizes[animat]
            residents.unload(*leaving)
