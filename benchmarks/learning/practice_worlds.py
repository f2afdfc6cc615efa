"""Worlds whose situations seldom recur, or that need memory. Each has a reference policy, written for it."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiBinary

from benchmarks.learning.tasks import Task

TICKS, TRIALS = 40, 100


class Practice(gymnasium.Env):
    """An episode is cut short after 40 ticks."""

    flags: int
    actions: int

    def __init__(self) -> None:
        self.observation_space, self.action_space = MultiBinary(self.flags), Discrete(self.actions)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.age = 0
        self.begin(self.np_random)
        return self._observe(), {}

    def step(self, action: int) -> tuple:
        self.age, reward = self.age + 1, self.advance(int(action), self.np_random)
        return self._observe(), float(reward), False, self.age == TICKS, {}

    def _observe(self) -> np.ndarray:
        return np.concatenate(self.seen()).astype(np.int8)


class Echo(Practice):
    """Name the colour of two ticks ago, unless a bell rings now: then name the present one."""

    flags, actions = 7, 3

    def begin(self, chance):
        self.colours, self.lights = [-1, -1, chance.integers(3)], chance.random(4) < 0.3

    def seen(self):
        return np.arange(3) == self.colours[-1], self.lights

    def reference(self):
        return self.colours[-1 if self.lights[0] else 0]

    def advance(self, action, chance):
        reward = action == self.reference()
        self.colours, self.lights = [*self.colours[1:], chance.integers(3)], chance.random(4) < 0.3
        return reward


class Match(Practice):
    """Press if this card's suit is the previous one's. Its three marks mean nothing."""

    flags, actions = 7, 2

    def begin(self, chance):
        self.suits, self.marks = (-1, chance.integers(4)), chance.integers(2, size=3)

    def seen(self):
        return np.arange(4) == self.suits[1], self.marks

    def reference(self):
        return int(self.suits[0] == self.suits[1])

    def advance(self, action, chance):
        reward = action * (2 * self.reference() - 1)
        self.suits, self.marks = (self.suits[1], chance.integers(4)), chance.integers(2, size=3)
        return reward


class Moles(Practice):
    """Moles come up in six holes and soon leave. The further holes pay more, and a miss costs."""

    flags, actions = 6, 6

    def begin(self, chance):
        self.up = chance.random(6) < 0.3

    def seen(self):
        return (self.up,)

    def reference(self):
        return (self.up * np.arange(1, 7)).argmax()

    def advance(self, action, chance):
        reward, self.up[action] = (1 + action) / 6 if self.up[action] else -0.2, False
        self.up = np.where(self.up, chance.random(6) < 0.6, chance.random(6) < 0.15)
        return reward


class Orchard(Practice):
    """Walk a ring of five trees, and catch the apples that fall from two branches up."""

    flags, actions = 15, 3

    def begin(self, chance):
        self.place, self.apples = chance.integers(5), chance.random((2, 5)) < 0.2

    def seen(self):
        return np.arange(5) == self.place, self.apples.ravel()

    def reference(self):
        reach = self.apples[1] | np.roll(self.apples[1], 1) | np.roll(self.apples[1], -1)
        return np.roll(self.apples[0] + 0.9 * reach, 1 - self.place)[:3].argmax()

    def advance(self, action, chance):
        self.place = (self.place + action - 1) % 5
        reward, self.apples = self.apples[0, self.place], np.array([self.apples[1], chance.random(5) < 0.2])
        return reward


class Minefield(Practice):
    """Step in one of four directions. It sees the mines and the coins in the eight cells around it."""

    flags, actions = 16, 4
    SIDES = (1, 3, 4, 6)

    def begin(self, chance):
        self.field = chance.choice([-1, 0, 1], (9, 9), p=[0.25, 0.55, 0.2])

    def around(self):
        return np.delete(self.field[3:6, 3:6], 4)

    def seen(self):
        return self.around() < 0, self.around() > 0

    def reference(self):
        return (self.around()[list(self.SIDES)] + self.np_random.random(4) / 2).argmax()

    def advance(self, action, chance):
        self.field[4, 4] = chance.choice([-1, 0, 1], p=[0.25, 0.55, 0.2])
        self.field = np.roll(self.field, [(1, 0), (0, 1), (0, -1), (-1, 0)][action], (0, 1))
        return self.field[4, 4]


class Clinic(Practice):
    """One of three cures works by chance. Each of six symptoms adds to the odds of each cure, or takes from them."""

    flags, actions = 9, 3
    EFFECTS = np.random.default_rng(0).normal(0, 1.2, (3, 6))

    def begin(self, chance):
        self.symptoms = chance.integers(2, size=9)

    def seen(self):
        return (self.symptoms,)

    def odds(self):
        return np.exp(self.EFFECTS @ (self.symptoms[:6] - 0.5))

    def reference(self):
        return self.odds().argmax()

    def advance(self, action, chance):
        cured = chance.random() * (1 + self.odds()[action]) > 1
        self.begin(chance)
        return cured


class Junction(Practice):
    """Give green to one of three roads. Each waiting car costs, and a road is sensed by its queue's length."""

    flags, actions = 12, 3

    def begin(self, chance):
        self.queues = chance.integers(3, size=3)

    def seen(self):
        return ((self.queues[:, None] > np.arange(4)).ravel(),)

    def reference(self):
        return (self.queues.clip(max=3) + np.array([0.2, 0.1, 0])).argmax()

    def advance(self, action, chance):
        self.queues[action] = max(0, self.queues[action] - 3)
        self.queues = (self.queues + (chance.random(3) < [0.7, 0.4, 0.2])).clip(max=4)
        return -self.queues.sum() / 4


class Shuttle(Practice):
    """Say where a shuttle will be next, on a track of six stops. Only its last two stops show which way it goes."""

    flags, actions = 10, 6

    def begin(self, chance):
        self.phase, self.lights = chance.integers(10), chance.integers(2, size=4)

    def seen(self):
        return np.arange(6) == min(self.phase, 10 - self.phase), self.lights

    def reference(self):
        return min(self.phase + 1, 9 - self.phase)

    def advance(self, action, chance):
        reward = action == self.reference()
        self.phase, self.lights = (self.phase + 1) % 10, chance.integers(2, size=4)
        return reward


def mean_return(world: Practice, policy: Callable[[], int]) -> float:
    total = 0.0
    for trial in range(TRIALS):
        world.reset(seed=trial)
        total += sum(world.step(policy())[1] for _ in range(TICKS))
    return total / TRIALS


def task_of(make: type[Practice], memory: int = 0) -> Task:
    """Its target is 90% of the way from random play to the reference."""
    world = make()
    random = mean_return(world, lambda: world.np_random.integers(world.actions))
    way = mean_return(world, world.reference) - random
    return Task(make, 0.9, round(random + 0.9 * way, 1), 8000, 50, random + 0.7 * way, memory=memory)


MEMORIES = {Echo: 2, Match: 1, Shuttle: 1}
PRACTICE_TASKS = {
    world.__name__.lower(): task_of(world, MEMORIES.get(world, 0)) for world in Practice.__subclasses__()
}
