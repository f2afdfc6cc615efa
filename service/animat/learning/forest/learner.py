"""The forest learner's settings, its schedule of consolidations, and its state as tables.

A consolidation reads the steps up to one moment and takes effect a fixed number of steps later, however
long it really takes. So it can run in another thread, and be done again after a restart.
"""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from pydantic import Field

from animat.errors import Invalid
from animat.learning import concepts
from animat.learning.body import MAX_READINGS, Body
from animat.learning.concepts import CONCEPT_SCHEMA, VALUE, Values
from animat.learning.forest import consolidation, rows, step
from animat.learning.forest.consolidation import Consolidated, Terms
from animat.learning.forest.curiosity import Curiosity, note_tries
from animat.learning.forest.experience import Experience
from animat.learning.forest.features import features_of
from animat.learning.forest.model import Model, Roles, Scales
from animat.learning.forest.rows import EXPERIENCE, FOREST_SCHEMA, FOREST_STATE, PLANNED, STATE_FIELDS
from animat.learning.forest.trees import Trees
from animat.learning.interface import Learner, Settings, Stepper, Ticks
from animat.learning.kernels import Array, fold, mix, pack_bits, typed_list
from animat.learning.tables import Rows, Tables, objects, require

SHORTEST_INTERVAL = 8  # steps between consolidations
GROWTH = 0.06  # the interval as a share of the steps since birth, or since the world last changed
MAX_EXPERIENCE_BYTES = 64 << 20
MAX_VALUES_PER_CONCEPT = 1024
CHUNK_ROWS, CHUNK_FORMAT = 256, 1

_workers = ThreadPoolExecutor(max(2, os.cpu_count() or 1), "consolidation")


class ForestSettings(Settings):
    discount: float = Field(0.99, ge=0, le=1)
    memory: int = Field(0, ge=0, le=16)
    exploration: float = Field(0.03, ge=0, le=1)
    curiosity: float = Field(1.0, ge=0, le=100)
    capacity: int = Field(32_768, ge=256, le=1 << 20)

    fixed_at_birth = frozenset({"memory", "capacity"})


class Forest(Learner[ForestSettings]):
    name = "forest"
    version = 1
    schema = (*CONCEPT_SCHEMA, *FOREST_SCHEMA)
    settings_type = ForestSettings

    def __init__(self, body: Body, settings: ForestSettings, seed: int) -> None:
        super().__init__(body, settings, seed)
        self.features, shape = features_of(body, settings.memory), (len(body.rewarded), len(body.actions))
        if self.features.count > MAX_READINGS:
            raise Invalid(
                f"setting 'memory': it gives {self.features.count} features, but at most {MAX_READINGS} are held"
            )
        if np.prod(shape) > MAX_VALUES_PER_CONCEPT:
            raise Invalid(
                f"body: expected needs x actions of at most {MAX_VALUES_PER_CONCEPT}, got {np.prod(shape)}"
            )
        self._settings, self._random, self._state = (
            settings.as_record(),
            np.array([mix(seed)]),
            np.zeros(1, step.STATE),
        )
        self.state = self._state[0]
        self.state["due"] = self.state["earliest"] = SHORTEST_INTERVAL
        self.state["room"], self.state["repeatability"] = 2 * SHORTEST_INTERVAL, 0.5
        self._running: Future[Consolidated] | None = None
        self._chunks: list[bytes] = []  # the full ones, which never change until steps are forgotten

        experience, values = Experience.empty(0, self.features.words, *shape), Values.zeros(1, *shape)
        self._capacity = min(settings.capacity, MAX_EXPERIENCE_BYTES // experience.row_bytes)
        model = Model(
            Trees.stump(),
            np.zeros(1, np.int64),
            values.q.copy(),
            Roles.unknown(self.features.count),
            Scales(),
        )
        self._cell = typed_list([self._adopt(model, values, self._survey(experience, model), experience)])

    def _survey(self, experience: Experience, model: Model) -> tuple[Curiosity, Curiosity]:
        return consolidation.survey(experience, model, float(self.state["discount"]), int(self.state["room"]))

    def _adopt(
        self, model: Model, values: Values, curiosity: tuple[Curiosity, Curiosity], experience: Experience
    ) -> step.Brain:
        """Takes a model that was made from the first `surveyed` rows of this experience."""
        state, self.model, self._model_rows = self.state, model, Tables()
        for name, scale in model.scales._asdict().items():
            state[name] = scale
        later = experience.select(slice(state["surveyed"], state["remembered"]))
        for table in curiosity:
            note_tries(table, later.before, later.action)
        if experience.rows < (needed := state["surveyed"] + state["room"]):
            experience = experience.with_room(min(2 * needed, max(needed, self._capacity * 3 // 2)))
        masks = pack_bits(np.array([model.roles.usable, model.roles.influenced]))
        self.brain = step.Brain(
            model.trees,
            model.concept,
            values,
            curiosity,
            experience,
            masks,
            len(self.body.readings),
            self._state,
            self._settings,
            self._random,
        )
        return self.brain

    def _interval(self) -> int:
        age = self.state["steps"] - self.state["changed_at"]
        return int(max(SHORTEST_INTERVAL, min(GROWTH * age, self._capacity / 8)))

    def _start(self) -> Future[Consolidated]:
        if self._running is None:
            experience = self.brain.experience.select(slice(self.state["reading"]))
            discount, room, due = self.state[["next_discount", "next_room", "due"]].item()
            terms = Terms(self.features, discount, self._capacity, room, fold(self.seed, due))
            self._running = _workers.submit(consolidation.consolidate, experience, self.model, terms)
        return self._running

    def attend(self) -> Future[Consolidated] | None:
        """Starts the consolidation that is due, or lets it take effect. Returns it if it is late."""
        state = self.state
        if state["steps"] < state["due"]:
            return None
        if not state["reading"]:
            interval = self._interval()
            state["reading"], state["due"] = state["remembered"], state["steps"] + interval // 3
            state["next_room"], state["next_discount"] = (
                2 * interval + SHORTEST_INTERVAL,
                self.settings.discount,
            )
            self._start()
            return None
        if not (running := self._start()).done():
            return running
        self._running = None
        self._take_effect(running.result())
        return None

    def _take_effect(self, result: Consolidated) -> None:
        state, experience = self.state, self.brain.experience
        read, since = int(state["reading"]), int(state["remembered"] - state["reading"])
        if result.kept:
            experience, read = (
                result.kept.followed_by(experience.select(slice(read, read + since))),
                result.kept.rows,
            )
            self._chunks = []
        if result.changed_rows_ago is not None:
            state["changed_at"] = state["steps"] - since - result.changed_rows_ago
        state["surveyed"], state["remembered"], state["reading"] = read, read + since, 0
        state["room"], state["discount"], state["surprise"] = state["next_room"], state["next_discount"], 0
        wait = max(1, self._interval() - since)
        state["due"], state["earliest"] = (
            state["steps"] + wait,
            state["steps"] + min(wait, max(32, read // 200)),
        )
        step.install(self._cell, self._adopt(result.model, result.values, result.curiosity, experience))

    def configure(self, settings: ForestSettings, stated: Collection[str]) -> None:
        self._settings[:] = settings.as_record()
        super().configure(settings, stated)

    def new_memory(self, seed: int) -> Array:
        memory = np.zeros(step.FEATURES + self.features.words, np.int64)
        memory[step.RANDOM] = mix(seed)
        return memory

    @property
    def nbytes(self) -> int:
        brain = self.brain
        return sum(
            array.nbytes
            for part in (brain.trees, brain.values, *brain.curiosity, brain.experience)
            for array in part
        )

    @classmethod
    def stepper(cls, learners: Sequence[Self], memories: Sequence[Array], rows: Array) -> Stepper:
        cells, session_memories = typed_list(learner._cell for learner in learners), typed_list(memories)
        blocked = np.empty(len(rows), np.int64)

        def step_all(ticks: Ticks) -> list[Future[Any]]:
            while count := step.step(cells, session_memories, rows, ticks, blocked):
                due = dict.fromkeys(learners[index] for index in blocked[:count])
                late = [work for learner in due if (work := learner.attend())]
                if len(late) == len(due):
                    return late
            return []

        return step_all

    def save(self) -> Tables:
        self._model_rows = self._model_rows or rows.model_rows(self.model, self.features)
        return {
            **self._model_rows,
            VALUE.name: concepts.value_rows(self.brain.values, len(self.model.q)),
            FOREST_STATE.name: {"random": self._random.copy()}
            | {name: self._state[name].copy() for name in STATE_FIELDS},
            EXPERIENCE.name: self._experience_rows(),
        }

    def _experience_rows(self) -> Rows:
        remembered, chunks = int(self.state["remembered"]), self._chunks.copy()
        for start in range(len(chunks) * CHUNK_ROWS, remembered, CHUNK_ROWS):
            chunks.append(
                self.brain.experience.select(slice(start, min(remembered, start + CHUNK_ROWS))).pack()
            )
        self._chunks = chunks[: remembered // CHUNK_ROWS]
        return {
            "id": np.arange(len(chunks)),
            "format": np.full(len(chunks), CHUNK_FORMAT),
            "steps": objects(chunks),
        }

    def load(self, tables: Tables) -> None:
        saved, state = tables[FOREST_STATE.name], self.state
        require(len(saved["random"]) == 1, f"a row in {FOREST_STATE.name}")
        self._random[:] = saved["random"]
        for name in STATE_FIELDS:
            self._state[name] = saved[name]
        experience = self._load_experience(tables[EXPERIENCE.name])

        trees, concept = rows.load_trees(tables, self.features)
        values = Values.zeros(concept.max() + 1, *self.model.q.shape[1:])
        concepts.load_values(tables, values, len(values.q))
        planned = np.zeros(values.q.shape)
        planned[concepts.cells(tables[PLANNED.name], planned.shape)] = tables[PLANNED.name]["q"]
        roles = rows.load_roles(tables, self.features)
        model = Model(
            trees, concept, planned, roles, Scales(*(float(state[name]) for name in Scales._fields))
        )
        curiosity = self._survey(experience.select(slice(state["surveyed"])), model)
        step.install(self._cell, self._adopt(model, values, curiosity, experience))

    def _load_experience(self, saved: Rows) -> Experience:
        require((saved["format"] == CHUNK_FORMAT).all(), "experience in a known format")
        state, none = self.state, self.brain.experience.select(slice(0))
        experience = none.followed_by(*map(none.unpack, saved["steps"]))
        beyond = ~pack_bits(np.ones(self.features.count, bool))
        require(not ((experience.before | experience.after) & beyond).any(), "experience of known features")
        require(
            ((experience.action >= 0) & (experience.action < len(self.body.actions))).all(), "known actions"
        )
        require(np.isfinite(experience.rewards).all(), "finite rewards")
        require(0 <= state["surveyed"] <= state["remembered"] == experience.rows, "all of its experience")
        require(0 <= state["reading"] <= experience.rows, "a consolidation of steps that it remembers")
        still_to_come = max(0, state["due"] - state["steps"])
        fits = experience.rows + still_to_come <= state["surveyed"] + state["room"] <= 4 * self._capacity
        require(fits, "a schedule that fits its memory")
        return experience
