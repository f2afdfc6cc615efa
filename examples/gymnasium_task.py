"""A Gymnasium task, with eight copies teaching one animat. Usage: gymnasium_task.py [HOST:PORT]"""

import sys
from statistics import fmean

import gymnasium

import animat_client
from animat_client.vector import attach

with animat_client.connect(*sys.argv[1:]) as server:
    walker = attach(server, "walker", gymnasium.make_vec("CliffWalking-v1", 8, max_episode_steps=100), seed=1)
    walker.train(3000)
    print(f"Mean return: {fmean(walker.evaluate(8)):.0f}. The best possible is -13.")
