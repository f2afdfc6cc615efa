"""A worked case for each definition of the 2018 paper."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from animat.learning import decisions
from animat.learning.merge import formation, graph, tally
from animat_client import Need
from benchmarks.embedded import Embedded

A, B, C, D = range(4)


def animat(needs=(), **settings):
    quiet = {"learning_rate": 0.5, "merge_probability": 0, "stable_rewards": 1000}
    return Embedded(list("abcd"), ["x", "y"], needs, learner="merge", **quiet | settings)


def join(subject, first, second):
    graph.join(subject.learner.brain.graph, subject.learner.brain.values, first, second)


def experience(subject, sensors, reward, action="x", then="", times=1):
    """An episode of one step."""
    life = subject.sessions()
    for _ in range(times):
        life.tick(set(sensors), allowed={action})
        life.tick(set(then), reward=reward, truncated=True)


def perceive(subject, sensors):
    brain, names = subject.learner.brain, subject.concepts()
    readings = np.array([sum(1 << "abcd".index(sensor) for sensor in sensors)])
    active = graph.active(brain.graph.parts, brain.graph.size[0], readings)
    return [names[c] for c in active], [names[c] for c in graph.top_active(brain.graph, active)]


def rows(subject, table, *columns):
    saved = subject.learner.save()[table]
    return sorted(zip(*(saved[column].tolist() for column in columns), strict=True))


def test_definition_1_reward_is_each_needs_change_toward_its_best():
    subject = animat({"energy": Need(), "hunger": Need(best=0), "heat": Need(best=0.5)}, learning_rate=1)
    life = subject.sessions()
    life.tick({"a"}, {"energy": 0.5, "hunger": 0.5, "heat": 0.5}, allowed={"x"})
    life.tick(set(), {"energy": 0.8, "hunger": 0.6, "heat": 0.7})
    assert subject.values("a")[:, 0] == pytest.approx([0.3, -0.1, -0.4])


def test_definition_2_the_graph_is_sensors_and_binary_ands_each_made_once():
    subject = animat()
    for pair in (A, B), (B, A), (4, C), (B, C), (A, 6):
        join(subject, *pair)
    assert subject.concepts() == ["a", "b", "c", "d", "a AND b", "a AND b AND c", "b AND c"]
    assert rows(subject, "concept", "id", "parent_id", "other_parent_id")[4:6] == [(4, A, B), (5, 4, C)]


def test_definition_3_an_and_is_active_when_both_inputs_are():
    subject = animat()
    join(subject, A, B)
    join(subject, 4, C)
    assert perceive(subject, "ab")[0] == ["a", "b", "a AND b"]
    assert perceive(subject, "ac")[0] == ["a", "c"]


@given(
    st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), max_size=12), st.sets(st.sampled_from("abcd"))
)
def test_definition_4_top_active_concepts_are_in_no_other_active_one(pairs, sensors):
    subject = animat()
    for first, second in pairs:
        join(subject, first % len(subject.concepts()), second % len(subject.concepts()))
    active = {name: parts for name in subject.concepts() if (parts := set(name.split(" AND "))) <= sensors}
    top = [name for name, parts in active.items() if not any(parts < other for other in active.values())]
    assert perceive(subject, sensors) == (list(active), top)


def test_definition_5_only_top_active_concepts_learn_values_and_a_new_one_starts_at_its_parents_mean():
    subject = animat()
    experience(subject, "a", 1.0)
    join(subject, A, B)
    assert subject.values("a AND b").tolist() == [[0.25, 0]]
    experience(subject, "ab", 1.0)
    assert [subject.values(name)[0, 0] for name in ("a", "b", "a AND b")] == [0.5, 0, 0.625]


def test_definition_6_global_q_is_the_mean_over_top_active_concepts():
    q, out = np.array([[[1.0, 4.0]], [[9.0, 9.0]], [[2.0, -2.0]]]), np.empty((1, 2))
    decisions.global_q(q, np.array([0, 2]), out)
    assert out.tolist() == [[1.5, 1.0]]
    decisions.global_q(q, np.arange(0), out)
    assert out.tolist() == [[0, 0]]


def test_definition_7_local_q_moves_toward_reward_plus_the_best_global_q():
    subject = animat()
    subject.learner.brain.values.q[:4, 0] = [[0.2, 0], [-0.2, 0], [1.0, 0.4], [-1.0, 0.2]]
    experience(subject, "ab", 0.1, then="cd")
    target = 0.1 + 0.9 * 0.3  # the best of the means, not the mean of the bests
    assert subject.values("a")[0] == pytest.approx([0.2 + 0.5 * (target - 0.2), 0])
    assert subject.values("b")[0] == pytest.approx([-0.2 + 0.5 * (target + 0.2), 0])


def test_definition_8_pair_reward_counts_pairs_that_are_both_top_active():
    subject = animat()
    join(subject, C, D)
    for reward in 1, -1, 0, 1:
        experience(subject, "acd", reward, "y")
    columns = "concept_id", "other_concept_id", "action_id", "trials", "positive"
    assert rows(subject, "pair_reward", *columns) == [(A, 4, 1, 4, 2)]


def test_definition_9_reward_history_counts_every_active_concept():
    subject = animat()
    join(subject, A, B)
    for reward in 1, 1, -1, 0:
        experience(subject, "ab", reward, then="c")
    for name in "a", "b", "a AND b":
        assert subject.values(name, "positive").tolist() == [[2, 0]]
        assert subject.values(name, "negative").tolist() == [[1, 0]]
    assert not subject.values("c", "positive").any()


def test_definition_10_a_stable_concept_has_enough_positive_rewards_and_no_negative():
    subject = animat(stable_rewards=3)
    experience(subject, "b", -1)
    experience(subject, "ab", 1, times=2)
    assert rows(subject, "stable_concept", "concept_id", "action_id") == []
    experience(subject, "ab", 1)
    assert rows(subject, "stable_concept", "concept_id", "action_id") == [(A, 0)]
    experience(subject, "a", -1)
    assert rows(subject, "stable_concept", "concept_id", "action_id") == []


def anchored_on_a():
    subject = animat(stable_rewards=1, relevant_updates=4)
    experience(subject, "a", 1)
    return subject


def test_definition_11_a_concept_that_often_leads_to_a_relevant_one_becomes_relevant():
    subject = anchored_on_a()
    experience(subject, "c", 0, "y", times=6)
    experience(subject, "b", 0, "y", then="a", times=3)
    assert rows(subject, "relevant_concept", "anchor_id", "concept_id") == [(A, A)]
    experience(subject, "b", 0, "y", then="a")
    assert rows(subject, "relevant_concept", "anchor_id", "concept_id") == [(A, A), (A, B)]
    experience(subject, "d", 0, "y", then="b", times=4)
    experience(subject, "c", 0, "x", times=6)
    experience(subject, "d", 0, "x", then="b", times=4)
    assert rows(subject, "relevant_concept", "anchor_id", "concept_id") == [(A, A), (A, B), (A, D)]


def test_definition_12_transitions_count_how_often_a_relevant_concept_follows():
    subject = anchored_on_a()
    for then in "a", "c", "a":
        experience(subject, "b", 0, "y", then=then)
    columns = "relevant_id", "concept_id", "action_id", "trials", "reached"
    assert rows(subject, "relevant_transition", *columns) == [(0, B, 1, 3, 2)]


def test_definition_13_conflicted_pairs_are_joined_in_proportion_to_pair_reward():
    joined = Counter()
    for seed in range(400):
        subject = animat(seed=seed, max_formed=4)
        brain = subject.learner.brain
        brain.values.positive[:4, 0, 0], brain.values.negative[A, 0, 0] = 1, 1
        # a-b pays 3 times in 4, a-c once in 4 and a-d never. c-d always pays, but neither is conflicted.
        counts = np.array([[A, B, 0, 0, 4, 3], [A, C, 0, 0, 4, 1], [A, D, 0, 0, 4, 0], [C, D, 0, 0, 4, 4]])
        evidence = brain.evidence._replace(pairs=tally.from_columns(counts.T.copy()))
        formation.positive_reward_merge(brain.graph, brain.values, evidence, brain.random)
        joined[subject.concepts()[-1]] += 1
    assert joined.keys() == {"a AND b", "a AND c"}
    assert joined["a AND b"] == pytest.approx(300, abs=25)


def test_definition_14_an_active_stable_concept_is_joined_with_the_top_active_ones():
    subject = anchored_on_a()
    experience(subject, "", 0, then="bc")
    assert subject.concepts()[4:] == []
    experience(subject, "", 0, then="abc", times=2)
    assert subject.concepts()[4:] == ["a AND b", "a AND c"]


def test_definition_15_an_active_relevant_concept_is_joined_with_the_top_active_ones():
    subject = anchored_on_a()
    experience(subject, "c", 0, "y", times=6)
    experience(subject, "b", 0, "y", then="a", times=4)
    experience(subject, "", 0, then="bd")
    assert subject.concepts()[4:] == ["b AND d"]


def test_definition_16_goodness_is_the_level_plus_weighted_q():
    assert decisions.goodness(0.4, 0.2, 0.5) == pytest.approx(0.5)


def test_definition_17_utility_is_the_worst_goodness():
    values, levels = np.array([[0.5, 0.0], [-0.1, 0.1]]), np.array([0.9, 0.2])
    assert [decisions.utility(values, levels, 1.0, action) for action in (0, 1)] == pytest.approx([0.1, 0.3])


def test_definition_18_the_policy_takes_the_best_action_or_a_random_one():
    values, random = np.array([[0.0, 1.0, 1.0, 0.5]]), np.array([7])

    def shares(exploration):
        picks = [
            decisions.choose(values, np.ones(1), 1.0, np.ones(4, bool), exploration, random)
            for _ in range(4000)
        ]
        return np.bincount(picks, minlength=4) / 4000

    assert shares(0.0) == pytest.approx([0, 0.5, 0.5, 0], abs=0.03)
    assert shares(0.4) == pytest.approx([0.1, 0.4, 0.4, 0.1], abs=0.03)


def test_the_graph_stops_at_its_limit():
    subject = animat(stable_rewards=1, max_formed=1)
    experience(subject, "a", 1, then="abcd", times=3)
    assert subject.concepts()[4:] == ["a AND b"]
