"""The options that several commands share. Each also reads ANIMAT_<OPTION>."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import animat_client

DEFAULT_DB = "animat.db"


def option(name: str, help: str, **details: Any) -> Any:
    return typer.Option(f"--{name}", envvar=f"ANIMAT_{name.upper().replace('-', '_')}", help=help, **details)


Db = Annotated[str, option("db", "A SQLite file or a postgresql:// URL.", metavar="PATH_OR_URL")]
Population = Annotated[str, option("population", "The animats' namespace.")]
Name = Annotated[str, typer.Argument(help="The animat.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="The most rows to show.")]
Offset = Annotated[int, typer.Option(min=0, max=10**12, help="How many rows to pass over.")]


@dataclass
class Target:
    """Where a command's animats are."""

    db: Db = DEFAULT_DB
    server: Annotated[
        str | None, option("server", "Use this server instead of --db.", metavar="HOST:PORT")
    ] = None
    population: Population = "default"
    token: Annotated[str | None, option("token", "If the server wants one.")] = None
    tls: Annotated[
        str | None, option("tls", "on, off, or a certificate to trust.", show_default="off on loopback")
    ] = None

    @contextmanager
    def connect(self, create: bool = False) -> Iterator["animat_client.Server"]:
        """Without --server, it joins the database's server or starts one. Only `create` may make a new file."""
        import animat_client
        from animat.cli.local import local_server
        from animat.storage.location import existing_location

        with ExitStack() as stack:
            if not self.server and not create:
                existing_location(self.db)
            address = self.server or stack.enter_context(local_server(self.db))
            tls = self.tls and {"on": True, "off": False}.get(self.tls.lower(), self.tls)
            options: dict[str, Any] = {"population": self.population, "token": self.token, "tls": tls}
            yield stack.enter_context(
                animat_client.connect(address, retry_for=30 if create else 5, **options)
            )


def targeted(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of Target, in place of its first parameter."""
    own, shared = list(signature(command).parameters.values())[1:], signature(Target).parameters

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        command(Target(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (*own, *shared.values())]
    with_options.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def parse_pairs(what: str, pairs: list[str] | None) -> dict[str, str]:
    from animat.errors import Invalid, some

    parsed = [[part.strip() for part in pair.partition("=")] for pair in pairs or ()]
    for key, _, value in parsed:
        if not key or not value:
            raise Invalid(f"{what}: expected KEY=VALUE, got {some([key or value])}")
    return {key: value for key, _, value in parsed}
