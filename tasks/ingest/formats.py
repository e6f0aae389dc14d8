"""Files as rows of cells, whatever their format."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from ...artifacts.outcomes import InputError
from .bad_records import BadRecords
from .cells import (
    MAX_NESTING,
    Cells,
    Wanted,
    spell_cell,
    tabulate_records,
    tabulate_rows,
)
from .delimited import HEADER_WITHIN, Lacks, Numbered, read_delimited
from .file_names import JSON_FORMATS, split_name
from .streams import (
    check_ratio,
    open_bytes,
    open_text,
    read_json,
    read_lines,
)

_GLANCE = 20


def read_cells(
    path: Path, lacks: Lacks, wanted: Wanted = list, encoding: str = "utf-8", glance: bool = False
) -> Cells:
    """Read a table's `wanted` columns. A `glance` reads only enough to show their names."""
    extension, bad, limit = split_name(path)[1], BadRecords(), _GLANCE if glance else None
    if extension in ("parquet", "xlsx"):
        return _read_binary(path, lacks, wanted, glance)
    with open_text(path, encoding, glance) as text:
        if extension in JSON_FORMATS:
            records = _unwrap(read_json(text, bad), lacks)
            return tabulate_records(islice(records, limit), wanted, bad)
        header, rows, separator = read_delimited(read_lines(text), lacks, bad)
        header = list(dict.fromkeys(header)) if lacks(header) else header  # it may be a row
        return tabulate_rows(header, islice(rows, limit), bad, wanted, separator)


def _read_binary(path: Path, lacks: Lacks, wanted: Wanted, glance: bool) -> Cells:
    from python_calamine import CalamineError

    extension = split_name(path)[1]
    with open_bytes(path) as stream:
        try:
            if extension == "xlsx":
                return tabulate_rows(*_read_workbook(stream, lacks), BadRecords(), wanted)
            source = stream if stream.seekable() else stream.read()
            rows = pl.read_parquet(source, n_rows=_GLANCE if glance else None)
        except (pl.exceptions.PolarsError, CalamineError) as error:
            raise InputError(f"it cannot be read as {extension}: {error}") from error
    for _ in range(MAX_NESTING):
        structs = [name for name, kind in rows.schema.items() if kind == pl.Struct]
        rows = rows.unnest(structs, separator=".") if structs else rows
    return Cells(rows, pl.int_range(1, len(rows) + 1, eager=True))


def _unwrap(records: Iterator[tuple[int, Any]], lacks: Lacks) -> Iterator[tuple[int, Any]]:
    """Pass records on, or take them out of documents that each hold many of them."""
    if (first := next(records, None)) is None:
        return records
    records = chain([first], records)
    if _records_within(first[1], lacks) is None:
        return records
    return (
        (line, record) for line, whole in records for record in _records_within(whole, lacks) or []
    )


def _records_within(document: Any, lacks: Lacks) -> list[Any] | None:
    if not isinstance(document, dict) or not document:
        return None
    columns = list(document.values())
    if not lacks(list(document)):
        # pandas' default: each column maps row numbers to values.
        if not all(isinstance(c, dict) and c and c.keys() == columns[0].keys() for c in columns):
            return None
        return [{name: column[row] for name, column in document.items()} for row in columns[0]]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = list(map(str, document["columns"]))
        return [dict(zip(names, row, strict=False)) for row in document["data"] if row]
    lists = [c for c in columns if isinstance(c, list) and c and isinstance(c[0], dict)]
    fitting = [c for c in lists if not lacks(tabulate_records(enumerate(c[:1])).rows.columns)]
    own_fields = tabulate_records(enumerate([document]), lambda names: []).rows.columns
    return fitting[0] if len(fitting) == 1 and lacks(own_fields) else None


def _read_workbook(stream: IO[bytes], lacks: Lacks) -> tuple[list[str], Iterable[Numbered]]:
    from python_calamine import CalamineWorkbook

    content = stream.read()
    check_ratio(
        sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()),
        len(content),
    )
    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(content)), []
    for name in book.sheet_names:
        cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        rows = [(at, [spell_cell(cell) for cell in row]) for at, row in enumerate(cells, 1)]
        if filled := [row for row in rows[:HEADER_WITHIN] if any(row[1])]:
            at, header = min(filled, key=lambda row: len(lacks(row[1])))
            sheets.append((len(lacks(header)), name, header, rows[at:]))
    if len(fitting := [repr(name) for lacking, name, *_ in sheets if not lacking]) > 1:
        raise InputError(f"the sheets {', '.join(fitting)} could each be the table: keep one")
    return min(sheets)[2:] if sheets else ([], [])
