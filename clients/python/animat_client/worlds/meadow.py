"""Creatures that compete for food and water. It has the interface of a PettingZoo parallel environment."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import gymnasium
import numpy as np

from animat_client.worlds.grid import MOVES, Cell

WIDTH, HEIGHT = 24, 12
DECAY, PORTION = 0.01, 0.35
PLANTS_PER_CREATURE, PONDS = 2, 5
WAYS = [*MOVES, "here"]


@dataclass
class Creature:
    cell: Cell
    needs: dict[str, float]
    age: int = 0


class Meadow:
    """A creature senses the way to the nearest plant and pond. An eaten plant grows again somewhere else.

    A pond has room for one drinker in a step. One that dies is born again in the step after.
    """

    def __init__(self, creatures: int = 12) -> None:
        self.possible_agents = [f"creature_{number}" for number in range(creatures)]
        self.sensor_names = [f"{thing}_{way}" for thing in ("food", "water") for way in WAYS]
        self.action_names, self.need_names = [*MOVES, "eat", "drink"], ["food", "water"]
        self._spaces = (
            gymnasium.spaces.MultiBinary(len(self.sensor_names)),
            gymnasium.spaces.Discrete(len(self.action_names)),
        )
        self._cells, self._chance = list(product(range(WIDTH), range(HEIGHT))), random.Random()
        self.creatures: dict[str, Creature] = {}

    def observation_space(self, _agent: str) -> gymnasium.spaces.MultiBinary:
        return self._spaces[0]

    def action_space(self, _agent: str) -> "gymnasium.spaces.Discrete[Any]":
        return self._spaces[1]

    @property
    def agents(self) -> list[str]:
        return list(self.creatures)

    def reset(self, seed: int | None = None, options: object = None) -> tuple[dict[str, Any], dict[str, Any]]:
        if seed is not None:
            self._chance.seed(seed)
        self.ponds = self._chance.sample(self._cells, PONDS)
        self.plants = self._chance.choices(self._cells, k=PLANTS_PER_CREATURE * len(self.possible_agents))
        self.creatures = {}
        self._give_birth()
        return self._observe()

    def step(self, actions: Mapping[str, int]) -> tuple[dict[str, Any], ...]:
        """A creature that is given no action sleeps, and its needs stay as they are."""
        taken_ponds: set[Cell] = set()
        for agent in self._chance.sample(sorted(actions), len(actions)):
            self._act(self.creatures[agent], self.action_names[actions[agent]], taken_ponds)
        self._give_birth()
        observations, infos = self._observe()
        dead = {agent: min(creature.needs.values()) == 0 for agent, creature in self.creatures.items()}
        self.creatures = {agent: creature for agent, creature in self.creatures.items() if not dead[agent]}
        return (
            observations,
            {agent: float(not dead[agent]) for agent in dead},
            dead,
            dict.fromkeys(dead, False),
            infos,
        )

    def _give_birth(self) -> None:
        for agent in self.possible_agents:
            if agent not in self.creatures:
                self.creatures[agent] = Creature(
                    self._chance.choice(self._cells), dict.fromkeys(self.need_names, 1.0)
                )

    def _act(self, creature: Creature, action: str, taken_ponds: set[Cell]) -> None:
        (x, y), (step_x, step_y), gained = creature.cell, MOVES.get(action, (0, 0)), None
        creature.cell = min(WIDTH - 1, max(0, x + step_x)), min(HEIGHT - 1, max(0, y + step_y))
        if action == "eat" and creature.cell in self.plants:
            self.plants[self.plants.index(creature.cell)], gained = self._chance.choice(self._cells), "food"
        elif action == "drink" and creature.cell in self.ponds and creature.cell not in taken_ponds:
            taken_ponds.add(creature.cell)
            gained = "water"
        creature.age += 1
        creature.needs = {
            need: min(1.0, max(0.0, round(level - DECAY + PORTION * (need == gained), 9)))
            for need, level in creature.needs.items()
        }

    def _observe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        observations = {
            agent: np.array(
                [way == _way(c.cell, things) for things in (self.plants, self.ponds) for way in WAYS], np.int8
            )
            for agent, c in self.creatures.items()
        }
        return observations, {agent: {"needs": creature.needs} for agent, creature in self.creatures.items()}


def _way(cell: Cell, things: list[Cell]) -> str:
    x, y = min(((x - cell[0], y - cell[1]) for x, y in things), key=lambda step: abs(step[0]) + abs(step[1]))
    return max(MOVES, key=lambda move: MOVES[move][0] * x + MOVES[move][1] * y) if x or y else "here"
