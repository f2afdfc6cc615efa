"""The worlds of the held-out tasks. Each has a reference policy, which knows only what an agent is shown."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiBinary


def _one_of(value: int, size: int) -> list[bool]:
    return [value == each for each in range(size)]


def _clip(value: int, size: int) -> int:
    return min(max(value, 0), size - 1)


def _towards(here: int, there: int) -> int:
    """One of the actions left (0), stay (1) and right (2)."""
    return 1 + (there > here) - (there < here)


class World(gymnasium.Env):
    FLAGS: int
    ACTIONS: int

    def __init__(self) -> None:
        self.observation_space, self.action_space = MultiBinary(self.FLAGS), Discrete(self.ACTIONS)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple:
        super().reset(seed=seed)
        self._begin()
        return np.array(self._flags(), np.int8), {}

    def step(self, action: int) -> tuple:
        reward, terminated = self._act(int(action))
        return np.array(self._flags(), np.int8), float(reward), terminated, False, {}

    def reference_action(self) -> int:
        raise NotImplementedError

    def _begin(self) -> None:
        raise NotImplementedError

    def _act(self, action: int) -> tuple[float, bool]:
        """The reward, and whether the episode has terminated."""
        raise NotImplementedError

    def _flags(self) -> list[bool]:
        raise NotImplementedError

    def _draw(self, size: int) -> int:
        return int(self.np_random.random() * size)

    def _happens(self, chance: float) -> bool:
        return self.np_random.random() < chance


class Catch(World):
    """A ball falls straight or aslant, and bounces off the sides. A catch pays 1 and a miss -1."""

    WIDTH, HEIGHT = 6, 7
    FLAGS, ACTIONS = HEIGHT + 2 * WIDTH + 3, 3

    def _begin(self) -> None:
        self.height, self.paddle = self.HEIGHT - 1, self._draw(self.WIDTH)
        self.ball, self.slant = self._draw(self.WIDTH), self._draw(3) - 1

    def _fall(self, ball: int, slant: int) -> tuple[int, int]:
        slant = slant if 0 <= ball + slant < self.WIDTH else -slant
        return ball + slant, slant

    def _act(self, action: int) -> tuple[float, bool]:
        self.paddle = _clip(self.paddle + action - 1, self.WIDTH)
        self.ball, self.slant = self._fall(self.ball, self.slant)
        self.height -= 1
        if self.height:
            return 0, False
        return (1 if self.paddle == self.ball else -1), True

    def _flags(self) -> list[bool]:
        ball = _one_of(self.height, self.HEIGHT) + _one_of(self.ball, self.WIDTH) + _one_of(self.slant + 1, 3)
        return ball + _one_of(self.paddle, self.WIDTH)

    def reference_action(self) -> int:
        ball, slant = self.ball, self.slant
        for _ in range(self.height):
            ball, slant = self._fall(ball, slant)
        return _towards(self.paddle, ball)


class Traffic(World):
    """Rows of cars come towards a driver who can change by one lane a tick. Each collision costs 1."""

    LANES, SIGHT, DENSITY = 4, 3, 0.3
    FLAGS, ACTIONS = LANES * (1 + SIGHT), 3

    def _row(self) -> list[bool]:
        return [self._happens(self.DENSITY) for _ in range(self.LANES)]

    def _begin(self) -> None:
        self.lane, self.rows = self._draw(self.LANES), [self._row() for _ in range(self.SIGHT)]

    def _act(self, action: int) -> tuple[float, bool]:
        self.lane = _clip(self.lane + action - 1, self.LANES)
        self.rows.append(self._row())
        return -self.rows.pop(0)[self.lane], False

    def _flags(self) -> list[bool]:
        return _one_of(self.lane, self.LANES) + [car for row in self.rows for car in row]

    def reference_action(self) -> int:
        """The fewest collisions within sight, and then the way that ends in an inner lane."""

        def cost(lane: int, action: int, row: int) -> float:
            lane = _clip(lane + action - 1, self.LANES)
            if row == self.SIGHT - 1:
                return self.rows[row][lane] + 0.1 * (lane in (0, self.LANES - 1))
            return self.rows[row][lane] + min(cost(lane, then, row + 1) for then in range(3))

        return min(range(3), key=lambda action: cost(self.lane, action, 0))


class Shop(World):
    """Orders of 0, 3, 6 or 9 items arrive after the day's sales. Demand has quiet spells and busy ones."""

    SHELF, BATCH = 12, 3
    PRICE, ITEM_COST, DELIVERY_COST, STORAGE_COST = 1.0, 0.3, 1.0, 0.08
    FLAGS, ACTIONS = SHELF + 1, 4

    def _begin(self) -> None:
        self.stock, self.busy = self._draw(self.SHELF + 1), self._happens(0.5)

    def _act(self, action: int) -> tuple[float, bool]:
        sold = min(self.stock, 2 + self._draw(3) if self.busy else self._draw(3))
        ordered, left = self.BATCH * action, self.stock - sold
        self.stock = min(left + ordered, self.SHELF)
        self.busy ^= self._happens(0.1)
        costs = self.ITEM_COST * ordered + self.DELIVERY_COST * (ordered > 0) + self.STORAGE_COST * left
        return self.PRICE * sold - costs, False

    def _flags(self) -> list[bool]:
        return [*(self.stock > level for level in range(self.SHELF)), self.busy]

    def reference_action(self) -> int:
        if self.busy:
            return 3 if self.stock <= 5 else 0
        return 2 if self.stock <= 1 else 0


class Machines(World):
    """Machines go from sound to worn to broken. One a tick can be repaired, and earns nothing in that tick."""

    EARNINGS = (0.4, 0.3, 0.2, 0.1)  # by machine, when sound
    OUTPUT, DECAY, REPAIR_COST = (1, 0.6, 0), (0.1, 0.25, 0), (0.2, 0.2, 0.6)  # by wear
    FLAGS, ACTIONS = 2 * len(EARNINGS), len(EARNINGS) + 1  # the last action repairs nothing

    def _begin(self) -> None:
        self.wear = [self._draw(2) for _ in self.EARNINGS]

    def _act(self, action: int) -> tuple[float, bool]:
        reward = 0.0
        for machine, wear in enumerate(self.wear):
            if machine == action:
                reward -= self.REPAIR_COST[wear]
                self.wear[machine] = 0
            else:
                reward += self.EARNINGS[machine] * self.OUTPUT[wear]
                self.wear[machine] += self._happens(self.DECAY[wear])
        return reward, False

    def _flags(self) -> list[bool]:
        return [wear == level for wear in self.wear for level in (1, 2)]

    def reference_action(self) -> int:
        """The best earner that needs it. The last machine does not pay for its repairs once broken."""
        due = [machine for machine, wear in enumerate(self.wear) if wear and (machine, wear) != (3, 2)]
        return due[0] if due else len(self.wear)


class Offers(World):
    """One of five offers is made to a customer with ten traits. It pays 1 if taken, which is left to chance."""

    FLAGS, ACTIONS = 10, 5

    def _begin(self) -> None:
        self.traits = [self._happens(0.5) for _ in range(self.FLAGS)]

    def _chances(self) -> list[float]:
        young, urban, parent, thrifty, returning, *_ = self.traits
        return [
            0.4,
            0.1 + 0.35 * young + 0.4 * (young and urban),
            0.8 if parent and not young else 0.15,
            0.05 + 0.3 * thrifty + 0.45 * (thrifty and not returning),
            0.1 + 0.25 * returning + 0.3 * (not urban) - 0.05 * thrifty,
        ]

    def _act(self, action: int) -> tuple[float, bool]:
        return self._happens(self._chances()[action]), True

    def _flags(self) -> list[bool]:
        return self.traits

    def reference_action(self) -> int:
        return int(np.argmax(self._chances()))


class Crafting(World):
    """Places along a path each turn some things into another. Only the last thing, the gem, pays."""

    PLACES = 5
    # Where each thing is made and what it uses up: wood, stone, a pick from both, and the gem.
    RECIPES = ((1, set()), (3, set()), (2, {0, 1}), (4, {2}))
    GEM, WORK = 3, 2
    FLAGS, ACTIONS = PLACES + GEM, 3  # left, right, work

    def _begin(self) -> None:
        self.place, self.held = self._draw(self.PLACES), set()

    def _act(self, action: int) -> tuple[float, bool]:
        if action != self.WORK:
            self.place = _clip(self.place + 2 * action - 1, self.PLACES)
            return 0, False
        for thing, (place, used) in enumerate(self.RECIPES):
            if place == self.place and used <= self.held:
                self.held = self.held - used | {thing}
        return self.GEM in self.held, self.GEM in self.held

    def _flags(self) -> list[bool]:
        return _one_of(self.place, self.PLACES) + [thing in self.held for thing in range(self.GEM)]

    def reference_action(self) -> int:
        wanted = {self.GEM} if 2 in self.held else {0, 1} - self.held or {2}
        goal = min((self.RECIPES[thing][0] for thing in wanted), key=lambda place: abs(place - self.place))
        return self.WORK if goal == self.place else int(goal > self.place)


class Pursuit(World):
    """A hunter chases prey on a walled grid. The prey flees, strays or rests, and catching it pays 1."""

    SIDE, FLEES, STRAYS = 5, 0.3, 0.3
    MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))
    FLAGS, ACTIONS = 4 * SIDE, 4

    def _begin(self) -> None:
        cells = self.np_random.choice(self.SIDE**2, 2, replace=False).tolist()
        self.hunter, self.prey = (divmod(cell, self.SIDE) for cell in cells)

    def _moved(self, place: tuple[int, int], action: int) -> tuple[int, int]:
        down, right = self.MOVES[action]
        return _clip(place[0] + down, self.SIDE), _clip(place[1] + right, self.SIDE)

    @staticmethod
    def _gap(one: tuple[int, int], other: tuple[int, int]) -> int:
        return (one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2

    def _act(self, action: int) -> tuple[float, bool]:
        self.hunter = self._moved(self.hunter, action)
        if self.hunter == self.prey:
            return 1, True
        ways = [way for move in range(4) if (way := self._moved(self.prey, move)) != self.hunter]
        mood = self.np_random.random()
        if mood < self.FLEES:
            self.prey = max(ways, key=lambda way: self._gap(way, self.hunter))
        elif mood < self.FLEES + self.STRAYS:
            self.prey = ways[self._draw(len(ways))]
        return 0, False

    def _flags(self) -> list[bool]:
        return [flag for value in self.hunter + self.prey for flag in _one_of(value, self.SIDE)]

    def reference_action(self) -> int:
        return min(range(4), key=lambda action: self._gap(self._moved(self.hunter, action), self.prey))


class Conveyor(World):
    """A parcel's label is shown two ticks before it drops. It pays 1 if the chute is then over the label's bin.

    The chute moves by one bin a tick, and a place on the belt may be empty.
    """

    BINS, DELAY, LOADED = 3, 2, 0.6
    FLAGS, ACTIONS = 2 * BINS, 3

    def _parcel(self) -> int:
        return self._draw(self.BINS) if self._happens(self.LOADED) else -1

    def _begin(self) -> None:
        self.chute, self.belt = self._draw(self.BINS), [*[-1] * self.DELAY, self._parcel()]

    def _act(self, action: int) -> tuple[float, bool]:
        self.chute = _clip(self.chute + action - 1, self.BINS)
        self.belt.append(self._parcel())
        return self.belt.pop(0) == self.chute, False

    def _flags(self) -> list[bool]:
        return _one_of(self.chute, self.BINS) + _one_of(self.belt[-1], self.BINS)

    def reference_action(self) -> int:
        """The most parcels among those on the belt, and the sooner the better."""

        def gain(chute: int, action: int, place: int) -> float:
            chute = _clip(chute + action - 1, self.BINS)
            later = max(gain(chute, then, place + 1) for then in range(3)) if place < self.DELAY else 0
            return (self.belt[place] == chute) + 0.9 * later

        return max(range(3), key=lambda action: gain(self.chute, action, 0))
