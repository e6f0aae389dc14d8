"""A file's cells as the typed columns of a table."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from ...artifacts.outcomes import InputError
from .bad_records import FEW
from .cells import Cells
from .schema import (
    COLUMNS,
    DataParams,
    direction_columns,
    match_columns,
    missing_columns,
)
from .values import ColumnReader, Findings

_DIRECTIONS = ["directed", "undirected"]
_NOT_FEATURES = {
    "it is a row number": r"^(unnamed: \d+|__index_level_\d+__|index|id)$",
    "it may give the label away": r"^(label|is_risky|risky|verdict)$",
    "it is a coordinate": r"^(lat|lon|lng|latitude|longitude)$",
    "religion, health, politics and origin are not scored": (
        r"(^|[\W_])(religio|ethnic|politic|nationality|disabilit|(health|race|origin)($|[\W_]))"
    ),
}


def type_columns(
    cells: Cells,
    table: str,
    params: DataParams,
    notes: list[str],
    details: list[str],
    carried: Sequence[str] = (),
) -> pl.DataFrame:
    """Return the table's standard columns, and the `carried` ones as they are, without bad rows.

    Empties `cells` column by column, so that a large file is not held twice.
    """
    if table == "labels" and {"reviewer", "action", "state", "post_id"} <= {*cells.rows.columns}:
        cells = _standing_verdicts(cells)
    header = cells.rows.columns
    if missing := missing_columns(header, table, params):
        chosen = params.columns.get(table, {})
        wanted = [f"{chosen[name]!r} for {name}" if name in chosen else name for name in missing]
        raise InputError(
            f"it has no column {' or '.join(wanted)}, only {str(header)[1:-1][:200]}: "
            f"rename one, or name it in data.columns.{table}.{missing[0]}"
        )
    found, findings = match_columns(header, table, params), Findings(cells.bad)
    undirected = _undirected(cells.rows) if table == "edges" else None

    def reader(name: str) -> ColumnReader:
        last = list(found.values()).count(name) < 2
        values = cells.rows.drop_in_place(name) if last else cells.rows[name]
        return ColumnReader(values, cells.lines, cells.separator, params, findings)

    columns: dict[str, pl.Series | pl.Expr] = {}
    for column in COLUMNS[table]:
        if column.name not in found and column.kind == "extra":
            continue
        if column.name not in found:
            nothing = pl.Series([None], dtype=pl.String)
            blank = ColumnReader(nothing, cells.lines, "", params, findings)
            columns[column.name] = pl.lit(blank.read(column.kind)).first()  # held once for all rows
            continue
        source = reader(found[column.name])
        if table == "labels" and column.name == "user_id" and "reviewed_at" in found:
            source = source.unguarded()
        values = columns[column.name] = source.read(column.kind)
        details.append(
            f"  {found[column.name]!r} is {column.name} ({column.kind}, "
            f"{values.null_count():,} empty)"
        )
        if column.kind == "degrees":
            limit = 90 if column.name == "lat" else 180
            outside = values.abs() > limit
            # More than a few suggest that latitude and longitude are swapped.
            complain = source.refuse if outside.sum() > FEW else source.reject
            complain(outside, f"is outside -{limit} to {limit} degrees")
        elif column.name == "weight":
            source.refuse(values < 0, "is negative")
    others = sorted(set(header) - set(found.values()), key=str.casefold)
    if table != "features":
        details += [f"  not read: {', '.join(map(repr, others))}"] * bool(others)
    for name in others if table == "features" else []:
        if why := _unusable(cells.rows[name]):
            notes.append(f"column {name!r} is not used: {why}")
        elif name.casefold() in columns:
            raise InputError(f"two columns are called {name!r}: keep one")
        else:
            columns[name.casefold()] = reader(name).read("number")
            details.append(f"  {name!r} is a feature (number)")
    rows = pl.select(values.alias(name) for name, values in columns.items())
    rows = rows.with_columns(cells.rows[name] for name in carried)
    if findings.rejected is not None:
        rows = rows.filter(~findings.rejected)
        undirected = None if undirected is None else undirected.filter(~findings.rejected)
    notes += cells.bad.settle(len(rows)) + findings.notes
    return rows if undirected is None else _add_reverse_edges(rows, undirected, notes)


def _standing_verdicts(cells: Cells) -> Cells:
    """Of an exported verdict log, only the verdicts on accounts that stand are labels."""
    about_post = cells.rows["post_id"].cast(pl.String).fill_null("") != ""
    kept = cells.rows["state"].cast(pl.String).eq_missing("standing") & ~about_post
    return replace(cells, rows=cells.rows.filter(kept), lines=cells.lines.filter(kept))


def _undirected(cells: pl.DataFrame) -> pl.Series | None:
    """Which edges count both ways, by Gephi's column ``Type`` or by one called ``directed``."""
    for name in direction_columns(cells.columns):
        if not cells[name].dtype.is_nested():
            words = cells[name].cast(pl.String).str.strip_chars().str.to_lowercase()
            if name.casefold() == "directed":
                return words.is_in(["false", "0", "no"]).fill_null(False)
            if words.is_in(_DIRECTIONS).any():
                return (words == "undirected").fill_null(False)
    return None


def _add_reverse_edges(rows: pl.DataFrame, undirected: pl.Series, notes: list[str]) -> pl.DataFrame:
    rows = rows.with_columns(pl.col("kind").replace(_DIRECTIONS, ""))
    reverse = rows.filter(undirected).with_columns(source="target", target="source")
    if len(reverse):
        notes.append(f"{len(reverse):,} undirected edge(s) count both ways")
    return pl.concat([rows, reverse.filter(pl.col("source") != pl.col("target"))])


def _unusable(column: pl.Series) -> str:
    for why, pattern in _NOT_FEATURES.items():
        if re.search(pattern, column.name.casefold()):
            return why
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return "" if column.count() else "it is empty"
    if column.dtype == pl.String:
        values = column.filter(~column.str.contains(r"(?i)^\s*(|na|n/a|nan|null|none)\s*$"))
        number = r"(?i)^\s*(\W{0,2}\d[\d\s.,'’]*(e[+-]?\d+)?\W{0,2}|true|false|yes|no)\s*$"
        if 2 * values.str.contains(number).sum() > len(values):
            return ""
    return "it does not hold numbers"
