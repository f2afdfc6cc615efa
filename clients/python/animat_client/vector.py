"""One animat in a Gymnasium vector environment, with a session for each copy.

agent = attach(server, "skater", gymnasium.make_vec("FrozenLake-v1", 16), seed=1)
agent.train(10_000)
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import compress, islice
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from animat_client.blocking import Animat, Server
from animat_client.packing import Array
from animat_client.wiring import LONGEST_EVALUATION, SAMPLED_TICKS, Wiring, usable_masks

Env = VectorEnv[Any, Any, Any]


def _attribute(env: Env, name: str) -> Any:
    inner: Any = env.unwrapped
    if not hasattr(inner, "call"):
        return getattr(inner, name, None)
    return inner.get_attr(name)[0] if inner.call("has_wrapper_attr", name)[0] else None


def _random_play(env: Env) -> Iterator[Any]:
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(max(100, SAMPLED_TICKS // env.num_envs)):
        observations, _, terminated, truncated, _ = env.step(env.action_space.sample())
        yield from iterate(env.observation_space, observations)
        if env.metadata.get("autoreset_mode") == AutoresetMode.DISABLED and (terminated | truncated).any():
            env.reset(options={"reset_mask": terminated | truncated})


def attach(
    server: Server, name: str, env: Env, *, use_action_mask: bool = True, **options: Any
) -> "VectorAgent":
    """As `animat_client.gym.attach`. Every autoreset mode works."""
    wiring = Wiring(
        env.single_observation_space,
        env.single_action_space,
        lambda of: _attribute(env, of),
        lambda: _random_play(env),
    )
    return VectorAgent(
        server, wiring.open(server, name, **options), env, wiring, use_action_mask and wiring.takes_masks
    )


class VectorAgent:
    def __init__(self, server: Server, animat: Animat, env: Env, wiring: Wiring, masked: bool) -> None:
        self._server, self.animat, self.env, self._wiring, self._masked = server, animat, env, wiring, masked

    def train(self, ticks: int) -> list[float]:
        """Learns from at least this many actions over all copies, and returns each finished episode's return."""
        returns: list[float] = []
        with closing(self._play(self.animat.seed + self.animat.tick, learn=True)) as steps:
            while ticks > 0:
                acted, finished = next(steps)
                ticks, returns = ticks - acted, returns + list(finished.values())
        return returns

    def evaluate(self, episodes: int, seed: int = 0) -> list[float]:
        """Returns, with learning off. Each copy plays an equal share, or short episodes would count too often."""
        wanted, returns = (
            np.bincount(np.arange(episodes) % self.env.num_envs, minlength=self.env.num_envs),
            [],
        )
        with closing(self._play(seed, learn=False)) as steps:
            for _, finished in islice(steps, LONGEST_EVALUATION * wanted.max()):
                returns += [total for copy, total in finished.items() if wanted[copy] > 0]
                wanted[list(finished)] -= 1
                if wanted.max() <= 0:
                    break
        return returns

    def _columns(
        self, observations: Any, rewards: Array, info: dict[str, Any], ended: Array
    ) -> dict[str, Any]:
        sensors = np.array(
            [self._wiring.encode(each) for each in iterate(self.env.observation_space, observations)]
        )
        columns = {"sensors": sensors, **self._wiring.feedback(rewards, info)}
        if self._masked and "action_mask" in info:
            columns["allowed"] = usable_masks(np.stack(list(info["action_mask"])), ended)
        return columns

    def _play(self, seed: int, learn: bool) -> Generator[tuple[int, dict[int, float]], None, None]:
        """After each step: how many copies acted, and the return of each that finished an episode."""
        env, totals = self.env, np.zeros(self.env.num_envs)
        mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        with ExitStack() as stack:
            seeds = [None if learn else seed + copy for copy in range(env.num_envs)]
            batch = self._server.batch(
                stack.enter_context(self.animat.session(learn=learn, seed=own)) for own in seeds
            )
            observations, info = env.reset(seed=seed)
            actions = batch.step(**self._columns(observations, totals, info, totals > 0))
            while True:
                # With the default autoreset, a copy that has ended ignores its next action, and begins an episode.
                chosen = [self._wiring.actions[max(0, action)] for action in actions]
                room: Any = create_empty_array(env.single_action_space, len(chosen))
                given = concatenate(env.single_action_space, chosen, room)
                observations, rewards, terminated, truncated, info = env.step(given)
                acted, ended = int(np.count_nonzero(actions >= 0)), terminated | truncated
                columns = following = self._columns(observations, rewards, info, ended)
                if mode == AutoresetMode.SAME_STEP and ended.any():
                    columns = self._final_columns(following, rewards, info, ended)
                actions = batch.step(**columns, terminated=terminated, truncated=truncated)
                if mode != AutoresetMode.NEXT_STEP and ended.any():
                    if mode == AutoresetMode.DISABLED:
                        observations, info = env.reset(options={"reset_mask": ended})
                        following = self._columns(observations, rewards, info, ended)
                    restarting = self._server.batch(compress(batch.sessions, ended))
                    actions[ended] = restarting.step(
                        **{name: column[ended] for name, column in following.items()}
                    )
                totals += rewards
                yield acted, {copy: float(totals[copy]) for copy in np.flatnonzero(ended).tolist()}
                totals[ended] = 0

    def _final_columns(
        self, columns: dict[str, Any], rewards: Array, info: dict[str, Any], ended: Array
    ) -> dict[str, Any]:
        """Where an episode ended, its final observation in place of the next one's first."""
        final, last = {name: column.copy() for name, column in columns.items()}, info["final_info"]
        final["sensors"][ended] = [self._wiring.encode(each) for each in info["final_obs"][ended]]
        for name, column in self._wiring.feedback(rewards, last).items():
            final[name][ended] = column[ended]
        if "allowed" in final and "action_mask" in last:
            final["allowed"][ended] = usable_masks(np.stack(list(last["action_mask"][ended])), ended[ended])
        return final
