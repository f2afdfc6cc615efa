"""An animat in a Gymnasium environment.

    agent = attach(server, "walker", gymnasium.make("FrozenLake-v1"), seed=1)
    agent.train(10_000)
    returns = agent.evaluate(100)

An environment can name things with the attributes `sensor_names` and `action_names`. One with
`need_names` reports their levels in `info["needs"]`, and the animat then learns from those, not the reward.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from animat_client.body import Number
from animat_client.errors import InvalidInput, NotFound
from animat_client.server import Animat, Server
from animat_client.sessions import Session
from animat_client.spaces import Kind, describe_actions, describe_sensors, observation_encoder

UNBOUNDED = 1e6  # a bound beyond this says nothing about where a number usually lies
SAMPLED_TICKS = 2000
LONGEST_EVALUATION = 10_000  # ticks in an episode, for environments that have no time limit

Env = gymnasium.Env[Any, Any]


def _names(env: Env, attribute: str, default: Sequence[str]) -> list[str]:
    names = list(env.get_wrapper_attr(attribute)) if env.has_wrapper_attr(attribute) else []
    # A wrapper may have changed the space that the names were made for.
    return names if len(names) == len(default) or not default else list(default)


def _with_bounds(env: Env, kinds: list[Kind]) -> list[Kind]:
    """Replaces each missing bound by one taken from random play."""
    if not any(isinstance(kind, Number) and max(-kind.low, kind.high) > UNBOUNDED for kind in kinds):
        return kinds
    encode, seen = observation_encoder(env.observation_space), []
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(SAMPLED_TICKS):
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        seen.append(encode(observation))
        if terminated or truncated:
            env.reset()
    bounded = []
    for kind, lowest, highest in zip(kinds, np.min(seen, axis=0), np.max(seen, axis=0), strict=True):
        if isinstance(kind, Number):
            margin = 0.1 * float(highest - lowest) or 1.0
            low = kind.low if kind.low >= -UNBOUNDED else float(lowest) - margin
            kind = replace(
                kind, low=low, high=kind.high if kind.high <= UNBOUNDED else float(highest) + margin
            )
        bounded.append(kind)
    return bounded


def attach(
    server: Server, name: str, env: Env, *, use_action_mask: bool = True, **options: Any
) -> "GymAgent":
    """Creates or opens an animat whose body fits the environment. `options` go to `Server.animat`.

    If the environment gives `info["action_mask"]`, only those actions are allowed, unless `use_action_mask` is false.
    """
    described = describe_sensors(env.observation_space)
    names = _names(env, "sensor_names", [name for name, _ in described])
    action_names, actions = describe_actions(env.action_space)
    try:
        stored = server.animat(name).sensors
    except NotFound:
        stored = {}
    # An existing animat keeps its cut points: they are what its concepts mean.
    kinds = [
        stored[sensor] if isinstance(kind, Number) and isinstance(stored.get(sensor), Number) else kind
        for sensor, (_, kind) in zip(names, described, strict=True)
    ]
    if len(set(names)) < len(names):
        raise InvalidInput(f"sensors: the observation's parts should have different names, got {names}")
    animat = server.animat(
        name,
        sensors=dict(zip(names, _with_bounds(env, kinds), strict=True)),
        needs=_names(env, "need_names", []),
        actions=_names(env, "action_names", action_names),
        **options,
    )
    return GymAgent(animat, env, dict(zip(animat.actions, actions, strict=True)), use_action_mask)


class GymAgent:
    def __init__(self, animat: Animat, env: Env, actions: dict[str, Any], use_action_mask: bool) -> None:
        self.animat, self.env, self._actions = animat, env, actions
        self._encode = observation_encoder(env.observation_space)
        self._masked = use_action_mask and isinstance(env.action_space, gymnasium.spaces.Discrete)

    def train(self, ticks: int, progress: Callable[[int, list[float]], None] | None = None) -> list[float]:
        """Learns from this many actions, and returns each finished episode's return.

        `progress` is called after each action with the count so far and those returns.
        """
        returns: list[float] = []
        taken = 0

        def count() -> None:
            nonlocal taken
            taken += 1
            if progress:
                progress(taken, returns)

        # Seeded by the animat's age too, so that a resumed run does not meet the same episodes again.
        self.env.reset(seed=self.animat.seed + self.animat.tick)
        with self.animat.session() as session:
            while taken < ticks:
                total, finished = self._episode(session, ticks - taken, count)
                if finished:
                    returns.append(total)
        return returns

    def evaluate(self, episodes: int, seed: int = 0) -> list[float]:
        """Each episode's return, with learning and exploration off."""
        self.env.reset(seed=seed)
        with self.animat.session(learn=False) as session:
            return [self._episode(session, LONGEST_EVALUATION, lambda: None)[0] for _ in range(episodes)]

    def _tick(self, observation: Any, reward: Any, info: dict[str, Any]) -> dict[str, Any]:
        has_needs = bool(self.animat.needs)
        if has_needs and "needs" not in info:
            raise InvalidInput(
                "needs: an environment with need_names must give their levels in info['needs']"
            )
        return {
            "sensors": self._encode(observation),
            "needs": info["needs"] if has_needs else None,
            "reward": None if has_needs else float(reward),
            "allowed": info.get("action_mask") if self._masked else None,
        }

    def _episode(self, session: Session, most_ticks: int, count: Callable[[], None]) -> tuple[float, bool]:
        observation, info = self.env.reset()
        tick, total, terminated, truncated = self._tick(observation, 0, info), 0.0, False, False
        for _ in range(most_ticks):
            observation, reward, terminated, truncated, info = self.env.step(
                self._actions[session.step(**tick)]
            )
            tick, total = self._tick(observation, reward, info), total + float(reward)
            count()
            if terminated or truncated:
                break
        if not np.any(tick["allowed"]):
            tick["allowed"] = None  # some environments allow nothing once time is up
        session.end(**tick, terminated=bool(terminated))
        return total, bool(terminated or truncated)
