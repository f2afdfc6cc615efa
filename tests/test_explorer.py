"""The explorer and the forager."""

import random
import threading
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from animat.learning.explorer.geometry import Facts, geometry_of
from animat.learning.explorer.memory import Situation
from animat.learning.explorer.selection import selection_score, splitting
from animat_client import InvalidInput
from animat_client.worlds.grid import EIGHT_MOVES, LABELS, MOVES, Grid
from animat_client.worlds.robot import SENSORS, Robot
from benchmarks.explorer.maps import generate, random_route
from benchmarks.explorer.trials import Troubled, examine, explorer, recognise, train, training_map
from tests.support import stored

MAP = "#####\n#..G#\n#.###\n#####\n"


@pytest.mark.parametrize(
    "text", [MAP.replace("\n", "\r\n"), "\ufeff" + MAP, MAP + "\n \n", MAP.lower(), MAP.rstrip()]
)
def test_a_map_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    (tmp_path / "map").write_bytes(text.encode())
    grid = Grid.load(tmp_path / "map")
    assert (grid.free, grid.goals) == ({(1, 1), (2, 1), (3, 1), (1, 2)}, {(3, 1)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("###\n#.\n", "line 2: expected 3 cells"),
        ("###\n#x#\n", "line 2, column 2"),
        ("##\n", "one free cell"),
    ],
)
def test_a_bad_map_is_refused_with_its_place(text, message):
    with pytest.raises(InvalidInput, match=message):
        Grid.parse(text)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=2), st.integers(0, 10**6))
def test_a_features_value_is_the_moves_made_before_the_first_bump(feature, seed):
    grid, steps = training_map(), list(MOVES.values())
    geometry, start = geometry_of(tuple(steps), 2), random.Random(seed).choice(sorted(grid.free))
    facts, made = Facts(), 0
    for move in feature:
        passes = grid.passes(start, *(steps[each] for each in feature[: made + 1]))
        facts = facts.over(geometry.outcome(geometry.end_of(feature[:made]), move, passes))
        if not passes:
            break
        made += 1
    assert geometry.value(tuple(feature), facts) == made
    assert geometry.value(tuple(feature), Facts()) is None


def test_equation_3_prefers_a_likely_value_that_few_situations_share():
    situations = [
        Situation(0, 1, {0: 1, 1: 0, 2: 0}, count=6),
        Situation(1, 2, {0: 0, 1: 0, 2: 0}, count=3),
        Situation(2, 3, {0: 0, 1: 1, 2: 0}, count=1),
    ]
    assert splitting(situations, [0, 1, 2]) == [0, 1]
    assert selection_score(situations, 0) == pytest.approx(0.6 / 1)
    assert selection_score(situations, 1) == pytest.approx(0.9 / 2)


@pytest.mark.parametrize("moves", [MOVES, EIGHT_MOVES], ids=["four", "eight"])
def test_places_learned_on_one_map_are_known_on_another(moves):
    animat = explorer(11, moves=moves)
    train(animat, Robot(training_map(), 11, moves=moves), 1200, jump_every=10)
    places, routes = examine(animat, Robot(generate(100), 11, moves=moves), 200, 10)
    assert places >= 0.95
    assert routes >= 0.8


def test_fast_mode_needs_fewer_moves_than_selection():
    fast, selection = (
        train(explorer(11, recognition=mode), Robot(training_map(), 11), 800)
        for mode in ("fast", "selection")
    )
    assert min(fast.accuracy(300), selection.accuracy(300)) > 0.95
    assert fast.mean("moves") < selection.mean("moves") / 3


@pytest.mark.parametrize("trouble", ["wrong_labels", "false_bumps", "changes"])
def test_recognition_withstands(trouble):
    assert train(explorer(11), Troubled(training_map(), 11, **{trouble: 0.05}), 1000).accuracy(400) > 0.95


def test_rewired_sensors_lose_their_links_and_regain_them():
    animat, robot = explorer(11, senses=True), Robot(training_map(), 11, senses=True)
    before = train(animat, robot, 600, jump_every=5).links[-1]
    robot.rewire()
    links = train(animat, robot, 900, jump_every=5).links
    assert min(links) < 4 <= min(before, links[-1])


def test_routes_arrive_or_fail_with_their_leg_and_reason(server):
    animat, grid = server.animat("robot", learner="explorer", moves=MOVES, seed=11), training_map()
    grid.goals.clear()
    with animat.session() as life:
        recognise(Robot(grid, 11), life, 400, jump_every=3)
    with animat.session(learn=False) as trip:
        robot, (start, legs, end) = Robot(grid, teacher=False), random_route(grid, random.Random(1), 2)
        robot.follow(trip, start, legs)
        assert (trip.route.state, robot.cell) == ("arrived", end)

        Robot(Grid.parse(".....\n")).follow(trip, (0, 0), [("right", "dead_end"), ("down", "door")])
        assert trip.route == ("failed", 1, "blocked")
        with pytest.raises(InvalidInput, match=r"route\[1\]: unknown label 'attic'"):
            trip.follow([("right", "door"), ("up", "attic")])


def test_a_bad_cue_is_named_and_changes_nothing(server):
    robot = server.animat("robot", learner="explorer", moves=MOVES, seed=1)
    life = robot.session()
    with pytest.raises(InvalidInput, match="label: got 'door', but no guess is pending"):
        life.step(label="door")
    while life.step(feasible=True).move is None:
        pass
    age = robot.tick
    with pytest.raises(InvalidInput, match="feasible: expected whether the move"):
        life.step()
    assert robot.tick == age
    with pytest.raises(InvalidInput, match="move 'on': expected a move that undoes it"):
        server.animat("one way", learner="explorer", moves={"on": (1, 0), "up": (0, 1), "down": (0, -1)})


@pytest.mark.thorough("postgres")
def test_a_kill_in_the_middle_of_a_probe_changes_nothing(own_server):
    kinds = {"explorer": {}, "forager": {"places": LABELS, "actions": ["eat"]}}

    def live(server, name, kill_after):
        animats = [
            server.animat(f"{name} {kind}", learner=kind, sensors=SENSORS, moves=MOVES, seed=3, **more)
            for kind, more in kinds.items()
        ]
        lives = [Robot(training_map(), 3, senses=True).live(animat.session()) for animat in animats]
        actions, killer = [], threading.Timer(0.002, own_server.restart)
        for tick, both in enumerate(islice(zip(*lives, strict=True), 1000)):
            actions.append(both)
            if tick > kill_after and both[0][0].kind == "probe":
                kill_after = 1000
                killer.start()
        return actions, [stored(own_server, animat) for animat in animats], killer

    with own_server.connect(retry_for=120) as server:
        unbroken, killed = live(server, "unbroken", 1000), live(server, "killed", 600)
        killed[2].join()
        assert killed[:2] == unbroken[:2]
        for view in "features", "concepts", "values", "observations":
            assert own_server.sql(f"SELECT count(*) FROM explorer_{view}")[0][0] > 0
