"""Small worlds with a known right answer, each of a kind on which a learner can go wrong.

Each experiment takes a seed and returns named figures.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiBinary

from animat_client import Category
from benchmarks.embedded import Embedded
from benchmarks.learning import creatures
from benchmarks.learning.abilities import ticks_needed
from benchmarks.learning.ours import Ours
from benchmarks.learning.protocol import Evaluator
from benchmarks.learning.tasks import FLICKER, Task
from benchmarks.learning.teaching import teaching

UPKEEP, NEW_MACHINE, WEARING = (0, 0.2, 0.6, 1.5, 3), 20, 0.03


def machine(seed: int, offset: float = 0, **settings: float) -> dict:
    """It wears by chance, and costs more as it does. The best is to replace it at 3 of 4, for -0.39 a tick."""
    animat = Embedded({"wear": Category(range(5))}, ["keep", "replace"], seed=seed, **settings)
    chance = np.random.default_rng(seed)

    def live(session: Any, ticks: int) -> float:
        wear, costs = 0, [0.0]
        for _ in range(ticks):
            replaces = session.tick({"wear": wear}, reward=offset - costs[-1])
            costs.append(NEW_MACHINE if replaces else UPKEEP[wear])
            wear = 0 if replaces else min(4, wear + (chance.random() < WEARING))
        return -float(np.mean(costs))

    live(animat.sessions(), 3000)
    return {"reward per tick": live(animat.sessions(learn=False), 10_000)}


def full_need(seed: int) -> dict:
    """`safe` gives a little more energy than is used. `risky` gives much more, and kills one time in a hundred."""
    animat, chance = Embedded([], ["safe", "risky"], ["energy"], seed=seed), np.random.default_rng(seed)

    def live(session: Any, ticks: int) -> float:
        energy, risks = 1.0, 0
        for _ in range(ticks):
            risky = session.tick((), [energy])
            energy, risks = min(1.0, energy - 0.015 + (0.1 if risky else 0.02)), risks + risky
            if risky and chance.random() < 0.01:
                session.tick((), [energy], terminated=True)
                energy = 1.0
        return risks / ticks

    live(animat.sessions(), 5000)
    return {"share of risky choices": live(animat.sessions(learn=False), 1000)}


def _offers(animat: Embedded, paying: np.ndarray, choices: int, episodes: bool, seed: int) -> np.ndarray:
    chance, life, reward, chosen = np.random.default_rng([seed, choices]), animat.sessions(), 0.0, []
    for lights in chance.integers(2, size=(choices, len(animat.packer.sensors))):
        chosen.append(life.tick(lights, reward=reward))
        reward = float(chance.random() < paying[chosen[-1]])
        if episodes:
            life.tick(lights, reward=reward, terminated=True)
    return np.array(chosen)


def _shop(items: int, lights: int, seed: int, **settings: float) -> Embedded:
    return Embedded(
        [f"light_{n}" for n in range(lights)], [f"item_{n}" for n in range(items)], seed=seed, **settings
    )


def rare_prizes(seed: int) -> dict:
    """One of ten items pays one time in ten, and the others three in a hundred, among 12 noise lights."""
    figures = {}
    for form, settings in ("episodes", {}), ("stream", {"discount": 0}):
        animat = _shop(10, 12, seed, **settings)
        chosen = _offers(animat, np.where(np.arange(10) == seed % 10, 0.1, 0.03), 8000, not settings, seed)
        figures[f"{form}: best in the last 2,000"] = np.mean(chosen[-2000:] == seed % 10)
        figures[f"{form}: concepts"] = len(animat.concepts())
    return figures


def new_favourite(seed: int) -> dict:
    """One of five items pays 10% and the rest 2%. After 10,000 choices it is another."""
    animat, paying = _shop(5, 0, seed), np.array([0.1, 0.02, 0.02, 0.02, 0.02])
    _offers(animat, paying, 10_000, True, seed)
    right = _offers(animat, np.roll(paying, 2), 6000, True, seed) == 2
    following = np.convolve(right, np.ones(200) / 200, "valid") > 0.8
    return {"choices until four in five follow": following.argmax() + 200 if following.any() else len(right)}


def small_rewards(seed: int) -> dict:
    """`pick` gives 0.004 if two of 12 flags are on, and else -0.002. The other actions give -0.0005."""
    animat = Embedded(
        [f"flag_{n}" for n in range(12)], ["pick", "wait", "turn", "look"], seed=seed, discount=0.5
    )
    chance = np.random.default_rng(seed)

    def live(session: Any, ticks: int) -> float:
        reward, right = 0.0, 0
        for flags in chance.integers(2, size=(ticks, 12)):
            picks, ripe = session.tick(flags, reward=reward) == 0, flags[3] and flags[8]
            reward, right = (0.004 if ripe else -0.002) if picks else -0.0005, right + (picks == ripe)
        return right / ticks

    live(animat.sessions(), 1500)
    return {"share right": live(animat.sessions(learn=False), 500)}


class Chain(gymnasium.Env):
    """Each step toward the prize costs a little, and one wrong step loses it. The right action differs by place."""

    def __init__(self, places: int = 16) -> None:
        self.right = np.random.default_rng(0).integers(2, size=places)
        self.observation_space, self.action_space = MultiBinary(places), Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        self.place = 0
        return np.arange(len(self.right)) == 0, {}

    def step(self, action: int) -> tuple:
        onward = bool(action == self.right[self.place])
        self.place += onward
        won = self.place == len(self.right)
        return np.arange(len(self.right)) == self.place, won - 0.01 * onward, won or not onward, False, {}


class Umbrella(gymnasium.Env):
    """The first action should match a forecast, and is paid for 20 ticks later. Seven more flags are noise.

    If `carried`, the forecast and the choice stay in view, and so does the time. Otherwise nothing does.
    """

    def __init__(self, carried: bool) -> None:
        self.carried = carried
        self.observation_space, self.action_space = MultiBinary(2 + 20 + 7), Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self.time, self.rain, self.umbrella = 0, self.np_random.integers(2), 0
        return self._observe(), {}

    def step(self, action: int) -> tuple:
        self.time, self.umbrella = self.time + 1, self.umbrella if self.time else action
        over = self.time == 20
        return self._observe(), float(over and self.umbrella == self.rain), over, False, {}

    def _observe(self) -> np.ndarray:
        seen = np.concatenate([[self.rain, self.umbrella], np.arange(20) == self.time])
        return np.concatenate([seen * (self.carried or self.time == 0), self.np_random.integers(2, size=7)])


def score_after(make: Callable[[], gymnasium.Env], ticks: int, seed: int) -> float:
    task = Task(make, 0.99, 0, ticks, 100, -np.inf)
    agent = Ours(task, seed)
    agent.train_for(ticks)
    return Evaluator(task, seed).score(agent)


def costly_chain(seed: int) -> dict:
    return {
        f"return after {ticks:,} ticks, of 0.84": score_after(Chain, ticks, seed) for ticks in (1000, 10_000)
    }


def late_reward(seed: int) -> dict:
    return {
        f"share right after 600 episodes, {name}": score_after(partial(Umbrella, carried), 12_000, seed)
        for name, carried in (("choice in view", True), ("choice out of view", False))
    }


def herd(animat: Embedded, world: creatures.World, frames: int, learn: bool) -> np.ndarray:
    """The deaths per 1,000 creatures in each frame."""
    sessions, dead, deaths = animat.sessions(world.count, learn), np.zeros(world.count, bool), []
    for _ in range(frames):
        actions = sessions.rows(*world.look(), terminated=dead)
        for who in np.flatnonzero(dead):
            world.bear(who)
        dead = world.advance(actions)
        deaths.append(1000 * dead.mean())
    return np.array(deaths)


def _species(cuts: bool, seed: int) -> Embedded:
    return Embedded(creatures.sensors(cuts), creatures.ACTIONS, creatures.NEEDS, seed=seed, discount=0.9)


def lethal_game(seed: int) -> dict:
    """Fifty creatures of one species learn for 800 frames."""
    animat, world = _species(True, seed), creatures.World(50, seed)
    return {
        "deaths per 1,000, last 400 frames": herd(animat, world, 800, True)[400:].mean(),
        "deaths per 1,000, frozen": herd(animat, world, 800, False).mean(),
    }


def meaningless_flag(seed: int) -> dict:
    """The same game, with evenly cut numbers."""
    animat = _species(False, seed)
    herd(animat, creatures.World(50, seed), 800, True)
    return {"concepts that name `night`": sum("night" in concept for concept in animat.concepts())}


PITFALLS: dict[str, Callable[[int], dict]] = {
    "worn machine": machine,
    "worn machine, never exploring": partial(machine, exploration=0, curiosity=0),
    "worn machine, rewards raised by a million": partial(machine, offset=1e6),
    "full need": full_need,
    "rare prizes": rare_prizes,
    "new favourite": new_favourite,
    "small rewards": small_rewards,
    "costly chain": costly_chain,
    "late reward": late_reward,
    "maze among 24 flickering lights": lambda seed: {"ticks": ticks_needed(FLICKER, seed)},
    "teaching": teaching,
    "lethal game": lethal_game,
    "meaningless flag": meaningless_flag,
}
