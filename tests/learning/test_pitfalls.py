"""Small worlds on which a learner can go wrong. `make bench-learning` runs each on five seeds, and the slow ones."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.embedded import Embedded
from benchmarks.learning import pitfalls, teaching
from benchmarks.learning.abilities import ticks_needed
from benchmarks.learning.practice_worlds import PRACTICE_TASKS


@pytest.mark.parametrize("changes", [{}, {"offset": 1e6}], ids=str)
def test_a_worn_machine_is_kept_until_replacing_it_pays(changes):
    assert pitfalls.machine(1, **changes)["reward per tick"] > -0.45


def test_without_exploration_and_curiosity_it_always_does_its_best(server):
    animat = server.animat("sure", sensors=["worn"], actions=["keep", "replace"], exploration=0, curiosity=0)
    with animat.session() as life:
        cost = 0
        for tick in range(150):
            action = life.step([tick % 10 == 0], reward=-cost)
            why, cost = life.explain(), pitfalls.NEW_MACHINE if action == "replace" else 1
            assert why.motive == "best"
            assert tick < 50 or action == max(why.utility, key=why.utility.get) == "keep"


def test_a_full_animat_does_not_risk_its_life():
    assert pitfalls.full_need(1)["share of risky choices"] == 0


def test_a_rare_prize_is_found_among_noise_in_episodes_as_in_a_stream():
    figures = pitfalls.rare_prizes(1)
    for form in "episodes", "stream":
        assert figures[f"{form}: best in the last 2,000"] > 0.95
        assert figures[f"{form}: concepts"] == 1


def test_exploration_returns_when_the_favourite_changes():
    assert pitfalls.new_favourite(1)["choices until four in five follow"] < 3000


@pytest.mark.parametrize("seed", range(10))
def test_a_rule_with_small_rewards_is_found(seed):
    assert pitfalls.small_rewards(seed)["share right"] == 1


def test_a_prize_at_the_end_of_a_costly_chain_is_found_and_kept():
    assert list(pitfalls.costly_chain(1).values()) == pytest.approx([0.84, 0.84])


def test_a_late_reward_is_credited_to_the_first_action():
    assert min(pitfalls.late_reward(1).values()) > 0.95


@pytest.mark.parametrize(
    ("pupil", "best"), [(teaching.LAKE, 1), (teaching.CLIFF, -13)], ids=["lake", "cliff"]
)
def test_lessons_give_the_teachers_policy(pupil, best):
    assert teaching.after_lessons(pupil(1), 50, 3) == best


def test_a_rule_of_a_present_and_a_recalled_category_is_found():
    match = PRACTICE_TASKS["match"]
    assert np.median([ticks_needed(replace(match, budget=2000), seed) for seed in (1, 2, 3)]) < 2000


def test_a_correction_is_taken_in_soon_after_a_long_calm():
    animat = Embedded(["usual", "new"], ["left", "right"], seed=1)
    life = animat.sessions()
    life.tick({"usual"})
    for _ in range(3000):
        life.tick({"usual"}, None, 0.0, taken="left")
    life.tick({"new"}, None, 0.0, taken="left")
    for _ in range(300):
        life.tick({"new"}, None, 0.0, taken="right")
    trial = animat.sessions(learn=False)
    assert [trial.tick({seen}) for seen in ("usual", "new")] == [0, 1]


def test_practice_improves_on_a_teacher():
    pupil = teaching.CLIFF(1)
    assert teaching.after_lessons(pupil, 50, 1, teaching.long_way) == -17
    pupil.play(100, learn=True)
    assert pupil.play(1, learn=False) == -13


def share_of_mistakes(ticks, **settings):
    """In each half of a life in which the second action always costs."""
    life, taken = Embedded([], ["good", "bad"], **settings).sessions(), [0]
    for _ in range(ticks):
        taken.append(life.tick((), reward=-taken[-1]))
    return np.reshape(taken[1:], (2, -1)).mean(axis=1)


def test_exploration_fades():
    early, late = share_of_mistakes(4000)
    assert late < 0.003 < early


def test_a_stated_exploration_stays_a_fixed_chance():
    assert share_of_mistakes(4000, exploration=0.2)[1] == pytest.approx(0.1, abs=0.02)


def test_what_is_known_to_kill_is_not_repeated():
    animat, chance = (
        Embedded([f"light_{n}" for n in range(8)], ["eat", "rest", "jump"], ["food"]),
        np.random.default_rng(0),
    )
    life, food, deaths = animat.sessions(), 1.0, []
    for tick, lights in enumerate(chance.integers(2, size=(6000, 8))):
        action = life.tick(lights, [food])
        food = min(1.0, max(0.0, food + (0.02 if action == 0 else -0.02)))
        if action == 2:
            life.tick(lights, [food], terminated=True)
            food = 1.0
            deaths.append(tick)
    assert deaths
    assert sum(tick > 3000 for tick in deaths) <= 2
