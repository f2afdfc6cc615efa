"""Export files, on their way from and to the server."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from animat_client.errors import InvalidInput
from animat_client.plans import Download, Plan, Upload
from animat_proto import animat_pb2 as pb

PIECE_BYTES = 1 << 20
MAX_BYTES = 1 << 30

FilePath = str | PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only when it is whole and on disk."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InvalidInput(f"{path}: expected the name of an ordinary file")
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.touch()
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def download(animat_id: int, path: FilePath) -> Plan[None]:
    with replacing(path) as draft, draft.open("wb") as file:
        yield Download(pb.ExportAnimatsRequest(animat_id=animat_id), file)


def upload(first: pb.ImportAnimatsRequest, path: FilePath) -> Plan[list[str]]:
    try:
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise InvalidInput(f"{path}: expected at most {MAX_BYTES >> 20} MiB")
            data = file.read(MAX_BYTES)
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None

    def pieces() -> Iterator[pb.ImportAnimatsRequest]:
        yield first
        for start in range(0, len(data), PIECE_BYTES):
            yield pb.ImportAnimatsRequest(data=data[start : start + PIECE_BYTES])

    return list((yield Upload(pieces)).names)
