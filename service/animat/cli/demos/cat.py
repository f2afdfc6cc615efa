"""`animat demo`: a cat learns, its server is killed, and the cat carries on."""

from statistics import fmean

import gymnasium
from gymnasium.wrappers import RecordEpisodeStatistics

import animat_client
from animat.cli.demos.stage import Stage
from animat.cli.output import console
from animat.cli.training import OPENING, train_with_bar
from animat_client.gym import attach

TICKS = 3000  # before the kill, and again after it
LIVES = 30
LONGEST_LIFE = 200
QUERY = """SELECT concept, round(q, 2) AS q, positive, negative
FROM concept_values
WHERE animat = 'tom' AND action = 'eat' AND negative = 0
ORDER BY positive DESC, length(concept) LIMIT 5"""


def _random_lives(world: RecordEpisodeStatistics) -> None:
    world.reset(seed=0)
    world.action_space.seed(0)
    for _ in range(LIVES):
        world.reset()
        while not any(world.step(world.action_space.sample())[2:4]):
            pass


def run_demo() -> None:
    world = RecordEpisodeStatistics(gymnasium.make("animat/Cat-v0", max_episode_steps=LONGEST_LIFE), LIVES)
    console.print("A cat must find fish, and eat only under the green light. 32 other lights mean nothing.")
    with Stage() as stage, animat_client.connect(stage.address) as server:
        with console.status(OPENING):
            cat = attach(server, "tom", world, seed=1, discount=0.9)
        train_with_bar(cat, TICKS)

        console.print(f"Killing the server at tick {cat.animat.tick:,}, with no chance to save.")
        stage.restart()
        console.print(f"A new server has the cat at tick {cat.animat.tick:,}.")
        train_with_bar(cat, TICKS)
        stage.ask("When is it safe to eat?", QUERY)

        cat.evaluate(LIVES)
        trained = fmean(world.length_queue)
        _random_lives(world)
        console.print(
            f"\nMean life, of at most {LONGEST_LIFE} ticks: the trained cat {trained:.0f}, "
            f"a random cat {fmean(world.length_queue):.0f}."
        )
