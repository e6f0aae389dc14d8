"""A table as its file holds it, gathered from rows or from JSON objects."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import polars as pl

from ...artifacts.outcomes import InputError
from .bad_records import BadRecords
from .streams import BATCH, batches

MAX_NESTING = 4
_SAMPLE = 200

Wanted = Callable[[list[str]], Iterable[str]]
"""Chooses from the columns' names those that are read. The others are left empty."""


@dataclass(frozen=True)
class Cells:
    """A file's rows, the line (or row) on which each starts, and the records that were no rows."""

    rows: pl.DataFrame
    lines: pl.Series
    separator: str = ""
    bad: BadRecords = field(default_factory=BadRecords)


def tabulate_rows(
    header: list[str],
    records: Iterable[tuple[int, list[str]]],
    bad: BadRecords,
    wanted: Wanted = list,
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

    last = header[-1] if header else ""
    for line, cells in records:
        if len(cells) != width:
            if not "".join(cells).strip():
                continue
            if len(cells) < least or any(cells[width:]):
                message = (
                    f"line {line} has {len(cells)} cell(s) where the header has {width}: "
                    "complete or remove it, and put quotes round cells that hold the separator"
                )
                bad.add(line, "too few or too many cells", message)
                continue
            cells = (cells + [""] * width)[:width]
        if cells[-1] == last and _repeats_header(cells, header):
            continue
        if not cells[0].strip() and not "".join(cells).strip():
            continue
        flat += cells
        numbers.append(line)
        if len(numbers) == BATCH:
            flush()
    flush()
    return Cells(pl.concat(frames, rechunk=False), pl.concat(lines), separator, bad)


def tabulate_records(
    records: Iterator[tuple[int, Any]], wanted: Wanted = list, bad: BadRecords | None = None
) -> Cells:
    """Give each field a column. The field ``id`` of an object ``user`` becomes ``user.id``."""
    bad = bad or BadRecords()
    frames, lines = [pl.DataFrame()], [pl.Series(dtype=pl.Int64)]
    for batch in batches(record for record in records if record[1] != {}):
        if strays := [at for at, record in batch if not isinstance(record, dict)]:
            message = f"line {strays[0]} is not a JSON object"
            bad.add(strays[0], "not a JSON object", message, len(strays))
            batch = [record for record in batch if isinstance(record[1], dict)]
        fields = dict(_fields([record for _, record in batch]))
        cells = {name: _values(*fields[name]) for name in wanted(list(fields))}
        frames.append(_frame(list(fields), len(batch), cells))
        lines.append(pl.Series([at for at, _ in batch], dtype=pl.Int64))
    rows = pl.concat(frames, how="diagonal_relaxed", rechunk=False)
    # An object that is null throughout a batch has given that batch an empty column.
    objects = {name.rpartition(".")[0] for name in rows.columns} & set(rows.columns)
    rows = rows.drop(name for name in objects if not rows[name].count())
    return Cells(rows, pl.concat(lines), bad=bad)


def spell_cell(cell: Any) -> str:
    # Spreadsheets keep 15 digits: a longer number stays in a form that ids refuse.
    if isinstance(cell, float):
        return f"{cell:.15g}" if cell.is_integer() else repr(cell)
    text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else str(cell)
    # JSON can hold half of an emoji, which no table can.
    return "" if cell is None else text.encode(errors="replace").decode()


def _repeats_header(cells: list[str], header: list[str]) -> bool:
    """Files joined end to end repeat their header, and the byte order mark before it."""
    return cells[1:] == header[1:] and cells[0].strip('\ufeff"') == header[0]


def _fields(
    objects: list[dict[str, Any]], prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, tuple[list[dict[str, Any]], str]]]:
    """Yield each field's full name, with the objects that hold it and its key in them."""
    # Inner objects are sampled, since one that maps ids to values has no end of keys.
    sample = islice(filter(None, objects), _SAMPLE) if depth else objects
    keys = dict.fromkeys(chain.from_iterable(sample))
    for key in islice(keys, _SAMPLE) if depth else keys:
        first = next((value for o in objects if (value := o.get(key)) is not None), None)
        if isinstance(first, dict) and depth < MAX_NESTING:
            values = _values(objects, key)
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _fields(inner, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, (objects, key)


def _values(objects: list[dict[str, Any]], key: str) -> list[Any]:
    return [one.get(key) for one in objects]


def _frame(names: list[str], rows: int, cells: Mapping[str, Sequence[Any]]) -> pl.DataFrame:
    def column(name: str) -> pl.Series:
        if name not in cells:
            return pl.repeat(None, rows, eager=True).alias(name)
        try:
            return pl.Series(name, cells[name], pl.String)
        except TypeError, UnicodeError:
            return pl.Series(name, list(map(spell_cell, cells[name])), pl.String)

    return pl.DataFrame(list(map(column, names)))
