"""A multi-agent simulation: each creature of a PettingZoo-style world has its own animat.

Usage: many_agents.py [HOST:PORT]
"""

import sys

import animat_client
from animat_client.parallel import attach
from animat_client.worlds.meadow import Meadow

with animat_client.connect(*sys.argv[1:]) as server:
    creatures = attach(server, "meadow", Meadow(creatures=4), seed=1, discount=0.9)
    for age in "young", "grown", "old":
        deaths = sum(len(lives) for lives in creatures.train(700).values())
        print(f"Deaths in 700 steps when {age}: {deaths}")
