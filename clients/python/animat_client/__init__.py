"""The Python client of Animat.

with animat_client.connect("127.0.0.1:7420") as server:
    tom = server.animat("tom", sensors=["fish", "green"], needs=["energy"], actions=["move", "eat"])
    with tom.session() as life:
        action = life.step({"fish", "green"}, {"energy": 0.8})
"""

from animat_client.body import Category, Flag, Need, Number
from animat_client.errors import (
    AnimatError,
    BatchError,
    Conflict,
    Damaged,
    InvalidInput,
    NotFound,
    ServerUnavailable,
)
from animat_client.server import Animat, Server, connect
from animat_client.sessions import Batch, Session

__all__ = [
    "Animat",
    "AnimatError",
    "Batch",
    "BatchError",
    "Category",
    "Conflict",
    "Damaged",
    "Flag",
    "InvalidInput",
    "Need",
    "NotFound",
    "Number",
    "Server",
    "ServerUnavailable",
    "Session",
    "connect",
]
