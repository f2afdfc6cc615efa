"""Where errors become statuses."""

import logging

import grpc

from animat.errors import (
    Conflict,
    Damaged,
    Forbidden,
    Invalid,
    NotFound,
    OutOfSequence,
    Refusal,
    TooNew,
    Unauthenticated,
    Unavailable,
)
from animat_proto import animat_pb2 as pb

MAX_MESSAGE_BYTES = 2000  # percent-encoding can triple it, and gRPC may drop a status over 8 KiB

_CALL_STATUSES = {
    Invalid: grpc.StatusCode.INVALID_ARGUMENT,
    NotFound: grpc.StatusCode.NOT_FOUND,
    Conflict: grpc.StatusCode.FAILED_PRECONDITION,
    TooNew: grpc.StatusCode.FAILED_PRECONDITION,
    Damaged: grpc.StatusCode.DATA_LOSS,
    Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    Unavailable: grpc.StatusCode.UNAVAILABLE,
}
_TICK_CODES = {
    Invalid: pb.ERROR_CODE_INVALID,
    TooNew: pb.ERROR_CODE_INVALID,  # nothing changed, and the sequence number is still free
    NotFound: pb.ERROR_CODE_NO_SESSION,
    OutOfSequence: pb.ERROR_CODE_SEQUENCE,
    Damaged: pb.ERROR_CODE_DAMAGED,
}

log = logging.getLogger(__name__)


def _brief(error: Exception) -> str:
    return str(error).encode(errors="replace")[:MAX_MESSAGE_BYTES].decode(errors="ignore")


def call_status(error: Exception) -> tuple[grpc.StatusCode, str]:
    if isinstance(error, Refusal):
        return _CALL_STATUSES[type(error)], _brief(error)
    log.error("a call failed unexpectedly", exc_info=error)
    return grpc.StatusCode.INTERNAL, "an internal fault, which the server's log describes"


def tick_error(refusal: Refusal) -> pb.Error:
    return pb.Error(code=_TICK_CODES[type(refusal)], message=_brief(refusal))
