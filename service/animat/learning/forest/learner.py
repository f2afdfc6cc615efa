"""The forest learner's settings, its schedule of consolidations, and its state as tables.

A consolidation reads the steps up to one moment and takes effect a fixed number of steps later, however
long it really takes. So it can run in another thread, and be done again after a restart.
"""

import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Self

import numpy as np
from pydantic import Field

from animat.errors import Invalid
from animat.learning import concepts
from animat.learning.body import MAX_READINGS, Body
from animat.learning.concepts import CONCEPT_SCHEMA, VALUE, Values
from animat.learning.experience import Experience
from animat.learning.exploration import Hopes
from animat.learning.forest import consolidation, inheritance, inspection, rows, step, upgrades
from animat.learning.forest.brain import STATE, Brain
from animat.learning.forest.consolidation import Consolidated, Terms
from animat.learning.forest.features import features_of
from animat.learning.forest.inspection import tally_branches
from animat.learning.forest.model import Model, Roles, Scales
from animat.learning.forest.rows import DOUBT, EXPERIENCE, FOREST_SCHEMA, FOREST_STATE, STATE_FIELDS
from animat.learning.forest.trees import Trees
from animat.learning.interface import Cue, Learner, Reasons, Settings, Step, Stepper, Ticks
from animat.learning.kernels import Array, fold, mask_of, mix, typed_list
from animat.learning.tables import Rows, Tables, require
from animat.learning.tuning import Tuning

LARGE = 4000  # concepts, or eighths of words of experience
MAX_EXPERIENCE_BYTES = 64 << 20
MAX_VALUES_PER_CONCEPT = 1024

# Large consolidations have threads of their own, so that a small one never queues behind them.
_workers, _large_workers = (ThreadPoolExecutor(os.cpu_count() or 1, "consolidation") for _ in range(2))


class ForestSettings(Settings):
    discount: float = Field(0.99, ge=0, le=1)
    memory: int = Field(0, ge=0, le=16)
    exploration: float = Field(0.0, ge=0, le=1)
    curiosity: float = Field(1.0, ge=0, le=100)
    capacity: int = Field(32_768, ge=256, le=1 << 20)

    fixed_at_birth = frozenset({"memory", "capacity"})


class Forest(Learner[ForestSettings]):
    name = "forest"
    version = 2
    tuning = Tuning()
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
        self._settings, self._state = settings.as_record(), np.zeros(1, STATE)
        self.state = self._state[0]
        self.state["due"] = self.state["earliest"] = self.tuning.shortest_interval
        self.state["pace"] = self.tuning.quickest_pace
        self._running: Future[Consolidated] | None = None
        self._chunks: list[bytes] = []  # of experience, as last saved

        experience, values = Experience.empty(0, self.features.words, *shape), Values.zeros(1, *shape)
        self._capacity = min(settings.capacity, MAX_EXPERIENCE_BYTES // experience.row_bytes)
        model = Model.blank(Trees.stump(), values.q, Roles.unknown(self.features.count))
        self._cell = typed_list([self._adopt(model, values, self._survey(experience, model), experience)])

    def _survey(self, experience: Experience, model: Model) -> Hopes:
        return consolidation.survey(experience, model, float(self.state["discount"]), self.tuning)

    def _adopt(self, model: Model, values: Values, hopes: Hopes, experience: Experience) -> Brain:
        """Takes a model that was made from the first `surveyed` rows of this experience."""
        state, self.model = self.state, model
        self._model_rows = cache(
            partial(rows.model_rows, model, self.features, float(state["discount"]), self.tuning)
        )
        for name, scale in model.scales._asdict().items():
            state[name] = scale
        # Until the next consolidation takes effect, which is at most a third of an interval after it is due.
        needed = (
            state["remembered"] + max(0, state["due"] - state["steps"]) + self._interval(state["due"]) // 3
        )
        if experience.rows < needed:
            experience = experience.with_room(min(2 * needed, max(needed, self._capacity * 5 // 4)))
        readings = len(self.body.readings)
        self.brain = Brain(
            model, values, hopes, experience, readings, self._state, self._settings, self.random, self.tuning
        )
        step.note_later_steps(self.brain)
        return self.brain

    def _interval(self, steps: int) -> int:
        age = steps - self.state["changed_at"]
        return int(max(self.tuning.shortest_interval, min(self.state["pace"] * age, self._capacity / 8)))

    def _start(self) -> Future[Consolidated]:
        if self._running is None:
            experience = self.brain.experience.select(slice(self.state["reading"]))
            discount, due = float(self.state["next_discount"]), int(self.state["due"])
            terms = Terms(self.features, discount, self._capacity, fold(self.seed, due), self.tuning)
            workers = _large_workers if len(self.model.q) + experience.before.size // 8 > LARGE else _workers
            self._running = workers.submit(consolidation.consolidate, experience, self.model, terms)
        return self._running

    def catch_up(self) -> Future[Consolidated] | None:
        """Makes it ready for a learning tick, or returns the consolidation that it must wait for."""
        while self.state["steps"] >= self.state["due"]:
            if late := self.attend():
                return late
        return None

    def attend(self) -> Future[Consolidated] | None:
        """Starts the consolidation that is due, or lets it take effect. Returns it if it is late or has failed."""
        state, tuning = self.state, self.tuning
        if state["steps"] < state["due"]:
            return None
        if not state["reading"]:
            # After a surprise it should take effect soon, but a large model takes long to make.
            needed = state["remembered"] / tuning.rows_per_step + len(self.model.q) / tuning.concepts_per_step
            delay = min(self._interval(state["steps"]) // 3, int(max(needed, tuning.shortest_interval)))
            state["reading"], state["due"] = state["remembered"], state["steps"] + delay
            state["next_discount"] = self.settings.discount
            self._start()
            return None
        if not (running := self._start()).done() or running.exception():
            return running
        self._running = None
        self._take_effect(running.result())
        return None

    def _take_effect(self, result: Consolidated) -> None:
        state, experience = self.state, self.brain.experience
        read, since = int(state["reading"]), int(state["remembered"] - state["reading"])
        if result.kept:
            experience = result.kept.followed_by(experience.select(slice(read, read + since)))
            read = result.kept.rows
            self._chunks = []
        state["changed_at"] = max(state["changed_at"], result.changed_at)
        state["surveyed"], state["remembered"], state["reading"] = read, read + since, 0
        state["discount"], state["surprise"] = state["next_discount"], 0
        tuning = self.tuning
        calm = result.model.scales.unrest < tuning.calm and not result.changed_at
        state["pace"] = min(tuning.slowest_pace, 2 * state["pace"]) if calm else tuning.quickest_pace
        wait = max(1, self._interval(state["steps"]) - since)
        state["due"], state["earliest"] = (
            state["steps"] + wait,
            state["steps"] + min(wait, int(max(tuning.enough, read / tuning.rows_per_step))),
        )
        step.install(self._cell, self._adopt(result.model, result.values, result.hopes, experience))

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
            for part in (
                self.model.trees,
                self.model[1:6],
                brain.values[1:],
                brain.hopes[:3],
                brain.experience,
            )
            for array in part
        )

    @classmethod
    def stepper(cls, learners: Sequence[Self], memories: Sequence[Array], rows: Array) -> Stepper:
        cells, session_memories = typed_list(learner._cell for learner in learners), typed_list(memories)
        blocked = np.empty(len(rows), np.int64)

        def step_all(ticks: Ticks, _cues: Sequence[Cue]) -> list[Future[Any]]:
            while count := step.step(cells, session_memories, rows, ticks, blocked):
                due = dict.fromkeys(learners[index] for index in blocked[:count])
                late = [work for learner in due if (work := learner.attend())]
                if len(late) == len(due):
                    return late
            return []

        return step_all

    def take_tick(self, memory: Array, ticks: Ticks) -> None:
        """Takes the first row, once `catch_up` has made it ready."""
        step.step(
            typed_list([self._cell]),
            typed_list([memory]),
            np.zeros(1, np.int64),
            ticks,
            np.zeros(1, np.int64),
        )

    def explain(self, memory: Array, levels: Array, action: int) -> Reasons:
        return inspection.explain(self.brain, self.features, memory, levels, action)

    def remembered(self, start: int, stop: int) -> list[Step]:
        return inspection.steps(self._experience().select(slice(start, stop)), self.features)

    def _experience(self) -> Experience:
        """Rows are only ever added to these arrays, so the result stays as it is."""
        return self.brain.experience.select(slice(self.state["remembered"]))

    def inherit(self, elder: Self) -> None:
        self.random[:], self._state[:] = elder.random, elder._state
        places, actions = self.features.places_of(elder.features), len(self.body.actions)
        experience = inheritance.experience(elder._experience(), places, self.features, actions)
        self._resume(
            *inheritance.model(elder.model, elder.brain.values, places, self.features, actions), experience
        )

    def freeze(self) -> Callable[[], Tables]:
        model_rows = self._model_rows
        values = self.brain.values.of(slice(None))
        experience = self._experience()
        state, random, chunks, model = self._state.copy(), self.random.copy(), self._chunks, self.model
        return lambda: {
            **model_rows(),
            VALUE.name: concepts.value_rows(
                tally_branches(model.trees, model.concept, values), len(values.q)
            ),
            FOREST_STATE.name: {"random": random} | {name: state[name] for name in STATE_FIELDS},
            EXPERIENCE.name: rows.experience_rows(experience, chunks),
        }

    def load(self, tables: Tables) -> None:
        saved = tables[FOREST_STATE.name]
        require(len(saved["random"]) == 1, f"a row in {FOREST_STATE.name}")
        self.random[:] = saved["random"]
        for name in STATE_FIELDS:
            self._state[name] = saved[name]
        self._resume(*self._load_model(tables), self._load_experience(tables[EXPERIENCE.name]))

    def _load_model(self, tables: Tables) -> tuple[Model, Values]:
        trees, concept = rows.load_trees(tables, self.features)
        values = Values.zeros(concept.max() + 1, *self.model.q.shape[1:])
        concepts.load_values(tables, values, len(values.q))
        roles = rows.load_roles(tables, self.features)
        scales = Scales(*(float(self.state[name]) for name in Scales._fields))
        return Model(trees, concept, values.q, *rows.load_details(tables, values.q), roles, scales), values

    def upgrade(self, tables: Tables, version: int) -> Tables:
        """Its concepts and values stay. What it cannot tell apart is worked out from the steps that it remembers."""
        saved, count = tables[FOREST_STATE.name], len(tables[concepts.CONCEPT.name]["id"])
        require((tables[EXPERIENCE.name]["format"] == 1).all(), "experience in a known format")
        saved["surprise"][:] = 0
        experience = upgrades.experience(
            tables[EXPERIENCE.name]["steps"],
            self._experience(),
            int(saved["steps"][0]),
            bool(self.body.needs),
        )
        tables[EXPERIENCE.name] = rows.experience_rows(experience, [])
        tables[DOUBT.name] = rows.doubt_rows(
            Model.blank(self.model.trees, np.zeros((count, *self.model.q.shape[1:])), self.model.roles)
        )
        elder = type(self)(self.body, self.settings, self.seed)
        elder.load(tables)
        if experience.rows:
            model = consolidation.with_doubts(
                experience, elder.model, float(elder.state["discount"]), self.tuning
            )
            tables[DOUBT.name] = rows.doubt_rows(model)
        return tables

    def upgrade_memory(self, memory: Array, version: int) -> Array:
        return upgrades.memory(memory, self.features.words)

    def _resume(self, model: Model, values: Values, experience: Experience) -> None:
        hopes = self._survey(experience.select(slice(self.state["surveyed"])), model)
        step.install(self._cell, self._adopt(model, values, hopes, experience))

    def _load_experience(self, saved: Rows) -> Experience:
        require((saved["format"] == rows.CHUNK_FORMAT).all(), "experience in a known format")
        state, none = self.state, self.brain.experience.select(slice(0))
        experience = none.followed_by(*map(none.unpack, saved["steps"]))
        beyond = ~mask_of(np.ones(self.features.count, bool))
        require(not ((experience.before | experience.after) & beyond).any(), "experience of known features")
        require(
            ((experience.action >= 0) & (experience.action < len(self.body.actions))).all(), "known actions"
        )
        require(np.isfinite(experience.rewards).all(), "finite rewards")
        in_order = (np.diff(experience.step, prepend=0) > 0) & (experience.follows < experience.step)
        require(
            (in_order & (experience.follows >= 0) & (experience.step <= state["steps"])).all(),
            "steps in their order",
        )
        require(0 <= state["surveyed"] <= state["remembered"] == experience.rows, "all of its experience")
        require(0 <= state["reading"] <= experience.rows, "a consolidation of steps that it remembers")
        fits = (
            0 <= state["steps"] <= state["due"] <= state["steps"] + self._capacity and 0 < state["pace"] <= 1
        )
        require(fits and 0 <= state["changed_at"] <= state["steps"], "a schedule that fits its memory")
        return experience
