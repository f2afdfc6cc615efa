"""Random maps of rooms and corridors, and routes through them."""

import random
from itertools import pairwise, product

from animat_client.worlds.grid import MOVES, Cell, Grid

BLOCK = 11  # each room lies in a square of this side


def _span(one: int, other: int) -> range:
    return range(min(one, other), max(one, other) + 1)


def generate(seed: int, blocks: int = 5) -> Grid:
    """Rooms and junctions, joined by bent corridors, with pillars, alcoves and blind corridors."""
    chance, free, centres = random.Random(seed), set(), {}
    for block in product(range(blocks), repeat=2):
        size = [chance.randint(4, 8) for _ in block] if chance.random() < 0.7 else [1, 1]
        corner = [
            BLOCK * b + chance.randint(1, BLOCK - side - 1) for b, side in zip(block, size, strict=True)
        ]
        room = list(product(*(range(low, low + side) for low, side in zip(corner, size, strict=True))))
        free |= set(room)
        centres[block] = chance.choice(room)
        if min(size) >= 5 and chance.random() < 0.6:
            free.remove(
                tuple(low + chance.randint(2, side - 3) for low, side in zip(corner, size, strict=True))
            )
    for (column, row), (x, y) in centres.items():
        for other in (column + 1, row), (column, row + 1):
            if other in centres and (row == 0 or other[0] == column or chance.random() < 0.6):
                far_x, far_y = centres[other]
                free |= {(each, y) for each in _span(x, far_x)} | {(far_x, each) for each in _span(y, far_y)}
    for _ in range(3 * blocks**2):
        (x, y), (step_x, step_y) = chance.choice(sorted(free)), chance.choice(list(MOVES.values()))
        stub = [(x + step_x * n, y + step_y * n) for n in range(1, chance.randint(2, 5))]
        around = {(a + c, b + d) for a, b in stub[1:] for c, d in product((-1, 0, 1), repeat=2)} | set(stub)
        if not around & free and min(min(cell) for cell in stub) > 0:
            free |= set(stub)
    return Grid(free)


def with_thin_walls(grid: Grid, seed: int, share: float = 0.05) -> Grid:
    chance = random.Random(seed)
    for x, y in sorted(grid.free):
        grid.thin_walls |= {
            frozenset([(x, y), to]) for to in ((x + 1, y), (x, y + 1)) if chance.random() < share
        }
    return grid


def random_route(
    grid: Grid, chance: random.Random, legs: int = 4
) -> tuple[Cell, list[tuple[str, str]], Cell]:
    """A start, legs that each turn from the one before, and where they lead."""
    while True:
        start = cell = chance.choice(sorted(grid.free))
        names = [chance.choice(list(MOVES)) for _ in range(legs)]
        route = []
        if any(
            MOVES[one][0] * MOVES[other][0] + MOVES[one][1] * MOVES[other][1]
            for one, other in pairwise(names)
        ):
            continue
        for name in names:
            step, first_of = MOVES[name], {}
            while grid.passes(cell, step):
                cell = cell[0] + step[0], cell[1] + step[1]
                first_of.setdefault(grid.label(cell), cell)
            if not (labels := sorted(first_of.keys() - {"none"})):
                break
            route.append((name, chance.choice(labels)))
            cell = first_of[route[-1][1]]
        else:
            return start, route, cell
