"""An animat in a Gymnasium environment.

    agent = attach(server, "walker", gymnasium.make("FrozenLake-v1"), seed=1)
    agent.train(10_000)
    returns = agent.evaluate(100)

An environment can name things with the attributes `sensor_names` and `action_names`. One with
`need_names` reports their levels in `info["needs"]`, and the animat then learns from those, not the reward.
"""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium

from animat_client.blocking import Animat, Server, Session
from animat_client.errors import InvalidInput
from animat_client.wiring import LONGEST_EVALUATION, SAMPLED_TICKS, Wiring, usable_masks

Env = gymnasium.Env[Any, Any]


def _random_play(env: Env) -> Iterator[Any]:
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(SAMPLED_TICKS):
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        yield observation
        if terminated or truncated:
            env.reset()


def attach(
    server: Server, name: str, env: Env, *, use_action_mask: bool = True, **options: Any
) -> "GymAgent":
    """Creates or opens an animat whose body fits the environment. `options` go to `Server.animat`.

    If the environment gives `info["action_mask"]`, only those actions are allowed, unless `use_action_mask` is false.
    """
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise InvalidInput("env: for a vector environment, use animat_client.vector.attach")
    wiring = Wiring(
        env.observation_space,
        env.action_space,
        lambda attribute: env.get_wrapper_attr(attribute) if env.has_wrapper_attr(attribute) else None,
        lambda: _random_play(env),
    )
    return GymAgent(wiring.open(server, name, **options), env, wiring, use_action_mask and wiring.takes_masks)


class GymAgent:
    def __init__(self, animat: Animat, env: Env, wiring: Wiring, masked: bool) -> None:
        self.animat, self.env, self._wiring, self._masked = animat, env, wiring, masked
        self._actions = dict(zip(animat.actions, wiring.actions, strict=True))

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
        feedback = self._wiring.feedback(reward, info) if self._wiring.needs else {"reward": float(reward)}
        allowed = info.get("action_mask") if self._masked else None
        return {"sensors": self._wiring.encode(observation), "allowed": allowed, **feedback}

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
        tick["allowed"] = usable_masks(tick["allowed"], True)
        session.end(**tick, terminated=bool(terminated))
        return total, bool(terminated or truncated)
