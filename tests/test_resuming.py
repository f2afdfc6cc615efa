"""A restart is invisible, on both databases."""

import random
import signal
import threading

import pytest

from animat_client import Damaged
from benchmarks.embedded import Embedded
from benchmarks.servers import ServerProcess
from tests.support import EmbeddedSession, cat_body, eventually, live_as_cat, stored


@pytest.mark.parametrize("learner", ["forest", "merge"])
@pytest.mark.thorough("sqlite-merge", "postgres-forest")
def test_kills_change_neither_actions_nor_tables(own_server, learner):
    options, ticks, sizes = {**cat_body(), "learner": learner, "seed": 5}, 400, []
    rehearsal = Embedded(**options)
    expected = live_as_cat(
        EmbeddedSession(rehearsal), ticks, lambda _: sizes.append(len(rehearsal.concepts()))
    )
    just_before_a_concept_forms = next(tick for tick in range(2, ticks) if sizes[tick + 1] > sizes[tick])

    def kill_between_ticks(tick):
        if tick in (1, 199, just_before_a_concept_forms):
            own_server.restart()

    def inspect(tick):
        if tick % 10 == 0:
            stored(own_server, inspected)

    with own_server.connect() as server:
        unbroken, killed, inspected = (server.animat(name, **options) for name in "abc")
        for animat, meddle in (unbroken, lambda _: None), (killed, kill_between_ticks), (inspected, inspect):
            with animat.session() as life:
                assert live_as_cat(life, ticks, meddle) == expected
        assert stored(own_server, killed) == stored(own_server, inspected) == stored(own_server, unbroken)


@pytest.mark.parametrize(("learner", "ticks"), [("forest", 2500), ("merge", 1200)])
@pytest.mark.thorough("sqlite-forest", "postgres-merge")
def test_kills_in_the_middle_of_ticks_change_nothing(own_server, learner, ticks):
    chance, killers = random.Random(1), []
    moments = set(chance.sample(range(ticks), 3))

    def kill_soon(tick):
        if tick in moments:
            for killer in killers:
                killer.join()
            killers.append(threading.Timer(chance.uniform(0, 0.005), own_server.restart))
            killers[-1].start()

    with own_server.connect(retry_for=120) as server:
        unbroken, killed = (server.animat(name, **cat_body(), learner=learner, seed=2) for name in "ab")
        with unbroken.session() as life:
            expected = live_as_cat(life, ticks)
        with killed.session() as life:
            actions = live_as_cat(life, ticks, kill_soon)
        killers[-1].join()
        assert actions == expected
        assert stored(own_server, killed) == stored(own_server, unbroken)


@pytest.mark.thorough("postgres")
def test_exploration_goes_on_decaying_and_a_change_to_it_holds(own_server):
    def exploration():
        tom.sync()
        return own_server.sql("SELECT exploration FROM animat_merge_state")[0][0]

    with own_server.connect() as server:
        tom = server.animat("tom", **cat_body(), learner="merge", seed=1)
        with tom.session() as life:
            actions = live_as_cat(life, 150, lambda tick: tick == 100 and own_server.restart())
        assert exploration() == pytest.approx(0.99 ** sum(map(bool, actions)))
        concepts = stored(own_server, tom)["concept"]
        tom.set(exploration=0.5)
        own_server.restart()
        tom.session().step(set())
        assert (tom.settings["exploration"], exploration()) == (0.5, 0.5 * 0.99)
        assert stored(own_server, tom)["concept"] == concepts


@pytest.mark.thorough("sqlite")
def test_the_tick_count_passes_2_to_the_31(own_server):
    with own_server.connect() as server:
        tom = server.animat("tom", **cat_body())
        assert own_server.stop() == 0
        own_server.sql("UPDATE animat SET tick = :tick", tick=2**31 - 2)
        own_server.start()
        live_as_cat(tom.session(), 5)
        own_server.restart()
        assert tom.sync() == 2**31 + 3
        assert own_server.sql("SELECT tick FROM animat") == [(2**31 + 3,)]


def test_an_evaluation_session_survives_a_restart(tmp_path):
    with ServerProcess(str(tmp_path / "db")) as process, process.connect() as server:
        tom = server.animat("tom", **cat_body())
        expected = live_as_cat(tom.session(learn=False), 60)
        assert len(set(expected)) > 2, "ties should have been broken at random"
        assert (
            live_as_cat(tom.session(learn=False), 60, lambda tick: tick == 20 and process.restart())
            == expected
        )


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.thorough("sqlite-15", "postgres-2")
def test_a_clean_stop_checkpoints_and_open_streams_go_on_afterwards(own_server, how):
    with own_server.connect() as server, server.animat("tom", **cat_body()).session() as life:
        live_as_cat(life, 20)
        assert own_server.stop(how) == 0
        assert own_server.sql("SELECT tick, (SELECT count(*) FROM animat_journal) FROM animat") == [(20, 0)]
        own_server.start()
        life.step(set(), {"energy": 1})
        assert server.animat("tom").tick == 21


@pytest.mark.thorough("postgres")
def test_tables_catch_up_by_themselves_and_unloading_is_invisible(db):
    with ServerProcess(db, "--animat-idle", "0") as process, process.connect() as server:
        steady, rested = (server.animat(name, **cat_body(), seed=1) for name in ("steady", "rested"))

        def rest(tick):
            if tick == 150:
                eventually(lambda: process.sql("SELECT tick FROM animat WHERE name = 'rested'") == [(150,)])
                # A loaded animat would not notice this edit, so the new count shows that it was reloaded.
                process.sql("UPDATE animat SET last_request = 7, tick = 1150 WHERE name = 'rested'")
                eventually(lambda: list(server.animats())[1].tick == 1150)

        assert live_as_cat(rested.session(), 300, rest) == live_as_cat(steady.session(), 300)
        dated = dict.fromkeys(["tick", "episode", "period"])
        assert stored(process, rested) | dated == stored(process, steady) | dated


@pytest.mark.thorough("postgres")
def test_a_damaged_animat_fails_alone_and_loses_nothing(own_server):
    with own_server.connect() as server:
        hurt, well = (server.animat(name, **cat_body()) for name in ("hurt", "well"))
        life = hurt.session()
        live_as_cat(life, 3)
        own_server.stop(signal.SIGKILL)
        own_server.sql("UPDATE animat_setting SET name = 'x' || name WHERE animat_id = :id", id=hurt.id)
        own_server.start()
        with pytest.raises(Damaged, match="animat 'hurt' are damaged"):
            life.step(set(), {"energy": 1})
        live_as_cat(well.session(), 3)
        own_server.stop()
        own_server.sql("UPDATE animat_setting SET name = substr(name, 2) WHERE animat_id = :id", id=hurt.id)
        own_server.start()
        assert (hurt.tick, well.tick) == (3, 3)


def test_no_tick_is_lost_or_doubled_when_postgres_restarts(postgres):
    def restart_postgres(tick):
        if tick == 50:
            postgres.stop()
            postgres.start()

    with ServerProcess(postgres.new_database()) as process, process.connect() as server:
        calm, shaken = (server.animat(name, **cat_body(), seed=1) for name in "ab")
        assert live_as_cat(shaken.session(), 100, restart_postgres) == live_as_cat(calm.session(), 100)
        assert stored(process, shaken) == stored(process, calm)
