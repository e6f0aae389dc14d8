"""Files as rows of cells, whatever their format."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from riskweave.artifacts.outcomes import InputError
from riskweave.tasks.ingest.bad_records import BadRecords
from riskweave.tasks.ingest.streams import (
    BATCH,
    MAX_LINE,
    batches,
    check_ratio,
    open_bytes,
    open_text,
    read_json,
    read_lines,
    split_name,
)

JSON_FORMATS = ("json", "jsonl", "ndjson")
EDGE_LISTS = ("edges", "edgelist", "edg")
GRAPH_FORMATS = ("graphml", "gexf")
FORMATS = ("csv", "tsv", "txt", *JSON_FORMATS, "parquet", "xlsx", *EDGE_LISTS, *GRAPH_FORMATS)
HEADER_WITHIN = 50

Lacks = Callable[[Sequence[str]], list[str]]
Numbered = tuple[int, list[str]]


@dataclass(frozen=True)
class Cells:
    """A table as its file holds it, and the line (or row) on which each record starts."""

    rows: pl.DataFrame
    lines: pl.Series
    separator: str = ""
    bad: BadRecords = field(default_factory=BadRecords)


def read_cells(
    path: Path,
    lacks: Lacks,
    wanted: Callable[[list[str]], Iterable[str]] = list,
    encoding: str = "utf-8",
) -> Cells:
    """`lacks` gives the columns that a row lacks to be the header. `wanted` ones are read."""
    from python_calamine import CalamineError

    extension = split_name(path)[1]
    with open_bytes(path) as stream:
        try:
            if extension == "parquet":
                rows = pl.read_parquet(stream if stream.seekable() else stream.read())
                return Cells(rows, pl.int_range(1, len(rows) + 1, eager=True))
            if extension == "xlsx":
                return _tabulate(*_read_workbook(stream, lacks), wanted)
        except (pl.exceptions.PolarsError, CalamineError) as error:
            raise InputError(f"it cannot be read as {extension}: {error}") from error
    with open_text(path, encoding) as text:
        if extension in JSON_FORMATS:
            bad = BadRecords()
            return replace(tabulate_records(read_json(text, bad), wanted), bad=bad)
        header, records, separator = read_delimited(read_lines(text), lacks)
        return _tabulate(header, records, wanted, separator)


def read_delimited(lines: Iterator[str], lacks: Lacks) -> tuple[list[str], Iterator[Numbered], str]:
    """The header, the records below it and the separator."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    head = list(islice(lines, HEADER_WITHIN))
    guesses = [
        (
            at,
            separator,
            next(csv.reader([line.replace("\0", "")], delimiter=separator, skipinitialspace=True)),
        )
        for at, line in enumerate(head)
        for separator in ",;\t|"
        if line.strip(",;\t| \r\n")
    ]
    if not guesses:
        return [], iter(()), ""
    at, separator, header = min(guesses, key=lambda g: (len(lacks(g[2])), len(g[2]) < 2))

    def records() -> Iterator[Numbered]:
        spaced = f"{separator} " in head[at]
        body = chain(head[at + 1 :], lines)
        reader = csv.reader(body, delimiter=separator, strict=True, skipinitialspace=spaced)
        line = at + 2
        try:
            for record in reader:
                yield line, record
                line = at + 2 + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"line {line} has a stray or unclosed quotation mark ({error}): "
                'put such a cell in quotes and write each " in it as ""'
            ) from error

    return header, iter(()) if lacks(header) else records(), separator


def read_edge_list(path: Path, lacks: Lacks, encoding: str, glance: bool = False) -> Cells | None:
    """Two ids and perhaps a number per line. None if the first line may be a header."""

    def split(lines: Iterator[str]) -> Iterator[Numbered]:
        for at, line in enumerate(lines, 1):
            if (line := line.strip()) and line[0] not in "#%":
                # NetworkX writes each edge's attributes as a dict.
                line, brace, rest = line.partition(" {")
                weight = re.findall(r"'weight': ([^,}]+)", rest) or [""] if brace else []
                yield at, line.split(next((mark for mark in "\t;," if mark in line), None)) + weight

    with open_text(path, encoding, glance) as text:
        records = split(read_lines(text))
        head = list(islice(records, 1000))
        records = iter(()) if glance else records
        if not head or not 2 <= len(first := head[0][1]) <= 4:
            return None
        if not lacks(first):
            return _tabulate(first, chain(head[1:], records), list)
        later = {cell for _, cells in head[1:] for cell in cells[:2]}
        ids = all(cell.strip().isdigit() for cell in first[:2]) or later & set(first[:2])
        if not (ids or split_name(path)[1] in EDGE_LISTS):
            return None
        cells = _tabulate(
            ["source", "target", "weight", "time"][: len(first)], chain(head, records), list
        )
    if len(first) == 3 and cells.rows["weight"].str.contains(r"^\d{9,13}$").all():
        return Cells(cells.rows.rename({"weight": "time"}), cells.lines)
    return cells


def tabulate_records(
    records: Iterator[tuple[int, Any]], wanted: Callable[[list[str]], Iterable[str]] = list
) -> Cells:
    frames, lines = [pl.DataFrame()], [pl.Series(dtype=pl.Int64)]
    for batch in batches(record for record in records if record[1] != {}):
        if strays := [at for at, record in batch if not isinstance(record, dict)]:
            raise InputError(f"line {strays[0]} is not a JSON object")
        names = list(dict.fromkeys(chain.from_iterable(record for _, record in batch)))
        cells = {name: [record.get(name) for _, record in batch] for name in wanted(names)}
        frames.append(_frame(names, len(batch), cells))
        lines.append(pl.Series([at for at, _ in batch]))
    return Cells(pl.concat(frames, how="diagonal_relaxed", rechunk=False), pl.concat(lines))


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
        rows = [(at, [_spell(cell) for cell in row]) for at, row in enumerate(cells, 1)]
        if filled := [row for row in rows[:HEADER_WITHIN] if any(row[1])]:
            at, header = min(filled, key=lambda row: len(lacks(row[1])))
            sheets.append((len(lacks(header)), name, header, rows[at:]))
    if len(fitting := [name for lacking, name, *_ in sheets if not lacking]) > 1:
        raise InputError(f"the sheets {', '.join(fitting)} could each be the table: keep one")
    return min(sheets)[2:] if sheets else ([], [])


def _tabulate(
    header: list[str],
    records: Iterable[Numbered],
    wanted: Callable[[list[str]], Iterable[str]],
    separator: str = "",
) -> Cells:
    width, names = len(header), [name.strip() for name in header if name.strip()]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two columns are called {repeated[0]!r}: keep one")
    place = {name.strip(): at for at, name in enumerate(header)}
    least = place[names[-1]] + 1 if names else 0
    read = list(wanted(names))
    frames, lines = [], []
    # One flat list of cells: a list per record would keep Python's garbage collector busy.
    flat: list[str] = []
    numbers: list[int] = []

    def flush() -> None:
        frames.append(_frame(names, len(numbers), {n: flat[place[n] :: width] for n in read}))
        lines.append(pl.Series(numbers, dtype=pl.Int64))
        del flat[:], numbers[:]

    for line, cells in records:
        # Files joined end to end repeat their header.
        if cells == header or not "".join(cells).strip():
            continue
        if len(cells) != width:
            if len(cells) < least or any(cells[width:]):
                raise InputError(
                    f"line {line} has {len(cells)} cell(s) where the header has {width}: "
                    "complete or remove it, and put quotes round cells that hold the separator"
                )
            cells = (cells + [""] * width)[:width]
        flat += cells
        numbers.append(line)
        if len(numbers) == BATCH:
            flush()
    flush()
    return Cells(pl.concat(frames, rechunk=False), pl.concat(lines), separator)


def _frame(names: list[str], rows: int, cells: Mapping[str, Sequence[Any]]) -> pl.DataFrame:
    def column(name: str) -> pl.Series:
        if name not in cells:
            return pl.repeat(None, rows, eager=True).alias(name)
        try:
            return pl.Series(name, cells[name], pl.String)
        except (TypeError, UnicodeError):
            return pl.Series(name, list(map(_spell, cells[name])), pl.String)

    return pl.DataFrame(list(map(column, names)))


def _spell(cell: Any) -> str:
    # Spreadsheets keep 15 digits: a longer number stays in a form that ids refuse.
    if isinstance(cell, float):
        return f"{cell:.15g}" if cell.is_integer() else repr(cell)
    text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else str(cell)
    # JSON can hold half of an emoji, which no table can.
    return "" if cell is None else text.encode(errors="replace").decode()
