"""A robot on a grid, for an explorer to steer: the benchmark of Hosseini, Nili Ahmadabadi and Araabi (2009)."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from animat_client.explorer import Action, Legs, Route
from animat_client.worlds.grid import EIGHT_MOVES, MOVES, Cell, Grid

GOAL_REWARD, MOVE_REWARD = 100.0, -1.0
SENSORS = [
    f"sensor_{number}" for number in range(10)
]  # eight neighbours in a shuffled order, and two of noise


class Explorer(Protocol):
    @property
    def route(self) -> Route | None: ...
    def step(self, *arguments: Any, **keywords: Any) -> Any: ...
    def follow(self, legs: Legs) -> None: ...


class Robot:
    """Carries out an explorer's actions, and tells it what came of each.

    Travelling costs 1, and reaching a goal pays 100 and puts the robot somewhere else.

    Args:
        teacher: whether each guess is answered with the right label.
        senses: whether it has SENSORS, each on when its neighbouring cell is a wall.
    """

    def __init__(
        self,
        grid: Grid,
        seed: int = 0,
        *,
        moves: Mapping[str, Cell] = MOVES,
        teacher: bool = True,
        senses: bool = False,
    ) -> None:
        self.grid, self.moves, self.teacher, self.senses = grid, moves, teacher, senses
        self.chance, self._starts = random.Random(seed), sorted(grid.free - grid.goals or grid.free)
        self._steered_by: Explorer | None = None
        self.rewire()
        self.put()

    def rewire(self) -> None:
        self._wiring = self.chance.sample([*EIGHT_MOVES.values(), None, None], len(SENSORS))

    def put(self, cell: Cell | None = None) -> None:
        """Puts it in this cell, or in a random one."""
        self.cell = cell or self.chance.choice(self._starts)
        self._news: dict[str, Any] = {"reset": True}

    def sense(self) -> set[str]:
        return {
            name
            for name, step in zip(SENSORS, self._wiring if self.senses else (), strict=False)
            if (not self.grid.passes(self.cell, step) if step else self.chance.random() < 0.5)
        }

    def teach(self) -> str | None:
        return self.grid.label(self.cell) if self.teacher else None

    def move(self, name: str) -> bool:
        x, y = self.moves[name]
        if feasible := self.grid.passes(self.cell, (x, y)):
            self.cell = self.cell[0] + x, self.cell[1] + y
        return feasible

    def carry_out(self, action: Action) -> dict[str, Any]:
        """Returns what the explorer's next step is to be told."""
        if action.move is None:
            return {"label": self.teach()}
        if action.kind == "act":
            return {"reward": MOVE_REWARD}  # a forager's other actions do nothing here
        feasible = self.move(action.move)
        if action.kind != "travel":
            return {"feasible": feasible}
        if self.cell in self.grid.goals:
            self.put()
            return {"reset": True, "reward": GOAL_REWARD}
        return {"feasible": feasible, "reward": MOVE_REWARD}

    def live(self, explorer: Explorer) -> Iterator[tuple[Action, Cell]]:
        """Yields each action once it is carried out, with the cell that it was taken in."""
        if explorer is not self._steered_by:
            self._steered_by = explorer
            self.put(self.cell)
        while True:
            cell, action = self.cell, explorer.step(self.sense(), place=self.cell, **self._news)
            self._news = self.carry_out(action)
            yield action, cell

    def follow(
        self, explorer: Explorer, start: Cell, legs: Sequence[tuple[str, str]]
    ) -> list[tuple[Cell, str]]:
        """Sends it along a route, and returns each place on the way with what it was taken for."""
        self.put(start)
        explorer.follow(legs)
        passed = []
        for action, cell in self.live(explorer):
            if action.guess:
                passed.append((cell, action.guess))
            if explorer.route is None or explorer.route.done:
                break
        return passed
