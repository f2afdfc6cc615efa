"""The views that people query: names in place of ids, and the same on both databases."""

from alembic import op

revision = "0004"
down_revision = "0003"


def _view(columns: str, source: str, rest: str = "") -> str:
    """Over a table with the alias `t`, whose rows belong to an animat."""
    return f"""SELECT p.name AS population, a.name AS animat, {columns}
        FROM animat a JOIN animat_population p ON p.id = a.population_id
        JOIN animat_{source} t ON t.animat_id = a.id {rest}"""


def _join(table: str, alias: str, column: str, how: str = "") -> str:
    return f"{how} JOIN animat_{table} {alias} ON {alias}.animat_id = a.id AND {alias}.id = {column} "


def _count(table: str, condition: str) -> str:
    return f"(SELECT count(*) FROM animat_{table} o WHERE o.animat_id = a.id AND {condition})"


def _mean(total: str, count: str) -> str:
    return f"CAST({total} AS DOUBLE PRECISION) / {count}"


CONCEPT, NEED, ACTION = (
    _join("concept", "c", "t.concept_id"),
    _join("need", "n", "t.need_id"),
    _join("action", "x", "t.action_id"),
)
CELL = "c.text AS concept, n.name AS need, x.name AS action"
LABEL = _join("explorer_label", "l", "t.label_id")
SEQUENCE = _join("explorer_sequence", "s", "t.sequence_id") + _join("reading", "r", "t.reading_id")
MISSING = f"{_count('explorer_feature', '1 = 1')} - {_count('explorer_value', 'o.situation_id = t.id')}"
SENSOR = _join("reading", "r", "t.reading_id") + _join("sensor", "s", "r.sensor_id")
SENSOR_USES = " UNION ALL ".join(
    [
        _view(
            "s.name AS sensor, t.concept_id, CAST(NULL AS DOUBLE PRECISION) AS importance",
            "concept_part",
            SENSOR,
        ),
        _view("s.name, NULL, t.importance", "forest_feature", SENSOR),
        _view("t.name, NULL, NULL", "sensor"),
    ]
)

VIEWS = {
    "animats": f"""SELECT p.name AS population, a.name AS animat, a.learner, a.seed, a.tick,
        CASE a.learner WHEN 'explorer' THEN {_count("explorer_situation", "1 = 1")}
            ELSE {_count("concept", "1 = 1")} END AS concepts
        FROM animat a JOIN animat_population p ON p.id = a.population_id""",
    "concepts": _view(
        "t.text AS concept, c.text AS parent, d.text AS other_parent",
        "concept",
        _join("concept", "c", "t.parent_id", "LEFT") + _join("concept", "d", "t.other_parent_id", "LEFT"),
    ),
    "concept_parts": " UNION ALL ".join(
        [
            _view(
                "c.text AS concept, s.name AS sensor, r.text AS part, t.negated, t.ticks_ago",
                "concept_part",
                CONCEPT + SENSOR,
            ),
            _view(
                "c.text, NULL, 'did ' || x.name, t.negated, t.ticks_ago",
                "concept_action_part",
                CONCEPT + ACTION,
            ),
        ]
    ),
    "best_actions": _view(
        f"{CELL}, t.q, t.visits, t.positive, t.negative",
        "value",
        f"""{CONCEPT} {NEED} {ACTION} WHERE t.visits > 0 AND NOT EXISTS (SELECT 1 FROM animat_value o
            WHERE o.animat_id = t.animat_id AND o.concept_id = t.concept_id AND o.need_id = t.need_id
            AND o.visits > 0 AND (o.q > t.q OR o.q = t.q AND o.action_id < t.action_id))""",
    ),
    "reward_histories": _view(
        f"{CELL}, t.positive, t.negative, {_mean('t.positive', '(t.positive + t.negative)')} AS positive_share",
        "value",
        f"{CONCEPT} {NEED} {ACTION} WHERE t.positive + t.negative > 0",
    ),
    "sensor_importance": f"""SELECT population, animat, sensor, count(DISTINCT concept_id) AS concepts,
        max(importance) AS importance FROM ({SENSOR_USES}) AS uses GROUP BY population, animat, sensor""",
    "learner_settings": _view("t.name AS setting, t.value", "setting"),
    "episodes": _view(
        f"""t.id AS episode, t.episodes, t.tick, {_mean("t.ticks", "t.episodes")} AS length,
        {_mean("t.terminated", "t.episodes")} AS terminated, n.name AS need, t.reward_sum / t.episodes AS total_reward,
        CASE WHEN n.best IS NOT NULL THEN t.level_sum / t.episodes END AS final_level""",
        "episode",
        NEED,
    ),
    "learning_progress": _view(
        """t.tick, t.ticks, t.concepts, n.name AS need, t.reward_sum / t.ticks AS reward,
        CASE WHEN n.best IS NOT NULL THEN t.level_sum / t.ticks END AS level""",
        "period",
        f"{NEED} WHERE t.ticks > 0",
    ),
    "evaluation_scores": _view("t.tick, t.episodes, t.mean_return, t.deviation", "score"),
    "explorer_features": _view(
        f"t.id AS feature, t.moves, {_count('explorer_value', 'o.feature_id = t.id')} AS situations",
        "explorer_feature",
    ),
    "explorer_concepts": _view(
        f"l.name AS label, t.id AS situation, t.count AS seen, t.surveyed, t.wants_survey OR {MISSING} > 0 AS working",
        "explorer_situation",
        LABEL,
    ),
    "explorer_values": _view(
        "l.name AS label, t.id AS situation, f.moves, v.value",
        "explorer_situation",
        f"""{LABEL} JOIN animat_explorer_value v ON v.animat_id = a.id AND v.situation_id = t.id
        {_join("explorer_feature", "f", "v.feature_id")}""",
    ),
    "explorer_working_memory": _view(
        f"l.name AS label, t.id AS situation, {MISSING} AS missing_values, t.wants_survey",
        "explorer_situation",
        f"{LABEL} WHERE t.wants_survey OR {MISSING} > 0",
    ),
    "explorer_observations": _view(
        "s.moves, r.text AS reading, t.on_succeeded, t.on_failed, t.off_succeeded, t.off_failed",
        "explorer_observation",
        SEQUENCE,
    ),
    "explorer_links": _view(
        """s.moves, r.text AS reading, t.on_means_free,
        o.on_succeeded + o.on_failed + o.off_succeeded + o.off_failed AS tries""",
        "explorer_link",
        f"""{SEQUENCE} JOIN animat_explorer_observation o
        ON o.animat_id = a.id AND o.sequence_id = t.sequence_id AND o.reading_id = t.reading_id""",
    ),
}


def upgrade() -> None:
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")
