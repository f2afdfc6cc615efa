"""The populations that this server owns."""

import asyncio
import logging
from collections import defaultdict
from typing import NamedTuple

from animat.errors import Refusal, Unavailable
from animat.runtime import recovery
from animat.runtime.ledger import Ledger
from animat.runtime.population import Population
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
        self._writer = asyncio.Lock()
        self._stopping = False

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
                self._owned[name] = await self._claim(name)
        return self._owned[name].population

    async def _claim(self, name: str) -> Owned:
        try:
            async with self._writer:
                store = await asyncio.to_thread(Store, self._database, name)
            journal = await asyncio.to_thread(store.journal)
        except DATABASE_ERRORS as error:
            raise Unavailable(f"the database failed: {cause_of(error)}") from error
        population = Population(Ledger(store, self._writer, journal[-1][0] if journal else 0))
        await recovery.replay(population, journal)
        upkeep = Upkeep(population, self._limits)
        await upkeep.checkpoint()
        return Owned(population, upkeep, asyncio.create_task(upkeep.run()))

    async def stop(self) -> None:
        """Checkpoints every population, once no request is left. What fails here is still in the journal."""
        self._stopping = True
        for population, upkeep, task in list(self._owned.values()):
            try:
                await upkeep.checkpoint()
            except Unavailable as error:
                log.warning("population %r was not checkpointed: %s", population.ledger.store.name, error)
            population.ledger.close(STOPPING)
            await task
        await self._writer.acquire()  # for good: the database is about to close
