"""A dataset's files as clean tables, with every row that is set aside counted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from riskweave.artifacts.outcomes import InputError, Noted, Skip
from riskweave.tasks.ingest.columns import type_columns
from riskweave.tasks.ingest.exports.reader import export_format, read_export
from riskweave.tasks.ingest.forgotten import Secrets
from riskweave.tasks.ingest.formats import EDGE_LISTS, Cells, read_cells, read_edge_list
from riskweave.tasks.ingest.gazetteer import place_accounts
from riskweave.tasks.ingest.privacy import protect
from riskweave.tasks.ingest.schema import DataParams, known_names, missing_columns
from riskweave.tasks.ingest.streams import split_name
from riskweave.tasks.ingest.tidy import newest_labels, order_rows, set_rows_aside

_NO_LABELS = ": add one with user_id and label (risky or safe), or see `riskweave label --help`"


def read_table(path: Path, table: str, params: DataParams, secrets: Secrets) -> Noted[pl.DataFrame]:
    """The table with its standard columns, typed, in an order that the file's does not affect."""
    return _read_rows(path, table, params, secrets, settle=True)


def read_verdicts(path: Path, params: DataParams, secrets: Secrets) -> Noted[pl.DataFrame]:
    """Every verdict and withdrawal in a file. `join_tables` decides which of them stand."""
    as_written = params.model_copy(update={"encoding": "utf-8"})  # by the report
    return _read_rows(path, "labels", as_written, secrets, settle=False)


def _read_rows(
    path: Path, table: str, params: DataParams, secrets: Secrets, settle: bool
) -> Noted[pl.DataFrame]:
    details: list[str] = []
    with _reading(path) as notes:
        held = [_open_table(path, table, params)]  # so that the cells are freed as they are typed
        count, rows = len(held[0].rows), pl.DataFrame()
        notes += held[0].bad.settle(count)
        if held[0].rows.width:
            rows = _clean(held.pop(), table, params, secrets, notes, details)
            if settle:
                rows = order_rows(newest_labels(rows, notes) if table == "labels" else rows, table)
    if rows.is_empty():
        empty = f"{path.name} has no usable rows"
        raise Skip("; ".join([empty, *notes]), empty, *notes)
    return Noted(
        rows,
        notes,
        [f"{path.name}: {count:,} row(s) read as {table}, {len(rows):,} kept", *details],
    )


def read_exports(
    paths: list[Path], params: DataParams, secrets: Secrets, posts: pl.DataFrame | None = None
) -> Noted[dict[str, pl.DataFrame]]:
    """The exports' tables. If `posts` are given, no edge comes from any other post."""
    parts, all_notes, details = defaultdict(list), [], []
    own = params.model_copy(update={"columns": {}})
    for path in paths:
        with _reading(path) as notes:
            tables, count, aside = read_export(path, params.encoding)
            notes += [f"{n:,} set aside: {why}" for why, n in aside.items()]
            sizes = ", ".join(f"{len(cells.rows):,} for {table}" for table, cells in tables.items())
            details.append(
                f"{path.name}: {count:,} record(s) read as "
                f"{export_format(path, params.encoding)}; rows: {sizes or 'none'}"
            )
            for table in list(tables):
                parts[table].append(
                    _clean(tables.pop(table), table, own, secrets, notes, [], exported=True)
                )
        all_notes += notes
    if posts is not None and "posts" in parts:
        left_out = pl.concat(rows.select("user_id", "post_id") for rows in parts["posts"])
        left_out = left_out.join(posts, left_out.columns, "anti").rename({"user_id": "source"})
        parts["edges"] = [rows.join(left_out, left_out.columns, "anti") for rows in parts["edges"]]
    joined = {
        table: join_tables(rows, table) for table, rows in parts.items() if sum(map(len, rows))
    }
    all_notes += [note for table in joined.values() for note in table.notes]
    return Noted({name: table.value for name, table in joined.items()}, all_notes, details)


def take_table(exported: dict[str, pl.DataFrame], table: str) -> pl.DataFrame:
    if table not in exported:
        raise _absent(table)
    return exported[table]


def join_tables(parts: Sequence[pl.DataFrame | None], table: str) -> Noted[pl.DataFrame]:
    """One table from several files, which may overlap."""
    if not (present := [part for part in parts if part is not None]):
        raise _absent(table)
    rows = pl.concat(present, how="diagonal", rechunk=False)
    notes: list[str] = []
    before = len(rows)
    if table == "labels":
        if (rows := newest_labels(rows.unique(), notes)).is_empty():
            raise _absent(table)
    elif table == "users":  # each post repeats its author's profile: the last word counts
        rows = rows.group_by("user_id").agg(pl.all().drop_nulls().last())
    elif table == "posts" and rows["post_id"].n_unique() < len(rows):
        longest = rows.sort(pl.col("text").str.len_bytes(), "text", descending=True)
        rows = longest.filter(
            pl.col("post_id").is_null() | pl.struct("user_id", "post_id").is_first_distinct()
        )
    elif "post_id" in rows.columns and table == "edges":  # from exports, which may repeat a post
        rows = rows.filter(pl.col("post_id").is_null() | pl.struct(pl.all()).is_first_distinct())
        rows = rows.group_by("source", "target", "kind").agg(pl.col("weight").sum())
        rows = rows.select("source", "target", "weight", "kind")
    if table == "posts" and len(rows) < before:
        notes.append(f"{before - len(rows):,} post(s) set aside: exported more than once")
    return Noted(order_rows(rows.clone(), table), notes)


def _absent(table: str) -> Skip:
    return Skip(f"the dataset has no {table} table" + (_NO_LABELS if table == "labels" else ""))


@contextmanager
def _reading(path: Path) -> Iterator[list[str]]:
    """Errors and notes get the file's name."""
    notes: list[str] = []
    try:
        yield notes
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    notes[:] = [f"{path.name}: {note}" for note in notes]


def _open_table(path: Path, table: str, params: DataParams) -> Cells:
    lacks = partial(missing_columns, table=table, params=params)
    cells = read_cells(
        path, lacks, partial(known_names, table=table, params=params), params.encoding
    )
    if (
        table == "edges"
        and lacks(cells.rows.columns)
        and split_name(path)[1] in ("csv", "tsv", "txt", *EDGE_LISTS)
    ):
        return read_edge_list(path, lacks, params.encoding) or cells
    return cells


def _clean(
    cells: Cells,
    table: str,
    params: DataParams,
    secrets: Secrets,
    notes: list[str],
    details: list[str],
    exported: bool = False,
) -> pl.DataFrame:
    posts = [cells.rows["post_id"]] if exported and table == "edges" else []
    rows = type_columns(cells, table, params, notes, details).with_columns(posts)
    del cells
    rows = set_rows_aside(rows, table, notes, repeats=not exported)
    if table == "users":
        rows = (place_accounts(rows, notes) if params.geocode else rows).drop("location")
    return protect(rows, table, params.pseudonymise, secrets, notes)
