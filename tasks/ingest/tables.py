"""A dataset's files as clean tables, with every row that is set aside counted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from ...artifacts.outcomes import Noted, Skip
from ...artifacts.verdict_log import LogVersion
from ..caching import cached_task
from .exports import graphs
from .forgotten import Secrets, load_forgotten
from .logged import read_logs
from .parsing import Parsed, find_copies, parse_export, parse_file, reading
from .privacy import protect_parts
from .schema import DataParams
from .spellings import find_spellings, respell, table_of
from .tidy import drop_repeats, merge_exported, newest_labels, order_rows, settle_edges

Parts = dict[str, pl.DataFrame]
"""Tables by where they come from: ``posts``, ``exported_posts``, ``verdicts``."""
_NO_LABELS = ": add one with user_id and label (risky or safe), or make one with `riskweave label`"


@cached_task
def read_table(paths: Path | list[Path], table: str, params: DataParams) -> Noted[pl.DataFrame]:
    """The table with its standard columns, typed, in an order that the files' does not affect."""
    paths = [paths] if isinstance(paths, Path) else paths
    return join_files(_parse_files(paths, table, params), table)


@cached_task
def join_files(parsed: Iterable[Parsed], table: str) -> Noted[pl.DataFrame]:
    """One table from its parsed files."""
    notes: list[str] = []
    details: list[str] = []
    files = _gather_files(parsed, table, notes)
    if (rows := files.settle(notes, details)).is_empty():
        empty = f"{files.name} has no usable rows"
        raise Skip("; ".join([empty, *notes]), empty, *notes)
    return Noted(rows, notes, details)


@cached_task
def read_exports(paths: list[Path], params: DataParams) -> Noted[Parts]:
    return join_exports(parse_export(path, params) for path in paths)


@cached_task
def join_exports(parsed: Iterable[Parsed]) -> Noted[Parts]:
    """The parts that the parsed exports add to the tables."""
    notes: list[str] = []
    details: list[str] = []
    parts = _gather_exports(parsed, notes, details)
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
    parts = _gather_exports((parse_export(path, params) for path in exports), notes, details)
    read = {
        part: _gather_files(_parse_files(paths, part, params), part, notes)
        for part, paths in files.items()
    }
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
    with reading(part, notes) as own:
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
    rows = merge_exported(_stack(present), table, notes)
    if rows.is_empty():
        raise _absent(table)
    return Noted(order_rows(rows.drop(graphs.NUMBER, strict=False), table), notes)


def _absent(table: str) -> Skip:
    return Skip(f"the dataset has no {table} table" + (_NO_LABELS if table == "labels" else ""))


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
        with reading(self.name, notes) as own:
            rows = _settle(self.take(), self.part, own) if len(self.rows) else self.rows
        read = f"{self.count:,} row(s) read as {table_of(self.part)}, {len(rows):,} kept"
        details += [f"{self.name}: {read}", *dict.fromkeys(self.details)]
        return rows


def _parse_files(paths: list[Path], part: str, params: DataParams) -> Iterable[Parsed]:
    return (parse_file(path, part, params, copy_of) for path, copy_of in find_copies(paths))


def _gather_files(parsed: Iterable[Parsed], part: str, notes: list[str]) -> _Files:
    first, *others = every = list(parsed)
    more = f" (and {len(others):,} more)" if others else ""
    files = _Files(first["name"] + more, part)
    for file in every:
        notes += file["notes"]
        if (count := file["records"]) is not None:
            files.count += count
            files.details += [f"  {file['name']}: {count:,} row(s)"] * bool(more) + file["details"]
    if frames := [rows for file in every for rows in file["parts"].values()]:
        files.rows = _stack(frames)
    return files


def _gather_exports(parsed: Iterable[Parsed], notes: list[str], details: list[str]) -> Parts:
    frames = defaultdict(list)
    for file in parsed:
        notes += file["notes"]
        details += file["details"]
        for part, rows in file["parts"].items():
            frames[part].append(rows)
    return {part: rows for part, own in frames.items() if len(rows := _stack(own))}


def _stack(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """The frames' rows in a new frame, which tidying may empty. No row is copied."""
    return pl.concat(frames, how="diagonal", rechunk=False).clone()
