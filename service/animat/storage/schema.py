"""The tables. Each is stored under its name here with the prefix `animat_`, so a database can be shared."""

import sqlalchemy as sa

from animat.learning.registry import LEARNERS
from animat.learning.tables import Table

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite counts up only a column that is declared INTEGER, which has 64 bits there.
_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_TYPES: dict[type, type[sa.types.TypeEngine]] = {  # type: ignore[type-arg]
    int: sa.BigInteger,
    float: sa.Double,
    bool: sa.Boolean,
    str: sa.Text,
    bytes: sa.LargeBinary,
}

population = sa.Table(
    "animat_population",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("epoch", sa.BigInteger, nullable=False),
    sqlite_autoincrement=True,
)
animat = sa.Table(
    "animat",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("population_id", sa.BigInteger, sa.ForeignKey(population.c.id), nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("learner", sa.Text, nullable=False),
    sa.Column("learner_version", sa.BigInteger, nullable=False),
    sa.Column("seed", sa.BigInteger, nullable=False),
    sa.Column("tick", sa.BigInteger, nullable=False),
    sa.Column("last_request", sa.BigInteger, nullable=False),
    sa.UniqueConstraint("population_id", "name"),
    sa.Index("ix_animat_population_id_id", "population_id", "id"),
    sqlite_autoincrement=True,
)
journal = sa.Table(
    "animat_journal",
    metadata,
    sa.Column("population_id", sa.BigInteger, sa.ForeignKey(population.c.id), primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("payload", sa.LargeBinary, nullable=False),
)
score = sa.Table(
    "animat_score",
    metadata,
    sa.Column("animat_id", sa.BigInteger, sa.ForeignKey(animat.c.id), primary_key=True),
    sa.Column("tick", sa.BigInteger, primary_key=True),
    sa.Column("episodes", sa.BigInteger, nullable=False),
    sa.Column("mean_return", sa.Double, nullable=False),
    sa.Column("deviation", sa.Double, nullable=False),
)

SENSOR = Table(
    "sensor", ("id",), {"name": str, "kind": str, "low": float, "high": float}, nullable=("low", "high")
)
READING = Table(
    "reading",
    ("id",),
    {"sensor_id": int, "text": str, "value": str, "cut": float},
    {"sensor_id": SENSOR.name},
    nullable=("value", "cut"),
)
NEED = Table("need", ("id",), {"name": str, "best": float}, nullable=("best",))
ACTION = Table("action", ("id",), {"name": str})
SETTING = Table("setting", ("id",), {"name": str, "value": str})
SESSION = Table(
    "session", ("id",), {"name": str, "used_at": int, "state": bytes}, nullable=("name",), indexed=("id",)
)
_SUMS = {"reward_sum": float, "level_sum": float}
EPISODE_TABLE = Table(
    "episode",
    ("id", "need_id"),
    {"tick": int, "ticks": int, "terminated": int, **_SUMS, "episodes": int},
    {"need_id": NEED.name},
)
PERIOD_TABLE = Table(
    "period", ("id", "need_id"), {"tick": int, "ticks": int, "concepts": int, **_SUMS}, {"need_id": NEED.name}
)
COMMON = (SENSOR, READING, NEED, ACTION, SETTING, SESSION, EPISODE_TABLE, PERIOD_TABLE)

# Every table of animats' rows, each after those that it refers to.
SPECS = {
    spec.name: spec for specs in (COMMON, *(kind.schema for kind in LEARNERS.values())) for spec in specs
}


def _define(spec: Table) -> sa.Table:
    name = f"animat_{spec.name}"
    columns = [
        sa.Column(column, _TYPES[kind], nullable=column in spec.nullable)
        for column, kind in spec.columns.items()
    ]
    keys = [
        sa.Column(column, sa.BigInteger, primary_key=True, autoincrement=False)
        for column in ("animat_id", *spec.key)
    ]
    references = [
        sa.ForeignKeyConstraint(
            ["animat_id", column],
            [f"animat_{target}.animat_id", f"animat_{target}.id"],
            name=f"fk_{name}_{column}",
        )
        for column, target in spec.references.items()
    ]
    # Where other rows lead to the animat, a key of its own would only slow each write.
    owner = [] if references else [sa.ForeignKeyConstraint(["animat_id"], [animat.c.id])]
    indexes = [sa.Index(f"ix_{name}_{column}", column, "animat_id") for column in spec.indexed]
    return sa.Table(name, metadata, *keys, *columns, *references, *owner, *indexes, sqlite_with_rowid=False)


TABLES = {name: _define(spec) for name, spec in SPECS.items()}
