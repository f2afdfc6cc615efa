"""Clients that go on ticking while a test breaks things, and a check that none of them could tell."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import animat_client
from benchmarks.embedded import Embedded
from tests.support import EmbeddedSession, cat_body, eventually, live_as_cat

FULL = bool(os.environ.get("FULL_FAULTS"))


class Enough(Exception):
    pass


class Client:
    def __init__(self, address, population, seed, learner):
        self.server = animat_client.connect(address, population=population, retry_for=180)
        self.options = {**cat_body(), "seed": seed, "learner": learner}
        self.animat = self.server.animat(f"cat {seed}", **self.options)
        self._life, self.actions, self.moments = self.animat.session(), [], []

    def step(self, *tick):
        return self._note(self._life.step(*tick))

    def end(self, *tick, terminated):
        self._note(self._life.end(*tick, terminated=terminated))

    def _note(self, action):
        self.actions.append(action)
        self.moments.append(time.monotonic())
        return action

    def check(self):
        alone = Embedded(**self.options)
        assert self.actions == live_as_cat(EmbeddedSession(alone), len(self.actions))
        assert self.animat.sync() == len(self.actions)
        self.server.close()


class Crowd:
    def __init__(self, address, size, populations=1, pause=0.002):
        self.clients = [
            Client(address, f"p{seed % populations}", seed, "merge" if seed % 4 == 3 else "forest")
            for seed in range(size)
        ]
        self._pause, self._done, self._pool = pause, threading.Event(), ThreadPoolExecutor(size)

    def _live(self, client):
        def before_tick(_):
            if self._done.wait(self._pause):
                raise Enough

        with suppress(Enough):
            live_as_cat(client, 10**9, before_tick)

    def ticks(self):
        for life in self._lives:
            if life.done():
                life.result()
        return [len(client.actions) for client in self.clients]

    def wait_for_progress(self, ticks=3):
        before = self.ticks()
        eventually(lambda: all(now >= then + ticks for now, then in zip(self.ticks(), before, strict=True)))

    def longest_pause(self):
        return max(later - earlier for client in self.clients for earlier, later in pairwise(client.moments))

    def __enter__(self):
        self._lives = [self._pool.submit(self._live, client) for client in self.clients]
        self.wait_for_progress()
        return self

    def __exit__(self, failure, *_):
        self._done.set()
        for life, client in zip(self._lives, self.clients, strict=True):
            if failure:
                client.server.close()
            else:
                life.result()
                client.check()
