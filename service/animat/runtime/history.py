"""An animat's learning curves: its episodes, and periods of its life. Both grow only with its age's logarithm."""

import numpy as np

from animat.learning.kernels import Array
from animat.learning.tables import Rows, Table, Tables, require
from animat.runtime.settlement import AGE, DETAIL, EPISODE, SUMS, TICKS
from animat.storage.schema import EPISODE_TABLE, PERIOD_TABLE

RECENT_EPISODES = 256  # these have a row each
ROWS_PER_DOUBLING = 64  # of the number of older episodes
MOST_PENDING = 1024


class History:
    """Arrays of events, laid out as settlement.py says. They are replaced, never changed."""

    def __init__(self, needs: int, tick: int) -> None:
        self.clock = np.zeros(SUMS + 2 * needs, np.int64)
        self.clock[AGE], self._needs = tick, needs
        self._episodes = self._periods = np.zeros((0, len(self.clock)))
        self._counts = np.zeros(0, np.int64)  # of the episodes that each row sums up
        self._pending: list[list[float]] = []

    def add(self, kind: int, event: Array) -> None:
        if kind != EPISODE:
            self._periods = np.concatenate([self._periods, event[None]])
            return
        self._pending.append(event.tolist())
        if len(self._pending) == MOST_PENDING:
            self._summarise()

    def _summarise(self) -> None:
        """Sums are taken one episode at a time, so they do not depend on when this is called."""
        events, self._pending = np.concatenate([self._episodes, self._pending]), []
        counts = np.pad(self._counts, (0, len(events) - len(self._counts)), constant_values=1)
        numbers = counts.cumsum() - counts + 1
        widths = 1 << np.maximum(0, np.log2(numbers / ROWS_PER_DOUBLING).astype(np.int64))
        begins = (numbers % widths == 0) | (numbers > counts.sum() - RECENT_EPISODES)
        rows = begins.cumsum() - 1
        self._episodes, self._counts = (
            np.zeros((rows[-1] + 1, events.shape[1])),
            np.bincount(rows, counts).astype(np.int64),
        )
        np.add.at(self._episodes, rows, events)
        self._episodes[:, AGE] = events[np.roll(begins, -1), AGE]

    def save(self) -> Tables:
        if self._pending:
            self._summarise()
        current = np.concatenate([self.clock[:SUMS], self.clock[SUMS:].view(np.float64)])
        periods, counts = np.concatenate([self._periods, current[None]]), self._counts
        return {
            EPISODE_TABLE.name: self._rows(EPISODE_TABLE, counts.cumsum() - counts + 1, self._episodes)
            | {"episodes": counts.repeat(self._needs)},
            PERIOD_TABLE.name: self._rows(PERIOD_TABLE, np.arange(len(periods)), periods),
        }

    def _rows(self, table: Table, ids: Array, events: Array) -> Rows:
        needs = self._needs
        shared = (events[:, field].astype(np.int64).repeat(needs) for field in (AGE, TICKS, DETAIL))
        sums = events[:, SUMS : SUMS + needs].ravel(), events[:, SUMS + needs :].ravel()
        columns = ids.repeat(needs), np.tile(np.arange(needs), len(ids)), *shared, *sums
        return dict(zip((*table.key, *table.columns), columns, strict=False))

    def load(self, tables: Tables) -> None:
        def events(table: Table) -> Array:
            columns = [tables[table.name][name].reshape(-1, self._needs) for name in table.columns]
            return np.hstack(
                [*(column[:, :1] for column in columns[:SUMS]), *columns[SUMS : SUMS + 2]], dtype=float
            )

        self._episodes, periods = events(EPISODE_TABLE), events(PERIOD_TABLE)
        self._counts, self._periods = tables[EPISODE_TABLE.name]["episodes"][:: self._needs], periods[:-1]
        require(len(periods) and (self._counts > 0).all(), "a current period, and episodes that count")
        require(np.isfinite(periods).all() and np.isfinite(self._episodes).all(), "a finite history")
        self.clock[TICKS:SUMS], self.clock[SUMS:] = periods[-1, TICKS:SUMS], periods[-1, SUMS:].view(np.int64)
