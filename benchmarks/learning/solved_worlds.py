"""Small random decision problems, whose optimum value iteration gives."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiBinary

END = -1  # in place of a next state
OUTCOMES = 3  # next places of an action
NOTCHES = 30  # of a need's level. It falls by one in each tick
LONGEST_EPISODE = 200


@dataclass(frozen=True)
class Problem:
    """A Markov decision process. An episode starts in any of `starts`."""

    kind: dict[str, str]
    discount: float
    successors: np.ndarray  # [state, action, outcome]
    chances: np.ndarray  # [state, action, outcome]
    prizes: np.ndarray  # [state, action]
    paying: np.ndarray  # [state, action]: the chance of the prize
    jitter: float  # the deviation of a normal noise on each reward
    flags: np.ndarray  # [state, flag]
    levels: np.ndarray  # [state, need]
    starts: np.ndarray
    changes: np.ndarray  # [place, action, need], in levels
    lights: int = 0  # flags that mean nothing
    flipping: float = 0.5  # each light's chance to change in a tick

    def _solve(self, value_of) -> tuple[np.ndarray, np.ndarray]:
        values = np.zeros(len(self.flags) + 1)
        rewards = self.prizes * self.paying
        for _ in range(round(9 / (1 - self.discount))):
            q = rewards + self.discount * np.einsum("sao,sao->sa", self.chances, values[self.successors])
            values[:END] = value_of(q)
        return values, q

    @cached_property
    def regrets(self) -> np.ndarray:
        """What each action gives away against the best, indexed [state, action]."""
        q = self._solve(lambda q: q.max(axis=1))[1]
        return q.max(axis=1, keepdims=True) - q

    def loss(self, policy: np.ndarray | float) -> float:
        """How far a policy's expected return is below the optimum. It gives each action's chance by state."""
        as_rewards = replace(self, prizes=self.regrets, paying=np.ones(1))
        return float(
            as_rewards._solve(lambda q: np.einsum("sa,sa->s", q, policy + 0 * q))[0][self.starts].mean()
        )

    @cached_property
    def random_loss(self) -> float:
        return self.loss(1 / self.prizes.shape[1])


def generate(seed: int) -> Problem:
    """One in five has needs, and the aim is to stay alive."""
    chance = np.random.default_rng([seed, 7])
    draw = _with_needs if chance.random() < 0.2 else _with_rewards
    lights = str(chance.choice(["none", "fresh", "drifting"]))
    problem = draw(chance)
    while problem.random_loss < 0.1 * np.abs(problem.prizes * problem.paying).max():  # nothing to learn
        problem = draw(chance)
    return replace(
        problem,
        kind=problem.kind | {"lights": lights},
        lights=0 if lights == "none" else int(chance.integers(2, 25)),
        flipping=float(chance.choice([0.01, 0.03, 0.1])) if lights == "drifting" else 0.5,
    )


def _moves(chance: np.random.Generator, places: int, actions: int) -> tuple[str, np.ndarray, np.ndarray]:
    """Every place can be reached from every other. The last outcome is to stay."""
    pace = str(chance.choice(["certain", "lively", "sticky"]))
    successors = chance.integers(places, size=(places, actions, OUTCOMES + 1))
    successors[..., -1] = np.arange(places)[:, None]
    tour = chance.permutation(places)
    successors[tour, chance.integers(actions, size=places), 0] = np.roll(tour, 1)
    chances = np.zeros(successors.shape)
    chances[..., :-1] = np.eye(OUTCOMES)[0]
    if pace != "certain":
        chances[..., :-1] = -np.sort(-chance.dirichlet(np.ones(OUTCOMES), (places, actions)))
    if pace == "sticky":
        chances[..., -1] = staying = chance.uniform(0.6, 0.95)
        chances[..., :-1] *= 1 - staying
    return pace, successors, chances


def _with_ending(successors: np.ndarray, chances: np.ndarray, ending: np.ndarray) -> tuple[np.ndarray, ...]:
    """Adds an outcome that ends the episode, with this chance by state and action."""
    return (
        np.dstack([successors, np.full(ending.shape, END)]),
        np.dstack([chances * (1 - ending[..., None]), ending]),
    )


def _flags(chance: np.random.Generator, places: int) -> np.ndarray:
    """A flag per place, or per row and per column, or the bits of its number."""
    numbers, side = chance.permutation(places), int(np.ceil(places**0.5))
    ways = [
        np.eye(places)[numbers],
        np.hstack([np.eye(side)[numbers // side], np.eye(side)[numbers % side]]),
        numbers[:, None] >> np.arange((places - 1).bit_length()) & 1,
    ]
    return ways[chance.integers(len(ways))].astype(np.int8)


def _with_rewards(chance: np.random.Generator) -> Problem:
    shape = places, actions = int(chance.integers(3, 21)), int(chance.integers(2, 6))
    pace, successors, chances = _moves(chance, places, actions)
    rewards = str(chance.choice(["gains", "costs", "mixed", "rare"]))
    length = str(chance.choice(["endless", "episodic", "one step", "mortal"]))
    prizes, paying = chance.random(shape) - {"costs": 1, "mixed": 0.5}.get(rewards, 0), np.ones(shape)
    if rewards == "rare":
        prizes, paying = np.ones(shape), (chance.random(shape) < 0.15) * chance.uniform(0.05, 0.3, shape)
        paying.flat[chance.integers(paying.size)] = 0.1
    ending = {
        "endless": np.zeros(shape),
        "episodic": (chance.permutation(places * actions).reshape(shape) <= places // 5) * 1.0,
        "one step": np.ones(shape),
        "mortal": (chance.random(shape) < 0.3) * chance.uniform(0.005, 0.05, shape),
    }[length]
    scale = 10 ** chance.uniform(-2, 2)
    return Problem(
        {"pace": pace, "rewards": rewards, "length": length},
        float(chance.choice([0.9, 0.95, 0.99])),
        *_with_ending(successors, chances, ending),
        prizes=scale * prizes,
        paying=paying,
        jitter=0.0 if rewards == "rare" else scale * float(chance.choice([0, 0.1, 0.3])),
        flags=_flags(chance, places),
        levels=np.zeros((places, 0)),
        starts=np.arange(places),
        changes=np.zeros((*shape, 0)),
    )


def _with_needs(chance: np.random.Generator) -> Problem:
    """Each need has two sources and one harm. A state is a place with a level for each need."""
    shape = places, actions = int(chance.integers(3, 9)), int(chance.integers(2, 5))
    needs, mortal = int(chance.integers(1, 3)), chance.random() < 0.5
    pace, successors, chances = _moves(chance, places, actions)
    changes = np.full((places * actions, needs), -1)
    for need in range(needs):
        changes[chance.choice(len(changes), 3, replace=False), need] += [*chance.integers(3, 13, 2), -4]
    notches = np.array(list(product(range(1, NOTCHES + 1), repeat=needs)))
    later = np.minimum(notches[:, None, None] + changes.reshape(*shape, needs), NOTCHES)
    rank = (later - 1) @ NOTCHES ** np.arange(needs)[::-1]
    deadly = mortal * (chance.random(shape) < 0.3) * chance.uniform(0.005, 0.05, shape)
    ending = np.where(later.min(axis=3) > 0, deadly, 1).reshape(-1, actions)
    states = (places * np.maximum(rank, 0)[..., None] + successors).reshape(-1, *successors.shape[1:])
    return Problem(
        {
            "pace": pace,
            "rewards": f"{needs} need" + "s" * (needs > 1),
            "length": "mortal" if mortal else "endless",
        },
        0.99,
        *_with_ending(states, np.tile(chances, (len(notches), 1, 1)), ending),
        prizes=np.ones(ending.shape),
        paying=np.ones(ending.shape),
        jitter=0.0,
        flags=np.tile(_flags(chance, places), (len(notches), 1)),
        levels=np.repeat(notches / NOTCHES, places, axis=0),
        starts=np.arange(len(ending) - places, len(ending)),
        changes=changes.reshape(*shape, needs) / NOTCHES,
    )


class SolvedWorld(gymnasium.Env):
    """Plays a problem, and notes what each action gave away. Only an episodic one has a time limit."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.given_away = problem, []
        self.need_names = [f"need_{need}" for need in range(problem.levels.shape[1])]
        self.observation_space = MultiBinary(problem.flags.shape[1] + problem.lights)
        self.action_space = Discrete(problem.prizes.shape[1])
        self._bounds = problem.chances.cumsum(axis=2)[..., :-1]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        if seed is not None:
            self.lights = self.np_random.random(self.problem.lights) < 0.5
        self.state, self.age = self.problem.starts[self.np_random.integers(len(self.problem.starts))], 0
        return self._observe()

    def step(self, action: int) -> tuple:
        problem, chance, cell = self.problem, self.np_random, (self.state, action)
        self.given_away.append(problem.regrets[cell])
        reward = (
            problem.prizes[cell] * (chance.random() < problem.paying[cell]) + problem.jitter * chance.normal()
        )
        following = problem.successors[cell][self._bounds[cell].searchsorted(chance.random(), "right")]
        self.state, self.age = self.state if following == END else following, self.age + 1
        flags, info = self._observe()
        if following == END and self.need_names:
            last = problem.levels[self.state] + problem.changes[self.state % len(problem.starts), action]
            info["needs"] = dict(zip(self.need_names, last.round(9).clip(0, 1).tolist(), strict=True))
        timed_out = self.age == LONGEST_EPISODE and problem.kind["length"] == "episodic"
        return flags, reward, bool(following == END), timed_out, info

    def _observe(self) -> tuple[np.ndarray, dict]:
        self.lights ^= self.np_random.random(len(self.lights)) < self.problem.flipping
        levels = dict(zip(self.need_names, self.problem.levels[self.state].tolist(), strict=True))
        return np.concatenate([self.problem.flags[self.state], self.lights]), {"needs": levels}
