"""All that clients can do in a population that this server owns."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from animat.errors import Conflict, Invalid, NotFound, Refusal, check_name, some
from animat.learning.body import Body
from animat.learning.kernels import Array
from animat.learning.registry import DEFAULT_LEARNER, learner_named
from animat.runtime.admission import ANSWER, TICK, USED_AT, Columns
from animat.runtime.cohort import Answers
from animat.runtime.ledger import Entry, Ledger
from animat.runtime.live import LiveAnimat, Session, Snapshot
from animat.runtime.residents import Residents
from animat.runtime.warming import warm_up
from animat.storage import bodies
from animat.storage.store import Record


class Population:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.residents = Residents(ledger)
        self._opening = asyncio.Lock()

    async def create(
        self, name: str, body: Body, learner: str | None, seed: int | None, settings: Mapping[str, object]
    ) -> LiveAnimat:
        """Creates the animat, or returns the existing one if all that is stated agrees with it."""
        check_name("name", name)
        body.check()
        kind = learner_named(learner or DEFAULT_LEARNER)
        if seed is not None and seed < 0:
            raise Invalid(f"seed: expected 0 to 2^63 - 1, got {seed}")
        async with self.residents.loading:
            with suppress(NotFound):
                animat = await self.residents.load(name)
                _check_agreement(animat, body, learner, seed, settings)
                return animat
            record = Record(0, name, kind.name, kind.version, secrets.randbits(63) if seed is None else seed)
            parsed = kind.settings_type.parse(settings)
            await asyncio.to_thread(warm_up, kind)
            animat = await asyncio.to_thread(
                lambda: LiveAnimat(record, kind(bodies.shared(body), parsed, record.seed))
            )
            tables = animat.snapshot().tables
            animat.record = await self.ledger.write(lambda: self.ledger.store.create(record, tables))
            animat.saved = Snapshot(animat.record, tables)
            self.residents.add(animat)
            return animat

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

    @asynccontextmanager
    async def _changing(self, animat: LiveAnimat) -> AsyncIterator[None]:
        animat.pins += 1
        try:
            async with self.ledger.changing(animat):
                if animat.deleted:
                    raise NotFound(f"animat {some([animat.record.name])} was deleted")
                yield
        finally:
            animat.pins -= 1

    async def update(self, animat_id: int, changes: Mapping[str, object], request_id: int) -> LiveAnimat:
        animat = await self.residents.animat(animat_id)
        async with self._changing(animat):
            if request_id == 0 or request_id != animat.record.last_request:
                old = animat.learner.settings
                new = old.parse(old.model_dump() | dict(changes))
                if fixed := [
                    name for name in sorted(old.fixed_at_birth) if getattr(old, name) != getattr(new, name)
                ]:
                    raise Invalid(f"settings: {some(fixed)} cannot change after the animat is created")
                animat.learner.configure(new, changes.keys())
                animat.record = replace(animat.record, last_request=request_id)
        return animat

    async def delete(self, animat_id: int) -> None:
        async with self.residents.loading:
            if animat := self.residents.animats.get(animat_id):
                animat.deleted = True
                self.residents.unload(animat)
            await self.ledger.write(lambda: self.ledger.store.delete(animat_id))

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
            session = animat.new_session(session_id or secrets.randbits(62) + 1, name, learns, seed, restore)
            if learns:
                async with self._changing(animat):
                    self._install(session, resume)
            else:
                if restore and (holder := self._holder(session)) and holder.id != session.id:
                    raise Conflict(f"session {some([name])} was opened by another client")
                if not isinstance(existing, Refusal):
                    self.residents.remove_session(existing[0])
                self._install(session, resume and not restore)
            return session, animat

    def _holder(self, session: Session) -> Session | None:
        """The open session that has this one's name."""
        wanted = (session.animat_id, session.name, session.learns)
        others = self.residents.sessions.values() if session.name else ()
        return next(
            (other for other in others if (other.animat_id, other.name, other.learns) == wanted), None
        )

    def _install(self, session: Session, resume: bool) -> None:
        if holder := self._holder(session):
            self.residents.remove_session(holder)
            if resume:
                session.state[USED_AT + 1 :] = holder.state[USED_AT + 1 :]
        self.residents.add_session(session)

    async def close_session(self, session_id: int) -> None:
        [found] = await self.residents.find_sessions([session_id])
        if not isinstance(found, Refusal):
            await self.end_sessions(found[1], [found[0]])

    async def end_sessions(self, animat: LiveAnimat, sessions: list[Session]) -> None:
        """Removes them, but for named learning sessions, which stay to be resumed."""
        for session in sessions:
            if not session.learns:
                self.residents.remove_session(session)
        if learning := [session for session in sessions if session.learns]:
            with suppress(NotFound):
                async with self._changing(animat):
                    for session in learning:
                        if session.name is None:
                            self.residents.remove_session(session)

    async def body_of(self, session_id: int) -> Body:
        [found] = await self.residents.find_sessions([session_id])
        if isinstance(found, Refusal):
            raise found
        return found[1].body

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
            # Shielded, or a client that goes away would cancel the animat's work.
            await asyncio.shield(asyncio.gather(*map(asyncio.wrap_future, awaited), return_exceptions=True))


def _check_agreement(
    animat: LiveAnimat, body: Body, learner: str | None, seed: int | None, settings: Mapping[str, object]
) -> None:
    record, stored = animat.record, animat.learner.settings
    compared: list[tuple[str, object, object]] = [
        ("learner", learner, record.learner),
        ("seed", seed, record.seed),
    ]
    if learner in (None, record.learner):
        stated = stored.parse(stored.model_dump() | dict(settings))
        compared += [(name, getattr(stated, name), getattr(stored, name)) for name in settings]
    differences = body.differences(animat.body) + [
        f"{name} is stated as {some([ours])}, stored as {some([theirs])}"
        for name, ours, theirs in compared
        if ours is not None and ours != theirs
    ]
    if differences:
        raise Conflict(f"animat {record.name!r} exists and differs: {'; '.join(differences)}")
