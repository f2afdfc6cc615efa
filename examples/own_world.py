"""Your own world: a plant that must open its leaves in sun and close them in hail. Usage: own_world.py [HOST:PORT]"""

import random
import sys

import animat_client
from animat_client import Category

GAINS = {("sun", "open"): 0.04, ("hail", "open"): -0.06}

with animat_client.connect(*sys.argv[1:]) as server:
    fern = server.animat(
        "fern",
        sensors={"weather": Category(["sun", "cloud", "hail"])},
        needs=["vigour"],
        actions=["open", "close"],
        discount=0.5,
        seed=1,
    )
    vigour, chance = 0.5, random.Random(1)
    with fern.session() as life:
        for _ in range(600):
            weather = chance.choice(["sun", "cloud", "hail"])
            action = life.step({"weather": weather}, {"vigour": vigour})
            vigour = min(1, max(0, vigour + GAINS.get((weather, action), 0) - 0.012))

    for weather in "sun", "hail":
        why = fern.explain({"weather": weather})
        print(f"In {weather} it will {why.action}, by the concept {why.concepts[0].text!r}")
