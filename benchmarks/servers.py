"""Real servers for tests and benchmarks: Animat's, and a private Postgres cluster."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import sqlalchemy as sa

import animat_client
from animat.cli.local import start_server
from animat.storage.location import parse_location

ANIMAT = [sys.executable, "-m", "animat"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class ServerProcess:
    """`animat serve` on one database. It comes back at the same address after each stop."""

    def __init__(self, db: str, *options: str) -> None:
        self.db, self.options = db, options
        self._log = tempfile.NamedTemporaryFile("r")  # noqa: SIM115 (it lasts as long as this object)
        self.process, self.address = start_server(db, *options, log=Path(self._log.name))
        self.engine = sa.create_engine(parse_location(db), poolclass=sa.NullPool)

    def start(self) -> None:
        self.process, _ = start_server(
            self.db, *self.options, "--listen", self.address, log=Path(self._log.name)
        )

    def log(self) -> str:
        return Path(self._log.name).read_text()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(60)

    def restart(self, how: signal.Signals = signal.SIGKILL) -> None:
        self.stop(how)
        self.start()

    def peak_bytes(self) -> int:
        return 1024 * int(
            re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]
        )

    def connect(self, **options) -> animat_client.Server:
        return animat_client.connect(self.address, **options)

    def sql(self, statement: str, **parameters) -> list[tuple]:
        with self.engine.begin() as connection:
            result = connection.execute(sa.text(statement), parameters)
            return [tuple(row) for row in result] if result.returns_rows else []

    def __enter__(self) -> "ServerProcess":
        return self

    def __exit__(self, *_) -> None:
        self.stop(signal.SIGKILL)


@contextmanager
def inspector(db, *options):
    command = [*ANIMAT, "dashboard", "--db", db, "--listen", "127.0.0.1:0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip().removeprefix("inspector on http://")
        finally:
            process.kill()


def fetch(address, path, **headers):
    connection = HTTPConnection(address, timeout=60)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def postgres_binaries() -> Path | None:
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.data, self.port, self._databases = folder / "data", free_port(), 0
        self._as_user = []
        if os.geteuid() == 0:  # Postgres refuses to run as root
            shutil.chown(folder, "nobody")
            # Not subprocess's `user=`: that runs gRPC's fork handlers, which can crash the child.
            self._as_user = ["setpriv", "--reuid=nobody"]
        self._run("initdb", "--auth=trust", "--username=animat", "--encoding=UTF8", "--locale=C", "--no-sync")

    def _run(self, program: str, *arguments: str) -> None:
        command = [*self._as_user, postgres_binaries() / program, "-D", self.data, *arguments]
        subprocess.run(command, cwd=self.data.parent, check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "-l", str(self.data.parent / "log"), "-o", options)

    def stop(self) -> None:
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self) -> str:
        self._databases += 1
        server = f"postgresql://animat@127.0.0.1:{self.port}"
        engine = sa.create_engine(parse_location(f"{server}/postgres"), poolclass=sa.NullPool)
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql(f"CREATE DATABASE db{self._databases}")
        return f"{server}/db{self._databases}"


@contextmanager
def postgres_cluster() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory() as folder:
        cluster = Postgres(Path(folder))
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
