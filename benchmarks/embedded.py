"""An animat in this process: the server's own code for a tick, without gRPC and SQL.

It takes the same actions as one in a server, which a test checks, and makes long experiments quick.
"""

from itertools import count

import numpy as np

from animat.api.messages import decode_body, decode_columns, encode_report
from animat.learning.registry import DEFAULT_LEARNER, learner_named
from animat.runtime.cohort import Cohort
from animat.runtime.live import LiveAnimat
from animat.storage.shelf import Record
from animat_client.body import encode_body
from animat_client.explorer import Action, Route, decode_report, encode_cue, explorer_body
from animat_client.packing import Packer
from animat_proto import animat_pb2 as pb


class Embedded:
    def __init__(self, sensors=(), actions=(), needs=(), learner=DEFAULT_LEARNER, seed=1, **settings) -> None:
        if "moves" in settings:
            sensors, actions = explorer_body(sensors, actions, settings)
        body, kind = encode_body(sensors, needs, actions), learner_named(learner)
        self.learner = kind(decode_body(body), kind.settings_type.parse(settings), seed)
        self.live = LiveAnimat(Record(1, "embedded", kind.name, kind.version, seed), self.learner)
        self.packer, self._ids = Packer(body), count(1)

    def sessions(self, how_many: int = 1, learn: bool = True) -> "Sessions":
        seeds = [None] if how_many == 1 else range(how_many)
        return Sessions(self, [self.live.new_session(next(self._ids), None, learn, seed) for seed in seeds])

    def session(self, learn: bool = True, seed: int | None = None) -> "Expedition":
        return Expedition(self, [self.live.new_session(next(self._ids), None, learn, seed)])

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
        self._ids, self._sequence = np.array([session.id for session in sessions]).tobytes(), 1

    def tick(
        self, sensors, needs=None, reward=None, allowed=None, terminated=False, truncated=False, taken=None
    ) -> int:
        """For a single session. Returns the action's index."""
        packed = pb.PackedTicks()
        self._packer.pack_tick(packed, sensors, needs, reward, allowed, terminated, truncated, taken)
        return int(self._run(packed)[0])

    def rows(self, sensors, needs=None, reward=None, terminated=None, truncated=None) -> np.ndarray:
        packed = pb.PackedTicks()
        self._packer.pack_rows(packed, self._count, sensors, needs, reward, terminated, truncated, None)
        return self._run(packed)

    def _run(self, packed: pb.PackedTicks) -> np.ndarray:
        packed.session_ids, packed.sequences = self._ids, self._sequence.to_bytes(8, "little") * self._count
        self.answers = self._cohort.run_to_the_end(decode_columns(packed))
        for refusal in self.answers.refusals.values():
            raise refusal
        self._sequence += 1
        return self.answers.actions


class Expedition(Sessions):
    """An explorer's session, with the client's `step`, `follow` and `route`."""

    route, _legs = None, ()

    def follow(self, legs) -> None:
        self._legs, self.route = legs, Route("following", 0)

    def step(self, sensors=(), needs=None, *, reward=None, **cue) -> Action:
        packed = pb.PackedTicks(cues=[encode_cue(route=self._legs, **cue)])
        self._packer.pack_tick(packed, sensors, needs, reward, None, False, False)
        name, self._legs = self._packer.actions[self._run(packed)[0]], ()
        action, self.route = decode_report(name, encode_report(self.answers.reports[0]))
        return action
