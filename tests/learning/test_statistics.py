"""The statistical tests, and the detection of change: each finds what is there, and seldom what is not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from animat.learning.change import change_point, refuted
from animat.learning.experience import Experience
from animat.learning.forest.explanation import makes_a_difference
from animat.learning.hindsight import robust_scores, stickiness
from animat.learning.significance import chi_squared_bound, g_statistic
from animat.learning.tuning import Tuning
from animat_client import Category
from benchmarks.embedded import Embedded

EVIDENCE = Tuning().evidence


@pytest.mark.parametrize(
    ("freedom", "chance", "quantile"),
    [(1, 0.01, 6.635), (1, 1e-4, 15.137), (5, 0.001, 20.515), (40, 0.01, 63.691)],
)
def test_the_chi_squared_bound_is_near_the_tables(freedom, chance, quantile):
    assert chi_squared_bound(freedom, chance) == pytest.approx(quantile, rel=0.06)


def test_the_g_statistic_is_chi_squared_without_dependence_and_large_with_it():
    first, second = np.random.default_rng(0).random((2, 3000, 200)) < 0.3
    statistics = [
        g_statistic((a & b).sum(), a.sum(), b.sum(), 200) for a, b in zip(first, second, strict=True)
    ]
    assert np.quantile(statistics, [0.5, 0.95]) == pytest.approx([0.455, 3.841], rel=0.12)
    assert g_statistic(10, 10, 10, 20) == pytest.approx(40 * np.log(2))


@pytest.mark.parametrize(("effect", "least", "most"), [(0, 0, 0.06), (1.5, 0.95, 1)])
def test_a_feature_that_only_goes_with_the_cause_makes_no_difference(effect, least, most):
    chance, found = np.random.default_rng(0), []
    for _ in range(100):
        cause = chance.integers(2, size=100)
        on = 1.0 * (chance.random(100) < 0.25 + 0.5 * cause)
        found.append(
            makes_a_difference(5 * cause + effect * on + chance.normal(size=100), cause, on, 0 * cause, 0.01)
        )
    assert least <= np.mean(found) <= most


def test_steps_that_go_together_count_as_one():
    values, rows = np.random.default_rng(0).normal(0.3, size=30), np.arange(30)
    once, tenfold = (robust_scores(values.repeat(n), 0 * rows.repeat(n), rows.repeat(n)) for n in (1, 10))
    assert once == pytest.approx(tenfold)
    assert once == pytest.approx(values.sum() ** 2 / (values**2).sum())


@pytest.mark.parametrize(("walls", "least", "most"), [(True, 0.7, 1), (False, 0, 0.05)])
def test_a_stall_repeats_at_a_wall_but_not_on_ice(walls, least, most):
    chance, steps = np.random.default_rng(0), Experience.empty(1000, 1, 1, 3)
    actions, stalled = steps.action, 1.0 * (chance.random(1000) < 0.4)
    actions[:] = chance.integers(3, size=1000)
    for row in range(1, 1000 * walls):
        stalled[row] = max(stalled[row], stalled[row - 1] * (actions[row] == actions[row - 1]))
    assert least <= stickiness(steps, actions.astype(int), stalled, np.arange(1000) - 1, Tuning()) <= most


def changed_at(outcomes, slight=0.0):
    return change_point(outcomes - outcomes.mean(), EVIDENCE, slight)


@pytest.mark.parametrize(("before", "after", "later"), [(1, 0, 15), (0.6, 0.3, 500), (0.1, 0.02, 1500)])
def test_a_drop_in_a_chance_is_found_near_where_it_happened(before, after, later):
    outcomes = np.random.default_rng(0).random(2000 + later) < np.repeat([before, after], [2000, later])
    assert changed_at(1.0 * outcomes) == pytest.approx(2000, abs=later / 10)


@given(st.integers(0, 999), st.sampled_from(["normal", "rare", "heavy tails", "runs"]))
def test_steady_outcomes_show_no_change(seed, kind):
    chance = np.random.default_rng(seed)
    outcomes = {
        "normal": chance.normal(size=500),
        "rare": 1.0 * (chance.random(500) < 0.01),
        "heavy tails": chance.standard_cauchy(500),
        "runs": chance.normal(size=50).repeat(10),
    }
    assert changed_at(outcomes[kind]) == 0


def test_a_shift_within_rounding_is_no_change():
    outcomes = np.repeat([0, 1e-9], 100)
    assert (changed_at(outcomes), changed_at(outcomes, slight=1e-6)) == (100, 0)


def test_only_the_steps_that_a_change_contradicts_are_forgotten():
    animat = Embedded({"place": Category(range(2))}, ["act"], discount=0)
    life, reward = animat.sessions(), 0
    for tick, place in enumerate(np.random.default_rng(0).integers(2, size=1500).tolist()):
        life.tick({"place": place}, reward=reward)
        reward = 5 if place == 0 else 1 if tick < 1000 else -1
    rewards = [step.rewards[0] for step in animat.learner.remembered(0, 1500)]
    assert set(rewards) == {5, -1}
    assert rewards.count(5) > 700


@pytest.mark.parametrize(
    ("since", "forgotten"), [([(0, -1)], [0, 1]), ([(0, -1), (1, 1)], []), ([(2, 5)], [2])]
)
def test_a_reward_that_no_longer_comes_is_forgotten_in_all_groups_that_had_it(since, forgotten):
    groups, rewards = np.array([(0, 1), (1, 1), (2, 0), (3, 1), (3, 0), *since]).T
    steps = Experience.empty(len(groups), 1, 1, 1)
    steps.rewards[:, 0] = rewards
    assert np.flatnonzero(refuted(steps, groups, np.arange(len(groups)) < 5)).tolist() == forgotten
