"""The default learner against worlds whose optimum is known, and what must not change its policy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.learning.optimality import GOOD, POOR, nearness, policy_of, trained
from benchmarks.learning.solved_worlds import END, SolvedWorld, generate

QUICK_SET = range(24)
TICKS = 3000
WORLDS = {seed: generate(seed) for seed in range(100, 160)}


def worlds(*lengths):
    """Without needs or rare rewards, so that a few thousand ticks settle the policy."""
    return st.sampled_from(
        [
            seed
            for seed, problem in WORLDS.items()
            if problem.kind["rewards"] in ("gains", "costs", "mixed")
            and problem.kind["pace"] != "sticky"
            and problem.kind["length"] in lengths
        ]
    ).map(WORLDS.get)


ANY_WORLD = worlds("endless", "episodic", "one step", "mortal")


def policy(problem):
    return policy_of(trained(problem, 1, TICKS), problem)


def assert_as_good(problem, first, second):
    """Rounding may send two lives apart, and near-equal actions may then be chosen differently."""
    assert abs(problem.loss(first) - problem.loss(second)) < (1 - GOOD) * problem.random_loss


def test_the_quick_set_is_solved():
    scores = np.array([nearness(generate(seed), seed) for seed in QUICK_SET])
    assert np.count_nonzero(scores[:, 0] < GOOD) <= 3
    assert scores[:, 0].min() > POOR
    assert np.median(scores[:, 1]) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_the_solver_agrees_with_playing(seed):
    """Random play's discounted regrets, as the world notes them, add up to its loss."""
    problem = replace(WORLDS[100 + seed], discount=0.8)
    world, losses = SolvedWorld(problem), []
    for episode in range(600):
        world.reset(seed=episode)
        world.given_away.clear()
        for action in world.np_random.integers(world.action_space.n, size=25):
            if world.step(action)[2]:
                break
        losses.append(world.given_away @ problem.discount ** np.arange(len(world.given_away)))
    assert np.mean(losses) == pytest.approx(problem.random_loss, abs=4 * np.std(losses) / 600**0.5)


@settings(max_examples=5)
@given(ANY_WORLD, st.sampled_from([1e-6, 1e-3, 7.0, 1e6]))
def test_the_scale_of_rewards_does_not_matter(problem, scale):
    scaled = replace(problem, prizes=scale * problem.prizes, jitter=scale * problem.jitter)
    assert_as_good(problem, policy(problem), policy(scaled))


@settings(max_examples=5)
@given(worlds("endless"), st.sampled_from([-1e6, -10, 10, 1e6]))
def test_an_offset_of_rewards_does_not_matter_in_an_endless_world(problem, offset):
    raised = replace(problem, prizes=problem.prizes + offset * np.abs(problem.prizes).max())
    assert_as_good(problem, policy(problem), policy(raised))


@settings(max_examples=5)
@given(ANY_WORLD, st.integers(0, 99))
def test_the_order_of_sensors_and_actions_does_not_matter(problem, seed):
    chance = np.random.default_rng(seed)
    order = chance.permutation(problem.prizes.shape[1])
    by_action = {
        name: getattr(problem, name)[:, order] for name in ("successors", "chances", "prizes", "paying")
    }
    shuffled = replace(problem, flags=chance.permutation(problem.flags, axis=1), **by_action)
    assert_as_good(problem, policy(problem), policy(shuffled)[:, order.argsort()])


@settings(max_examples=5)
@given(worlds("one step"))
def test_one_step_problems_may_come_as_episodes_or_as_a_stream(problem):
    places = len(problem.flags)
    anywhere = np.broadcast_to(np.arange(places), (*problem.prizes.shape, places))
    stream = replace(problem, discount=0.0, successors=anywhere, chances=np.full(anywhere.shape, 1 / places))
    assert (problem.successors[problem.chances > 0] == END).all()
    assert_as_good(problem, policy(problem), policy(stream))
