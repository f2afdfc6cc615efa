"""The explorer, learning curves and scores."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "animat_explorer_feature",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("moves", sa.Text(), nullable=False),
        sa.Column("code", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id"], ["animat.id"], name=op.f("fk_animat_explorer_feature_animat_id")
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_explorer_feature")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_explorer_label",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id"], ["animat.id"], name=op.f("fk_animat_explorer_label_animat_id")
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_explorer_label")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_explorer_sequence",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("moves", sa.Text(), nullable=False),
        sa.Column("needed", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id"], ["animat.id"], name=op.f("fk_animat_explorer_sequence_animat_id")
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_explorer_sequence")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_explorer_state",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("random", sa.BigInteger(), nullable=False),
        sa.Column("false_bumps", sa.Double(), nullable=False),
        sa.Column("thin_walls", sa.BigInteger(), nullable=False),
        sa.Column("changing", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id"], ["animat.id"], name=op.f("fk_animat_explorer_state_animat_id")
        ),
        sa.PrimaryKeyConstraint("animat_id", name=op.f("pk_animat_explorer_state")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_score",
        sa.Column("animat_id", sa.BigInteger(), nullable=False),
        sa.Column("tick", sa.BigInteger(), nullable=False),
        sa.Column("episodes", sa.BigInteger(), nullable=False),
        sa.Column("mean_return", sa.Double(), nullable=False),
        sa.Column("deviation", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["animat_id"], ["animat.id"], name=op.f("fk_animat_score_animat_id")),
        sa.PrimaryKeyConstraint("animat_id", "tick", name=op.f("pk_animat_score")),
    )
    op.create_table(
        "animat_episode",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("need_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("tick", sa.BigInteger(), nullable=False),
        sa.Column("ticks", sa.BigInteger(), nullable=False),
        sa.Column("terminated", sa.BigInteger(), nullable=False),
        sa.Column("reward_sum", sa.Double(), nullable=False),
        sa.Column("level_sum", sa.Double(), nullable=False),
        sa.Column("episodes", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "need_id"],
            ["animat_need.animat_id", "animat_need.id"],
            name="fk_animat_episode_need_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", "need_id", name=op.f("pk_animat_episode")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_explorer_roaming",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("place", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("age", sa.BigInteger(), nullable=False),
        sa.Column("q", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_explorer_roaming_action_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "place", "action_id", name=op.f("pk_animat_explorer_roaming")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_explorer_situation",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("label_id", sa.BigInteger(), nullable=False),
        sa.Column("count", sa.Double(), nullable=False),
        sa.Column("wants_survey", sa.Boolean(), nullable=False),
        sa.Column("surveyed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "label_id"],
            ["animat_explorer_label.animat_id", "animat_explorer_label.id"],
            name="fk_animat_explorer_situation_label_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", name=op.f("pk_animat_explorer_situation")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_period",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("need_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("tick", sa.BigInteger(), nullable=False),
        sa.Column("ticks", sa.BigInteger(), nullable=False),
        sa.Column("concepts", sa.BigInteger(), nullable=False),
        sa.Column("reward_sum", sa.Double(), nullable=False),
        sa.Column("level_sum", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "need_id"],
            ["animat_need.animat_id", "animat_need.id"],
            name="fk_animat_period_need_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "id", "need_id", name=op.f("pk_animat_period")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_explorer_link",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("sequence_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("reading_id", sa.BigInteger(), nullable=False),
        sa.Column("on_means_free", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "reading_id"],
            ["animat_reading.animat_id", "animat_reading.id"],
            name="fk_animat_explorer_link_reading_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "sequence_id"],
            ["animat_explorer_sequence.animat_id", "animat_explorer_sequence.id"],
            name="fk_animat_explorer_link_sequence_id",
        ),
        sa.PrimaryKeyConstraint("animat_id", "sequence_id", name=op.f("pk_animat_explorer_link")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_explorer_observation",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("sequence_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("reading_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("off_failed", sa.BigInteger(), nullable=False),
        sa.Column("off_succeeded", sa.BigInteger(), nullable=False),
        sa.Column("on_failed", sa.BigInteger(), nullable=False),
        sa.Column("on_succeeded", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "reading_id"],
            ["animat_reading.animat_id", "animat_reading.id"],
            name="fk_animat_explorer_observation_reading_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "sequence_id"],
            ["animat_explorer_sequence.animat_id", "animat_explorer_sequence.id"],
            name="fk_animat_explorer_observation_sequence_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "sequence_id", "reading_id", name=op.f("pk_animat_explorer_observation")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_explorer_survey",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("situation_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("x", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("y", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("action_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("feasible", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "action_id"],
            ["animat_action.animat_id", "animat_action.id"],
            name="fk_animat_explorer_survey_action_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "situation_id"],
            ["animat_explorer_situation.animat_id", "animat_explorer_situation.id"],
            name="fk_animat_explorer_survey_situation_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "situation_id", "x", "y", "action_id", name=op.f("pk_animat_explorer_survey")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "animat_explorer_value",
        sa.Column("animat_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("situation_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("feature_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["animat_id", "feature_id"],
            ["animat_explorer_feature.animat_id", "animat_explorer_feature.id"],
            name="fk_animat_explorer_value_feature_id",
        ),
        sa.ForeignKeyConstraint(
            ["animat_id", "situation_id"],
            ["animat_explorer_situation.animat_id", "animat_explorer_situation.id"],
            name="fk_animat_explorer_value_situation_id",
        ),
        sa.PrimaryKeyConstraint(
            "animat_id", "situation_id", "feature_id", name=op.f("pk_animat_explorer_value")
        ),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_animat_population_id_id", "animat", ["population_id", "id"], unique=False)
