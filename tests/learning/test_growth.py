"""Splitting and pruning."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from animat.learning.forest.growth import MAX_NODES, Splits, gain_of, prune
from animat.learning.forest.trees import LEAF
from benchmarks.embedded import Embedded


def totals(actions, targets, taught):
    return np.stack(
        [np.bincount(actions, column, 3) for column in (np.ones(len(actions)), taught, targets)], axis=1
    )


def squared_error(actions, targets):
    return sum(targets[actions == action].var() * np.sum(actions == action) for action in set(actions))


@given(st.integers(0, 999))
def test_a_splits_gain_is_the_squared_error_that_it_removes(seed):
    chance = np.random.default_rng(seed)
    actions, targets, on = chance.integers(3, size=20), chance.normal(size=20), chance.random(20) < 0.4
    gain, _, share = gain_of(
        totals(actions[on], targets[on], 0 * targets[on]), totals(actions, targets, 0 * targets), 1
    )
    left = squared_error(actions[on], targets[on]) + squared_error(actions[~on], targets[~on])
    assert (gain, share) == pytest.approx((squared_error(actions, targets) - left, on.mean()))


def test_a_split_gains_from_telling_lessons_apart_though_their_values_are_equal():
    actions, ones = np.array([0, 0, 1, 1]), np.ones(4)
    gains = [
        gain_of(totals(actions[:2], ones[:2], taught[:2]), totals(actions, ones, taught), 1)[0]
        for taught in (0 * ones, ones)
    ]
    assert gains == [0, 2]


def full_tree(gains, surcharge=0.0, differs=()):
    """Node n has the children 2n + 1 and 2n + 2, and every split has the price 1."""
    nodes = np.arange(2 * len(gains) + 1)
    return Splits(
        feature=np.where(nodes < len(gains), nodes, LEAF),
        child=2 * nodes + 1,
        gain=np.pad(np.array(gains, float), (0, len(gains) + 1)),
        price=np.ones(len(nodes)),
        surcharge=np.full(len(nodes), surcharge),
        differs=np.isin(nodes, differs),
        misfit=np.zeros(len(nodes)),
    )


def kept(splits):
    return set(prune(splits).tree.feature.tolist()) - {LEAF}


@pytest.mark.parametrize(
    ("gains", "staying"),
    [([0.9, 0.9, 0.9], set()), ([5, 0.9, 1.1], {0, 2}), ([0, 2, 2], {0, 1, 2}), ([0, 1.4, 1.4], set())],
)
def test_a_split_stays_if_it_and_those_below_it_earn_their_price(gains, staying):
    assert kept(full_tree(gains)) == staying


def test_a_split_that_changes_no_choice_must_earn_more():
    assert kept(full_tree([2, 2, 2], surcharge=3, differs=[5])) == {0, 2}


def test_a_tree_that_is_too_large_keeps_its_best_splits():
    staying = kept(full_tree([100] * 1023 + [2] * 3072))
    assert staying == set(range(1023))
    assert 2 * len(staying) < MAX_NODES


def concepts_after(reward_of, noise, ticks=2000):
    animat, chance = Embedded(list("abcdef"), ["act"], discount=0), np.random.default_rng(0)
    life, reward = animat.sessions(), 0
    for flags in chance.integers(2, size=(ticks, 6)):
        life.tick(flags, reward=reward)
        reward = reward_of(*flags) + noise * chance.normal()
    return animat.concepts()


@pytest.mark.parametrize(
    ("reward_of", "noise", "count", "sensors"),
    [
        (lambda *_: 0, 1, 1, set()),
        (lambda a, b, *_: a & b, 0.3, 5, {"a", "b"}),
        (lambda a, b, *_: a ^ b, 0.3, 7, {"a", "b"}),
        (lambda a, b, *_: a + 0.01 * (a & b), 0, 5, {"a", "b"}),
    ],
    ids=["noise", "and", "exclusive or", "slight but certain"],
)
def test_the_tree_has_the_splits_of_the_rule_and_no_others(reward_of, noise, count, sensors):
    concepts = concepts_after(reward_of, noise)
    assert {word for concept in concepts for word in concept.split() if len(word) == 1} == sensors
    assert len(concepts) == count
