"""The merge learner's settings, and its state as tables."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from animat.errors import Invalid
from animat.learning import concepts, decisions
from animat.learning.body import Body
from animat.learning.concepts import CONCEPT, CONCEPT_PART, CONCEPT_SCHEMA, VALUE, Values
from animat.learning.interface import Cue, Learner, Reasons, Settings, Stepper, Ticks
from animat.learning.kernels import Array, mix, typed_list, unpack_bits
from animat.learning.merge import step, tally
from animat.learning.merge.formation import MAX_MEMBERS, Evidence
from animat.learning.merge.graph import MAX_CONCEPTS, Graph, connect
from animat.learning.tables import Rows, Table, Tables, indices, require

MAX_VALUES = 1 << 23  # concepts x needs x actions

STATE = Table("merge_state", (), {"random": int, "exploration": float})
NEED_STATE = Table("merge_need", ("need_id",), {"explained": bool}, {"need_id": "need"})
PAIR_REWARD = Table(
    "pair_reward",
    ("concept_id", "other_concept_id", "need_id", "action_id"),
    {"trials": int, "positive": int},
    {**VALUE.references, "other_concept_id": "concept"},
    indexed=("other_concept_id",),
)
STABLE = Table("stable_concept", VALUE.key, references=VALUE.references)
RELEVANT = Table(
    "relevant_concept",
    ("id",),
    {"anchor_id": int, "need_id": int, "action_id": int, "concept_id": int},
    {**VALUE.references, "anchor_id": "concept"},
)
TRANSITION = Table(
    "relevant_transition",
    ("concept_id", "relevant_id", "action_id"),
    {"trials": int, "reached": int},
    {"relevant_id": RELEVANT.name, "concept_id": "concept", "action_id": "action"},
    indexed=("relevant_id",),
)
BASE_RATE = Table(
    "relevant_base_rate",
    ("relevant_id", "action_id"),
    {"trials": int, "reached": int},
    {"relevant_id": RELEVANT.name, "action_id": "action"},
)
EXPECTED = Table("expected_reward", VALUE.key, {"reward": float}, VALUE.references)

# Each tally's table, and the names of its six columns there.
TALLIES = {
    "pairs": (PAIR_REWARD, (*PAIR_REWARD.key, "trials", "positive")),
    "transitions": (TRANSITION, ("relevant_id", "concept_id", None, "action_id", "trials", "reached")),
    "base_rates": (BASE_RATE, ("relevant_id", None, None, "action_id", "trials", "reached")),
}


class MergeSettings(Settings):
    discount: float = Field(0.9, ge=0, le=1)
    learning_rate: float = Field(0.05, ge=0, le=1)
    omega: float = Field(1.0, gt=0, le=1)
    exploration: float = Field(1.0, ge=0, le=1)
    exploration_decay: float = Field(0.99, ge=0, le=1)
    exploration_floor: float = Field(0.01, ge=0, le=1)
    merge_probability: float = Field(0.5, ge=0, le=1)
    stable_rewards: int = Field(3, ge=1, le=10**9)
    relevant_updates: int = Field(50, ge=1, le=10**9)
    relevant_probability: float = Field(0.45, ge=0, le=1)
    relevant_margin: float = Field(0.2, ge=0, le=1)
    max_formed: int = Field(4096, ge=0, le=MAX_CONCEPTS // 2)

    fixed_at_birth = frozenset({"max_formed"})


class Merge(Learner[MergeSettings]):
    name = "merge"
    version = 1
    schema: ClassVar[tuple[Table, ...]] = (
        *CONCEPT_SCHEMA,
        STATE,
        NEED_STATE,
        PAIR_REWARD,
        STABLE,
        RELEVANT,
        TRANSITION,
        BASE_RATE,
    )
    settings_type = MergeSettings

    def __init__(self, body: Body, settings: MergeSettings, seed: int) -> None:
        super().__init__(body, settings, seed)
        # Arrays have their final size from the start. Pages that are never written take no memory.
        shape = (len(body.readings) + settings.max_formed, len(body.rewarded), len(body.actions))
        if np.prod(shape) > MAX_VALUES:
            raise Invalid(
                f"body: (readings + max_formed) x needs x actions is {np.prod(shape)}, but the {self.name} "
                f"learner holds at most {MAX_VALUES}; lower the setting max_formed"
            )
        graph = Graph(
            size=np.zeros(1, np.int64),
            parts=np.zeros((shape[0], body.words), np.int64),
            digests=np.zeros(shape[0], np.int64),
            parents=np.full((shape[0], 2), -1),
        )
        for reading in range(len(body.readings)):
            connect(graph, reading)
        evidence = Evidence(
            explained=np.zeros(shape[1], bool),
            members=np.zeros((MAX_MEMBERS, 4), np.int64),
            member_count=np.zeros(1, np.int64),
            **{name: tally.from_columns(np.zeros((6, 0), np.int64)) for name in TALLIES},
        )
        self.brain = step.Brain(
            graph,
            Values.zeros(*shape),
            evidence,
            expected=np.zeros(shape if EXPECTED in self.schema else (0, 0, 0)),
            settings=settings.as_record(),
            exploration=np.array([settings.exploration]),
            random=self.random,
        )
        self._structure: Tables = {}

    def configure(self, settings: MergeSettings, stated: Collection[str]) -> None:
        if "exploration" in stated:
            self.brain.exploration[0] = settings.exploration
        self.brain.settings[:] = settings.as_record()
        super().configure(settings, stated)

    def new_memory(self, seed: int) -> Array:
        memory = np.zeros(step.READINGS + self.body.words, np.int64)
        memory[step.RANDOM] = mix(seed)
        return memory

    @property
    def nbytes(self) -> int:
        counted = sum(tally.entries(getattr(self.brain.evidence, name)) for name in TALLIES)
        return int(100 * (counted + self.brain.values.q[: self.brain.graph.size[0]].size))

    @classmethod
    def stepper(cls, learners: Sequence[Self], memories: Sequence[Array], rows: Array) -> Stepper:
        brains, session_memories = typed_list(learner.brain for learner in learners), typed_list(memories)

        def step_all(ticks: Ticks, _cues: Sequence[Cue]) -> list[Future[Any]]:
            step.step(brains, session_memories, rows, ticks)
            return []

        return step_all

    def explain(self, memory: Array, levels: Array, action: int) -> Reasons:
        q = np.empty(self.brain.values.q.shape[1:])
        top, omega = step.perceive(self.brain, memory[step.READINGS :], q), self.settings.omega
        goodness = decisions.goodness(levels[:, None], q, omega)
        return Reasons(
            motive=int(memory[step.MOTIVE]),
            concepts=self._structure_rows(int(self.brain.graph.size[0]))[CONCEPT.name]["text"][top].tolist(),
            weights=np.full(len(top), 1 / max(1, len(top))),
            evidence=self.brain.values.of(top),
            q=q,
            goodness=goodness,
            utility=decisions.utilities(q, levels, omega),
            deciding_need=int(goodness[:, action].argmin()),
        )

    def inherit(self, elder: Self) -> None:
        # Each reading is a concept, and those come first, so the formed ones move up.
        tables, sensed = elder.save(), len(elder.body.readings)
        added, size = len(self.body.readings) - sensed, int(elder.brain.graph.size[0])

        def moved(ids: Array) -> Array:
            return np.where(ids >= sensed, ids + added, ids)

        for table in self.schema:
            ids = [column for column, target in table.references.items() if target == CONCEPT.name]
            tables[table.name] = tables[table.name] | {
                column: moved(tables[table.name][column]) for column in ids
            }
        parents = np.insert(moved(elder.brain.graph.parents[:size]), [sensed] * added, -1, axis=0)
        tables[CONCEPT.name] = concepts.concept_rows([""] * len(parents), parents)
        values = Values.zeros(len(parents), *self.brain.values.q.shape[1:])
        for new, old in zip(values, elder.brain.values, strict=True):
            new[moved(np.arange(size)), :, : old.shape[2]] = old[:size]
        self.load(tables | {VALUE.name: concepts.value_rows(values, len(parents))})

    def freeze(self) -> Callable[[], Tables]:
        return self._tables().copy

    def _tables(self) -> Tables:
        brain, size = self.brain, int(self.brain.graph.size[0])
        evidence, values = brain.evidence, brain.values
        stable = (values.positive[:size] >= self.settings.stable_rewards) & (values.negative[:size] == 0)
        members = evidence.members[: evidence.member_count[0]].T.copy()
        tables = {
            **self._structure_rows(size),
            VALUE.name: concepts.value_rows(values, size),
            STATE.name: {"random": brain.random.copy(), "exploration": brain.exploration.copy()},
            NEED_STATE.name: {
                "need_id": np.arange(len(evidence.explained)),
                "explained": evidence.explained.copy(),
            },
            STABLE.name: dict(zip(STABLE.key, np.nonzero(stable), strict=True)),
            RELEVANT.name: {
                "id": np.arange(members.shape[1]),
                **dict(zip(RELEVANT.columns, members, strict=True)),
            },
        }
        for name, (table, columns) in TALLIES.items():
            named = zip(columns, tally.to_columns(getattr(evidence, name)), strict=True)
            tables[table.name] = {column: array for column, array in named if column}
        return tables

    def _structure_rows(self, size: int) -> Tables:
        """The graph only grows, so these rows stand until its size changes."""
        if not self._structure or len(self._structure[CONCEPT.name]["id"]) != size:
            concept, reading = np.nonzero(unpack_bits(self.brain.graph.parts[:size]))
            terms: list[list[str]] = [[] for _ in range(size)]
            for owner, part in zip(concept.tolist(), reading.tolist(), strict=True):
                terms[owner].append(self.body.readings[part].text)
            self._structure = {
                CONCEPT.name: concepts.concept_rows(
                    [" AND ".join(t) for t in terms], self.brain.graph.parents[:size]
                ),
                CONCEPT_PART.name: {
                    "concept_id": concept,
                    "reading_id": reading,
                    "ticks_ago": np.zeros_like(concept),
                    "negated": np.zeros(len(concept), bool),
                },
            }
        return self._structure

    def load(self, tables: Tables) -> None:
        brain, sensed = self.brain, len(self.body.readings)
        parents = concepts.load_parents(tables)
        size = len(parents)
        require(
            sensed <= size <= len(brain.graph.parts), "a concept per reading, and at most max_formed more"
        )
        require(
            (parents[:sensed] < 0).all() and (parents[sensed:] >= 0).all(), "two parents per formed concept"
        )
        brain.graph.parents[:size] = parents
        for concept in range(sensed, size):
            connect(brain.graph, concept)
        concepts.load_values(tables, brain.values, size)
        require(len(tables[STATE.name]["random"]) == 1, f"a row in {STATE.name}")
        brain.random[:], brain.exploration[:] = (
            tables[STATE.name]["random"],
            tables[STATE.name]["exploration"],
        )
        self.brain = brain._replace(evidence=self._load_evidence(tables, size))

    def _load_evidence(self, tables: Tables, size: int) -> Evidence:
        evidence, members = self.brain.evidence, len(tables[RELEVANT.name]["id"])
        counts = {"concept": size, "need": len(self.body.rewarded), "action": len(self.body.actions)}
        counts[RELEVANT.name] = evidence.member_count[0] = members

        def columns(table: Table, names: Sequence[str | None]) -> Array:
            rows: Rows = tables[table.name]
            loaded = np.zeros((len(names), len(rows[table.key[0]])), np.int64)
            for place, name in enumerate(names):
                if name and name in table.references:
                    loaded[place] = indices(rows, name, counts[table.references[name]])
                elif name:
                    loaded[place] = rows[name]
            return loaded

        evidence.members[:members] = columns(RELEVANT, list(RELEVANT.columns)).T
        needs, explained = columns(NEED_STATE, ["need_id", "explained"])
        evidence.explained[needs] = explained
        tallies: dict[str, Any] = {name: tally.from_columns(columns(*kept)) for name, kept in TALLIES.items()}
        return evidence._replace(**tallies)


class Surprise(Merge):
    """The paper's baseline, Old Animat: the same graph and values, with one older formation rule."""

    name = "surprise"
    schema = (*Merge.schema, EXPECTED)

    def _tables(self) -> Tables:
        expected = self.brain.expected[: self.brain.graph.size[0]]
        return super()._tables() | {
            EXPECTED.name: concepts.cell_rows(expected.shape) | {"reward": expected.flatten()}
        }

    def load(self, tables: Tables) -> None:
        super().load(tables)
        expected, rows = self.brain.expected, tables[EXPECTED.name]
        expected[concepts.cells(rows, expected.shape)] = rows["reward"]
