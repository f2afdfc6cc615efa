"""The commands and their options. Each imports its work only when it runs, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from animat.errors import Refusal

DEFAULT_DB = "animat.db"

app = typer.Typer(
    help="Long-lived learning agents whose knowledge you can read with SQL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Db = Annotated[
    str, typer.Option(envvar="ANIMAT_DB", metavar="PATH_OR_URL", help="A SQLite file or a postgresql:// URL.")
]


@app.command()
def serve(
    db: Db = DEFAULT_DB,
    listen: Annotated[
        str, typer.Option(envvar="ANIMAT_LISTEN", metavar="HOST:PORT", help="Port 0 picks a free one.")
    ] = "127.0.0.1:7420",
    session_idle: Annotated[
        float,
        typer.Option(
            envvar="ANIMAT_SESSION_IDLE", min=0, help="Seconds until an unused, unnamed session expires."
        ),
    ] = 24 * 3600,
    animat_idle: Annotated[
        float,
        typer.Option(
            envvar="ANIMAT_ANIMAT_IDLE", min=0, help="Seconds until an unused animat leaves memory."
        ),
    ] = 600,
    stop_when_unused: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Host animats until SIGTERM or Ctrl-C."""
    import logging

    from animat.api import server
    from animat.cli import local
    from animat.runtime.upkeep import Limits

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    watch = local.stop_when_unused(db) if stop_when_unused else None
    server.serve(db, listen, Limits(session_idle, animat_idle), watch)


@app.command()
def run(
    env_id: Annotated[
        str, typer.Argument(help="A Gymnasium environment, such as FrozenLake-v1 or animat/Cat-v0.")
    ],
    name: Annotated[
        str | None,
        typer.Option(
            envvar="ANIMAT_NAME", help="The animat. An existing one resumes.", show_default="ENV_ID"
        ),
    ] = None,
    ticks: Annotated[
        int, typer.Option(envvar="ANIMAT_TICKS", min=0, help="How many more actions to learn from.")
    ] = 10_000,
    episodes: Annotated[
        int, typer.Option(envvar="ANIMAT_EPISODES", min=0, help="In the final evaluation.")
    ] = 100,
    seed: Annotated[int | None, typer.Option(envvar="ANIMAT_SEED", help="Drawn if omitted.")] = None,
    learner: Annotated[str | None, typer.Option(envvar="ANIMAT_LEARNER", help="For a new animat.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", envvar="ANIMAT_SET", metavar="KEY=VALUE", help="A setting of the learner."),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(envvar="ANIMAT_SERVER", metavar="HOST:PORT", help="Use this server instead of --db."),
    ] = None,
    population: Annotated[
        str, typer.Option(envvar="ANIMAT_POPULATION", help="The animat's namespace.")
    ] = "default",
    db: Db = DEFAULT_DB,
) -> None:
    """Train an animat in a Gymnasium environment, then evaluate it."""
    from animat.cli import training

    options = {**training.parse_settings(settings or []), "seed": seed, "learner": learner}
    training.run(env_id, name or env_id, ticks, episodes, options, server, db, population)


@app.command()
def demo() -> None:
    """Train a cat, kill its server, carry on, and read what it learned."""
    from animat.cli.demo import run_demo

    run_demo()


def main() -> None:
    try:
        app()
    except Exception as error:
        from animat_client import AnimatError

        if not isinstance(error, Refusal | AnimatError):
            raise
        sys.exit(f"animat: {error}")
