"""The inspector's process, and who may see its pages."""

import base64
import binascii
import ipaddress
import re
import socket
from collections.abc import Awaitable, Callable, Sequence
from importlib.resources import files

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles

from animat.api.access import Exposure, Tokens
from animat.dashboard import pages
from animat.errors import Forbidden, NotFound, Refusal, Unauthenticated, Unusable
from animat.storage.reader import Reader

HEADERS = {
    # Plotly writes inline styles. Nothing may be fetched from, or sent to, any other place.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
_STATUSES = {NotFound: 404, Forbidden: 403, Unusable: 503}


def _as_bearer(authorization: str | None) -> str | None:
    """A browser sends the token as the password of basic authentication."""
    scheme, _, credentials = (authorization or "").partition(" ")
    if scheme.lower() != "basic":
        return authorization
    try:
        return f"Bearer {base64.b64decode(credentials).decode().partition(':')[2]}"
    except (binascii.Error, ValueError):
        return authorization


def _is_known(host: str, names: Sequence[str]) -> bool:
    """A foreign name could be one that its owner has pointed here, to read these pages. An address cannot."""
    name = re.sub(r":\d+$", "", host).strip("[]").lower()
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name in names
    return True


def make_app(reader: Reader, tokens: Tokens, hosts: Sequence[str]) -> FastAPI:
    app, names = FastAPI(openapi_url=None), ["localhost", *(host.lower() for host in hosts)]
    app.state.reader = reader

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        if not _is_known(request.headers.get("host", ""), names):
            return PlainTextResponse("This is not one of the inspector's names; add it with --host.", 400)
        try:
            request.state.grant = tokens.grant(_as_bearer(request.headers.get("authorization")))
        except Unauthenticated as refusal:
            return PlainTextResponse(
                f"{refusal}; give it as the password", 401, {"WWW-Authenticate": 'Basic realm="Animat"'}
            )
        response = await call_next(request)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(Refusal)
    def refuse(request: Request, refusal: Refusal) -> Response:
        return pages.render(request, "error.html", _STATUSES.get(type(refusal), 400), message=str(refusal))

    @app.get("/static/plotly.js")
    def plotly() -> Response:
        return FileResponse(str(files("plotly") / "package_data" / "plotly.min.js"))

    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    app.include_router(pages.router)
    return app


def serve(db: str, exposure: Exposure, hosts: Sequence[str]) -> None:
    address, tokens = exposure.check()
    app, host = make_app(Reader(db), tokens, [address.host, *hosts]), address.host.strip("[]")
    with socket.create_server(
        (host, address.port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
    ) as listener:
        print(
            f"inspector on http{'s' * bool(exposure.tls_cert)}://{address.host}:{listener.getsockname()[1]}",
            flush=True,
        )
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            ssl_certfile=exposure.tls_cert,
            ssl_keyfile=exposure.tls_key,
        )
        uvicorn.Server(config).run([listener])
