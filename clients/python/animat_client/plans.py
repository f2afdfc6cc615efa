"""The client's logic does no input or output itself, so that the blocking and the asyncio client can share it.

A plan is a generator. It yields what it needs from the server, is sent the response, and returns its result.
"""

from collections.abc import Callable, Generator, Iterator
from typing import IO, Any, NamedTuple, TypeVar

from animat_proto import animat_pb2 as pb

Result = TypeVar("Result")


class Call(NamedTuple):
    method: str
    request: Any
    patient: bool = True  # whether to wait for a server that is away


class Download(NamedTuple):
    request: pb.ExportAnimatsRequest
    file: IO[bytes]

    def restart(self) -> None:
        self.file.seek(0)
        self.file.truncate()


class Upload(NamedTuple):
    pieces: Callable[[], Iterator[pb.ImportAnimatsRequest]]


Effect = pb.StreamStepsRequest | Call | Download | Upload
Plan = Generator[Effect, Any, Result]
