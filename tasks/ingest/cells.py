"""A table as its file holds it, gathered from rows or from JSON objects."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from operator import ior
from typing import Any

import polars as pl

from ...artifacts.outcomes import InputError
from .bad_records import BadRecords
from .streams import BATCH, batches

MAX_NESTING = 4
_MOST_INNER_KEYS = 200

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
        cells = {name: _column(name, flat[place[name] :: width]) for name in read}
        frames.append(_frame(names, len(numbers), cells))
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
    names: dict[str, Any] = {}
    read: set[str] = set()
    inner_keys: dict[str, set[str]] = defaultdict(set)
    for batch in batches(records):
        kept = [record for record in batch if record[1] and isinstance(record[1], dict)]
        if len(kept) < len(batch) and (strays := [n for n, r in batch if not isinstance(r, dict)]):
            message = f"line {strays[0]} is not a JSON object"
            bad.add(strays[0], "not a JSON object", message, len(strays))
        fields = dict(_fields([record for _, record in kept], inner_keys))
        if not fields.keys() <= names.keys():
            names |= dict.fromkeys(fields)
            read = set(wanted(list(names)))
        columns = [_column(name, _values(*fields[name])) for name in fields if name in read]
        frames.append(pl.DataFrame(columns or None, height=len(kept)))
        lines.append(pl.Series([at for at, _ in kept], dtype=pl.Int64))
    rows = pl.concat(frames, how="diagonal", rechunk=False)
    rows = _frame(list(names), len(rows), rows.to_dict())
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
    objects: list[dict[str, Any]], inner_keys: dict[str, set[str]], prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, tuple[list[dict[str, Any]], str]]]:
    """Yield each field's full name, with the objects that hold it and its key in them."""
    keys = list(reduce(ior, objects, dict[str, Any]()))
    if depth:  # an object that maps ids to values has no end of keys
        known = inner_keys[prefix]
        known.update(islice([k for k in keys if k not in known], _MOST_INNER_KEYS - len(known)))
        keys = [key for key in keys if key in known]
    for key in keys:
        first = next((value for o in objects if (value := o.get(key)) is not None), None)
        if isinstance(first, dict) and depth < MAX_NESTING:
            values = _values(objects, key)
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _fields(inner, inner_keys, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, (objects, key)


def _values(objects: list[dict[str, Any]], key: str) -> list[Any]:
    return [one.get(key) for one in objects]


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    try:
        return pl.Series(name, cells, pl.String)
    except TypeError, UnicodeError:
        return pl.Series(name, list(map(spell_cell, cells)), pl.String)


def _frame(names: list[str], rows: int, read: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Put the columns in order, with an empty one for each that is not read."""
    empty = pl.repeat(None, rows, eager=True)
    return pl.DataFrame([read.get(name, empty).alias(name) for name in names])
