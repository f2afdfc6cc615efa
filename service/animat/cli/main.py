"""The commands. Each imports its work only when it runs, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from animat.cli import inspecting, managing, output, serving
from animat.cli.options import Target, option, parse_pairs, targeted
from animat.errors import Refusal

app = typer.Typer(
    help="Long-lived learning agents whose knowledge you can read with SQL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
demo = typer.Typer(
    help="See it work. Without a subcommand: train a cat, kill its server, carry on, and read what it learned."
)


@targeted
def run(
    target: Target,
    env_id: Annotated[
        str, typer.Argument(help="A Gymnasium environment, such as FrozenLake-v1 or animat/Cat-v0.")
    ],
    name: Annotated[
        str | None, option("name", "The animat. An existing one resumes.", show_default="ENV_ID")
    ] = None,
    ticks: Annotated[int, option("ticks", "How many more actions to learn from.", min=0)] = 10_000,
    episodes: Annotated[int, option("episodes", "In each evaluation.", min=0)] = 100,
    eval_every: Annotated[
        int | None, option("eval-every", "Also evaluate after each this many ticks.", min=1)
    ] = None,
    seed: Annotated[int | None, option("seed", "Drawn if omitted.")] = None,
    learner: Annotated[str | None, option("learner", "For a new animat.")] = None,
    settings: Annotated[
        list[str] | None, option("set", "A setting of the learner.", metavar="KEY=VALUE")
    ] = None,
) -> None:
    """Train an animat in a Gymnasium environment, then evaluate it."""
    from animat.cli import training

    schedule = training.Schedule(ticks, episodes, eval_every)
    training.run(target, env_id, name or env_id, schedule, parse_pairs("--set", settings), seed, learner)


@demo.callback(invoke_without_command=True)
def cat(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        from animat.cli.demos.cat import run_demo

        run_demo()


@demo.command()
def explorer(
    learn_on: Annotated[
        str | None, typer.Option(metavar="FILE", help="A map of #, . and G to learn on.")
    ] = None,
) -> None:
    """Learn places on one map, restart the server, and follow a route on another."""
    from animat.cli.demos.explorer import run_demo

    run_demo(learn_on)


@demo.command()
def meadow(
    steps: Annotated[int, typer.Option(min=3, help="Of the world.")] = 2400,
    clients: Annotated[int, typer.Option(min=1, max=9, help="Processes, each with a herd.")] = 3,
) -> None:
    """Herds compete for food and water, while their clients and the server are killed and rejoin."""
    from animat.cli.demos.meadow import run_demo

    run_demo(steps, clients)


for panel, commands in {
    "Run": (serving.serve, run),
    "Inspect": (
        inspecting.list_,
        inspecting.show,
        inspecting.concepts,
        inspecting.explain,
        inspecting.sql,
        inspecting.history,
        serving.dashboard,
    ),
    "Keep and change": (
        managing.export,
        managing.import_,
        managing.fork,
        managing.set_,
        managing.delete,
        managing.backup,
    ),
}.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)
app.add_typer(demo, name="demo", rich_help_panel="Run")


def main() -> None:
    try:
        app()
    except Exception as error:
        from animat_client import AnimatError

        if not isinstance(error, Refusal | AnimatError):
            raise
        sys.exit(f"animat: {output.printable(str(error))}")
