"""The Gymnasium adapter and the worlds."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

from animat_client import InvalidInput
from animat_client.gym import attach
from tests.support import values_of


class Fixed(gymnasium.Env):
    """Always shows one observation, pays 1, and remembers the actions."""

    def __init__(self, observation_space, observation, action_space=None):
        self.observation_space, self.action_space = observation_space, action_space or spaces.Discrete(2)
        self.observation, self.taken = observation, []

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        assert action in self.action_space
        self.taken.append(action)
        return self.observation, 1.0, True, False, {}


@pytest.mark.parametrize("settings", [{}, {"noise": 0}, {"noise": 1024, "mortal": False, "redraw": 0.1}])
def test_the_cat_world_passes_gymnasiums_checks(settings):
    world = gymnasium.make("animat/Cat-v0", **settings).unwrapped
    check_env(world, skip_render_check=True)
    assert world.observation_space.n == 7 + settings.get("noise", 32)


def test_the_cat_world_pays_as_the_paper_says():
    world, paid = gymnasium.make("animat/Cat-v0", mortal=False).unwrapped, {}
    sensors, _ = world.reset(seed=0)
    world.action_space.seed(0)
    for _ in range(500):
        action = world.action_space.sample()
        case = "move" if action < 4 else "nothing" if not sensors[0] else "green" if sensors[1] else "red"
        sensors, reward, *_ = world.step(action)
        paid.setdefault(case, set()).add(round(reward + 0.02, 9))
    assert paid == {"move": {-0.01}, "nothing": {-0.015}, "green": {0.3}, "red": {-0.3}}


@pytest.mark.parametrize(
    ("space", "observation", "lit"),
    [
        (spaces.Discrete(3, start=-1), -1, {"state = -1"}),
        (spaces.MultiDiscrete([2, 3], start=[5, 0]), np.array([6, 0]), {"obs_0 = 6", "obs_1 = 0"}),
        (spaces.MultiBinary([2, 2]), np.array([[0, 1], [0, 0]]), {"obs_0_1"}),
        (spaces.Box(0, 16, (1,)), np.array([2.5], np.float32), {"obs_0 > 1", "obs_0 > 2"}),
        (spaces.Box(0, 3, (1,), int), np.array([1]), {"obs_0 > 0.5"}),
        (
            spaces.Dict(
                door=spaces.Discrete(2), bag=spaces.Tuple([spaces.MultiBinary(1), spaces.Discrete(2)])
            ),
            {"door": 1, "bag": (np.array([1]), 0)},
            {"door = 1", "bag_0_0", "bag_1 = 0"},
        ),
    ],
)
def test_observations_light_readably_named_sensors(shared_server, server, space, observation, lit):
    agent = attach(server, "tom", Fixed(space, observation), learner="merge", max_formed=0)
    agent.train(1)
    assert {
        concept for (concept, _), count in values_of(shared_server, agent.animat, "positive").items() if count
    } == lit


@pytest.mark.parametrize(
    ("space", "distinct"),
    [
        (spaces.Discrete(3, start=-1), 3),
        (spaces.MultiDiscrete([2, 3], start=[-1, 4]), 6),
        (spaces.MultiBinary(2), 4),
    ],
)
def test_every_action_of_a_space_is_reached(server, space, distinct):
    world = Fixed(spaces.Discrete(1), 0, space)
    attach(server, "tom", world, seed=1, learner="merge").train(50)
    assert len({str(action) for action in world.taken}) == distinct


@pytest.mark.parametrize(
    ("observations", "actions", "advice"),
    [
        (spaces.Discrete(2), spaces.Box(-1, 1), "DiscretizeAction"),
        (spaces.Box(0, 255, (8, 8, 3), np.uint8), None, "looks like an image.*TransformObservation"),
        (spaces.Dict(mission=spaces.Text(5)), None, "'mission'.*FilterObservation"),
        (spaces.Discrete(2), spaces.MultiBinary(40), "at most 1024"),
    ],
)
def test_an_unsuitable_space_gets_advice(server, observations, actions, advice):
    with pytest.raises(InvalidInput, match=advice):
        attach(server, "tom", Fixed(observations, None, actions))


def test_cut_points_of_unbounded_numbers_are_sampled_once_and_kept(server):
    space = spaces.Box(-np.inf, np.inf, (1,))
    first = attach(server, "tom", Fixed(space, np.array([5.0]))).animat.sensors
    assert (first["obs_0"].low, first["obs_0"].high) == (4, 6)
    assert attach(server, "tom", Fixed(space, np.array([50.0]))).animat.sensors == first
