"""Training an explorer, in clean worlds and in troubled ones, and testing it without a teacher."""

import random
from collections import Counter
from dataclasses import dataclass, field

from animat_client.worlds.grid import LABELS, MOVES, Grid
from animat_client.worlds.robot import SENSORS, Robot
from benchmarks.embedded import Embedded
from benchmarks.explorer.maps import random_route


class Troubled(Robot):
    """Each keyword is the chance of that trouble. `changes` is that of a new map before a recognition."""

    def __init__(self, grid, seed=0, *, wrong_labels=0.0, false_bumps=0.0, slips=0.0, changes=0.0, **options):
        super().__init__(grid, seed, **options)
        self.wrong_labels, self.false_bumps, self.slips, self.changes = (
            wrong_labels,
            false_bumps,
            slips,
            changes,
        )
        self._original = set(grid.free)

    def teach(self):
        label = super().teach()
        wrong = [other for other in [*LABELS, "none"] if other != label]
        return self.chance.choice(wrong) if label and self.chance.random() < self.wrong_labels else label

    def move(self, name):
        if self.chance.random() < self.false_bumps:
            return False
        before, feasible = self.cell, super().move(name)
        self.cell = before if self.chance.random() < self.slips else self.cell
        return feasible

    def carry_out(self, action):
        news = super().carry_out(action)
        shut_in = not any(self.grid.passes(self.cell, step) for step in self.moves.values())
        if (
            action.kind == "travel"
            and (news.get("feasible") or shut_in)
            and self.chance.random() < self.changes
        ):
            # Crates: the old ones go, and one free cell in thirty gets a new one.
            crates = self.chance.sample(sorted(self._original), len(self._original) // 30)
            self.grid.free = self._original - set(crates) | {self.cell}
        return news

    def put(self, cell=None):
        super().put(cell)
        self.grid.free.add(self.cell)


@dataclass
class Record:
    """A row per recognition."""

    right: list[bool] = field(default_factory=list)
    costs: list[Counter] = field(default_factory=list)  # "probes", "moves" and "study"
    links: list[int] = field(default_factory=list)

    def accuracy(self, last: int = 1000) -> float:
        return sum(self.right[-last:]) / len(self.right[-last:])

    def mean(self, cost: str) -> float:
        return sum(costs[cost] for costs in self.costs) / len(self.costs)


def explorer(seed: int, senses: bool = False, moves: dict = MOVES, **settings) -> Embedded:
    return Embedded(SENSORS if senses else (), learner="explorer", seed=seed, moves=moves, **settings)


def recognise(robot: Robot, session, count: int, links=lambda: 0, jump_every: int = 0) -> Record:
    """A probe is a sequence of moves that begins at the anchor. Only a place's first guess is scored."""
    record, costs, anchor, guessed = Record(), Counter(), robot.cell, False
    for action, cell in robot.live(session):
        if action.kind == "travel":
            if guessed and robot.cell != cell:
                guessed = False
                if jump_every and len(record.right) % jump_every == 0:
                    robot.put()
            anchor = robot.cell
        elif guessed:
            record.costs[-1]["study"] += action.kind != "guess"
        elif action.kind == "guess":
            record.right.append(action.guess == robot.grid.label(anchor))
            record.costs.append(costs)
            record.links.append(links())
            costs, guessed = Counter(), True
            if len(record.right) == count:
                return record
        else:
            costs.update(moves=1, probes=int(action.kind == "probe" and cell == anchor))
    raise AssertionError("a robot lives for ever")


def train(animat: Embedded, robot: Robot, count: int, **options) -> Record:
    return recognise(robot, animat.session(), count, lambda: len(animat.learner.mind.links.links), **options)


def examine(animat, robot: Robot, places: int, routes: int) -> tuple[float, float]:
    """The share of places and of four-leg routes that are right, with learning off. It is put elsewhere often."""
    session, chance, arrived = animat.session(learn=False), random.Random(robot.chance.random()), 0
    robot.grid.goals, robot.teacher = set(), False
    accuracy = recognise(robot, session, places, jump_every=5).accuracy(places)
    for _ in range(routes):
        start, legs, end = random_route(robot.grid, chance)
        if {label for _, label in legs} <= set(animat.learner.labels):
            robot.follow(session, start, legs)
            arrived += session.route.state == "arrived" and robot.cell == end
    return accuracy, arrived / max(1, routes)


def training_map() -> Grid:
    return Grid.named("training")
