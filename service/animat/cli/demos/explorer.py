"""`animat demo explorer`: places are learned on one map, and a route is followed on another."""

from itertools import islice
from typing import cast

from rich.progress import track
from rich.text import Text

import animat_client
from animat.cli.demos.stage import Stage
from animat.cli.output import console
from animat_client import ExplorerSession
from animat_client.worlds.grid import MOVES, Cell, Grid
from animat_client.worlds.robot import Robot

GUESSES = 2000
START = 3, 4
ROUTE = [("right", "bend"), ("down", "cross"), ("right", "pillar")]
MARKS = {
    "alcove": "a",
    "dead_end": "e",
    "door": "d",
    "corridor": "=",
    "corner": "c",
    "bend": "b",
    "tee": "t",
    "pillar": "p",
    "cross": "x",
}
QUERY = """SELECT label, count(*) AS situations, round(sum(seen)) AS seen
FROM explorer_concepts GROUP BY label ORDER BY seen DESC"""


def _draw(grid: Grid, passed: list[tuple[Cell, str]]) -> None:
    marks = {cell: MARKS.get(guess, "*") for cell, guess in passed} | {START: "S"}
    for row in grid.draw(marks):
        styles = ({"#": "bright_black", ".": "dim", "*": "cyan"}.get(mark, "bold yellow") for mark in row)
        console.print(Text.assemble(*zip(row, styles, strict=True)))
    seen = {guess for _, guess in passed}
    console.print(
        "S start  * path  " + "  ".join(f"{mark} {label}" for label, mark in MARKS.items() if label in seen)
    )


def run_demo(learn_on: str | None) -> None:
    training, unseen = Grid.load(learn_on) if learn_on else Grid.named("training"), Grid.named("unseen")
    unseen.goals.clear()
    console.print("A blind robot learns what doors, corridors and dead ends are from which moves succeed.")
    with Stage() as stage, animat_client.connect(stage.address) as server:
        robot = server.animat("robot", learner="explorer", moves=MOVES, seed=1)
        with robot.session() as life:
            actions = (action for action, _ in Robot(training, seed=1).live(cast(ExplorerSession, life)))
            guesses = (action for action in islice(actions, 50 * GUESSES) if action.guess)
            for _ in track(islice(guesses, GUESSES), "learning with a teacher", GUESSES, console=console):
                pass
        stage.ask("What has it met?", QUERY)

        console.print(
            f"\nKilling the server at tick {robot.tick:,}. A new one takes the robot to a map that it has never seen."
        )
        stage.restart()
        console.print(
            "Its directions: " + ", then ".join(f"{move} until {label}" for move, label in ROUTE) + ".\n"
        )
        with robot.session(learn=False) as trip:
            explorer = cast(ExplorerSession, trip)
            passed = Robot(unseen, teacher=False).follow(explorer, START, ROUTE)
        _draw(unseen, passed)
        assert explorer.route
        right = sum(guess == unseen.label(cell) for cell, guess in passed)
        why = f" on leg {explorer.route.leg + 1}: {explorer.route.reason}" if explorer.route.reason else ""
        console.print(
            f"\nThe route {explorer.route.state}{why}. It named {right} of {len(passed)} places rightly."
        )
