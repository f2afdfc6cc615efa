"""Pages of the documented views, for the command line and the inspector."""

from typing import Any

from animat.storage.reader import Reader

Row = dict[str, Any]

_OWN = "population = :population AND animat = :animat"
_PAGE = "LIMIT :limit OFFSET :offset"
# Each column that rules can be sorted by, and whether its largest come first.
RULE_ORDERS = {
    "concept": False,
    "need": False,
    "action": False,
    "q": True,
    "visits": True,
    "positive": True,
    "negative": True,
}
# The columns and the order of each view that is listed whole.
_VIEWS = {
    "explorer_concepts": (
        "label, situation, CAST(round(seen) AS BIGINT) AS seen, surveyed, working",
        "seen DESC, situation",
    ),
    "explorer_features": ("feature, moves, situations", "feature"),
    "explorer_links": ("moves, reading, on_means_free, tries", "length(moves), moves"),
    "sensor_importance": (
        "sensor, concepts, importance",
        "importance DESC NULLS LAST, concepts DESC, sensor",
    ),
    "learner_settings": ("setting, value", "setting"),
    "episodes": ("episode, episodes, tick, length, need, total_reward", "episode, need"),
    "learning_progress": ("tick, concepts, need, reward, level", "tick, need"),
    "evaluation_scores": ("tick, mean_return, deviation", "tick"),
}


class Catalogue:
    def __init__(self, reader: Reader, population: str) -> None:
        self._reader, self._population = reader, population

    def _rows(self, statement: str, **parameters: object) -> list[Row]:
        return self._reader.rows(statement, {"population": self._population, **parameters})

    def _contains(self, column: str) -> str:
        return f"{'instr' if self._reader.path else 'strpos'}({column}, :containing) > 0"

    def populations(self) -> list[str]:
        return [row["name"] for row in self._rows("SELECT name FROM animat_population ORDER BY name")]

    def animat(self, name: str) -> Row | None:
        return next(iter(self._rows(f"SELECT * FROM animats WHERE {_OWN}", animat=name)), None)

    def animats(self, containing: str, limit: int, offset: int) -> list[Row]:
        return self._rows(
            f"SELECT * FROM animats WHERE population = :population "
            f"AND {self._contains('animat')} ORDER BY animat {_PAGE}",
            containing=containing,
            limit=limit,
            offset=offset,
        )

    def rules(self, name: str, containing: str, order: str, limit: int, offset: int) -> list[Row]:
        """Each concept's best action. `order` is a key of RULE_ORDERS, with a minus before it to reverse it."""
        column = order.removeprefix("-")
        direction = "DESC" if RULE_ORDERS[column] == (column == order) else "ASC"
        return self._rows(
            f"""SELECT concept, need, action, q, visits, positive, negative FROM best_actions
            WHERE {_OWN} AND {self._contains("concept")} ORDER BY {column} {direction}, concept, need {_PAGE}""",
            animat=name,
            containing=containing,
            limit=limit,
            offset=offset,
        )

    def view(self, view: str, name: str, limit: int = 100_000, offset: int = 0) -> list[Row]:
        columns, order = _VIEWS[view]
        statement = f"SELECT {columns} FROM {view} WHERE {_OWN} ORDER BY {order} {_PAGE}"
        return self._rows(statement, animat=name, limit=limit, offset=offset)
