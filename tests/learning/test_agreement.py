"""An evaluation session does what `explain` and SQL say."""

from collections import Counter

import numpy as np
import pytest

from animat_client import Category
from animat_client.gym import attach
from benchmarks.learning.abilities import CAT
from benchmarks.learning.pitfalls import NEW_MACHINE, UPKEEP


def holds(concept, on):
    parts = [] if concept == "always" else concept.split(" AND ")
    return all((part.removeprefix("NOT ") in on) != part.startswith("NOT ") for part in parts)


def test_in_a_world_that_is_fully_seen_all_three_name_one_action(own_server):
    with own_server.connect() as server:
        animat = server.animat(
            "machine", sensors={"wear": Category(range(5))}, actions=["keep", "replace"], seed=1
        )
        chance, wear, cost = np.random.default_rng(0), 0, 0
        with animat.session() as life:
            for _ in range(1500):
                replaces = life.step({"wear": wear}, reward=-cost) == "replace"
                cost = NEW_MACHINE if replaces else UPKEEP[wear]
                wear = 0 if replaces else min(4, wear + (chance.random() < 0.1))
        animat.sync()
        rules, chosen = own_server.sql("SELECT concept, action FROM best_actions"), set()
        with animat.session(learn=False) as trial:
            for wear in range(5):
                why = animat.explain({"wear": wear})
                assert {trial.step({"wear": wear}, reward=-1) for _ in range(20)} == {why.action}
                assert (why.motive, set(why.margin.values())) == ("best", {0})
                assert dict(rule for rule in rules if holds(rule[0], {f"wear = {wear}"})) == {
                    concept.text: why.action for concept in why.concepts
                }
                chosen.add(why.action)
    assert chosen == {"keep", "replace"}
    deciding = dict(own_server.sql("SELECT concept, deciding FROM concept_values"))
    assert {concept for concept in deciding if deciding[concept]} == {concept for concept, _ in rules}
    assert not deciding["always"]


def test_where_places_look_alike_it_draws_within_the_margins_and_says_so(shared_server, server, population):
    cat = attach(server, "tom", CAT.make(), seed=1, discount=0.9)
    cat.train(2000)
    why = cat.animat.explain({"green"})
    best = max(why.utility.values())
    near = {action for action, utility in why.utility.items() if best - utility <= why.margin[action]}
    with cat.animat.session(learn=False, seed=1) as trial:
        drawn = Counter(trial.step({"green"}, reward=0) for _ in range(400))
        assert trial.explain().motive == why.motive == "tie"
    assert set(drawn) == near
    assert min(drawn.values()) > 0.7 * 400 / len(near)

    cat.animat.sync()
    rows = shared_server.sql(
        "SELECT concept, action, q, margin FROM concept_values WHERE population = :name AND deciding",
        name=population,
    )
    weights = {concept.text: concept.weight for concept in why.concepts}
    for action in why.utility:
        own = np.array(
            [weights.get(concept, 0) * np.array(values) for concept, name, *values in rows if name == action]
        )
        assert own.sum(axis=0) == pytest.approx([why.needs["reward"].q[action], why.margin[action]])
