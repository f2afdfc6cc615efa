"""`animat run`: training in a Gymnasium environment, with a progress bar."""

from collections.abc import Mapping
from contextlib import ExitStack
from statistics import fmean, pstdev
from typing import Any

import gymnasium
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

import animat_client
import animat_client.worlds
from animat.cli.local import local_server
from animat.errors import Invalid, some
from animat_client.gym import GymAgent, attach

RECENT_EPISODES = 20
NOT_SETTINGS = {"name", "env", "server", "use_action_mask", "sensors", "needs", "actions", "seed", "learner"}

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def parse_settings(pairs: list[str]) -> dict[str, object]:
    """Values stay text, which the server reads as each setting's type."""
    settings: dict[str, object] = {}
    for pair in pairs:
        key, _, value = (part.strip() for part in pair.partition("="))
        if not key or not value or key in NOT_SETTINGS:
            raise Invalid(
                f"--set: expected a learner's setting as KEY=VALUE, such as discount=0.9, got {some([pair])}"
            )
        settings[key] = value
    return settings


def train_with_bar(agent: GymAgent, ticks: int) -> None:
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("{task.fields[recent]}")
    with Progress(*columns, console=console) as bar:
        task = bar.add_task("learning", total=ticks, recent="")

        def show(taken: int, returns: list[float]) -> None:
            if taken % 50 == 0 or taken == ticks:
                recent = f"recent return {fmean(returns[-RECENT_EPISODES:]):.2f}" if returns else ""
                bar.update(task, completed=taken, recent=recent)

        agent.train(ticks, show)


def run(
    env_id: str,
    name: str,
    ticks: int,
    episodes: int,
    options: Mapping[str, Any],
    address: str | None,
    db: str,
    population: str,
) -> None:
    with ExitStack() as stack:
        try:
            env = stack.enter_context(gymnasium.make(env_id))
        except (gymnasium.error.Error, ImportError) as error:
            raise Invalid(f"ENV_ID: {error}") from None
        address = address or stack.enter_context(local_server(db))
        server = stack.enter_context(animat_client.connect(address, population=population))
        with console.status("Opening the animat. The first start after an install compiles the learner."):
            agent = attach(server, name, env, **options)
        animat = agent.animat
        start = f"Resuming {name!r} at tick {animat.tick:,}" if animat.tick else f"New animat {name!r}"
        console.print(f"{start} (learner {animat.learner}, seed {animat.seed})")
        if ticks:
            train_with_bar(agent, ticks)
        if episodes:
            with console.status("Evaluating"):
                returns = agent.evaluate(episodes)
            console.print(
                f"Evaluation at tick {animat.tick:,}: mean return {fmean(returns):.3f} "
                f"(standard deviation {pstdev(returns):.3f}, {episodes} episodes)"
            )
