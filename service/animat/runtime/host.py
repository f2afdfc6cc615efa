"""The populations that this server owns."""

import asyncio
import logging
import time
from collections import defaultdict
from contextlib import nullcontext
from typing import NamedTuple

from animat.errors import Refusal, Unavailable, Unusable
from animat.runtime import metrics, recovery
from animat.runtime.ledger import Ledger, Turns
from animat.runtime.live import LiveAnimat
from animat.runtime.population import Population
from animat.runtime.residents import Budget
from animat.runtime.upkeep import Limits, Upkeep
from animat.storage.database import DATABASE_ERRORS, Database, cause_of
from animat.storage.store import Store, populations_with_journal

STOPPING = "the server is stopping"

log = logging.getLogger(__name__)


class Owned(NamedTuple):
    population: Population
    upkeep: Upkeep
    task: asyncio.Task[None]


class Host:
    def __init__(self, database: Database, limits: Limits) -> None:
        self._database, self._limits = database, limits
        self._owned: dict[str, Owned] = {}
        self._claiming: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._turns, self._budget = Turns(database.journal is database.tables), Budget(limits.memory)
        metrics.LIVE_ANIMATS.set_function(lambda: len(self._animats()))
        metrics.JOURNAL_BYTES.set_function(
            lambda: sum(own.ledger.journal_bytes for own in self._populations())
        )
        metrics.CHECKPOINT_LAG.set_function(
            lambda: max(
                (time.time() - animat.current_at for animat in self._animats() if animat.unsaved), default=0
            )
        )
        self._stopping = False

    def _populations(self) -> list[Population]:
        return [
            owned.population for owned in list(self._owned.values()) if not owned.population.ledger.failure
        ]

    def _animats(self) -> list[LiveAnimat]:
        return [animat for own in self._populations() for animat in list(own.residents.animats.values())]

    async def check(self) -> None:
        """Raises Unavailable if the database fails, and Unusable if it has been migrated."""
        try:
            failing = self._database.is_failing
            async with self._turns.both() if failing else nullcontext():
                await asyncio.to_thread(self._database.check, failing)
        except DATABASE_ERRORS as error:
            raise Unavailable(f"the database failed: {cause_of(error)}") from error

    async def start(self) -> None:
        """A SQLite file has no other server, so its tables can catch up with its journal at once."""
        for name in populations_with_journal(self._database) if self._database.path else ():
            try:
                await self.population(name)
            except Refusal as refusal:
                log.error("%s", refusal)

    async def population(self, name: str) -> Population:
        """The population, claimed and recovered if this server does not hold it. Only for a new request."""
        if self._stopping:
            raise Unavailable(STOPPING)
        async with self._claiming[name]:
            if name not in self._owned or self._owned[name].population.ledger.failure:
                self._owned.pop(name, None)  # frees its memory
                self._owned[name] = await self._claim(name)
            return self._owned[name].population

    async def _claim(self, name: str) -> Owned:
        try:
            async with self._turns.both():
                store = await asyncio.to_thread(Store, self._database, name)
            journal = await asyncio.to_thread(store.journal)
        except DATABASE_ERRORS as error:
            raise Unavailable(f"the database failed: {cause_of(error)}") from error
        except Unusable as error:
            raise Unavailable(str(error)) from error
        population = Population(Ledger(store, self._turns, journal[-1][0] if journal else 0), self._budget)
        await recovery.replay(population, journal)
        upkeep = Upkeep(population, self._limits)
        await upkeep.checkpoint_now()
        log.info("claimed a population", extra={"population": name, "journal_rows_replayed": len(journal)})
        return Owned(population, upkeep, asyncio.create_task(upkeep.run()))

    async def stop(self) -> None:
        """Checkpoints every population, once no request is left. What fails here is still in the journal."""
        self._stopping = True
        for population, upkeep, task in list(self._owned.values()):
            try:
                await upkeep.checkpoint_now()
            except Unavailable as error:
                log.warning("population %r was not checkpointed: %s", population.ledger.store.name, error)
            population.ledger.close(STOPPING)
            await task
        await self._turns.tables.acquire()  # for good: the database is about to close
