"""Gymnasium vector environments and PettingZoo parallel ones."""

from statistics import fmean

import gymnasium
import pytest
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test

from animat_client import parallel, vector
from animat_client.worlds.meadow import Meadow


class Hall(gymnasium.Env):
    """Three steps on end it with a reward. The final observation, 3, is never a first one."""

    observation_space, action_space = Discrete(4), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += int(action)
        return self.place, 1.0 if self.place == 3 else -0.125, self.place == 3, False, {}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_environment_teaches_only_real_steps(server, mode):
    agent = vector.attach(server, "walker", SyncVectorEnv([Hall] * 4, autoreset_mode=mode), seed=1)
    agent.train(400)
    steps = {(s.before[0][-1], s.after[0][-1], s.terminated) for s in agent.animat.history()}
    assert steps == {(str(place), str(place + on), place + on == 3) for place in range(3) for on in (0, 1)}
    assert agent.evaluate(6) == [0.75] * 6


class Relay(ParallelEnv):
    """A runner joins in each of the first three steps and runs for four. It is paid for copying what it sees."""

    possible_agents, metadata = ("first", "second", "third"), {}
    _space = Discrete(2)

    def observation_space(self, agent):
        return self._space

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.time, self.agents, self.seen = 0, ["first"], {"first": 0}
        return dict(self.seen), {"first": {}}

    def step(self, actions):
        self.time += 1
        present = self.agents + list(self.possible_agents[self.time : self.time + 1])
        rewards = {agent: float(actions.get(agent, -1) == self.seen.get(agent)) for agent in present}
        done = {agent: self.time - self.possible_agents.index(agent) == 4 for agent in present}
        self.agents = [agent for agent in present if not done[agent]]
        self.seen = dict.fromkeys(present, self.time // 2 % 2)
        return dict(self.seen), rewards, done, dict.fromkeys(present, False), {agent: {} for agent in present}


@pytest.mark.parametrize(("shared", "names"), [(True, ["r"]), (False, ["r.first", "r.second", "r.third"])])
def test_agents_that_come_and_go_learn(server, shared, names):
    parallel_api_test(Relay())
    team = parallel.attach(server, "r", Relay(), shared=shared, seed=1, discount=0.5)
    team.train(300)
    assert team.evaluate(2) == {agent: [4.0, 4.0] for agent in Relay.possible_agents}
    assert [summary.name for summary in server.animats()] == names


def test_a_herd_learns_to_find_food_and_water(server):
    team = parallel.attach(server, "herd", Meadow(6), shared=True, seed=1, discount=0.9)
    early = fmean(life for lives in team.train(150).values() for life in lives)
    team.train(1800)
    deaths = sum(map(len, team.train(300).values()))
    assert early < 150
    assert deaths <= 5, "creatures that did nothing would die 17 times"
