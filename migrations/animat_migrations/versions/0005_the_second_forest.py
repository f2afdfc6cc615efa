"""The tables of version 2 of the forest learner, and views that say which concepts decide.

What it drops is state of version 1's rules, or follows from what stays. Packed rows are upgraded as an animat loads.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

CELLS = """FROM animat_value v
    JOIN animat a ON a.id = v.animat_id
    JOIN animat_population p ON p.id = a.population_id
    JOIN animat_concept c ON c.animat_id = v.animat_id AND c.id = v.concept_id
    JOIN animat_need n ON n.animat_id = v.animat_id AND n.id = v.need_id
    JOIN animat_action x ON x.animat_id = v.animat_id AND x.id = v.action_id"""
COLUMNS = """p.name AS population, a.name AS animat, c.text AS concept, n.name AS need, x.name AS action,
    v.q, v.visits, v.positive, v.negative"""
DECIDING = """(a.learner NOT IN ('forest', 'forager') OR EXISTS (SELECT 1 FROM animat_forest_node l
    WHERE l.concept_id = v.concept_id AND l.animat_id = v.animat_id AND l.feature_id IS NULL))"""
VIEWS = {
    "concept_values": f"""SELECT {COLUMNS}, {DECIDING} AS deciding, coalesce(d.margin, 0) AS margin {CELLS}
        LEFT JOIN animat_forest_doubt d
            ON d.animat_id = v.animat_id AND d.concept_id = v.concept_id AND d.action_id = v.action_id""",
    "best_actions": f"""SELECT {COLUMNS} {CELLS}
        LEFT JOIN animat_forest_choice h
            ON h.animat_id = v.animat_id AND h.concept_id = v.concept_id AND h.need_id = v.need_id
        WHERE (h.action_id = v.action_id OR h.action_id IS NULL AND v.visits > 0 AND NOT EXISTS (
            SELECT 1 FROM animat_value o
            WHERE o.animat_id = v.animat_id AND o.concept_id = v.concept_id AND o.need_id = v.need_id
            AND o.visits > 0 AND (o.q > v.q OR o.q = v.q AND o.action_id < v.action_id))) AND {DECIDING}""",
}


def _create(table: str, keys: list[str], columns: list[sa.Column], targets: list[str]) -> None:  # type: ignore[type-arg]
    op.create_table(
        table,
        *(sa.Column(key, sa.BigInteger(), autoincrement=False, nullable=False) for key in keys),
        *columns,
        *(
            sa.ForeignKeyConstraint(
                ["animat_id", f"{target}_id"],
                [f"animat_{target}.animat_id", f"animat_{target}.id"],
                name=f"fk_{table}_{target}_id",
            )
            for target in targets
        ),
        sa.PrimaryKeyConstraint(*keys, name=op.f(f"pk_{table}")),
        sqlite_with_rowid=False,
    )


def upgrade() -> None:
    op.drop_table("animat_forest_repeat")
    op.drop_table("animat_forest_planned_value")
    for column in "bonus", "momentum", "first_news":
        op.execute(f"ALTER TABLE animat_forest_state DROP COLUMN {column}")
    op.execute("ALTER TABLE animat_forest_feature DROP COLUMN explored")
    _create(
        "animat_forest_doubt",
        ["animat_id", "concept_id", "action_id"],
        [
            sa.Column("variance", sa.Double(), nullable=False),
            sa.Column("margin", sa.Double(), nullable=False),
        ],
        ["concept", "action"],
    )
    _create(
        "animat_forest_wellbeing",
        ["animat_id", "concept_id"],
        [sa.Column("grid", sa.LargeBinary(), nullable=False)],
        ["concept"],
    )
    _create(
        "animat_forest_choice",
        ["animat_id", "concept_id", "need_id"],
        [sa.Column("action_id", sa.BigInteger(), nullable=False)],
        ["concept", "need", "action"],
    )
    for name, query in VIEWS.items():
        if op.get_context().dialect.name == "sqlite":
            op.execute(f"DROP VIEW {name}")
            op.execute(f"CREATE VIEW {name} AS {query}")
        else:  # which keeps its grants, and the views that users have built on it
            op.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")
