"""The commands that listen: the server and the web inspector."""

import gc
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from animat.cli.options import DEFAULT_DB, Db, option

Tokens = Annotated[
    Path | None, option("tokens", "A file of lines TOKEN read-only|read-write [POPULATION ...].")
]
TlsCert = Annotated[Path | None, option("tls-cert", "A PEM certificate chain.")]
TlsKey = Annotated[Path | None, option("tls-key", "Its private key.")]
BehindProxy = Annotated[bool, option("behind-proxy", "State that a proxy ends TLS.")]


def serve(
    db: Db = DEFAULT_DB,
    listen: Annotated[
        str, option("listen", "Port 0 picks a free one.", metavar="HOST:PORT")
    ] = "127.0.0.1:7420",
    session_idle: Annotated[
        float, option("session-idle", "Seconds until an unused, unnamed session expires.", min=0)
    ] = 24 * 3600,
    animat_idle: Annotated[
        float, option("animat-idle", "Seconds until an unused animat leaves memory.", min=0)
    ] = 600,
    memory: Annotated[
        float, option("memory", "MiB for animats. Past it, the least recently used leave.", min=0)
    ] = 2048,
    tokens: Tokens = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    behind_proxy: BehindProxy = False,
    monitor: Annotated[
        str | None, option("monitor", "Serve /metrics and /health over HTTP here.", metavar="HOST:PORT")
    ] = None,
    stop_when_unused: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Host animats until SIGTERM or Ctrl-C."""
    gc.disable()  # collecting during the imports would only slow the start
    from animat.api import server
    from animat.api.access import Exposure
    from animat.cli.local import announced
    from animat.runtime.upkeep import Limits

    gc.freeze()
    gc.enable()
    _log_as_json()
    exposure, limits = (
        Exposure(listen, tokens, tls_cert, tls_key, behind_proxy),
        Limits(session_idle, animat_idle, memory * 2**20),
    )
    server.serve(server.Options(db, exposure, limits, monitor), partial(announced, db, stop_when_unused))


def dashboard(
    db: Db = DEFAULT_DB,
    listen: Annotated[
        str,
        typer.Option(envvar="ANIMAT_DASHBOARD_LISTEN", metavar="HOST:PORT", help="Port 0 picks a free one."),
    ] = "127.0.0.1:7421",
    hosts: Annotated[list[str] | None, option("host", "A further name by which browsers reach it.")] = None,
    tokens: Tokens = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    behind_proxy: BehindProxy = False,
) -> None:
    """Serve the web inspector. It only reads the database, beside a server or without one."""
    from animat.api.access import Exposure
    from animat.dashboard import server

    _log_as_json()
    server.serve(db, Exposure(listen, tokens, tls_cert, tls_key, behind_proxy), hosts or [])


def _log_as_json() -> None:
    import logging

    from pythonjsonlogger.json import JsonFormatter

    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter(
            "%(levelname)s %(name)s %(message)s", rename_fields={"levelname": "level"}, timestamp=True
        )
    )
    logging.basicConfig(handlers=[handler])
    logging.getLogger("animat").setLevel(logging.INFO)
