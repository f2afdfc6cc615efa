"""Many cat worlds as arrays, cheap enough to leave in the clock. A test checks them against the real one."""

import numpy as np

from animat_client.worlds import cat

EPISODE = 100
NOISE_ROWS = 4096  # drawn once, and read from a random place in each tick


class Cats:
    def __init__(self, count: int, noise: int = 32, seed: int = 0) -> None:
        world, self.count, self._chance = cat.CatWorld(noise), count, np.random.default_rng(seed)
        self.body = {"sensors": world.sensor_names, "actions": world.action_names, "discount": 0.9}
        # By cell and action. Cell 9 is beyond the edge, and never has a fish.
        near = [[(y + down, x + right) for down, right in cat.MOVES.values()] for y, x in cat.CELLS]
        self._near = np.array(
            [[cat.CELLS.index(cell) if cell in cat.CELLS else 9 for cell in own] for own in near]
        )
        own = np.arange(9)[:, None]
        self._leads = np.hstack([np.where(self._near == 9, own, self._near), own])
        fish = (np.arange(512)[:, None] >> np.arange(10) & 1).astype(bool)  # by set of cells with fish
        self._senses = np.concatenate(
            [fish[:, :9, None], np.zeros((512, 9, 2), bool), fish[:, self._near]], axis=2
        )
        self._layouts = np.flatnonzero(fish.sum(axis=1) == cat.FISH)
        self._empty = np.argsort(fish[:, :9], axis=1, kind="stable")[:, : 9 - cat.FISH]
        self._noise = self._chance.random((NOISE_ROWS + count, 7 + noise)) < cat.NOISE_PROBABILITY
        self._cut = np.ones(count, bool)
        self._reset()

    def _reset(self) -> None:
        self._cell, self._fish = (
            self._chance.integers(9, size=self.count),
            self._chance.choice(self._layouts, self.count),
        )
        self._age, self.rewards = 0, np.zeros(self.count)
        self._observe()

    def _observe(self) -> None:
        first, self._green = self._chance.integers(NOISE_ROWS), self._chance.random(self.count) < 0.5
        self.sensors = self._noise[first : first + self.count].copy()
        self.sensors[:, :7] = self._senses[self._fish, self._cell]
        self.sensors[:, 1], self.sensors[:, 2] = self._green, ~self._green

    @property
    def truncated(self) -> np.ndarray | None:
        return self._cut if self._age == EPISODE else None

    def act(self, actions: np.ndarray) -> None:
        if self._age == EPISODE:
            return self._reset()
        eating = actions == len(cat.MOVES)
        fed = np.flatnonzero(eating & self.sensors[:, 0])
        self.rewards = np.where(eating, cat.DECAY + cat.EMPTY_BITE, cat.DECAY + cat.MOVE)
        self.rewards[fed] = cat.DECAY + np.where(self._green[fed], cat.MEAL, cat.POISON)
        fresh = self._empty[self._fish[fed], self._chance.integers(9 - cat.FISH, size=len(fed))]
        self._fish[fed] ^= 1 << self._cell[fed] | 1 << fresh
        self._cell, self._age = self._leads[self._cell, actions], self._age + 1
        self._observe()

    def live(self, batch, ticks: int) -> float:
        """Returns the mean reward per episode."""
        total = 0.0
        for _ in range(ticks):
            total += self.rewards.sum()
            self.act(batch.step(self.sensors, reward=self.rewards, truncated=self.truncated))
        return total / self.count * (EPISODE + 1) / ticks
