"""The commands that show what animats know."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from animat.cli import output
from animat.cli.options import (
    DEFAULT_DB,
    Db,
    Json,
    Limit,
    Name,
    Offset,
    Population,
    Target,
    option,
    parse_pairs,
    targeted,
)
from animat.errors import Invalid, NotFound, parse_number, some

if TYPE_CHECKING:
    import animat_client

MOTIVES = {
    "best": "it is the best",
    "exploration": "it was exploring",
    "tie": "it draws among the actions within their margin of the best, which it cannot tell apart",
}


@targeted
def list_(target: Target, limit: Limit = 100, offset: Offset = 0, as_json: Json = False) -> None:
    """List the animats, oldest first."""
    with target.connect() as server:
        output.print_rows(
            ["name", "learner", "tick"], server.animats()[offset : offset + limit + 1], limit, as_json
        )


@targeted
def show(target: Target, name: Name, as_json: Json = False) -> None:
    """Show an animat's body and settings."""
    with target.connect() as server:
        animat = server.animat(name)
        facts = {"name": name, "learner": animat.learner, "seed": animat.seed, "tick": animat.tick}
        sensors = {
            sensor: {"kind": type(kind).__name__.lower(), **asdict(kind)}
            for sensor, kind in animat.sensors.items()
        }
        needs, settings = {need: asdict(kind) for need, kind in animat.needs.items()}, animat.settings
    if as_json:
        output.print_json(
            facts | {"sensors": sensors, "needs": needs, "actions": animat.actions, "settings": settings}
        )
        return
    names: dict[str, Any] = {"sensors": sensors, "needs": needs, "actions": animat.actions}
    output.print_table(
        ["property", "value"],
        [*facts.items(), *((part, some(own, 20)) for part, own in names.items()), *settings.items()],
    )


def concepts(
    name: Name,
    containing: Annotated[str, typer.Option(help="Only concepts with this in their text.")] = "",
    limit: Limit = 30,
    offset: Offset = 0,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    population: Population = "default",
) -> None:
    """List an animat's concepts with the best action for each, the most used first."""
    from animat.storage.catalogue import Catalogue
    from animat.storage.reader import Reader

    catalogue = Catalogue(Reader(db), population)
    if (animat := catalogue.animat(name)) is None:
        raise NotFound(f"population {some([population])} has no animat {some([name])}")
    if animat["learner"] == "explorer":
        rows = catalogue.view("explorer_concepts", name, limit + 1, offset)
    else:
        rows = catalogue.rules(name, containing, "visits", limit + 1, offset)
    output.print_rows(
        list(rows[0]) if rows else ["concept"], [list(row.values()) for row in rows], limit, as_json
    )


@targeted
def explain(
    target: Target,
    name: Name,
    sensors: Annotated[
        list[str] | None,
        typer.Argument(help="Each flag that is on, and SENSOR=VALUE for others. The rest are off or absent."),
    ] = None,
    needs: Annotated[
        list[str] | None, typer.Option("--need", metavar="NEED=LEVEL", help="The rest are at their best.")
    ] = None,
    session: Annotated[
        str | None, typer.Option(help="Explain this named session's last action instead.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say what an animat would do at an observation, and why."""
    with target.connect() as server:
        animat = server.animat(name)
        if session and (sensors or needs):
            raise Invalid("explain: expected either an observation or --session, got both")
        if session:
            why = animat.explain(session=session)
        else:
            stated = {need: parse_number(need, level) for need, level in parse_pairs("--need", needs).items()}
            why = animat.explain(
                _observation(animat, sensors or []),
                {n: kind.best for n, kind in animat.needs.items()} | stated,
            )
    if as_json:
        output.print_json(asdict(why) | {"explored": why.explored})
        return
    decided = f"; the need {why.deciding_need!r} decided" if len(why.needs) > 1 else ""
    output.console.print(
        output.printable(f"It chooses {why.action!r}: {MOTIVES[why.motive]}{decided}.") + "\n"
    )
    ranked = sorted(why.utility, key=lambda action: -why.utility[action])
    scores = {"utility": why.utility} | ({"margin": why.margin} if why.motive == "tie" else {})
    output.print_table(
        ["action", *scores, *(f"{what} for {need}" for need in why.needs for what in ("Q", "goodness"))],
        [
            [
                a,
                *(own[a] for own in scores.values()),
                *(v[a] for need in why.needs.values() for v in (need.q, need.goodness)),
            ]
            for a in ranked
        ],
    )
    output.console.print()
    output.print_table(
        ["top-active concept", "weight", "need", f"Q of {why.action}", "visits", "positive", "negative"],
        [
            [c.text, c.weight, need, *asdict(own[why.action]).values()]
            for c in why.concepts
            for need, own in c.values.items()
        ],
    )


def _observation(animat: "animat_client.Animat", words: list[str]) -> dict[str, Any]:
    from animat_client import Category, Number

    observation: dict[str, Any] = dict.fromkeys(animat.sensors)
    for word in words:
        # A name may itself hold an equals sign.
        name = max(
            (s for s in animat.sensors if word == s or word.startswith(f"{s}=")), key=len, default=word
        )
        kind, value = animat.sensors.get(name), word[len(name) + 1 :]
        if isinstance(kind, Number | Category):
            observation[name] = parse_number(name, value) if isinstance(kind, Number) else value
        else:
            observation[name] = {"": True, "1": True, "true": True, "0": False, "false": False}.get(
                value.lower(), value
            )
    return observation


def sql(
    statement: Annotated[str, typer.Argument(help="One statement.", show_default=False)],
    limit: Limit = 1000,
    as_json: Json = False,
    seconds: Annotated[float, option("seconds", "How long it may take.", min=0.01, max=86_400)] = 30,
    db: Db = DEFAULT_DB,
) -> None:
    """Run a query. The database is opened read-only."""
    from animat.storage.reader import Reader

    output.print_rows(*Reader(db, seconds).query(statement, limit + 1), limit, as_json)


@targeted
def history(target: Target, name: Name, as_json: Json = False) -> None:
    """Print the steps that an animat remembers as CSV, oldest first."""
    with target.connect() as server:
        animat = server.animat(name)
        steps = animat.history()
    if as_json:
        output.print_json([step._asdict() for step in steps])
        return
    header = [
        "before",
        "action",
        *([f"reward for {need}" for need in animat.needs] or ["reward"]),
        "after",
        "terminated",
    ]
    rows = (
        ["; ".join(s.before), s.action, *s.rewards.values(), "; ".join(s.after), int(s.terminated)]
        for s in steps
    )
    output.print_csv([header, *rows])
