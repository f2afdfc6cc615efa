"""Who may reach the server, and what their token lets them do."""

import errno
import hashlib
import hmac
import ipaddress
import re
import socket
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import grpc

from animat.errors import Forbidden, Unauthenticated, Unusable, some
from animat_client.channel import POPULATION_NAME, POPULATION_RULE

SHORTEST_TOKEN = 16
_RIGHTS = {"read-only": False, "read-write": True}


class Grant(NamedTuple):
    may_write: bool
    populations: frozenset[str] = frozenset()  # empty means all

    def check(self, population: str) -> None:
        if self.populations and population not in self.populations:
            raise Forbidden(f"the token is not for population {some([population])}")


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


class Tokens:
    """Without a file, everyone may do everything. No message quotes a line of the file, which may hold a token."""

    def __init__(self, path: Path | None) -> None:
        self.required, self._grants = path is not None, dict[bytes, Grant]()
        if path is None:
            return
        try:
            lines = path.read_text("utf-8-sig").splitlines()
        except (OSError, UnicodeDecodeError) as error:
            raise Unusable(
                f"tokens: cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8 text')}"
            ) from None
        for number, line in enumerate(lines, 1):
            if words := re.sub(r"(^|\s)#.*", "", line).split():
                self._add(f"tokens: {path}, line {number}: expected", *words)
        if not self._grants:
            raise Unusable(f"tokens: {path} has none; a line is TOKEN read-only|read-write [POPULATION ...]")

    def _add(self, expected: str, token: str, right: str = "", *populations: str) -> None:
        if not re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", token) or _digest(token) in self._grants:
            raise Unusable(
                f"{expected} first a token of its own, of at least {SHORTEST_TOKEN} printable ASCII characters"
            )
        if right.lower() not in _RIGHTS:
            raise Unusable(f"{expected} read-only or read-write after the token")
        if not all(map(POPULATION_NAME.fullmatch, populations)):
            raise Unusable(f"{expected} populations of {POPULATION_RULE}, with spaces between them")
        self._grants[_digest(token)] = Grant(_RIGHTS[right.lower()], frozenset(populations))

    def grant(self, authorization: object) -> Grant:
        """Takes the value of an Authorization header, if there was one."""
        if not self.required:
            return Grant(may_write=True)
        scheme, _, token = str(authorization or "").partition(" ")
        offered = _digest(token)
        matches = [grant for known, grant in self._grants.items() if hmac.compare_digest(known, offered)]
        if scheme.lower() != "bearer" or not matches:
            raise Unauthenticated("the token is not valid" if authorization else "this server needs a token")
        return matches[0]


class ReflectionGuard(grpc.aio.ServerInterceptor):
    """Reflection needs a token too. AnimatService checks its own calls, and health is open to all."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        try:
            if handler_call_details.method.startswith("/grpc.reflection."):
                self._tokens.grant(dict(handler_call_details.invocation_metadata).get("authorization"))
        except Unauthenticated as refusal:
            message = str(refusal)

            async def refuse(_requests: object, context: Any) -> None:
                await context.abort(grpc.StatusCode.UNAUTHENTICATED, message)

            return grpc.stream_stream_rpc_method_handler(refuse)
        return await continuation(handler_call_details)


class Address(NamedTuple):
    host: str
    port: int
    is_loopback: bool


def free_address(option: str, listen: str) -> Address:
    """gRPC would report any fault here as one vague error, with noise on stderr."""
    host, _, port = listen.rpartition(":")
    if not (host and port.isascii() and port.isdigit() and int(port) < 65536):
        raise Unusable(f"{option}: expected HOST:PORT, such as 127.0.0.1:7420, got {some([listen])}")
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        socket.create_server(found[0][4], family=found[0][0]).close()
    except (OSError, UnicodeError) as error:
        busy = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "the port is in use; stop what holds it or choose another" if busy else error
        raise Unusable(f"{option}: cannot listen on {listen}: {cause}") from None
    return Address(host, int(port), all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found))


@dataclass(frozen=True)
class Exposure:
    """The options that say who can reach a server."""

    listen: str
    tokens: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    behind_proxy: bool = False

    def check(self) -> tuple[Address, Tokens]:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise Unusable("tls: expected both --tls-cert and --tls-key")
        if self.tls_cert:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
                    self.tls_cert, self.tls_key, password=""
                )
            except OSError as error:
                raise Unusable(
                    f"tls: expected a PEM certificate and its key, with no password: {error}"
                ) from None
        address = free_address("listen", self.listen)
        if not address.is_loopback and not (self.tokens and (self.tls_cert or self.behind_proxy)):
            raise Unusable(
                f"listen: {self.listen} can be reached from other machines, so it needs --tokens, and either "
                "--tls-cert and --tls-key or, if a proxy ends TLS, --behind-proxy"
            )
        return address, Tokens(self.tokens)
