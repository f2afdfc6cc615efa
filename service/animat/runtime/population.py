"""A population that this server owns: its sessions and their ticks."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

from animat.errors import (
    READ_ONLY,
    Conflict,
    Damaged,
    Forbidden,
    Invalid,
    NotFound,
    Refusal,
    check_name,
    some,
)
from animat.learning.kernels import Array
from animat.runtime.admission import ANSWER, TICK, USED_AT, Columns
from animat.runtime.cohort import Answers
from animat.runtime.ledger import Entry, Ledger
from animat.runtime.live import LiveAnimat, Session, new_session_id
from animat.runtime.residents import Budget, Residents
from animat.storage.shelf import Record

MAX_SESSIONS = 10_000  # that learn, of one animat
MAX_OPEN_SESSIONS = 200_000  # in memory, of one population

log = logging.getLogger(__name__)


class Population:
    def __init__(self, ledger: Ledger, budget: Budget) -> None:
        self.ledger = ledger
        self.residents = Residents(ledger, budget)
        self._opening = asyncio.Lock()

    async def get(self, name: str) -> LiveAnimat:
        check_name("name", name)
        return await self.residents.animat(name)

    async def page(self, after_id: int, limit: int) -> list[Record]:
        records, live = (
            await self.residents.read(lambda: self.ledger.store.page(after_id, limit)),
            self.residents.animats,
        )
        return [
            replace(record, tick=live[record.id].tick) if record.id in live else record for record in records
        ]

    async def sync(self, animat_id: int) -> int:
        animat = await self.residents.animat(animat_id)
        await self.ledger.checkpoint([animat])
        return animat.saved.record.tick

    async def open_session(
        self,
        animat_id: int,
        session_id: int,
        name: str | None,
        *,
        learns: bool,
        resume: bool,
        seed: int | None,
        restore: bytes,
    ) -> tuple[Session, LiveAnimat]:
        if name is not None:
            check_name("session name", name)
        elif resume:
            raise Invalid("resume: only a named session can be resumed; give it a name")
        if session_id < 0:
            raise Invalid(f"session_id: expected a positive number, or 0 to have one drawn, got {session_id}")
        if learns and (restore or seed is not None):
            raise Invalid("seed and restore: these are only for evaluation sessions")

        async with self._opening:
            [existing] = await self.residents.find_sessions([session_id])
            animat = await self.residents.animat(animat_id)
            if not isinstance(existing, Refusal):
                if (existing[1], existing[0].name, existing[0].learns) != (animat, name, learns):
                    raise Conflict(f"session_id: {session_id} belongs to another session")
                if not restore:
                    return existing
            make = partial(animat.new_session, session_id or new_session_id(), name, learns, seed, restore)
            if learns:
                async with self.ledger.changing(animat):
                    self._install(session := make(), resume)
            else:
                session = make()
                if restore and (holder := self._holder(session)) and holder.id != session.id:
                    raise Conflict(f"session {some([name])} was opened by another client")
                if not isinstance(existing, Refusal):
                    self.residents.remove_session(existing[0])
                self._install(session, resume and not restore)
            return session, animat

    def _holder(self, session: Session) -> Session | None:
        """The open session that has this one's name."""
        wanted = (session.animat_id, session.name, session.learns)
        among = self.residents.animats[session.animat_id] if session.learns else self.residents
        others = among.sessions.values() if session.name else ()
        return next(
            (other for other in others if (other.animat_id, other.name, other.learns) == wanted), None
        )

    def _install(self, session: Session, resume: bool) -> None:
        if holder := self._holder(session):
            self.residents.remove_session(holder)
            if resume:
                session.state[USED_AT + 1 :] = holder.state[USED_AT + 1 :]
        elif len(self.residents.sessions) >= MAX_OPEN_SESSIONS or (
            session.learns and len(self.residents.animats[session.animat_id].sessions) >= MAX_SESSIONS
        ):
            raise Invalid(
                f"session: expected at most {MAX_SESSIONS:,} that learn per animat "
                f"and {MAX_OPEN_SESSIONS:,} in use per population; close some"
            )
        self.residents.add_session(session)

    async def close_session(self, session_id: int, may_write: bool) -> None:
        [found] = await self.residents.find_sessions([session_id])
        if not isinstance(found, Refusal):
            if found[0].learns and not may_write:
                raise Forbidden(READ_ONLY)
            await self.end_sessions(found[1], [found[0]])

    async def end_sessions(self, animat: LiveAnimat, sessions: list[Session]) -> None:
        """Removes them, but for named learning sessions, which stay to be resumed."""
        for session in sessions:
            if not session.learns:
                self.residents.remove_session(session)
        if learning := [session for session in sessions if session.learns]:
            with suppress(NotFound):
                async with self.ledger.changing(animat):
                    for session in learning:
                        if session.name is None:
                            self.residents.remove_session(session)

    async def session(self, session_id: int) -> tuple[Session, LiveAnimat]:
        [found] = await self.residents.find_sessions([session_id])
        if isinstance(found, Refusal):
            raise found
        return found

    async def step(self, columns: Columns, recorded: Array | None = None) -> Answers:
        """Takes a block of ticks. The answers may be given out only after `ledger.commit()`."""
        answers = Answers.pending(len(columns.session_ids) // 8)
        while True:
            cohort = self.residents.cohorts.get(columns.session_ids) or await self.residents.bind(
                columns.session_ids
            )
            self.ledger.check()
            try:
                learned, awaited = cohort.run(columns, answers, recorded)
            except Exception as error:
                raise self.ledger.fail(error) from error  # an animat may be half updated
            if learned and recorded is None:
                outcome = answers.outcome
                self.ledger.append(
                    Entry(columns, cohort.animat_ids, outcome[ANSWER].tobytes(), outcome[TICK].tobytes())
                )
            if not awaited:
                return answers
            if all(work.done() and work.exception() for work in awaited):
                log.error("a consolidation failed", exc_info=awaited[0].exception())
                for row, (_, animat) in cohort.members.items():
                    name = some([animat.record.name])
                    answers.refuse(
                        row, Damaged(f"animat {name} cannot learn from its rows; see the server's log")
                    )
                return answers
            for work in reversed(awaited):
                if not work.done():
                    await asyncio.wait([asyncio.wrap_future(work)])  # unlike `await`, this never cancels it
