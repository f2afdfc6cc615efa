"""Animats in a PettingZoo parallel environment: one for each agent, or one that all share.

team = attach(server, "hunters", env, shared=True, seed=1)
team.train(10_000)
"""

import copy
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import gymnasium
import numpy as np

from animat_client.blocking import Animat, Batch, Server, Session
from animat_client.errors import InvalidInput
from animat_client.wiring import LONGEST_EVALUATION, SAMPLED_TICKS, Wiring, usable_masks

Agent = Hashable
Returns = dict[Agent, list[float]]


def attach(
    server: Server, name: str, env: Any, *, shared: bool = False, use_action_mask: bool = True, **options: Any
) -> "Team":
    """An agent's animat is `name` if shared, or else `name.agent`. Each is opened as its agent first appears.

    `options` go to `Server.animat`. Masks are read from the observation or from the info.
    """
    if hasattr(env, "agent_iter"):
        raise InvalidInput("env: expected a parallel environment; use its module's parallel_env()")
    return Team(server, name, env, shared, use_action_mask, options)


def _is_masked(observation: Any) -> bool:
    """PettingZoo's convention, for an observation and for its space."""
    return isinstance(observation, Mapping | gymnasium.spaces.Dict) and set(observation.keys()) == {
        "observation",
        "action_mask",
    }


def _sensed(observation: Any) -> Any:
    return observation["observation"] if _is_masked(observation) else observation


class Team:
    """
    Attributes:
        animats: by agent, of those that have appeared.
    """

    def __init__(
        self, server: Server, name: str, env: Any, shared: bool, masked: bool, options: dict[str, Any]
    ) -> None:
        self.server, self.env, self.masked = server, env, masked
        self._name, self._shared, self._options = name, shared, options
        self.animats: dict[Agent, Animat] = {}
        self.wirings: dict[Agent, Wiring] = {}
        self._by_spaces: dict[str, Wiring] = {}
        self._opened: dict[tuple[str, Wiring], Animat] = {}
        # Bounds from random play must be taken now, while no episode is under way.
        for agent in getattr(env, "possible_agents", ()):
            self.admit(agent)

    def admit(self, agent: Agent) -> None:
        env, spaces = self.env, (_sensed(self.env.observation_space(agent)), self.env.action_space(agent))
        if (key := repr(spaces)) not in self._by_spaces:
            self._by_spaces[key] = Wiring(
                *spaces, lambda of: getattr(env, of, None), lambda: self._random_play(agent)
            )
        wiring, name = self._by_spaces[key], self._name if self._shared else f"{self._name}.{agent}"
        if (name, wiring) not in self._opened:
            self._opened[name, wiring] = wiring.open(self.server, name, **self._options)
        self.wirings[agent], self.animats[agent] = wiring, self._opened[name, wiring]

    def _random_play(self, like: Agent) -> Iterator[Any]:
        env = copy.deepcopy(self.env) if like not in getattr(self.env, "possible_agents", ()) else self.env
        observations, _ = env.reset(seed=0)
        for tick in range(SAMPLED_TICKS):
            space = env.observation_space(like)
            yield from (
                _sensed(own) for agent, own in observations.items() if env.observation_space(agent) == space
            )
            for agent in env.agents:
                env.action_space(agent).seed(tick)
            actions = {agent: env.action_space(agent).sample() for agent in env.agents}
            observations = env.step(actions)[0] if actions else env.reset()[0]

    def train(self, steps: int) -> Returns:
        """Learns from this many steps of the environment. Returns each agent's finished episodes' returns."""
        seed = next((animat.seed + animat.tick for animat in self.animats.values()), None)
        with ExitStack() as stack:
            game = _Game(self, stack, learn=True)
            while steps > 0:
                steps, seed = steps - max(1, game.play(seed, steps)), None
        return dict(game.returns)

    def evaluate(self, episodes: int, seed: int = 0) -> Returns:
        """The same for this many episodes, with learning and exploration off."""
        with ExitStack() as stack:
            game = _Game(self, stack, learn=False)
            for episode in range(episodes):
                game.play(seed + episode, LONGEST_EVALUATION)
        return dict(game.returns)


class _Game:
    """Sessions for agents that come and go. One whose agent has ended is used again for a newcomer."""

    def __init__(self, team: Team, stack: ExitStack, learn: bool) -> None:
        self._team, self._stack, self._learn = team, stack, learn
        self._sessions: dict[Agent, Session] = {}
        self._spare: dict[Animat, list[Session]] = defaultdict(list)
        self._batches: dict[Wiring, Batch] = {}
        self._totals: dict[Agent, float] = defaultdict(float)
        self.returns: Returns = defaultdict(list)

    def play(self, seed: int | None, most_steps: int) -> int:
        env, steps = self._team.env, 0
        observations, infos = env.reset(seed=seed)
        actions = self._tick(observations, infos, {}, {}, {})
        while env.agents and steps < most_steps:
            observations, rewards, terminated, truncated, infos = env.step(actions)
            actions, steps = self._tick(observations, infos, rewards, terminated, truncated), steps + 1
        for agent in list(self._sessions):
            self._drop(agent)
        return steps

    def _drop(self, agent: Agent) -> None:
        """For one that left with no final observation. Nothing is learned from its last action."""
        self._sessions.pop(agent).close()
        self._totals.pop(agent, None)

    def _join(self, agent: Agent) -> None:
        if agent not in self._team.animats:
            self._team.admit(agent)
        animat = self._team.animats[agent]
        if not self._spare[animat]:
            seed = None if self._learn else len(self._sessions)
            self._spare[animat].append(
                self._stack.enter_context(animat.session(learn=self._learn, seed=seed))
            )
        self._sessions[agent] = self._spare[animat].pop()

    def _tick(
        self, observations: Any, infos: Any, rewards: Any, terminated: Any, truncated: Any
    ) -> dict[Agent, Any]:
        team, present, groups, actions = self._team, set(self._team.env.agents), defaultdict(list), {}
        for agent in self._sessions.keys() - observations.keys():
            self._drop(agent)
        for agent in observations:
            if agent in present and agent not in self._sessions:
                self._join(agent)
            if agent in self._sessions:
                groups[team.wirings[agent]].append(agent)
                self._totals[agent] += float(rewards.get(agent, 0))
        for wiring, agents in groups.items():
            sessions = [self._sessions[agent] for agent in agents]
            if wiring not in self._batches or self._batches[wiring].sessions != sessions:
                self._batches[wiring] = team.server.batch(sessions)
            dead = [bool(terminated.get(agent)) for agent in agents]
            over = [bool(truncated.get(agent)) or agent not in present for agent in agents]
            feedback = [wiring.feedback(rewards.get(agent, 0), infos.get(agent, {})) for agent in agents]
            masks = [self._mask(wiring, observations[agent], infos.get(agent, {})) for agent in agents]
            chosen = self._batches[wiring].step(
                [wiring.encode(_sensed(observations[agent])) for agent in agents],
                **{name: [own[name] for own in feedback] for name in feedback[0]},
                terminated=dead,
                truncated=over,
                allowed=usable_masks(masks, np.logical_or(dead, over)),
            )
            for agent, action in zip(agents, chosen, strict=True):
                if action >= 0:
                    actions[agent] = wiring.actions[action]
                else:
                    self.returns[agent].append(self._totals.pop(agent))
                    self._spare[team.animats[agent]].append(self._sessions.pop(agent))
        return actions

    def _mask(self, wiring: Wiring, observation: Any, info: dict[str, Any]) -> Any:
        mask = observation["action_mask"] if _is_masked(observation) else info.get("action_mask")
        return (
            mask
            if self._team.masked and wiring.takes_masks and mask is not None
            else np.ones(len(wiring.actions))
        )
