"""A grid of rooms and corridors from a text map, and the names of its places.

In a map, `#` is a wall, `.` is free and `G` is a goal. Outside the map all is wall.
"""

from collections.abc import Iterable
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Self

from animat_client.errors import InvalidInput

Cell = tuple[int, int]  # x to the right and y down

MOVES = {"right": (1, 0), "up": (0, -1), "left": (-1, 0), "down": (0, 1)}
EIGHT_MOVES = MOVES | {"up_right": (1, -1), "up_left": (-1, -1), "down_left": (-1, 1), "down_right": (1, 1)}
LABELS = ["alcove", "dead_end", "door", "corridor", "corner", "bend", "tee", "pillar", "cross"]


def _opposite(step: Cell) -> Cell:
    return -step[0], -step[1]


def _sides(step: Cell) -> tuple[Cell, Cell]:
    return (step[1], step[0]), (-step[1], -step[0])


class Grid:
    """
    Attributes:
        thin_walls: pairs of free cells that have a wall between them.
    """

    def __init__(self, free: Iterable[Cell], goals: Iterable[Cell] = ()) -> None:
        self.free, self.goals, self.thin_walls = set(free), set(goals), set[frozenset[Cell]]()

    @classmethod
    def parse(cls, text: str, source: str = "map") -> Self:
        lines = [
            (number, line.rstrip()) for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1)
        ]
        rows, cells = [(number, line) for number, line in lines if line], dict[Cell, str]()
        for y, (number, row) in enumerate(rows):
            for x, character in enumerate(row):
                if character not in "#.Gg":
                    raise InvalidInput(
                        f"{source}, line {number}, column {x + 1}: expected '#', '.' or 'G', got {character!r}"
                    )
                cells[x, y] = character.upper()
            if len(row) != len(rows[0][1]):
                raise InvalidInput(
                    f"{source}, line {number}: expected {len(rows[0][1])} cells, as in the first row, got {len(row)}"
                )
        grid = cls(
            (cell for cell, kind in cells.items() if kind != "#"),
            (c for c, kind in cells.items() if kind == "G"),
        )
        if not grid.free:
            raise InvalidInput(f"{source}: expected at least one free cell, '.'")
        return grid

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        try:
            return cls.parse(Path(path).read_text("utf-8"), str(path))
        except OSError as error:
            raise InvalidInput(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            raise InvalidInput(
                f"{path}: expected UTF-8 text, but byte {error.start + 1} is not; save it as UTF-8"
            ) from None

    @classmethod
    def named(cls, name: str) -> Self:
        """One of the two maps that come with it: "training" and "unseen"."""
        return cls.parse(files(__package__).joinpath("maps", f"{name}.txt").read_text("utf-8"))

    def passes(self, cell: Cell, *steps: Cell) -> bool:
        """Whether each of these steps succeeds in turn."""
        for x, y in steps:
            to = cell[0] + x, cell[1] + y
            if to not in self.free or (self.thin_walls and frozenset([cell, to]) in self.thin_walls):
                return False
            cell = to
        return True

    def label(self, cell: Cell) -> str:
        """The name of a place, from which ways are open around it. Most are "none"."""

        def can(*steps: Cell) -> bool:
            return self.passes(cell, *steps)

        ways = [step for step in MOVES.values() if can(step)]
        turns = [can(way, side) for way in ways for side in _sides(way)]
        if len(ways) == 1:
            return "alcove" if any(turns) else "dead_end"
        if len(ways) == 2 and ways[0] == _opposite(ways[1]):
            return "door" if all(turns) else "none" if any(turns) else "corridor"
        if len(ways) == 2:
            return "corner" if can(*ways) or can(*reversed(ways)) else "bend"
        if len(ways) == 3:
            [wall] = [step for step in MOVES.values() if step not in ways]
            left, right = _sides(wall)
            if not (can(_opposite(wall), left) or can(_opposite(wall), right)):
                return "tee"
            around = can(left, wall, wall, right, right) and can(right, wall, wall)
            return "pillar" if around and not can(left, wall, right) else "none"
        return "cross" if ways and not any(turns) else "none"

    def draw(self, marks: dict[Cell, str]) -> list[list[str]]:
        """Rows of "#", "." and these marks, with a wall all round."""
        width, height = (max(cell[axis] for cell in self.free) + 2 for axis in (0, 1))
        return [
            [marks.get((x, y), "." if (x, y) in self.free else "#") for x in range(width)]
            for y in range(height)
        ]
