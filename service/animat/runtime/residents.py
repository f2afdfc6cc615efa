"""The animats and sessions of a population that are in memory. Animats load on first use."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from animat.errors import Damaged, NotFound, Refusal, TooNew, some
from animat.runtime.cohort import Cohort, no_session
from animat.runtime.ledger import Ledger
from animat.runtime.live import LiveAnimat, Session
from animat.runtime.warming import warm_up
from animat.storage.database import DATABASE_ERRORS

MAX_BOUND_ROWS = 100_000  # over all remembered cohorts

Result = TypeVar("Result")


class Budget:
    """The memory for animats, which all populations share."""

    def __init__(self, limit: float) -> None:
        self.limit, self.used = limit, Counter[str]()  # in bytes, by population

    @property
    def excess(self) -> float:
        """The share of what is used that is too much."""
        return max(0, 1 - self.limit / max(1, self.used.total()))


class Residents:
    def __init__(self, ledger: Ledger, budget: Budget) -> None:
        self.budget = budget
        self.animats: dict[int, LiveAnimat] = {}
        # Evaluation sessions stay while their animat is unloaded. Learning sessions are stored with it.
        self.sessions: dict[int, Session] = {}
        self.cohorts: dict[bytes, Cohort] = {}  # by their column of session ids
        # These must not run without their ticks in the journal.
        self.unrecovered: dict[int, Damaged | TooNew] = {}
        self.loading = asyncio.Lock()
        self._ledger = ledger
        self._bound_rows = 0

    async def read(self, work: Callable[[], Result]) -> Result:
        try:
            return await asyncio.to_thread(work)
        except DATABASE_ERRORS as error:
            raise self._ledger.fail(error) from error

    async def animat(self, key: int | str) -> LiveAnimat:
        """By id or by name."""
        if (animat := self.animats.get(key)) is None:  # type: ignore[arg-type]
            async with self.loading:
                animat = await self.load(key)
        animat.used_at = time.time()
        return animat

    async def load(self, key: int | str) -> LiveAnimat:
        """For a caller that holds `loading`."""
        store = self._ledger.store
        record = await self.read(lambda: store.find(key))
        if record is None:
            raise NotFound(f"population {store.name!r} has no animat {some([key])}")
        self.check_recovered(record.id)
        if record.id not in self.animats:
            animat = await self.read(lambda: LiveAnimat.load(store, record))
            await asyncio.to_thread(warm_up, type(animat.learner))
            self.add(animat)
        return self.animats[record.id]

    def check_recovered(self, animat_id: int) -> None:
        if refusal := self.unrecovered.get(animat_id):
            raise type(refusal)(*refusal.args)

    def add(self, animat: LiveAnimat) -> None:
        self.animats[animat.id] = animat
        self.sessions |= animat.sessions
        animat.saved_at = self._ledger.mark
        self.budget.used[self._ledger.store.name] += animat.nbytes
        if self.budget.excess > 0.1:
            self._ledger.wake.set()

    def unload(self, *animats: LiveAnimat) -> None:
        gone = {animat.id: self.animats.pop(animat.id) for animat in animats}
        for session in [session for session in self.sessions.values() if session.animat_id in gone]:
            self._unbind(session)
            if session.learns or gone[session.animat_id].deleted:
                del self.sessions[session.id]

    def end_all_sessions(self, animat_id: int) -> None:
        for session in [session for session in self.sessions.values() if session.animat_id == animat_id]:
            self.remove_session(session)

    def add_session(self, session: Session) -> None:
        self.sessions[session.id] = session
        if session.learns:
            self.animats[session.animat_id].sessions[session.id] = session

    def remove_session(self, session: Session) -> None:
        if self.sessions.get(session.id) is session:
            self._unbind(session)
            del self.sessions[session.id]
            if session.learns:
                del self.animats[session.animat_id].sessions[session.id]

    def _unbind(self, session: Session) -> None:
        for key in list(session.cohort_keys):
            members = self.cohorts.pop(key).members
            self._bound_rows -= len(members)
            for member, _ in members.values():
                member.cohort_keys.discard(key)

    async def find_sessions(self, session_ids: list[int]) -> list[tuple[Session, LiveAnimat] | Refusal]:
        """Each session with its animat, loaded, or why that cannot be had."""
        refusals: dict[int, Refusal] = {}  # by animat
        owners = {key: self.sessions[key].animat_id for key in session_ids if key in self.sessions}
        # These are pinned, or the first ones could be unloaded again while the last ones load.
        pinned = [self.animats[owner] for owner in set(owners.values()) if owner in self.animats]
        for loaded in pinned:
            loaded.pins += 1
        try:
            if unknown := [key for key in session_ids if key > 0 and key not in self.sessions]:
                owners |= await self.read(lambda: self._ledger.store.session_owners(unknown))
            for owner in sorted(set(owners.values())):
                try:
                    pinned.append(await self.animat(owner))
                    pinned[-1].pins += 1
                except (Damaged, TooNew) as refusal:
                    refusals[owner] = refusal
                except NotFound:
                    pass  # deleted meanwhile
        finally:
            for loaded in pinned:
                loaded.pins -= 1
        found: list[tuple[Session, LiveAnimat] | Refusal] = []
        for key in session_ids:
            session = self.sessions.get(key)
            animat = self.animats.get(session.animat_id) if session else None
            if session and animat:
                found.append((session, animat))
            else:
                found.append(refusals.get(owners.get(key, 0)) or no_session(key))
        return found

    async def bind(self, session_ids: bytes) -> Cohort:
        """The cohort for a column of session ids. It is remembered if every row has a session."""
        cohort = Cohort(await self.find_sessions(np.frombuffer(session_ids, np.int64).tolist()))
        if not cohort.refusals and session_ids not in self.cohorts:
            if self._bound_rows > MAX_BOUND_ROWS:
                for session in self.sessions.values():
                    self._unbind(session)
            self.cohorts[session_ids] = cohort
            self._bound_rows += len(cohort.members)
            for session, _ in cohort.members.values():
                session.cohort_keys.add(session_ids)
        return cohort
