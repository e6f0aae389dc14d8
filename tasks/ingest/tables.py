"""A dataset's files as clean tables, with every row that is set aside counted."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from ...artifacts.hashing import hash_file
from ...artifacts.outcomes import InputError, Noted, Skip
from ...artifacts.verdict_log import LogVersion
from ..caching import cached_task
from .cells import Cells
from .columns import type_columns
from .edge_lists import read_edge_list
from .exports import graphs
from .exports.reader import export_format, read_export
from .forgotten import Secrets, load_forgotten
from .formats import DELIMITED, EDGE_LISTS, read_cells
from .gazetteer import place_accounts
from .logged import read_logs
from .privacy import protect_parts
from .schema import DataParams, known_names, match_columns, missing_columns
from .spellings import find_spellings, respell, table_of
from .streams import split_name
from .tidy import (
    drop_repeats,
    merge_exported,
    newest_labels,
    order_rows,
    set_rows_aside,
    settle_edges,
)

Parts = dict[str, pl.DataFrame]
"""Tables by where they come from: ``posts``, ``exported_posts``, ``verdicts``."""
_NO_LABELS = ": add one with user_id and label (risky or safe), or make one with `riskweave label`"


@cached_task
def read_table(paths: Path | list[Path], table: str, params: DataParams) -> Noted[pl.DataFrame]:
    """The table with its standard columns, typed, in an order that the files' does not affect."""
    paths = [paths] if isinstance(paths, Path) else paths
    notes: list[str] = []
    details: list[str] = []
    files = _read_files(paths, table, params, notes)
    if (rows := files.settle(notes, details)).is_empty():
        empty = f"{files.name} has no usable rows"
        raise Skip("; ".join([empty, *notes]), empty, *notes)
    return Noted(rows, notes, details)


@cached_task
def read_exports(paths: list[Path], params: DataParams) -> Noted[Parts]:
    notes: list[str] = []
    details: list[str] = []
    parts = _read_exports(paths, params, notes, details)
    return Noted(
        {part: _settle(parts.pop(part), part, notes) for part in list(parts)}, notes, details
    )


@cached_task
def read_protected(
    files: dict[str, list[Path]],
    exports: list[Path],
    logs: list[LogVersion],
    params: DataParams,
    language: str,
    secrets: Secrets,
) -> Noted[Parts]:
    """Read a whole dataset, and apply pseudonyms and the list of forgotten users to it.

    This is one step because any table's names may stand in any other, and none may be stored.
    """
    notes: list[str] = []
    details: list[str] = []
    parts = _read_exports(exports, params, notes, details)
    read = {part: _read_files(paths, part, params, notes) for part, paths in files.items()}
    parts |= {part: own.take() for part, own in read.items() if len(own.rows)}
    if logs:
        key = load_forgotten(secrets) if params.pseudonymise else None
        parts |= (logged := read_logs(logs, key)).value
        notes += logged.notes
    spellings = find_spellings(dict(parts))
    notes += spellings.notes
    parts = protect_parts(parts, spellings.value, params.pseudonymise, language, secrets, notes)
    for part in sorted(parts.keys() - read.keys()):
        parts[part] = _settle(parts.pop(part), part, notes)
    for part, own in read.items():
        own.rows = parts.pop(part, own.rows)
        parts[part] = own.settle(notes, details)
        notes += [f"{own.name} has no usable rows"] * parts[part].is_empty()
    return Noted({part: parts[part] for part in sorted(parts) if len(parts[part])}, notes, details)


@cached_task
def take_part(parts: Parts, part: str) -> pl.DataFrame:
    if part not in parts:
        raise _absent(table_of(part))
    return parts[part]


@cached_task
def join_spellings(rows: pl.DataFrame, part: str, spellings: pl.DataFrame) -> Noted[pl.DataFrame]:
    """Give each user one spelling, and tidy the table as if the file had done so."""
    notes: list[str] = []
    with _reading(part, notes) as own:
        rows = _settle(respell(rows, part, spellings), part, own)
    return Noted(rows, notes)


@cached_task
def sum_exported_edges(
    edges: pl.DataFrame, exported: pl.DataFrame | None, kept: pl.DataFrame | None
) -> pl.DataFrame:
    """Add up the edges that the `exported` posts give, or only those among them that are `kept`."""
    if exported is not None and kept is not None:
        left_out = exported.join(kept, ["user_id", "post_id"], "anti")
        edges = edges.join(
            left_out.select("post_id", source="user_id"), ["source", "post_id"], "anti"
        )
    if edges.is_empty():
        raise _absent("edges")
    edges = edges.group_by("source", "target", "kind").agg(pl.col("weight").sum())
    return order_rows(edges.select("source", "target", "weight", "kind"), "edges")


@cached_task
def join_tables(parts: Sequence[pl.DataFrame | None], table: str) -> Noted[pl.DataFrame]:
    """One table from its own files, exports and verdicts, which may overlap."""
    if not (present := [part for part in parts if part is not None]):
        raise _absent(table)
    notes: list[str] = []
    rows = merge_exported(pl.concat(present, how="diagonal", rechunk=False).clone(), table, notes)
    if rows.is_empty():
        raise _absent(table)
    return Noted(order_rows(rows.drop(graphs.NUMBER, strict=False), table), notes)


def _absent(table: str) -> Skip:
    return Skip(f"the dataset has no {table} table" + (_NO_LABELS if table == "labels" else ""))


@contextmanager
def _reading(name: str, notes: list[str]) -> Iterator[list[str]]:
    """Errors, and the notes that are added to the list this yields, get the file's name."""
    own: list[str] = []
    try:
        yield own
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    notes += [f"{name}: {note}" for note in own]


def _settle(rows: pl.DataFrame, part: str, notes: list[str]) -> pl.DataFrame:
    """Remove what repeats or is outdated, and sort. Verdicts wait until they join the labels."""
    table = table_of(part)
    if part.endswith("verdicts"):
        return rows
    if part != table:
        return order_rows(merge_exported(rows, table, notes), table)
    if table == "edges":
        return settle_edges(rows, notes)
    rows = drop_repeats(rows, table, notes)
    return order_rows(newest_labels(rows, notes) if table == "labels" else rows, table)


@dataclass
class _Files:
    """The rows of one table's files, while they are not yet settled."""

    name: str
    part: str
    rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    count: int = 0
    details: list[str] = field(default_factory=list)

    def take(self) -> pl.DataFrame:
        """Hand the rows over, so that they are not held twice."""
        rows, self.rows = self.rows, pl.DataFrame()
        return rows

    def settle(self, notes: list[str], details: list[str]) -> pl.DataFrame:
        with _reading(self.name, notes) as own:
            rows = _settle(self.take(), self.part, own) if len(self.rows) else self.rows
        read = f"{self.count:,} row(s) read as {table_of(self.part)}, {len(rows):,} kept"
        details += [f"{self.name}: {read}", *dict.fromkeys(self.details)]
        return rows


def _read_files(paths: list[Path], part: str, params: DataParams, notes: list[str]) -> _Files:
    more = f" (and {len(paths) - 1:,} more)" if len(paths) > 1 else ""
    files, table, frames = _Files(paths[0].name + more, part), table_of(part), []
    if part == "verdicts":  # the report writes them, whatever the dataset's encoding
        params = params.model_copy(update={"encoding": "utf-8"})
    for path in _without_copies(paths, notes):
        with _reading(path.name, notes) as own:
            held = [_open_table(path, table, params)]  # so that cells are freed as they are typed
            files.count += len(held[0].rows)
            files.details += [f"  {path.name}: {len(held[0].rows):,} row(s)"] * bool(more)
            if held[0].rows.width:
                frames.append(_clean(held.pop(), table, params, own, files.details))
            else:
                own += held[0].bad.settle(0)
    if frames:
        files.rows = pl.concat(frames, how="diagonal", rechunk=False)
    return files


def _without_copies(paths: list[Path], notes: list[str]) -> Iterator[Path]:
    sizes, first = Counter(path.stat().st_size for path in paths), dict[str, Path]()
    for path in paths:
        if sizes[path.stat().st_size] > 1 and first.setdefault(hash_file(path), path) != path:
            notes.append(f"{path.name}: not read, being a copy of {first[hash_file(path)].name}")
        else:
            yield path


def _read_exports(
    paths: list[Path], params: DataParams, notes: list[str], details: list[str]
) -> Parts:
    frames = defaultdict(list)
    as_exported = params.model_copy(update={"columns": {}})
    for path in paths:
        with _reading(path.name, notes) as own:
            graph = graphs.is_graph(path, params.encoding)
            tables, count, aside = (graphs.read_graph if graph else read_export)(
                path, params.encoding
            )
            own += [f"{n:,} set aside: {why}" for why, n in aside.items()]
            sizes = ", ".join(f"{len(cells.rows):,} for {table}" for table, cells in tables.items())
            name = graphs.NAME if graph else export_format(path, params.encoding)
            details.append(
                f"{path.name}: {count:,} record(s) read as {name}; rows: {sizes or 'none'}"
            )
            for table in list(tables):
                carried = {"edges": ["post_id"], "users": [graphs.NUMBER] * graph}.get(table, [])
                frames[f"exported_{table}"].append(
                    _clean(tables.pop(table), table, as_exported, own, [], carried)
                )
    parts = {part: pl.concat(rows, how="diagonal", rechunk=False) for part, rows in frames.items()}
    return {part: rows for part, rows in parts.items() if len(rows)}


def _open_table(path: Path, table: str, params: DataParams) -> Cells:
    lacks = partial(missing_columns, table=table, params=params)
    name, extension = split_name(path)
    if table == "users" and name == "nodes":  # Gephi's table, whose Label is the user's name
        cells = read_cells(path, lacks, list, params.encoding)
        labels = [column for column in cells.rows.columns if column.casefold() == "label"]
        if labels and "username" not in match_columns(cells.rows.columns, table, params):
            return replace(cells, rows=cells.rows.rename({labels[0]: "username"}))
        return cells
    cells = read_cells(
        path, lacks, partial(known_names, table=table, params=params), params.encoding
    )
    if table == "edges" and lacks(cells.rows.columns) and extension in (*DELIMITED, *EDGE_LISTS):
        return read_edge_list(path, lacks, params.encoding) or cells
    return cells


def _clean(
    cells: Cells,
    table: str,
    params: DataParams,
    notes: list[str],
    details: list[str],
    carried: Sequence[str] = (),
) -> pl.DataFrame:
    rows = type_columns(cells, table, params, notes, details, carried)
    del cells
    rows = set_rows_aside(rows, table, notes)
    if table == "users":
        rows = (place_accounts(rows, notes) if params.geocode else rows).drop("location")
    return rows
