"""A session's state as bytes: the same in `animat_session` as in the hands of an evaluating client.

It is a header, then the int64s that admission.py describes, from SEQUENCE on. A client's may end in padding.
Format 1 had no header and was written only by version 1 of each learner. It began with its sequence number,
which is never negative, and the database held it behind the number 1.
"""

import struct
from typing import Any

import numpy as np

from animat.errors import TooNew
from animat.learning.interface import Learner
from animat.learning.kernels import Array
from animat.learning.tables import require

FORMAT = 2
_MARK = b"session\xff"  # negative as an int64, so it is no sequence number
_HEADER = struct.Struct("<8sII")  # the mark, the format, and the version of the learner that wrote it
_STORED_IN_FORMAT_1 = (1).to_bytes(8, "little")
HEADER_WORDS = _HEADER.size // 8


def header(learner: Learner[Any]) -> bytes:
    return _HEADER.pack(_MARK, FORMAT, learner.version)


def from_row(stored: bytes) -> bytes:
    """A stored state, as a client would hold it."""
    require(stored.startswith((_MARK, _STORED_IN_FORMAT_1)), "a session in a known format")
    return stored.removeprefix(_STORED_IN_FORMAT_1)


def unpack(packed: bytes, learner: Learner[Any], memory_at: int, what: str) -> Array:
    """The int64s, of which those from `memory_at` on are the learner's memory, brought up to its version.

    Raises TooNew, which calls the state `what`, or ValueError.
    """
    version = 1
    if packed.startswith(_MARK):
        require(len(packed) >= _HEADER.size, "a session's whole header")
        (_, written_as, version), packed = _HEADER.unpack_from(packed), packed[_HEADER.size :]
        if written_as > FORMAT:
            raise TooNew.of(what, f"format {written_as}")
        if version > learner.version:
            raise TooNew.of(what, f"version {version} of the {learner.name} learner")
        require(written_as == FORMAT and version >= 1, "a session in a known format")
    words = np.frombuffer(packed, np.int64, len(packed) // 8)
    if version == learner.version:
        return words
    return np.concatenate([words[:memory_at], learner.upgrade_memory(words[memory_at:].copy(), version)])
