"""An animat in this process: the server's own code for a tick, without gRPC and SQL.

It takes the same actions as one in a server, which a test checks, and makes long experiments quick.
"""

from concurrent.futures import wait
from itertools import count

import numpy as np

from animat.api.messages import decode_body
from animat.learning.registry import DEFAULT_LEARNER, learner_named
from animat.runtime.admission import Columns
from animat.runtime.cohort import Answers, Cohort
from animat.runtime.live import LiveAnimat
from animat.storage.store import Record
from animat_client.body import encode_body
from animat_client.packing import Packer
from animat_proto import animat_pb2 as pb


class Embedded:
    def __init__(self, sensors, actions, needs=(), learner=DEFAULT_LEARNER, seed=1, **settings) -> None:
        body, kind = encode_body(sensors, needs, actions), learner_named(learner)
        self.learner = kind(decode_body(body), kind.settings_type.parse(settings), seed)
        self.live = LiveAnimat(Record(1, "embedded", kind.name, kind.version, seed), self.learner)
        self.packer, self._ids = Packer(body), count(1)

    def sessions(self, how_many: int = 1, learn: bool = True) -> "Sessions":
        seeds = [None] if how_many == 1 else range(how_many)
        return Sessions(self, [self.live.new_session(next(self._ids), None, learn, seed) for seed in seeds])

    def concepts(self) -> list[str]:
        return self.learner.save()["concept"]["text"].tolist()

    def values(self, concept: str, column: str = "q") -> np.ndarray:
        """A column of `concept_values` for one concept, indexed [need, action]."""
        rows, body = self.learner.save()["value"], self.learner.body
        mine = rows["concept_id"] == self.concepts().index(concept)
        return rows[column][mine].reshape(len(body.rewarded), len(body.actions))


class Sessions:
    def __init__(self, animat: Embedded, sessions: list) -> None:
        self._packer, self._count = animat.packer, len(sessions)
        self._cohort = Cohort([(session, animat.live) for session in sessions])
        self._ids, self._sequence = np.array([session.id for session in sessions]).tobytes(), count(1)

    def tick(self, sensors, needs=None, reward=None, allowed=None, terminated=False, truncated=False) -> int:
        """For a single session. Returns the action's index."""
        packed = pb.PackedTicks()
        self._packer.pack_tick(packed, sensors, needs, reward, allowed, terminated, truncated)
        return int(self._run(packed)[0])

    def rows(self, sensors, needs=None, reward=None, terminated=None, truncated=None) -> np.ndarray:
        packed = pb.PackedTicks()
        self._packer.pack_rows(packed, self._count, sensors, needs, reward, terminated, truncated, None)
        return self._run(packed)

    def _run(self, packed: pb.PackedTicks) -> np.ndarray:
        sequences = next(self._sequence).to_bytes(8, "little") * self._count
        columns = Columns(self._ids, sequences, *(getattr(packed, name) for name in Columns._fields[2:]))
        answers = Answers.pending(self._count)
        while awaited := self._cohort.run(columns, answers)[1]:
            wait(awaited)
        for refusal in answers.refusals.values():
            raise refusal
        return answers.actions
