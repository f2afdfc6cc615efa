"""The commands that keep, copy and change animats."""

from pathlib import Path
from typing import Annotated, Any

import typer

from animat.cli import output
from animat.cli.options import DEFAULT_DB, Db, Json, Name, Target, parse_pairs, targeted
from animat.errors import Invalid, NotFound, some

File = Annotated[Path, typer.Argument(show_default=False)]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]


def _done(as_json: bool, text: str, **facts: object) -> None:
    output.print_json(facts) if as_json else output.console.print(output.printable(text))


def _check_new(file: Path, force: bool) -> None:
    if file.exists() and not force:
        raise Invalid(f"{file} exists; give --force to replace it")


@targeted
def export(
    target: Target,
    names: Annotated[
        list[str], typer.Argument(metavar="[NAME] FILE", help="Without NAME, the whole population.")
    ],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write an animat, or the whole population at one instant, to one file."""
    *name, file = names
    if len(name) > 1:
        raise Invalid(f"export: expected [NAME] FILE, got {some(names)}")
    _check_new(Path(file), force)
    with target.connect() as server:
        (server.animat(name[0]) if name else server).export(file)
    _done(as_json, f"Exported {repr(name[0]) if name else 'the population'} to {file}", file=file)


@targeted
def import_(
    target: Target,
    file: File,
    name: Annotated[str | None, typer.Option(help="A new name for the file's one animat.")] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Replace the whole population with the file's.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Add an export's animats, all or none."""
    if restore and name:
        raise Invalid("import: expected either --name or --restore, got both")
    if restore and not yes:
        typer.confirm(
            f"Delete every animat of population {target.population!r}, and restore the file's?",
            abort=True,
            err=True,
        )
    with target.connect(create=True) as server:
        names = server.restore(file) if restore else server.import_animats(file, name)
    _done(as_json, f"Imported {some(names)}", names=names)


@targeted
def fork(
    target: Target,
    name: Name,
    copy: Annotated[str, typer.Argument(help="The new animat.", show_default=False)],
    seed: Annotated[
        int | None, typer.Option(help="Without one, the copy goes on as the original would.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Copy an animat under a new name."""
    with target.connect() as server:
        tick = server.animat(name).fork(copy, seed=seed).tick
    _done(as_json, f"Forked {name!r} as {copy!r} at tick {tick:,}", name=copy, tick=tick)


@targeted
def set_(
    target: Target,
    name: Name,
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="The learner's settings.")
    ] = None,
    sensors: Annotated[
        list[str] | None,
        typer.Option(
            "--add-sensor", help="NAME for a flag, NAME=a,b,c for a category, NAME=LOW..HIGH for a number."
        ),
    ] = None,
    actions: Annotated[list[str] | None, typer.Option("--add-action", help="A new action's name.")] = None,
    as_json: Json = False,
) -> None:
    """Change settings, or add sensors and actions. All that was learned stays; adding ends its sessions."""
    if not (settings or sensors or actions):
        raise Invalid("set: expected KEY=VALUE, --add-sensor or --add-action")
    changes, kinds = parse_pairs("settings", settings), dict(map(_sensor, sensors or ()))
    with target.connect() as server:
        animat = server.animat(name)
        if changes:
            animat.set(**changes)
        if kinds or actions:
            animat.add(sensors=kinds, actions=actions or ())
        _done(as_json, f"Changed {name!r}", name=name, settings=animat.settings)


def _sensor(text: str) -> tuple[str, Any]:
    from animat_client import Category, Flag, Number

    name, _, kind = (part.strip() for part in text.partition("="))
    if ".." not in kind:
        return name, Category([value.strip() for value in kind.split(",")]) if kind else Flag()
    try:
        low, high = map(float, kind.split(".."))
    except ValueError:
        raise Invalid(f"--add-sensor: expected NAME=LOW..HIGH, got {some([text])}") from None
    return name, Number(low, high)


@targeted
def delete(target: Target, name: Name, yes: Yes = False, as_json: Json = False) -> None:
    """Delete an animat and all that it has learned. It asks first."""
    with target.connect() as server:
        # From the list, since an animat with damaged rows cannot be opened.
        found = next((summary for summary in server.animats() if summary.name == name), None)
        if found is None:
            raise NotFound(f"population {target.population!r} has no animat {some([name])}")
        if not yes:
            typer.confirm(
                f"Delete {name!r}, which has learned from {found.tick:,} ticks?", abort=True, err=True
            )
        server.delete(name)
    _done(as_json, f"Deleted {name!r}", name=name)


def backup(file: File, force: Force = False, db: Db = DEFAULT_DB) -> None:
    """Copy a SQLite database, even while it is being served. To restore, serve the copy."""
    from animat.storage.reader import Reader
    from animat_client.files import replacing

    reader = Reader(db)
    _check_new(file, force)
    # A server may hold the target, and a log that one left beside it would be mixed into the copy.
    if file.resolve() == reader.path or Path(f"{file.resolve()}-wal").exists():
        raise Invalid(f"backup: {file} is a database that is or was being served; choose another file")
    with replacing(file) as draft:
        reader.back_up(draft)
    _done(False, f"Backed up {reader.name} to {file}")
