"""The cells around the anchor, as dead reckoning sees them.

An edge is a move from a cell. A set of edges is an integer with a bit for each.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product, takewhile
from typing import NamedTuple

ANCHOR = 0  # cells are numbered so that a move adds the same number to any of them
CARRIED = 3  # how many cells beyond the boundary are remembered

Path = tuple[int, ...]  # moves


class Facts(NamedTuple):
    """What is known of some edges."""

    free: int = 0
    blocked: int = 0

    @property
    def known(self) -> int:
        return self.free | self.blocked

    def contradictions(self, other: "Facts") -> int:
        return self.free & other.blocked | self.blocked & other.free

    def over(self, older: "Facts") -> "Facts":
        """These, and of the older ones all that these do not contradict."""
        return Facts(self.free | older.free & ~self.blocked, self.blocked | older.blocked & ~self.free)

    def within(self, edges: int) -> "Facts":
        return Facts(self.free & edges, self.blocked & edges)


def each_edge(edges: int) -> Iterator[int]:
    while edges:
        yield edges & -edges
        edges &= edges - 1


class Geometry:
    def __init__(self, moves: Sequence[tuple[int, int]], radius: int) -> None:
        reach = radius + CARRIED
        side = 2 * reach + 1 + 2 * radius  # with a margin, so that a shifted row never wraps into the next
        self.moves, self.inverse = range(len(moves)), [moves.index((-x, -y)) for x, y in moves]
        self.steps = [x + side * y for x, y in moves]
        self.places = {x + side * y: (x, y) for x, y in product(range(-reach, reach + 1), repeat=2)}
        self.cells = [cell for cell, (x, y) in self.places.items() if max(abs(x), abs(y)) <= radius]
        self._first = min(self.places)

        self._remembered = self._edges_among(list(self.places))
        self.inside = self._edges_among(self.cells)
        near = max(abs(length) for move in moves for length in move)
        around = [cell for cell in self.cells if max(map(abs, self.places[cell])) <= near]
        self._core = self._edges_among(around)
        self._into = [
            self._remembered
            & sum(
                self.edge(cell - self.steps[m], m) for m in self.moves if cell - self.steps[m] in self.places
            )
            for cell in self.cells
        ]
        # By cell: each move that stays inside the boundary, with its edge and where it leads.
        self.exits = {
            cell: [
                (m, self.edge(cell, m), cell + self.steps[m])
                for m in self.moves
                if self.edge(cell, m) & self.inside
            ]
            for cell in self.cells
        }
        self.ends = {edge: (cell, move, to) for cell in self.cells for move, edge, to in self.exits[cell]}
        self.symmetries = self._find_symmetries(moves, side)
        self.beyond = self.edge(max(self.places) + 1, 0)  # every set of edges is less than this
        self.spread = lru_cache(maxsize=1024)(self._spread)
        self.paths, self.edges_of = (
            lru_cache(maxsize=1024)(self._paths),
            lru_cache(maxsize=1024)(self._edges_of),
        )

    def edge(self, cell: int, move: int) -> int:
        return 1 << (cell - self._first) * len(self.moves) + move

    def _edges_among(self, cells: list[int]) -> int:
        return sum(self.edge(cell, m) for cell in cells for m in self.moves if cell + self.steps[m] in cells)

    def _find_symmetries(self, moves: Sequence[tuple[int, int]], side: int) -> list[dict[int, int]]:
        """Each turn or mirror that maps the moves to themselves, as a map of edges."""
        found = []
        for swap, flip_x, flip_y in list(product((1, -1), repeat=3))[1:]:
            image = {cell: (flip_x * x, flip_y * y)[::swap] for cell, (x, y) in self.places.items()}
            turned = {cell: x + side * y for cell, (x, y) in image.items()}
            if {turned[step] for step in self.steps} == set(self.steps):
                found.append(
                    {
                        edge: self.edge(turned[cell], self.steps.index(turned[self.steps[move]]))
                        for edge, (cell, move, _) in self.ends.items()
                    }
                )
        return found

    def outcome(self, cell: int, move: int, feasible: bool) -> Facts:
        """What one try shows. A move that succeeded can be undone."""
        if not feasible:
            return Facts(blocked=self.edge(cell, move))
        return Facts(free=self.edge(cell, move) | self.edge(cell + self.steps[move], self.inverse[move]))

    def shifted(self, facts: Facts, move: int) -> Facts:
        """The same facts, once the anchor has made this move."""
        bits = self.steps[move] * len(self.moves)
        return Facts(*(edges >> bits if bits > 0 else edges << -bits for edges in facts)).within(
            self._remembered
        )

    def _spread(self, facts: Facts) -> Facts:
        """Where walls fill cells, what holds for one way into a cell holds for every way."""
        free, blocked = facts
        for edges in self._into:
            free |= edges if edges & facts.free else 0
            blocked |= edges if edges & facts.blocked else 0
        return facts.over(Facts(free & ~blocked, blocked & ~free))

    def shows_thin_wall(self, facts: Facts) -> bool:
        return any(edges & facts.free and edges & facts.blocked for edges in self._into)

    def core(self, survey: Facts) -> Facts:
        return survey.within(self.core_edges(survey.free))

    def core_edges(self, free: int) -> int:
        """The anchor's moves and, after the free ones, the next moves among the cells that touch it."""
        edges = 0
        for _, first, neighbour in self.exits[ANCHOR]:
            edges |= first
            if first & free:
                edges |= sum(edge for _, edge, to in self.exits[neighbour] if to != ANCHOR)
        return edges & self._core

    def _paths(self, start: int, passable: int) -> dict[int, Path]:
        """A shortest path to each cell that can be reached inside the boundary, nearest first."""
        paths: dict[int, Path] = {start: ()}
        queue = [start]
        for cell in queue:
            for move, edge, to in self.exits[cell]:
                if edge & passable and to not in paths:
                    paths[to] = (*paths[cell], move)
                    queue.append(to)
        return paths

    def nearest(self, start: int, passable: int, wanted: int) -> Path:
        """The shortest path over passable edges that ends with a wanted one. Empty if there is none."""
        for cell, path in self.paths(start, passable & self.inside).items():
            for move, edge, _ in self.exits[cell]:
                if edge & wanted:
                    return (*path, move)
        return ()

    def _edges_of(self, path: Path) -> list[int]:
        """Those of a path from the anchor, as far as it stays inside the boundary."""
        edges = (self.edge(self.end_of(path[:done]), move) for done, move in enumerate(path))
        return list(takewhile(lambda edge: edge & self.inside, edges))

    def end_of(self, path: Path) -> int:
        return sum(self.steps[move] for move in path)

    def value(self, feature: Path, facts: Facts) -> int | None:
        """How many of a feature's moves succeed before the first bump, or None if the facts do not say."""
        for done, edge in enumerate(self.edges_of(feature)):
            if not edge & facts.free:
                return done if edge & facts.blocked else None
        return len(feature)


@lru_cache(maxsize=16)
def geometry_of(moves: tuple[tuple[int, int], ...], radius: int) -> Geometry:
    return Geometry(moves, radius)
