"""Animats and the merge learner."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


CONCEPT_VALUES = """
CREATE VIEW concept_values AS
SELECT p.name AS population, a.name AS animat, c.text AS concept, n.name AS need, x.name AS action,
       v.q, v.visits, v.positive, v.negative
FROM animat_value v
JOIN animat a ON a.id = v.animat_id
JOIN animat_population p ON p.id = a.population_id
JOIN animat_concept c ON c.animat_id = v.animat_id AND c.id = v.concept_id
JOIN animat_need n ON n.animat_id = v.animat_id AND n.id = v.need_id
JOIN animat_action x ON x.animat_id = v.animat_id AND x.id = v.action_id
"""


def upgrade() -> None:
    op.create_table(
        "animat_population",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_animat_population")),
        sa.UniqueConstraint("name", name=op.f("uq_animat_population_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "animat",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("population_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("learner", sa.Text(), nullable=False),
        sa.Column("learner_version", sa.BigInteger(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("tick", sa.BigInteger(), nullable=False),
        sa.Column("last_request", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["population_id"], ["animat_population.id"], name=op.f("fk_animat_population_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_animat")),
        sa.UniqueConstraint("population_id", "name", name=op.f("uq_animat_population_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "animat_journal",
        sa.Column("population_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["population_id"], ["animat_population.id"], name=op.f("fk_animat_journal_population_id")
        ),
        sa.PrimaryKeyConstraint("population_id", "position", name=op.f("pk_animat_journal")),
    )
    op.create_table(
        "animat_action",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["animat_id"], ["animat.id"], name=op.f("fk_animat_action_animat_id")),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_action")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_concept",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("parent_id", sa.BigInteger(), nullable=True),
        sa.Column("other_parent_id", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["animat_id"], ["animat.id"], name=op.f("fk_animat_concept_animat_id")),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_concept")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_merge_state",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("random", sa.BigInteger(), nullable=False),
        sa.Column("exploration", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["animat_id"], ["animat.id"], name=op.f("fk_animat_merge_state_animat_id")),
        sa.PrimaryKeyConstraint("animat_id", name=op.f("pk_animat_merge_state")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_need",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("best", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["animat_id"], ["animat.id"], name=op.f("fk_animat_need_animat_id")),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_need")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_sensor",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("low", sa.Double(), nullable=True),
        sa.Column("high", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["animat_id"], ["animat.id"], name=op.f("fk_animat_sensor_animat_id")),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_sensor")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_session",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("used_at", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["animat_id"], ["animat.id"], name=op.f("fk_animat_session_animat_id")),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_session")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_animat_session_id", "animat_session", ["id", "animat_id"], unique=False)
    op.create_table(
        "animat_setting",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["animat_id"], ["animat.id"], name=op.f("fk_animat_setting_animat_id")),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_setting")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_expected_reward",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("concept_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("need_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("reward", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_expected_reward_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_expected_reward_concept_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "need_id"],
            ["animat_need.animat_id", "animat_need.id"],
            name="fk_animat_expected_reward_need_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "concept_id", "need_id", "action_id", name=op.f("pk_animat_expected_reward")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_merge_need",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("need_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("explained", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "need_id"],
            ["animat_need.animat_id", "animat_need.id"],
            name="fk_animat_merge_need_need_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "need_id", name=op.f("pk_animat_merge_need")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_pair_reward",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("concept_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("other_concept_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("need_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("trials", sa.BigInteger(), nullable=False),
        sa.Column("positive", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_pair_reward_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_pair_reward_concept_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "need_id"],
            ["animat_need.animat_id", "animat_need.id"],
            name="fk_animat_pair_reward_need_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "other_concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_pair_reward_other_concept_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id",
            "concept_id",
            "other_concept_id",
            "need_id",
            "action_id",
            name=op.f("pk_animat_pair_reward"),
        ),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_animat_pair_reward_other_concept_id",
        "animat_pair_reward",
        ["other_concept_id", "animat_id"],
        unique=False,
    )
    op.create_table(
        "animat_reading",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("sensor_id", sa.BigInteger(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=True),
        sa.Column("cut", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["animat_id", "sensor_id"],
            ["animat_sensor.animat_id", "animat_sensor.id"],
            name="fk_animat_reading_sensor_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_reading")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_relevant_concept",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("anchor_id", sa.BigInteger(), nullable=False),
        sa.Column("need_id", sa.BigInteger(), nullable=False),
        sa.Column("action_id", sa.BigInteger(), nullable=False),
        sa.Column("concept_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_relevant_concept_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "anchor_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_relevant_concept_anchor_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_relevant_concept_concept_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "need_id"],
            ["animat_need.animat_id", "animat_need.id"],
            name="fk_animat_relevant_concept_need_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_relevant_concept")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_stable_concept",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("concept_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("need_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_stable_concept_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_stable_concept_concept_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "need_id"],
            ["animat_need.animat_id", "animat_need.id"],
            name="fk_animat_stable_concept_need_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "concept_id", "need_id", "action_id", name=op.f("pk_animat_stable_concept")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_value",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("concept_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("need_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("q", sa.Double(), nullable=False),
        sa.Column("visits", sa.BigInteger(), nullable=False),
        sa.Column("positive", sa.BigInteger(), nullable=False),
        sa.Column("negative", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_value_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_value_concept_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "need_id"],
            ["animat_need.animat_id", "animat_need.id"],
            name="fk_animat_value_need_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "concept_id", "need_id", "action_id", name=op.f("pk_animat_value")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_concept_part",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("concept_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("reading_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("ticks_ago", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("negated", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_concept_part_concept_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "reading_id"],
            ["animat_reading.animat_id", "animat_reading.id"],
            name="fk_animat_concept_part_reading_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "concept_id", "reading_id", "ticks_ago", name=op.f("pk_animat_concept_part")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_relevant_base_rate",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("relevant_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("trials", sa.BigInteger(), nullable=False),
        sa.Column("reached", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_relevant_base_rate_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "relevant_id"],
            ["animat_relevant_concept.animat_id", "animat_relevant_concept.id"],
            name="fk_animat_relevant_base_rate_relevant_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "relevant_id", "action_id", name=op.f("pk_animat_relevant_base_rate")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_relevant_transition",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("concept_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("relevant_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("trials", sa.BigInteger(), nullable=False),
        sa.Column("reached", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_relevant_transition_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_relevant_transition_concept_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "relevant_id"],
            ["animat_relevant_concept.animat_id", "animat_relevant_concept.id"],
            name="fk_animat_relevant_transition_relevant_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "concept_id", "relevant_id", "action_id", name=op.f("pk_animat_relevant_transition")
        ),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_animat_relevant_transition_relevant_id",
        "animat_relevant_transition",
        ["relevant_id", "animat_id"],
    )
    op.execute(CONCEPT_VALUES)
