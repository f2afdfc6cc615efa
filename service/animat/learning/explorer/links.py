"""Action-observation tables, and the links found in them: sensors that tell whether a move would succeed."""

from dataclasses import dataclass

import numpy as np

from animat.learning.explorer.geometry import Facts, Geometry, Path
from animat.learning.kernels import Array

LONGEST_CHAIN = 3
AGREEMENTS, MOST_AGREEMENTS = 8, 256  # of each outcome. A link that has failed needs twice as many
PATIENCE = 200  # samples, after which a table that no sensor fits starts again


@dataclass
class Observations:
    """The action-observation table of one sequence of moves (the paper's Table I)."""

    counts: Array  # int64[reading, off or on at the anchor, the last move failed or succeeded]
    needed: int = AGREEMENTS


class Links:
    def __init__(self, geometry: Geometry, readings: int) -> None:
        self._geometry, self._readings = geometry, readings
        self.tables: dict[Path, Observations] = {}
        self.links: dict[
            Path, tuple[int, bool]
        ] = {}  # its reading, and whether that is on when the move is free

    def table(self, path: Path) -> Observations:
        if path not in self.tables:
            self.tables[path] = Observations(np.zeros((self._readings, 2, 2), np.int64))
        return self.tables[path]

    def _says_free(self, path: Path, sensed: int) -> bool:
        reading, on_means_free = self.links[path]
        return bool(sensed >> reading & 1) == on_means_free

    def _open_chains(self, sensed: int) -> list[Path]:
        """The empty chain, and each linked one whose every move the sensors call free."""
        chains: list[Path] = [()]
        for chain in chains:
            longer = ((*chain, move) for move in self._geometry.moves)
            chains += [path for path in longer if path in self.links and self._says_free(path, sensed)]
        return chains

    def predict(self, sensed: int) -> Facts:
        facts = Facts()
        for chain in self._open_chains(sensed) if self.links else ():
            cell = self._geometry.end_of(chain)
            for move in self._geometry.moves:
                if (path := (*chain, move)) in self.links:
                    facts = facts.over(self._geometry.outcome(cell, move, self._says_free(path, sensed)))
        return facts

    def record(self, sensed: int, cell: int, move: int, feasible: bool) -> None:
        """Tabulates one try, for each linked chain that ends where it was made."""
        geometry = self._geometry
        for chain in self._open_chains(sensed):
            visited = [geometry.end_of(chain[:length]) for length in range(len(chain) + 1)]
            if (
                visited[-1] == cell
                and len(chain) < LONGEST_CHAIN
                and cell + geometry.steps[move] not in visited
            ):
                self._count((*chain, move), sensed, feasible)

    def _count(self, path: Path, sensed: int, feasible: bool) -> None:
        table = self.table(path)
        if path in self.links and self._says_free(path, sensed) != feasible:
            table.counts[:], table.needed = 0, min(MOST_AGREEMENTS, 2 * table.needed)
            self.links = {other: link for other, link in self.links.items() if other[: len(path)] != path}
            self.tables = {o: t for o, t in self.tables.items() if o == path or o[: len(path)] != path}
        on = np.unpackbits(
            np.frombuffer(sensed.to_bytes(self._readings // 8 + 1, "little"), np.uint8), bitorder="little"
        )
        table.counts[np.arange(self._readings), on[: self._readings], int(feasible)] += 1
        if path in self.links:
            return
        # The paper's two rules: it always succeeded when the sensor showed free, and never otherwise.
        (off_failed, off_succeeded), (on_failed, on_succeeded) = table.counts.transpose(1, 2, 0)
        fitting = np.argwhere(np.array([on_succeeded + off_failed, on_failed + off_succeeded]) == 0)
        outcomes = table.counts[0].sum(axis=0)
        if len(fitting) == 1 and outcomes.min() >= table.needed:
            self.links[path] = int(fitting[0, 1]), bool(fitting[0, 0])
        elif len(fitting) == 0 and outcomes.sum() >= PATIENCE:
            table.counts[:] = 0
