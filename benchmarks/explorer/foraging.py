"""Food in dead ends and poison in alcoves: a forager, against a forest that recognises no place."""

from animat_client import Action
from animat_client.worlds.grid import LABELS, MOVES, Cell, Grid
from animat_client.worlds.robot import SENSORS, Robot
from benchmarks.embedded import Embedded

REGROWS_BEYOND = 6  # cells between the animat and a place where it has eaten
BITE, TAUGHT = -0.05, 10_000  # the reward for eating nothing; ticks with a teacher


class Larder(Robot):
    """It is put elsewhere now and then, so that it cannot settle between two meals."""

    def __init__(self, grid: Grid, seed: int, senses: bool) -> None:
        grid.goals.clear()
        super().__init__(grid, seed, senses=senses)
        self.eaten: set[Cell] = set()
        self.meals = self.ticks = 0

    def carry_out(self, action) -> dict:
        news = (
            {"reward": self._eat()} if action.move == "eat" else super().carry_out(action) | {"reward": 0.0}
        )
        x, y = self.cell
        self.eaten = {cell for cell in self.eaten if abs(cell[0] - x) + abs(cell[1] - y) <= REGROWS_BEYOND}
        self.ticks += 1
        if self.ticks % 500 == 0:
            self.put()
            return {"reset": True}
        return news

    def _eat(self) -> float:
        label = self.grid.label(self.cell)
        if label != "dead_end" or self.cell in self.eaten:
            return -1.0 if label == "alcove" else BITE
        self.eaten.add(self.cell)
        self.meals += 1
        return 1.0


class Unaided:
    """A forest's session, behind an explorer's `step`."""

    def __init__(self, animat: Embedded) -> None:
        self._life, self._actions = animat.sessions(), animat.packer.actions

    def step(self, sensors, reward=0.0, reset=False, **_):
        if reset:
            self._life.tick(sensors, reward=reward, truncated=True)
        name = self._actions[self._life.tick(sensors, reward=reward)]
        return Action("act" if name == "eat" else "travel", name, None)


def meals(kind: str, seed: int, ticks: int = 40_000, **changes) -> float:
    """Per 1,000 ticks, over the second half of a life on the larger map. Every probe is a tick."""
    world, settings = (
        Larder(Grid.named("unseen"), seed, kind != "blind"),
        {"seed": seed, "discount": 0.95, "memory": 1} | changes,
    )
    if kind == "forager":
        animat = Embedded(SENSORS, ["eat"], learner=kind, moves=MOVES, places=LABELS, **settings)
        life = world.live(animat.session())
    else:
        life = world.live(Unaided(Embedded(SENSORS if world.senses else (), [*MOVES, "eat"], **settings)))
    for tick in range(ticks):
        if tick == TAUGHT and kind == "forager":
            animat.learner.configure(animat.learner.settings.model_copy(update={"ask": False}), ["ask"])
        if tick == ticks // 2:
            world.meals = 0
        next(life)
    return world.meals / (ticks / 2000)
