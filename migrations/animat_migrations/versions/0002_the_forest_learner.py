"""The forest learner."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "animat_forest_experience",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("format", sa.BigInteger(), nullable=False),
        sa.Column("steps", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id"], ["animat.id"], name=op.f("fk_animat_forest_experience_animat_id")
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_forest_experience")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_forest_state",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("random", sa.BigInteger(), nullable=False),
        sa.Column("steps", sa.BigInteger(), nullable=False),
        sa.Column("remembered", sa.BigInteger(), nullable=False),
        sa.Column("due", sa.BigInteger(), nullable=False),
        sa.Column("earliest", sa.BigInteger(), nullable=False),
        sa.Column("reading", sa.BigInteger(), nullable=False),
        sa.Column("surveyed", sa.BigInteger(), nullable=False),
        sa.Column("changed_at", sa.BigInteger(), nullable=False),
        sa.Column("next_discount", sa.Double(), nullable=False),
        sa.Column("discount", sa.Double(), nullable=False),
        sa.Column("bonus", sa.Double(), nullable=False),
        sa.Column("momentum", sa.Double(), nullable=False),
        sa.Column("gap", sa.Double(), nullable=False),
        sa.Column("error", sa.Double(), nullable=False),
        sa.Column("unrest", sa.Double(), nullable=False),
        sa.Column("pace", sa.Double(), nullable=False),
        sa.Column("surprise", sa.Double(), nullable=False),
        sa.Column("first_news", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["animat_id"], ["animat.id"], name=op.f("fk_animat_forest_state_animat_id")),
        sa.PrimaryKeyConstraint("animat_id", name=op.f("pk_animat_forest_state")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_forest_repeat",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("news", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_forest_repeat_action_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "action_id", name=op.f("pk_animat_forest_repeat")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_concept_action_part",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("concept_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("ticks_ago", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("negated", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_concept_action_part_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_concept_action_part_concept_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "concept_id", "action_id", "ticks_ago", name=op.f("pk_animat_concept_action_part")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_forest_planned_value",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("concept_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("need_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("q", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_forest_planned_value_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_forest_planned_value_concept_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "need_id"],
            ["animat_need.animat_id", "animat_need.id"],
            name="fk_animat_forest_planned_value_need_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "concept_id", "need_id", "action_id", name=op.f("pk_animat_forest_planned_value")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_forest_feature",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("ticks_ago", sa.BigInteger(), nullable=False),
        sa.Column("reading_id", sa.BigInteger(), nullable=True),
        sa.Column("action_id", sa.BigInteger(), nullable=True),
        sa.Column("influenced", sa.Boolean(), nullable=False),
        sa.Column("proven", sa.Boolean(), nullable=False),
        sa.Column("explaining", sa.Boolean(), nullable=False),
        sa.Column("usable", sa.Boolean(), nullable=False),
        sa.Column("explored", sa.Boolean(), nullable=False),
        sa.Column("importance", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_forest_feature_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "reading_id"],
            ["animat_reading.animat_id", "animat_reading.id"],
            name="fk_animat_forest_feature_reading_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_forest_feature")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_forest_node",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("concept_id", sa.BigInteger(), nullable=False),
        sa.Column("feature_id", sa.BigInteger(), nullable=True),
        sa.Column("off_child_id", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["animat_id", "concept_id"],
            ["animat_concept.animat_id", "animat_concept.id"],
            name="fk_animat_forest_node_concept_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "feature_id"],
            ["animat_forest_feature.animat_id", "animat_forest_feature.id"],
            name="fk_animat_forest_node_feature_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_forest_node")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_animat_forest_node_concept_id", "animat_forest_node", ["concept_id", "animat_id"], unique=False
    )
