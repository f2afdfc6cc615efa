"""Many sessions at once: batches, asyncio, memory, and clients that come and go."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import gymnasium
import numpy as np
import pytest

import animat_client
from animat_client.worlds import cat
from animat_proto import animat_pb2 as pb
from animat_proto.animat_pb2_grpc import AnimatServiceStub
from benchmarks.servers import ServerProcess
from benchmarks.speed.cats import Cats
from tests.support import SMALL, VALUE_LEARNERS, Monitored, cat_body, eventually, live_as_cat, stored


@pytest.mark.parametrize("learner", VALUE_LEARNERS)
def test_actions_do_not_depend_on_batching(shared_server, server, learner):
    cats = Cats(3, noise=4)
    together, alone = (
        [server.animat(f"{how} {seed}", **cats.body, learner=learner, seed=seed) for seed in range(3)]
        for how in ("together", "alone")
    )
    batch, sessions = server.batch(a.session() for a in together), [a.session() for a in alone]
    for _ in range(250):
        actions = batch.step(cats.sensors, reward=cats.rewards, truncated=cats.truncated)
        for row, life in enumerate(sessions):
            name = (life.step if cats.truncated is None else life.end)(
                cats.sensors[row], reward=cats.rewards[row]
            )
            assert name == (together[row].actions[actions[row]] if actions[row] >= 0 else None)
        cats.act(actions)
    assert stored(shared_server, together[2]) == stored(shared_server, alone[2])


def test_the_asyncio_client_acts_as_the_blocking_one_does_and_outlasts_a_kill(tmp_path):
    cats = Cats(100, noise=4)
    ticks = list(zip(cats.sensors, np.linspace(-1, 1, 100), strict=True))

    async def live(server, name):
        animat, actions = await server.animat(name, **cats.body, seed=1), []
        async with animat.session() as life:
            for number, (sensors, reward) in enumerate(ticks):
                if (name, number) == ("a", 50):
                    await asyncio.to_thread(process.restart)
                actions.append(await life.step(sensors, reward=reward))
                await asyncio.sleep(0.001)
            with pytest.raises(animat_client.InvalidInput, match="wolf"):
                await life.step({"wolf"})
            assert (await server.batch([life]).step(cats.sensors[:1], reward=[0], truncated=[True])) == [-1]
        assert await animat.tick == 101
        return actions

    async def main():
        async with animat_client.aio.connect(process.address, retry_for=120) as server:
            return await asyncio.gather(*(live(server, name) for name in "abcd"))

    with ServerProcess(str(tmp_path / "db")) as process, process.connect() as server:
        life = server.animat("blocking", **cats.body, seed=1).session()
        assert asyncio.run(main()) == [[life.step(sensors, reward=reward) for sensors, reward in ticks]] * 4


def test_a_thousand_vanished_sessions_expire_and_no_death_is_learned(tmp_path):
    with ServerProcess(str(tmp_path / "db"), "--session-idle", "2") as process, process.connect() as server:
        tom = server.animat("tom", **SMALL)
        named = tom.session("kept")
        for _ in range(1000):
            (abandoned := tom.session()).step({"fish"}, {"energy": 1})
        eventually(lambda: process.sql("SELECT name FROM animat_session") == [("kept",)])
        with pytest.raises(animat_client.NotFound, match="expired"):
            abandoned.step({"fish"}, {"energy": 1})
        named.step({"fish"}, {"energy": 1})
        assert process.sql("SELECT sum(visits), min(q) FROM concept_values") == [(0, 0)]


def test_a_small_animat_goes_on_while_a_large_one_is_exported_and_imported(server, tmp_path):
    names, chance = [f"flag_{number}" for number in range(16_000)], np.random.default_rng(0)
    large = server.animat("large", sensors=names, actions=["a", "b"], seed=1)
    batch = server.batch(large.session() for _ in range(200))
    for _ in range(12):
        batch.step(chance.random((200, len(names))) < 0.5, reward=np.zeros(200), truncated=None)
    life, ticks = server.animat("small", **SMALL).session(), 0
    with ThreadPoolExecutor(1) as pool:
        exporting = pool.submit(large.export, tmp_path / "large")
        while not exporting.done():
            life.step({"fish"}, {"energy": 1})
            ticks += 1
        exporting.result()
    assert ticks > 5, "had the export held the server up, only the ticks around it would have been answered"
    assert (tmp_path / "large").stat().st_size > 8_000_000
    server.import_animats(tmp_path / "large", "copy")
    assert [tuple(summary)[::2] for summary in server.animats()] == [
        ("large", 2400),
        ("small", ticks),
        ("copy", 2400),
    ]


def test_animats_leave_memory_past_the_budget_and_come_back_whole(tmp_path):
    with Monitored(str(tmp_path / "db"), "--memory", "0.3") as process, process.connect() as server:
        lives = [server.animat(f"cat {number}", **cat_body(), seed=1).session() for number in range(8)]
        assert len({tuple(live_as_cat(life, 60)) for life in lives}) == 1
        eventually(lambda: process.metric("animat_live_animats") < 5)
        assert len({tuple(live_as_cat(life, 60, seed=1)) for life in lives}) == 1
        assert process.metric("animat_ticks_total") == 8 * 120


def test_a_client_that_does_not_read_is_held_back(shared_server):
    unknown = pb.StreamStepsRequest(
        packed=[{"session_ids": np.arange(1, 4097).tobytes(), "sensors": bytes(1 << 20)}]
    )
    sent = 0

    def requests():
        nonlocal sent
        for sent in range(1, 501):  # noqa: B007
            yield unknown

    with grpc.insecure_channel(shared_server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        responses, before = AnimatServiceStub(channel).StreamSteps(requests()), -1
        while sent != before:
            before = sent
            time.sleep(1)
        assert 0 < sent < 200
        assert len(next(responses).packed[0].errors) == 4096
        responses.cancel()


def test_the_benchmarks_cats_live_in_the_real_world():
    def by_action(outcomes):
        return {(action, *seen[:2]): round(reward, 9) for seen, action, reward in outcomes}

    chance, cats, world = (
        np.random.default_rng(0),
        Cats(2000, noise=0),
        gymnasium.make("animat/Cat-v0", noise=0, mortal=False),
    )
    seen, actions = cats.sensors.astype(int).tolist(), chance.integers(len(cat.MOVES) + 1, size=2000)
    cats.act(actions)
    real = [
        (world.reset(seed=seed)[0].tolist(), action, world.step(action)[1])
        for seed, action in enumerate(actions)
    ]
    assert by_action(zip(seen, actions, cats.rewards, strict=True)) == by_action(real)
    assert np.mean(seen, axis=0) == pytest.approx(np.mean([each for each, _, _ in real], axis=0), abs=0.05)
