"""The Python client of Animat.

with animat_client.connect("127.0.0.1:7420") as server:
    tom = server.animat("tom", sensors=["fish", "green"], needs=["energy"], actions=["move", "eat"])
    with tom.session() as life:
        action = life.step({"fish", "green"}, {"energy": 0.8})
"""

from animat_client import aio
from animat_client.blocking import Animat, Batch, ExplorerSession, Server, Session, connect
from animat_client.body import Category, Flag, Need, Number
from animat_client.errors import (
    AccessDenied,
    AnimatError,
    BatchError,
    Conflict,
    Damaged,
    InvalidInput,
    NotFound,
    ServerUnavailable,
)
from animat_client.explanations import Explanation
from animat_client.explorer import Action, Route

__all__ = [
    "AccessDenied",
    "Action",
    "Animat",
    "AnimatError",
    "Batch",
    "BatchError",
    "Category",
    "Conflict",
    "Damaged",
    "Explanation",
    "ExplorerSession",
    "Flag",
    "InvalidInput",
    "Need",
    "NotFound",
    "Number",
    "Route",
    "Server",
    "ServerUnavailable",
    "Session",
    "aio",
    "connect",
]
