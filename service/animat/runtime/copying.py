"""Forking, exporting and importing animats."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO

from animat.errors import Conflict, Damaged, Invalid, TooNew, check_name, some
from animat.runtime.lifecycle import check_seed
from animat.runtime.live import LiveAnimat, Snapshot, learner_of, new_session_id
from animat.runtime.population import Population
from animat.storage import archive
from animat.storage.shelf import Record


def _as_copy(animat: LiveAnimat, name: str, request_id: int, seed: int | None = None) -> Snapshot:
    """It keeps its named sessions, under new ids, which their old holders do not know."""
    animat.record = replace(animat.record, name=name, last_request=request_id)
    if seed is not None:
        animat.record = replace(animat.record, seed=seed)
        animat.learner.reseed(seed)
    named = [replace(session, id=new_session_id()) for session in animat.sessions.values() if session.name]
    animat.sessions = {session.id: session for session in named}
    return animat.snapshot()


async def _store(
    population: Population, copies: Sequence[Snapshot], request_id: int, restore: bool = False
) -> None:
    residents, ledger, names = population.residents, population.ledger, [copy.record.name for copy in copies]
    async with residents.loading:
        if restore:
            existing = await residents.read(lambda: ledger.store.page(0, None))
        else:
            existing = await residents.read(
                lambda: [record for name in names if (record := ledger.store.find(name))]
            )
        if request_id and any(record.last_request == request_id for record in existing):
            return
        if existing and not restore:
            raise Conflict(f"population {ledger.store.name!r} already has {some([r.name for r in existing])}")
        if restore:
            for animat in residents.animats.values():
                animat.deleted = True
            residents.unload(*residents.animats.values())
        await ledger.write(lambda: ledger.store.create(copies, replacing_all=restore))


async def fork(
    population: Population, animat_id: int, name: str, seed: int | None, request_id: int
) -> LiveAnimat:
    check_name("name", name)
    check_seed(seed)
    thaw = (await population.residents.animat(animat_id)).freeze()
    await population.ledger.commit()

    def copy() -> Snapshot:
        record, tables = thaw()
        return _as_copy(LiveAnimat.from_tables(record, lambda _: tables), name, request_id, seed)

    await _store(population, [await asyncio.to_thread(copy)], request_id)
    return await population.residents.animat(name)


async def export(population: Population, animat_id: int | None, file: IO[bytes]) -> None:
    """One animat or all, as they are at one instant. Those in memory go on ticking meanwhile."""
    residents, store = population.residents, population.ledger.store
    if animat_id is not None:
        thaw = (await residents.animat(animat_id)).freeze()
        await population.ledger.commit()
        await asyncio.to_thread(lambda: archive.write(file, [thaw()]))
        return
    async with residents.loading:  # so those that are not in memory cannot change
        records = await residents.read(lambda: store.page(0, None))
        for record in records:
            residents.check_recovered(record.id)
        frozen: dict[int, Callable[[], Snapshot]] = {
            key: animat.freeze() for key, animat in residents.animats.items()
        }
        await population.ledger.commit()

        def snapshot(record: Record) -> Snapshot:
            return (
                frozen.pop(record.id)() if record.id in frozen else LiveAnimat.load(store, record).snapshot()
            )

        await residents.read(lambda: archive.write(file, map(snapshot, records)))


def read_copies(file: IO[bytes], name: str | None, request_id: int) -> list[Snapshot]:
    """Each animat is loaded and saved again, so nothing is stored that this release cannot run."""

    def copies() -> Iterator[Snapshot]:
        for record, data in archive.read(file):
            try:
                older = record.learner_version < learner_of(record).version
                animat = LiveAnimat.from_tables(record, partial(archive.unpack, data, older=older))
            except (Damaged, TooNew) as refusal:
                raise Invalid(f"import: {refusal}") from None
            yield _as_copy(animat, name or record.name, request_id)

    found = list(copies())
    if name is not None and len(found) != 1:
        raise Invalid(f"name: it renames a file's one animat, but this file has {len(found)}")
    if repeated := [name for name, count in Counter(copy.record.name for copy in found).items() if count > 1]:
        raise Invalid(f"import: expected each name once, but {some(repeated)} is repeated")
    return found


async def import_(
    population: Population, file: IO[bytes], name: str | None, restore: bool, request_id: int
) -> list[str]:
    if name is not None:
        check_name("name", name)
    copies = await asyncio.to_thread(read_copies, file, name, request_id)
    await _store(population, copies, request_id, restore)
    return [copy.record.name for copy in copies]
