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
from animat.learning.forest import consolidation, inheritance, inspection, rows, step
from animat.learning.forest.consolidation import Consolidated, Terms
from animat.learning.forest.curiosity import Curiosity, note_tries
from animat.learning.forest.experience import Experience, ceilings_of
from animat.learning.forest.features import features_of
from animat.learning.forest.inspection import tally_branches
from animat.learning.forest.model import Model, Roles, Scales
from animat.learning.forest.rows import EXPERIENCE, FOREST_SCHEMA, FOREST_STATE, PLANNED, REPEAT, STATE_FIELDS
from animat.learning.forest.trees import Trees
from animat.learning.interface import Cue, Learner, Reasons, Settings, Step, Stepper, Ticks
from animat.learning.kernels import Array, fold, mask_of, mix, typed_list
from animat.learning.tables import Rows, Tables, require

SHORTEST_INTERVAL = 8  # steps between consolidations
# The interval as a share of the steps since birth, or since the world last changed. It widens while
# consolidations change little, once the animat has lived for many of the horizons that its discount sets.
QUICKEST_PACE, SLOWEST_PACE, CALM, HORIZONS = 0.06, 0.5, 0.6, 50
ROWS_PER_STEP, CONCEPTS_PER_STEP = 200, 4  # how much of a consolidation is taken to fit in the time of a step
LARGE = 4000  # concepts, or eighths of words of experience
MAX_EXPERIENCE_BYTES = 64 << 20
MAX_VALUES_PER_CONCEPT = 1024

# Large consolidations have threads of their own, so that a small one never queues behind them.
_workers, _large_workers = (ThreadPoolExecutor(os.cpu_count() or 1, "consolidation") for _ in range(2))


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
        self._settings, self._state = settings.as_record(), np.zeros(1, step.STATE)
        self.state = self._state[0]
        self.state["due"] = self.state["earliest"] = SHORTEST_INTERVAL
        self.state["first_news"], self._repeat_news = 0.5, np.full(len(body.actions), 0.2)
        self.state["pace"] = QUICKEST_PACE
        self._running: Future[Consolidated] | None = None
        self._chunks: list[bytes] = []  # of experience, as last saved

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
        return consolidation.survey(experience, model, float(self.state["discount"]))

    def _adopt(
        self, model: Model, values: Values, curiosity: tuple[Curiosity, Curiosity], experience: Experience
    ) -> step.Brain:
        """Takes a model that was made from the first `surveyed` rows of this experience."""
        state, self.model = self.state, model
        self._model_rows = cache(partial(rows.model_rows, model, self.features))
        for name, scale in model.scales._asdict().items():
            state[name] = scale
        later = experience.select(slice(state["surveyed"], state["remembered"]))
        for table in curiosity:
            note_tries(table, later.before, later.action)
        # Until the next consolidation takes effect, which is at most a third of an interval after it is due.
        needed = (
            state["remembered"] + max(0, state["due"] - state["steps"]) + self._interval(state["due"]) // 3
        )
        if experience.rows < needed:
            experience = experience.with_room(min(2 * needed, max(needed, self._capacity * 5 // 4)))
        masks = np.array(
            [curiosity[0].mask | self.features.recalled_actions, mask_of(model.roles.influenced)]
        )
        self.brain = step.Brain(
            model.trees,
            model.concept,
            values,
            curiosity,
            experience,
            masks,
            ceilings_of(experience.capped[: state["surveyed"]]),
            len(self.body.readings),
            self._state,
            self._repeat_news,
            self._settings,
            self.random,
        )
        return self.brain

    def _interval(self, steps: int) -> int:
        age = steps - self.state["changed_at"]
        return int(max(SHORTEST_INTERVAL, min(self.state["pace"] * age, self._capacity / 8)))

    def _start(self) -> Future[Consolidated]:
        if self._running is None:
            experience = self.brain.experience.select(slice(self.state["reading"]))
            discount, due = float(self.state["next_discount"]), int(self.state["due"])
            terms = Terms(self.features, discount, self._capacity, fold(self.seed, due))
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
        state = self.state
        if state["steps"] < state["due"]:
            return None
        if not state["reading"]:
            # After a surprise it should take effect soon, but a large model takes long to make.
            needed = state["remembered"] // ROWS_PER_STEP + len(self.model.q) // CONCEPTS_PER_STEP
            delay = min(self._interval(state["steps"]) // 3, max(needed, SHORTEST_INTERVAL))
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
            experience, read = (
                result.kept.followed_by(experience.select(slice(read, read + since))),
                result.kept.rows,
            )
            self._chunks = []
        if result.changed_rows_ago is not None:
            state["changed_at"] = state["steps"] - since - result.changed_rows_ago
        state["surveyed"], state["remembered"], state["reading"] = read, read + since, 0
        state["discount"], state["surprise"] = state["next_discount"], 0
        grown = state["steps"] - state["changed_at"] >= HORIZONS / max(0.01, 1 - state["discount"])
        calm = grown and result.model.scales.unrest < CALM
        state["pace"] = (
            min(SLOWEST_PACE, 2 * state["pace"]) if calm else max(QUICKEST_PACE, state["pace"] / 4)
        )
        wait = max(1, self._interval(state["steps"]) - since)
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
        return inspection.explain(self.model, self.brain.values, self.features, memory, levels, action)

    def remembered(self, start: int, stop: int) -> list[Step]:
        return inspection.steps(self._experience().select(slice(start, stop)), self.features)

    def _experience(self) -> Experience:
        """Rows are only ever added to these arrays, so the result stays as it is."""
        return self.brain.experience.select(slice(self.state["remembered"]))

    def inherit(self, elder: Self) -> None:
        self.random[:], self._state[:] = elder.random, elder._state
        self._repeat_news[: len(elder._repeat_news)] = elder._repeat_news
        places, actions = self.features.places_of(elder.features), len(self.body.actions)
        experience = inheritance.experience(elder._experience(), places, self.features, actions)
        self._resume(
            *inheritance.model(elder.model, elder.brain.values, places, self.features, actions), experience
        )

    def freeze(self) -> Callable[[], Tables]:
        model_rows, values, experience = (
            self._model_rows,
            self.brain.values.of(slice(None)),
            self._experience(),
        )
        state, random, chunks, model = self._state.copy(), self.random.copy(), self._chunks, self.model
        repeats = {"action_id": np.arange(len(self._repeat_news)), "news": self._repeat_news.copy()}
        return lambda: {
            REPEAT.name: repeats,
            **model_rows(),
            VALUE.name: concepts.value_rows(
                tally_branches(model.trees, model.concept, values), len(values.q)
            ),
            FOREST_STATE.name: {"random": random} | {name: state[name] for name in STATE_FIELDS},
            EXPERIENCE.name: rows.experience_rows(experience, chunks),
        }

    def load(self, tables: Tables) -> None:
        saved, state = tables[FOREST_STATE.name], self.state
        require(len(saved["random"]) == 1, f"a row in {FOREST_STATE.name}")
        self.random[:] = saved["random"]
        for name in STATE_FIELDS:
            self._state[name] = saved[name]
        self._repeat_news[:] = tables[REPEAT.name]["news"]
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
        self._resume(model, values, experience)

    def _resume(self, model: Model, values: Values, experience: Experience) -> None:
        curiosity = self._survey(experience.select(slice(self.state["surveyed"])), model)
        step.install(self._cell, self._adopt(model, values, curiosity, experience))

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
        require(0 <= state["surveyed"] <= state["remembered"] == experience.rows, "all of its experience")
        require(0 <= state["reading"] <= experience.rows, "a consolidation of steps that it remembers")
        fits = (
            0 <= state["steps"] <= state["due"] <= state["steps"] + self._capacity and 0 < state["pace"] <= 1
        )
        require(fits and 0 <= state["changed_at"] <= state["steps"], "a schedule that fits its memory")
        return experience
