"""A forest's model as tables."""

import numpy as np

from animat.learning import concepts
from animat.learning.concepts import CONCEPT, CONCEPT_PART, VALUE
from animat.learning.experience import Experience
from animat.learning.forest.brain import STATE
from animat.learning.forest.features import NONE, Features, list_parts
from animat.learning.forest.inspection import choices_by_need
from animat.learning.forest.model import Model, Roles
from animat.learning.forest.trees import LEAF, MAX_TREES, Trees, concepts_of
from animat.learning.kernels import Array
from animat.learning.tables import Rows, Table, Tables, indices, objects, or_null, require
from animat.learning.tuning import Tuning
from animat.learning.wellbeing import points_for

CHUNK_ROWS, CHUNK_FORMAT = 256, 2
STATE_FIELDS: dict[str, type] = {
    name: int if STATE[name] == np.int64 else float for name in STATE.names or ()
}

FOREST_STATE = Table("forest_state", (), {"random": int, **STATE_FIELDS})
FEATURE = Table(
    "forest_feature",
    ("id",),
    {
        "text": str,
        "ticks_ago": int,
        "reading_id": int,
        "action_id": int,
        **dict.fromkeys(Roles._fields, bool),
        "importance": float,
    },
    {"reading_id": "reading", "action_id": "action"},
    nullable=("reading_id", "action_id"),
)
NODE = Table(
    "forest_node",
    ("id",),
    {"concept_id": int, "feature_id": int, "off_child_id": int},
    {"concept_id": "concept", "feature_id": FEATURE.name},
    nullable=("feature_id", "off_child_id"),
    indexed=("concept_id",),
)
ACTION_PART = Table(
    "concept_action_part",
    ("concept_id", "action_id", "ticks_ago"),
    {"negated": bool},
    {"concept_id": "concept", "action_id": "action"},
)
DOUBT = Table(
    "forest_doubt",
    ("concept_id", "action_id"),
    {"variance": float, "margin": float},
    {"concept_id": "concept", "action_id": "action"},
)
WELLBEING = Table("forest_wellbeing", ("concept_id",), {"grid": bytes}, {"concept_id": "concept"})
CHOICE = Table("forest_choice", ("concept_id", "need_id"), {"action_id": int}, VALUE.references)
EXPERIENCE = Table("forest_experience", ("id",), {"format": int, "steps": bytes})
FOREST_SCHEMA = (FOREST_STATE, FEATURE, NODE, ACTION_PART, DOUBT, WELLBEING, CHOICE, EXPERIENCE)


def model_rows(model: Model, features: Features, discount: float, tuning: Tuning) -> Tables:
    """All that changes only when a consolidation takes effect."""
    trees, splits = model.trees, model.trees.feature != LEAF
    texts = objects([feature.text for feature in features.each])
    ago, reading, action = np.array([feature[1:] for feature in features.each], np.int64).reshape(-1, 3).T
    _, first_node, parts = concepts_of(trees, features.implied, features.words)
    concept, feature, negated = list_parts(parts[first_node])

    parent_node = np.full(len(splits), NONE)
    parent_node[trees.child[splits]] = parent_node[trees.child[splits] + 1] = np.flatnonzero(splits)
    parents = np.full((len(first_node), 2), NONE)
    parents[:, 0] = np.append(model.concept, NONE)[parent_node[first_node]]

    grids = [own.tobytes() for own in model.wellbeing if own.size]

    def part_rows(column: str, ids: Array) -> Rows:
        own = ids[feature] != NONE
        return {
            "concept_id": concept[own],
            column: ids[feature[own]],
            "ticks_ago": ago[feature[own]],
            "negated": negated[own] == 1,
        }

    return {
        CONCEPT.name: concepts.concept_rows(features.name_concepts(parts[first_node]), parents),
        CONCEPT_PART.name: part_rows("reading_id", reading),
        ACTION_PART.name: part_rows("action_id", action),
        FEATURE.name: {
            "id": np.arange(features.count),
            "text": texts,
            "ticks_ago": ago,
            "reading_id": or_null(reading),
            "action_id": or_null(action),
            **model.roles._asdict(),
        },
        NODE.name: {
            "id": np.arange(len(splits)),
            "concept_id": model.concept,
            "feature_id": or_null(trees.feature),
            "off_child_id": or_null(np.where(splits, trees.child, NONE)),
        },
        DOUBT.name: doubt_rows(model),
        WELLBEING.name: {"concept_id": np.arange(len(grids)), "grid": objects(grids)},
        CHOICE.name: _choice_rows(model, discount, tuning),
    }


def doubt_rows(model: Model) -> Rows:
    concept, action = np.indices(model.margin.shape).reshape(2, -1)
    return {
        "concept_id": concept,
        "action_id": action,
        "variance": model.variance.ravel(),
        "margin": model.margin.ravel(),
    }


def _choice_rows(model: Model, discount: float, tuning: Tuning) -> Rows:
    """For the view `best_actions`, where levels are planned for and the highest Q-value need not be the choice."""
    choices = choices_by_need(model, discount, tuning)
    concept, need = np.indices(choices.shape).reshape(2, -1)
    return {"concept_id": concept, "need_id": need, "action_id": choices.ravel()}


def load_details(tables: Tables, q: Array) -> tuple[Array, Array, Array]:
    """The variances, the wellbeing and the margins of the concepts that have these values."""
    doubts, grids, (count, needs, actions) = tables[DOUBT.name], tables[WELLBEING.name]["grid"], q.shape
    require((doubts["variance"] >= 0).all() and (doubts["margin"] >= 0).all(), "doubts of 0 or more")
    wellbeing = np.frombuffer(b"".join(grids)).reshape(count, points_for(needs) if len(grids) else 0, actions)
    require(np.isfinite(wellbeing).all(), "finite wellbeing")
    return (
        doubts["variance"].reshape(count, actions).copy(),
        wellbeing.copy(),
        doubts["margin"].reshape(count, actions).copy(),
    )


def experience_rows(experience: Experience, chunks: list[bytes]) -> Rows:
    """`chunks` keeps the full ones from one call to the next. They change only when steps are forgotten."""
    full = experience.rows // CHUNK_ROWS
    packed = chunks[:full]
    for start in range(len(packed) * CHUNK_ROWS, experience.rows, CHUNK_ROWS):
        packed.append(experience.select(slice(start, start + CHUNK_ROWS)).pack())
    chunks[:] = packed[:full]
    return {
        "id": np.arange(len(packed)),
        "format": np.full(len(packed), CHUNK_FORMAT),
        "steps": objects(packed),
    }


def load_trees(tables: Tables, features: Features) -> tuple[Trees, Array]:
    """The trees, and each node's concept."""
    rows = tables[NODE.name]
    nodes = np.arange(len(rows["id"]))
    feature, child = (
        np.array([NONE if v is None else v for v in rows[c]], np.int64)
        for c in ("feature_id", "off_child_id")
    )
    splits = feature != LEAF
    require(len(nodes) and np.array_equal(rows["id"], nodes), "node ids from 0 without a gap")
    require(((feature >= LEAF) & (feature < features.count)).all(), "nodes that split on known features")
    require(
        ((child > nodes) & (child + 1 < len(nodes)))[splits].all(), "children that come after their parents"
    )
    trees = Trees(
        np.setdiff1d(nodes, [child[splits], child[splits] + 1]), feature, np.where(splits, child, 0)
    )
    require(len(trees.roots) <= MAX_TREES, f"at most {MAX_TREES} trees")
    concept = indices(rows, "concept_id", len(tables[CONCEPT.name]["id"]))
    require(
        np.array_equal(concept, concepts_of(trees, features.implied, features.words)[0]),
        "nodes that fit their concepts",
    )
    return trees, concept


def load_roles(tables: Tables, features: Features) -> Roles:
    rows = tables[FEATURE.name]
    require(np.array_equal(rows["id"], np.arange(features.count)), "a row for each feature")
    return Roles(*(rows[name] for name in Roles._fields))
