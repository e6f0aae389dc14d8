"""One file as typed rows, before they meet those of any other file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypedDict

import polars as pl

from ...artifacts.hashing import hash_file
from ...artifacts.outcomes import InputError
from ..caching import cached_task
from .cells import Cells
from .columns import type_columns
from .edge_lists import read_edge_list
from .exports import graphs
from .exports.items import EDITED
from .exports.reader import Section, export_format, join_sections, read_export, read_section
from .file_names import DELIMITED, EDGE_LISTS, split_name
from .formats import read_cells
from .gazetteer import place_accounts
from .schema import DataParams, known_names, match_columns, missing_columns
from .spellings import table_of
from .tidy import set_rows_aside

# Columns of an export's rows that are needed until its repeats are merged.
_CARRIED = {"posts": [EDITED], "edges": ["post_id"], "users": [graphs.NUMBER]}


class Parsed(TypedDict):
    """What a file holds. The task that joins the files reports the notes and details."""

    name: str
    records: int | None
    """None if the file was not read."""
    parts: dict[str, pl.DataFrame]
    notes: list[str]
    details: list[str]


@cached_task
def parse_file(path: Path, part: str, params: DataParams, copy_of: str) -> Parsed:
    """Parse one of a table's files, unless it is a copy of another."""
    parsed = Parsed(name=path.name, records=None, parts={}, notes=[], details=[])
    if copy_of:
        parsed["notes"].append(f"{path.name}: not read, being a copy of {copy_of}")
        return parsed
    if part == "verdicts":  # the report writes them, whatever the dataset's encoding
        params = params.model_copy(update={"encoding": "utf-8"})
    with reading(path.name, parsed["notes"]) as own:
        table = table_of(part)
        held = [_open_table(path, table, params)]  # so that cells are freed as they are typed
        parsed["records"] = len(held[0].rows)
        if held[0].rows.width:
            parsed["parts"][part] = _clean(held.pop(), table, params, own, parsed["details"])
        else:
            own += held[0].bad.settle(0)
    return parsed


@cached_task
def parse_section(section: Path, first_line: int, format_name: str) -> Section:
    """Parse some lines of a large export."""
    with reading(section.name, []):
        return read_section(section, first_line, format_name)


@cached_task
def parse_export(path: Path, params: DataParams, sections: list[Section] | None = None) -> Parsed:
    """Parse a platform's export, or a graph file, into the parts that it adds to each table.

    If its `sections` have been parsed, they are joined instead, and taken out of that list.
    """
    notes: list[str] = []
    parts, as_exported = {}, params.model_copy(update={"columns": {}})
    with reading(path.name, notes) as own:
        graph = graphs.is_graph(path, params.encoding)
        if sections:
            tables, count, aside = join_sections(sections)
            sections.clear()
        else:
            read = graphs.read_graph if graph else read_export
            tables, count, aside = read(path, params.encoding)
        own += [f"{n:,} set aside: {why}" for why, n in aside.items()]
        sizes = ", ".join(f"{len(cells.rows):,} for {table}" for table, cells in tables.items())
        name = graphs.NAME if graph else export_format(path, params.encoding)
        detail = f"{path.name}: {count:,} record(s) read as {name}; rows: {sizes or 'none'}"
        for table in list(tables):
            carried = [name for name in _CARRIED.get(table, []) if name in tables[table].rows]
            rows = _clean(tables.pop(table), table, as_exported, own, [], carried)
            parts[f"exported_{table}"] = rows
    return Parsed(name=path.name, records=count, parts=parts, notes=notes, details=[detail])


def find_copies(paths: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each file, with the name of an earlier one that has the same content, if any."""
    sizes, first = Counter(path.stat().st_size for path in paths), dict[str, Path]()
    for path in paths:
        alike = sizes[path.stat().st_size] > 1
        original = first.setdefault(hash_file(path), path) if alike else path
        yield path, "" if original == path else original.name


@contextmanager
def reading(name: str, notes: list[str]) -> Iterator[list[str]]:
    """Errors, and the notes that are added to the list this yields, get the file's name."""
    own: list[str] = []
    try:
        yield own
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    notes += [f"{name}: {note}" for note in own]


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
