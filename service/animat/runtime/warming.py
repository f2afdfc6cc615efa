"""Compiling a learner's kernels, or loading them from disk, before a real tick needs them on the event loop."""

from concurrent.futures import wait
from functools import cache
from typing import Any

import numpy as np

from animat.learning.body import Body, Sensor
from animat.learning.interface import Learner
from animat.runtime.admission import Columns
from animat.runtime.cohort import Answers, Cohort
from animat.runtime.live import LiveAnimat
from animat.storage.store import Record

TICKS = 150
BODY = Body(tuple(Sensor(name) for name in "abcdefgh"), (), ("x", "y"))


@cache
def warm_up(kind: type[Learner[Any]]) -> None:
    """Lives a short life with a throw-away animat. It blocks, the first time after an install for about a minute."""
    animat = LiveAnimat(Record(0, "", kind.name, kind.version, 0), kind(BODY, kind.settings_type(), 0))
    cohort = Cohort([(animat.new_session(1, None, learns), animat) for learns in (True, False)])
    chance = np.random.default_rng(0)
    for tick in range(1, TICKS):
        sequences, rewards = np.full(2, tick).tobytes(), chance.normal(size=2).tobytes()
        columns, answers = (
            Columns(bytes(16), sequences, chance.bytes(2), b"", b"", rewards, b"", b""),
            Answers.pending(2),
        )
        while awaited := cohort.run(columns, answers)[1]:
            wait(awaited)
    animat.snapshot()
