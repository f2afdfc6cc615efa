"""The agents of the 2018 experiment. Each takes rows of flags and energy, a row per cat."""

from collections import defaultdict

import numpy as np
import torch

from benchmarks.embedded import Embedded

ACTIONS, RATE, DISCOUNT = 5, 0.05, 0.9


class Animat:
    def __init__(self, learner: str, world, seed: int) -> None:
        self.animat = Embedded(
            world.sensor_names, world.action_names, ["energy"], learner, seed, discount=DISCOUNT
        )
        self.life, self.tests = self.animat.sessions(), None

    def act(self, flags: np.ndarray, energy: float) -> int:
        return self.life.tick(flags, [energy])

    def end(self, flags: np.ndarray, energy: float) -> None:
        self.life.tick(flags, [energy], truncated=True)

    def begin_tests(self, cats: int) -> None:
        self.tests = self.animat.sessions(cats, learn=False)

    def test(self, flags: np.ndarray) -> np.ndarray:
        return self.tests.rows(flags)

    def size(self) -> int:
        return len(self.animat.concepts())


class Random:
    """Also the base of the agents that explore as the paper says, and learn from the change in energy."""

    def __init__(self, world, seed: int) -> None:
        self.random, self.exploration, self.previous = np.random.default_rng(seed), 1.0, None

    def values(self, flags: np.ndarray) -> np.ndarray:
        return np.zeros((len(flags), ACTIONS))

    def learn(self, flags: np.ndarray, action: int, reward: float, next_flags: np.ndarray) -> None:
        """A random agent does not."""

    def act(self, flags: np.ndarray, energy: float) -> int:
        self.end(flags, energy)
        exploring = self.random.random() < self.exploration
        action = int(self.random.integers(ACTIONS) if exploring else self.test(flags[None])[0])
        self.exploration, self.previous = max(0.01, 0.99 * self.exploration), (flags, action, energy)
        return action

    def end(self, flags: np.ndarray, energy: float) -> None:
        if self.previous:
            earlier_flags, action, earlier_energy = self.previous
            self.learn(earlier_flags, action, energy - earlier_energy, flags)
        self.previous = None

    def begin_tests(self, cats: int) -> None:
        """It keeps nothing per cat."""

    def test(self, flags: np.ndarray) -> np.ndarray:
        values = self.values(flags)
        return (
            (values == values.max(axis=1, keepdims=True)) * (1 + self.random.random(values.shape))
        ).argmax(axis=1)

    def size(self) -> int:
        return 0


class QLearner(Random):
    def __init__(self, world, seed: int) -> None:
        super().__init__(world, seed)
        self.unseen = np.zeros(ACTIONS)
        self.q = defaultdict(self.unseen.copy)

    def values(self, flags: np.ndarray) -> np.ndarray:
        return np.array([self.q.get(row.tobytes(), self.unseen) for row in flags])

    def learn(self, flags: np.ndarray, action: int, reward: float, next_flags: np.ndarray) -> None:
        values = self.q[flags.tobytes()]
        values[action] += RATE * (reward + DISCOUNT * self.q[next_flags.tobytes()].max() - values[action])

    def size(self) -> int:
        return len(self.q)


class Dqn(Random):
    """The paper's 200 weights: 39 inputs and a bias for each of 5 actions, with replay and a target network."""

    def __init__(self, world, seed: int) -> None:
        super().__init__(world, seed)
        torch.manual_seed(seed)
        self.network, self.target = (torch.nn.Linear(len(world.sensor_names), ACTIONS) for _ in range(2))
        self.optimiser, self.replay = torch.optim.Adam(self.network.parameters(), 3e-4), []

    def values(self, flags: np.ndarray) -> np.ndarray:
        return self.network(torch.as_tensor(flags, dtype=torch.float32)).detach().numpy()

    def learn(self, *step) -> None:
        if len(self.replay) % 100 == 0:
            self.target.load_state_dict(self.network.state_dict())
        self.replay.append(step)
        batch = zip(
            *(self.replay[row] for row in self.random.integers(len(self.replay), size=32)), strict=True
        )
        flags, actions, rewards, next_flags = (
            torch.from_numpy(np.array(column, np.float32)) for column in batch
        )
        targets = rewards + DISCOUNT * self.target(next_flags).detach().amax(dim=1)
        loss = torch.nn.functional.mse_loss(self.network(flags)[torch.arange(32), actions.long()], targets)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
