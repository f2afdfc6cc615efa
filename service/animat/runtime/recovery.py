"""Bringing a population's animats from their last checkpoints to their last answered ticks."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from animat.errors import Damaged, NotFound, TooNew, some
from animat.runtime.ledger import JOURNAL_FORMAT, Entry, format_of, read_entries
from animat.runtime.live import LiveAnimat
from animat.runtime.population import Population

log = logging.getLogger(__name__)


async def replay(population: Population, journal: Sequence[tuple[int, bytes]]) -> None:
    """An animat that cannot be recovered is set aside in `unrecovered`, and the others go on.

    A row that cannot be read refuses the whole population, since any animat's ticks may be in it.
    """
    for position, payload in journal:  # before any replay, which each refused request would do again
        with _reading(population, position) as row:
            if (written_as := format_of(payload)) > JOURNAL_FORMAT:
                raise TooNew.of(row, f"format {written_as}")
    for position, payload in journal:
        with _reading(population, position):
            entries = read_entries(payload)
        for entry in entries:
            await _replay_entry(population, entry)


@contextmanager
def _reading(population: Population, position: int) -> Iterator[str]:
    row = f"row {position} of the journal of population {population.ledger.store.name!r}"
    try:
        yield row
    except ValueError as error:
        raise Damaged(f"{row} is damaged: {error}") from error


async def _replay_entry(population: Population, entry: Entry) -> None:
    session_ids = np.frombuffer(entry.columns.session_ids, np.int64).copy()
    animat_ids = np.frombuffer(entry.animat_ids, np.int64).tolist()
    ticks = np.frombuffer(entry.ticks, np.int64).tolist()
    expected: dict[LiveAnimat, int] = {}
    for row, (animat_id, tick) in enumerate(zip(animat_ids, ticks, strict=True)):
        animat = await _loaded(population, animat_id) if tick else None
        if animat and tick > animat.tick:
            expected[animat] = tick
        else:
            session_ids[row] = 0  # no session has this id, so the row is passed over
    if expected:
        await population.step(
            entry.columns._replace(session_ids=session_ids.tobytes()), np.frombuffer(entry.actions, np.int64)
        )
    for animat, tick in expected.items():
        if animat.tick != tick:
            population.residents.unload(animat)
            name = some([animat.record.name])
            _set_aside(
                population,
                animat.id,
                Damaged(f"the rows of animat {name} do not fit its tick {tick} in the journal"),
            )


async def _loaded(population: Population, animat_id: int) -> LiveAnimat | None:
    if animat_id not in population.residents.unrecovered:
        try:
            return await population.residents.animat(animat_id)
        except (Damaged, TooNew) as refusal:
            _set_aside(population, animat_id, refusal)
        except NotFound:
            pass  # deleted after these ticks
    return None


def _set_aside(population: Population, animat_id: int, refusal: Damaged | TooNew) -> None:
    log.error("%s", refusal)
    population.residents.unrecovered[animat_id] = refusal
