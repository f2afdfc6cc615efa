"""`animat run`: training in a Gymnasium environment, with a progress bar."""

from collections.abc import Mapping
from contextlib import ExitStack
from statistics import fmean, pstdev
from typing import Any, NamedTuple

import gymnasium
from rich.progress import MofNCompleteColumn, Progress, TextColumn

import animat_client.worlds  # noqa: F401 (registers the worlds)
from animat.cli.options import Target
from animat.cli.output import console
from animat.errors import Invalid, some
from animat_client.gym import GymAgent, attach

OPENING = "Opening the animat. The first start after an install compiles the learner."
RECENT_EPISODES = 20
NOT_SETTINGS = {"name", "env", "server", "use_action_mask", "sensors", "needs", "actions", "seed", "learner"}


class Schedule(NamedTuple):
    ticks: int
    episodes: int  # of each evaluation
    eval_every: int | None


def train_with_bar(agent: GymAgent, ticks: int) -> None:
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("{task.fields[recent]}")
    with Progress(*columns, console=console) as bar:
        task = bar.add_task("learning", total=ticks, recent="")

        def show(taken: int, returns: list[float]) -> None:
            if taken % 50 == 0 or taken == ticks:
                recent = f"recent return {fmean(returns[-RECENT_EPISODES:]):.2f}" if returns else ""
                bar.update(task, completed=taken, recent=recent)

        agent.train(ticks, show)


def _evaluate(agent: GymAgent, episodes: int) -> None:
    with console.status("Evaluating"):
        returns = agent.evaluate(episodes)
    agent.animat.record_score(returns)
    console.print(
        f"Evaluation at tick {agent.animat.tick:,}: mean return {fmean(returns):.3f} "
        f"(standard deviation {pstdev(returns):.3f}, {episodes} episodes)"
    )


def run(
    target: Target,
    env_id: str,
    name: str,
    schedule: Schedule,
    settings: Mapping[str, Any],
    seed: int | None,
    learner: str | None,
) -> None:
    """Settings stay text, which the server reads as each one's type."""
    if wrong := sorted(NOT_SETTINGS & settings.keys()):
        raise Invalid(f"--set: expected a learner's setting, such as discount=0.9, got {some(wrong)}")
    with ExitStack() as stack:
        try:
            env = stack.enter_context(gymnasium.make(env_id))
        except (gymnasium.error.Error, ImportError) as error:
            raise Invalid(f"ENV_ID: {error}") from None
        server = stack.enter_context(target.connect(create=True))
        with console.status(OPENING):
            agent = attach(server, name, env, seed=seed, learner=learner, **settings)
        animat, (ticks, episodes, every) = agent.animat, schedule
        start = f"Resuming {name!r} at tick {animat.tick:,}" if animat.tick else f"New animat {name!r}"
        console.print(f"{start} (learner {animat.learner}, seed {animat.seed})")
        for done in range(0, max(1, ticks), every or max(1, ticks)):
            if ticks:
                train_with_bar(agent, min(every or ticks, ticks - done))
            if episodes:
                _evaluate(agent, episodes)
