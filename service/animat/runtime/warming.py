"""Compiling a learner's kernels, or loading them from disk, before a real tick needs them on the event loop."""

from functools import cache
from typing import Any

import msgspec
import numpy as np

from animat.learning.body import Body, Sensor
from animat.learning.interface import Cue, Guided, Learner
from animat.learning.registry import LEARNERS
from animat.runtime.admission import Columns
from animat.runtime.cohort import Cohort
from animat.runtime.explaining import explain_observation
from animat.runtime.live import LiveAnimat
from animat.storage.shelf import Record

TICKS = 400
BODY = Body(tuple(Sensor(name) for name in "abcdefgh"), (), ("on", "back", "guess"))
SETTINGS = {"capacity": 256, "moves": {"on": (1, 0), "back": (-1, 0)}, "places": ["a"], "ask": False}


@cache
def warm_up(kind: type[Learner[Any]]) -> None:
    """Lives a short life with a throw-away animat. It blocks, the first time after an install for about a minute."""
    settings = kind.settings_type.parse(
        {k: v for k, v in SETTINGS.items() if k in kind.settings_type.model_fields}
    )
    animat = LiveAnimat(Record(0, "", kind.name, kind.version, 0), kind(BODY, settings, 0))
    cohort = Cohort([(animat.new_session(1, None, learns), animat) for learns in (True, False)])
    chance, cues = (
        np.random.default_rng(0),
        msgspec.msgpack.encode([Cue(feasible=True)] * 2) * issubclass(kind, Guided),
    )
    for tick in range(1, TICKS):
        sequences, rewards = np.full(2, tick).tobytes(), chance.normal(size=2).tobytes()
        cohort.run_to_the_end(
            Columns(bytes(16), sequences, chance.bytes(2), b"", b"", rewards, b"", b"", b"", cues)
        )
    explain_observation(animat, Columns(b"", b"", bytes(1), *[b""] * 7))
    animat.snapshot()


if __name__ == "__main__":
    for learner in LEARNERS.values():
        warm_up(learner)
