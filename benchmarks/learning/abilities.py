"""Experiments on the default learner alone. Each takes a seed and returns named figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np

from benchmarks.learning.ours import Ours
from benchmarks.learning.protocol import Evaluator, measure
from benchmarks.learning.tasks import TASKS, Task, cat
from benchmarks.learning.worlds import Quiz, TwoParts

CAT = TASKS["cat"]
XOR = Task(partial(Quiz, 66, lambda bits: bits[17] ^ bits[40]), 0.9, 0.98, 20_000, 1000, 0.9)


def world(name: str, **settings: object) -> Callable[[], gymnasium.Env]:
    return partial(gymnasium.make, f"animat_client.worlds:animat/{name}", **settings)


def ticks_needed(task: Task, seed: int, agent: Ours | None = None, measured_on: Task | None = None) -> int:
    return measure(agent or Ours(task, seed), measured_on or task, seed).ticks or task.budget


def cat_from_energy(seed: int) -> dict:
    """It learns from the clipped energy level alone, and can die; it is scored as usual."""
    mortal = {noise: replace(CAT, make=partial(cat, noise=noise, mortal=True)) for noise in (32, 1024)}
    return {
        "ticks": ticks_needed(mortal[32], seed, measured_on=CAT),
        "ticks, 1,024 lights": ticks_needed(mortal[1024], seed, measured_on=TASKS["cat-1024"]),
    }


def cat_concepts(seed: int) -> dict:
    agent = Ours(CAT, seed)
    agent.train_for(20_000)
    concepts, rows = agent.animat.concepts(), agent.animat.learner.save()["value"]
    eating = rows["action_id"] == agent.env.unwrapped.action_names.index("eat")
    # The concept under which eating has paid most often and never hurt.
    best = concepts[np.argmax(rows["positive"][eating] * (rows["negative"][eating] == 0))]
    return {
        "concepts": len(concepts),
        "that name a noise light": sum("noise" in concept for concept in concepts),
        "best for eating is fish AND green, or NOT red": best in ("fish AND green", "fish AND NOT red"),
    }


def drifting_lights(seed: int) -> dict:
    drifting = {redraw: replace(CAT, make=partial(cat, redraw=redraw)) for redraw in (1, 0.1, 0.02, 0.005)}
    return {f"ticks, redraw {redraw}": ticks_needed(task, seed) for redraw, task in drifting.items()}


def exclusive_or(seed: int) -> dict:
    return {"ticks": ticks_needed(XOR, seed)}


def swap(after: int, seed: int, budget: int = CAT.budget) -> dict:
    agent = Ours(CAT, seed)
    agent.train_for(after)
    agent.env.unwrapped.swapped = True
    return {"ticks": ticks_needed(replace(CAT, make=partial(cat, swapped=True), budget=budget), seed, agent)}


def another_part(seed: int) -> dict:
    """The cat's home, then ten memory-lengths in a maze with the same body, then home again without learning."""
    task = replace(CAT, make=TwoParts)
    agent = Ours(task, seed)
    agent.train_for(20_000)
    before = Evaluator(task, seed).score(agent)
    agent.env.away = True
    agent.train_for(10 * agent.animat.learner.settings.capacity)
    away = Evaluator(replace(task, make=partial(TwoParts, away=True), hopeless=-np.inf), seed).score(agent)
    return {
        "score before": before,
        "score after": Evaluator(task, seed).score(agent),
        "score in the maze": away,
    }


def memory_use(seed: int) -> dict:
    agent, figures = Ours(CAT, seed), {}
    for million in range(1, 6):
        sizes = []
        for _ in range(100):
            agent.train_for(10_000)
            sizes.append(agent.animat.learner.nbytes)
        figures[f"peak KiB in million {million}"] = max(sizes) // 1024
    return figures | {"score": Evaluator(CAT, seed).score(agent)}


def _lives(agent: Ours, env: gymnasium.Env, lives: int, shown: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each evaluation life's length and last action."""
    session, lengths, last = agent.animat.sessions(learn=False), [], []
    env.reset(seed=1_000_000 + agent.seed)
    for _ in range(lives):
        (flags, info), over, length = env.reset(), False, 0
        while not over:
            action = session.tick(flags, {need: info["needs"][need] for need in shown})
            flags, _, terminated, truncated, info = env.step(action)
            over, length = terminated or truncated, length + 1
        session.tick(flags, truncated=True)
        lengths.append(length)
        last.append(env.unwrapped.action_names[action])
    return np.array(lengths), np.array(last)


class OnlyFood(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.need_names = ["food"]


def two_needs(seed: int) -> dict:
    def trained(make: Callable[[], gymnasium.Env]) -> tuple[np.ndarray, np.ndarray]:
        agent = Ours(replace(CAT, make=make, discount=0.99), seed)
        agent.train_for(20_000)
        return _lives(agent, make(), 40, agent.animat.packer.needs)

    both, _ = trained(world("Oasis-v0"))
    one, _ = trained(lambda: OnlyFood(world("Oasis-v0")()))
    scarce, last_actions = trained(world("Oasis-v0", ripe=0.02))
    return {
        "share of lives that last 1,000 ticks": np.mean(both == 1000),
        "the same with one need": np.mean(one == 1000),
        "mean life when food is scarce": scarce.mean(),
        "share of those ended by the lethal action": np.mean(last_actions == "jump"),
    }


def t_maze(seed: int) -> dict:
    scores = {}
    for memory in 3, 0:
        task = Task(world("TMaze-v0"), 0.99, 0.98, 5000, 500, -np.inf, memory=memory)
        agent = Ours(task, seed)
        agent.train_for(task.budget)
        scores[f"right turns, memory={memory}"] = Evaluator(task, seed).score(agent)
    return scores


ABILITIES: dict[str, Callable[[int], dict]] = {
    "cat from energy alone": cat_from_energy,
    "cat after 20,000 ticks": cat_concepts,
    "drifting lights": drifting_lights,
    "exclusive or among 64 lights": exclusive_or,
    "swap after 20,000 ticks": partial(swap, 20_000),
    "two needs": two_needs,
    "T-maze": t_maze,
    "another part of the world": another_part,
    "swap after a million ticks": partial(swap, 1_000_000),
    "memory over 5 million ticks": memory_use,
}
