"""A server for commands that were given a database and no server.

The first such command starts one in the background, and later ones join it. Each holds a lease, a locked
file that its death unlocks too. The server stops when no lease is held, so no command depends on another.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import platformdirs

from animat.errors import Unusable
from animat.storage.location import address_path, lock_path, parse_location, sqlite_path

READY = "listening on "
POLL_SECONDS = 0.05
STOP_SECONDS = 30


def start_server(
    db: str, *options: str, detached: bool = False, log: Path | None = None
) -> tuple[subprocess.Popen[str], str]:
    """Starts `animat serve` on a free port, unless the options name one. Returns it and its address."""
    with log.open("a+") if log else tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "animat", "serve", "--listen", "127.0.0.1:0", *options],
            env=os.environ | {"ANIMAT_DB": db},  # not an argument, since a URL may hold a password
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            start_new_session=detached,
        )
        assert process.stdout
        with process.stdout:
            line = process.stdout.readline()
        if not line.startswith(READY):
            process.wait()
            errors.seek(0)
            raise Unusable(errors.read().strip().rpartition("animat: ")[2])
    return process, line.removeprefix(READY).strip()


def _is_held(path: Path) -> bool:
    try:
        with filelock.FileLock(path, timeout=0):
            return False
    except filelock.Timeout:
        return True


class _Meeting:
    """The files through which a database's commands and its background server find each other."""

    def __init__(self, db: str) -> None:
        url = parse_location(db)
        key = hashlib.sha256(url.render_as_string().encode()).hexdigest()[:16]
        self.folder = platformdirs.user_cache_path("animat") / "servers" / key
        self.folder.mkdir(parents=True, exist_ok=True)
        self.door = filelock.FileLock(self.folder / "door")  # held to join, to start a server or to stop one
        self.sqlite = sqlite_path(url)
        self.server_lock = lock_path(self.sqlite) if self.sqlite else self.folder / "server"
        self.address = address_path(self.sqlite) if self.sqlite else self.folder / "address"

    def has_users(self) -> bool:
        for lease in self.folder.glob("*.lease"):
            if _is_held(lease):
                return True
            lease.unlink(missing_ok=True)
        return False

    def running_server(self) -> str | None:
        # A server that is starting or stopping holds the lock but has no address.
        while self.server_lock.exists() and _is_held(self.server_lock):
            with suppress(FileNotFoundError):
                if address := self.address.read_text():
                    return address
            time.sleep(POLL_SECONDS)
        return None


@contextmanager
def local_server(db: str) -> Iterator[str]:
    """The address of a server for this database, for as long as the block runs."""
    meeting, started = _Meeting(db), None
    lease = filelock.FileLock(meeting.folder / f"{os.getpid()}.lease")
    with meeting.door:
        lease.acquire()
        if (address := meeting.running_server()) is None:
            started, address = start_server(db, "--stop-when-unused", detached=True)
    try:
        yield address
    finally:
        with meeting.door:
            lease.release()
            last = not meeting.has_users()
        if started and last:
            with suppress(subprocess.TimeoutExpired):  # another command may have joined just now
                started.wait(STOP_SECONDS)


def running_server(db: str) -> str | None:
    """The address of a server on this machine that is using this database."""
    return _Meeting(db).running_server()


@contextmanager
def announced(db: str, until_unused: bool, address: str, stop: Callable[[], object]) -> Iterator[None]:
    """For a server: lets commands find it. A background server stops once no command holds a lease."""
    with ExitStack() as stack:
        # Failing is fine: a server may have no writable cache, or share its Postgres with another here.
        with suppress(OSError):
            meeting = _Meeting(db)
            if not meeting.sqlite:  # a SQLite server took this lock as it opened the file
                stack.enter_context(filelock.FileLock(meeting.server_lock, timeout=0))
            meeting.address.write_text(address)
            stack.callback(meeting.address.unlink, missing_ok=True)
            if until_unused:
                threading.Thread(target=_stop_when_unused, args=[meeting, stop], daemon=True).start()
        print(f"{READY}{address}", flush=True)
        yield


def _stop_when_unused(meeting: _Meeting, stop: Callable[[], object]) -> None:
    while True:
        with meeting.door:
            if not meeting.has_users():
                meeting.address.unlink(missing_ok=True)
                stop()
                return
        time.sleep(4 * POLL_SECONDS)
