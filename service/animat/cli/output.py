"""Printing. Whatever a user's text holds, it stays text: in a terminal, in JSON and in a spreadsheet."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from rich import box
from rich.console import Console
from rich.table import Table

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else f"{value:.4g}"
    return printable("" if value is None else value.hex() if isinstance(value, bytes) else str(value))


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]], title: str | None = None) -> None:
    table = Table(
        title=title and printable(title),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for place, column in enumerate(columns):
        numeric = all(isinstance(row[place], int | float | None) for row in rows)
        table.add_column(printable(column), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    # In a pipe there is no width to fit, and a folded cell would be hard to search.
    Console(markup=False, highlight=False, emoji=False, width=None if console.is_terminal else 10_000).print(
        table
    )


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Decimal):
        return _plain(float(value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(value: object) -> None:
    print(
        json.dumps(
            _plain(value),
            indent=2,
            default=lambda other: other.hex() if isinstance(other, bytes) else str(other),
        )
    )


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[object]], limit: int, as_json: bool) -> None:
    """Given one row more than the limit, it says that there are more."""
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows[:limit]])
    else:
        print_table(columns, rows[:limit])
    if len(rows) > limit:
        print(f"These are the first {limit:,}; --limit shows more.", file=sys.stderr)


def print_csv(rows: Iterable[Sequence[object]]) -> None:
    def safe(value: object) -> object:
        if not isinstance(value, str):
            return value
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(
            value
        )  # or it would be a formula

    csv.writer(sys.stdout, lineterminator="\n").writerows(map(safe, row) for row in rows)
