"""`animat demo`: a cat learns, its server is killed, and the cat carries on."""

import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import fmean

import gymnasium
from gymnasium.wrappers import RecordEpisodeStatistics
from rich.table import Table

import animat_client
from animat.cli.local import start_server
from animat.cli.training import console, train_with_bar
from animat_client.gym import attach

TICKS = 3000  # before the kill, and again after it
LIVES = 30
LONGEST_LIFE = 200
QUERY = """SELECT concept, round(q, 2) AS q, positive, negative
FROM concept_values
WHERE animat = 'tom' AND action = 'eat' AND negative = 0
ORDER BY positive DESC, length(concept) LIMIT 5"""


def _stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    process.wait()


def _random_lives(world: RecordEpisodeStatistics) -> None:
    world.reset(seed=0)
    world.action_space.seed(0)
    for _ in range(LIVES):
        world.reset()
        while not any(world.step(world.action_space.sample())[2:4]):
            pass


def _show_knowledge(db: Path) -> None:
    with closing(sqlite3.connect(f"{db.as_uri()}?mode=ro", uri=True)) as connection:
        cursor = connection.execute(QUERY)
        table = Table(*(column[0] for column in cursor.description))
        for row in cursor:
            table.add_row(*map(str, row))
    console.print(f"\nWhen is it safe to eat? Ask the database:\n\n{QUERY};\n")
    console.print(table)


def run_demo() -> None:
    world = RecordEpisodeStatistics(gymnasium.make("animat/Cat-v0", max_episode_steps=LONGEST_LIFE), LIVES)
    console.print("A cat must find fish, and eat only under the green light. 32 other lights mean nothing.")
    with ExitStack() as stack:
        db = Path(stack.enter_context(tempfile.TemporaryDirectory()), "demo.db")
        with console.status("Starting a server. The first start after an install compiles the learner."):
            first, address = start_server(str(db))
            stack.callback(_stop, first)
            server = stack.enter_context(animat_client.connect(address))
            cat = attach(server, "tom", world, seed=1, discount=0.9)
        train_with_bar(cat, TICKS)

        console.print(f"Killing the server at tick {cat.animat.tick:,}, with no chance to save.")
        first.kill()
        first.wait()
        stack.callback(_stop, start_server(str(db), "--listen", address)[0])
        console.print(f"A new server has the cat at tick {cat.animat.tick:,}.")
        train_with_bar(cat, TICKS)
        _show_knowledge(db)

        cat.evaluate(LIVES)
        trained = fmean(world.length_queue)
        _random_lives(world)
        console.print(
            f"\nMean life, of at most {LONGEST_LIFE} ticks: the trained cat {trained:.0f}, "
            f"a random cat {fmean(world.length_queue):.0f}."
        )
