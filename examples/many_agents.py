"""A multi-agent simulation: the creatures of a PettingZoo-style world teach one animat. Without `shared`, each
would have its own.

Usage: many_agents.py [HOST:PORT]
"""

import sys

import animat_client
from animat_client.parallel import attach
from animat_client.worlds.meadow import Meadow

with animat_client.connect(*sys.argv[1:]) as server:
    creatures = attach(server, "meadow", Meadow(creatures=12), shared=True, seed=1, discount=0.9)
    for age in "young", "grown", "old":
        deaths = sum(len(lives) for lives in creatures.train(400).values())
        print(f"Deaths in 400 steps when {age}: {deaths}")
