"""Creating, changing and deleting animats."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from animat.errors import READ_ONLY, Conflict, Forbidden, Invalid, NotFound, check_name, some
from animat.learning.body import Body
from animat.learning.registry import DEFAULT_LEARNER, learner_named
from animat.runtime.live import LiveAnimat, Snapshot
from animat.runtime.population import Population
from animat.runtime.warming import warm_up
from animat.storage import bodies
from animat.storage.shelf import Record


def check_seed(seed: int | None) -> None:
    if seed is not None and seed < 0:
        raise Invalid(f"seed: expected 0 to 2^63 - 1, got {seed}")


async def create(
    population: Population,
    name: str,
    body: Body,
    learner: str | None,
    seed: int | None,
    settings: Mapping[str, object],
    may_write: bool,
) -> LiveAnimat:
    """Creates the animat, or returns the existing one if all that is stated agrees with it."""
    check_name("name", name)
    check_seed(seed)
    body.check()
    kind, residents, ledger = (
        learner_named(learner or DEFAULT_LEARNER),
        population.residents,
        population.ledger,
    )
    async with residents.loading:
        with suppress(NotFound):
            animat = await residents.load(name)
            _check_agreement(animat, body, learner, seed, settings)
            return animat
        if not may_write:
            raise Forbidden(READ_ONLY)
        record = Record(0, name, kind.name, kind.version, secrets.randbits(63) if seed is None else seed)
        parsed = kind.settings_type.parse(settings)
        await asyncio.to_thread(warm_up, kind)
        animat = await asyncio.to_thread(
            lambda: LiveAnimat(record, kind(bodies.shared(body), parsed, record.seed))
        )
        tables = animat.snapshot().tables
        [animat.record] = await ledger.write(lambda: ledger.store.create([(record, tables)]))
        animat.saved = Snapshot(animat.record, tables)
        residents.add(animat)
        return animat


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


async def update(
    population: Population, animat_id: int, changes: Mapping[str, object], additions: Body, request_id: int
) -> LiveAnimat:
    animat = await population.residents.animat(animat_id)
    async with population.ledger.changing(animat):
        if request_id == 0 or request_id != animat.record.last_request:
            old, learner = animat.learner.settings, animat.learner
            new = old.parse(old.model_dump() | dict(changes))
            if fixed := [
                name for name in sorted(old.fixed_at_birth) if getattr(old, name) != getattr(new, name)
            ]:
                raise Invalid(f"settings: {some(fixed)} cannot change after the animat is created")
            if additions != Body((), (), ()):
                learner = type(learner)(
                    bodies.shared(animat.body.extended(additions)), old, animat.record.seed
                )
                learner.inherit(animat.learner)
                population.residents.end_all_sessions(animat.id)
            learner.configure(new, changes.keys())
            animat.learner, animat.record = learner, replace(animat.record, last_request=request_id)
    return animat


async def delete(population: Population, animat_id: int) -> None:
    residents, ledger = population.residents, population.ledger
    async with residents.loading:
        if animat := residents.animats.get(animat_id):
            animat.deleted = True
            residents.unload(animat)
        await ledger.write(lambda: ledger.store.delete(animat_id))
