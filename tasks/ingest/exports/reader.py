"""From an export's file to cells of the standard tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any, TypedDict

import polars as pl

from ....artifacts.outcomes import InputError
from ..bad_records import BadRecords
from ..cells import Cells, tabulate_records
from ..streams import RECORD_BATCH
from .items import ASIDE, Item, Record
from .layouts import GLANCE, JSON, Layout, Records, possible_layouts, read_json_file

_PAGE_KEYS = ("data", "statuses", "feed", "posts", "followers", "follows", "items")
_MOST_LEADING_ERRORS = 10_000

Export = tuple[dict[str, Cells], int, Counter[str]]


class Section(TypedDict):
    """What some consecutive records of an export hold, in a form that can be stored."""

    rows: dict[str, pl.DataFrame]
    lines: dict[str, pl.Series]
    records: int
    aside: dict[str, int]
    bad: list[tuple[int, str, str, int]]


def export_format(path: Path, encoding: str = "utf-8") -> str:
    """The name of the format that `path` begins in, or nothing."""
    found = _recognise(path, encoding)
    return found[1].NAME if found else ""


def read_export(path: Path, encoding: str = "utf-8") -> Export:
    """Each table's cells, the number of records, and how many things were set aside and why."""
    if not (recognised := _recognise(path, encoding)):
        raise InputError("it is no export that riskweave knows")
    (layout, first), bad = recognised, BadRecords()
    records = layout.read(path, encoding, bad, False)
    return join_sections([_tabulate(records, (first, *layout.formats), bad)])


def json_format(path: Path, encoding: str) -> str:
    """The name of the export's format if its records are JSON objects, or else nothing."""
    found = _recognise(path, encoding)
    return found[1].NAME if found and found[0] is JSON else ""


def read_section(section: Path, first_line: int, name: str) -> Section:
    """Read some lines of a file whose `json_format` has that `name`."""
    formats = sorted(JSON.formats, key=lambda module: name != module.NAME)
    records = read_json_file(section, "utf-8", bad := BadRecords(), False, first_line)
    return _tabulate(records, tuple(formats), bad)


def join_sections(sections: Iterable[Section]) -> Export:
    """Bad records are judged here, by their share of the whole file."""
    tables, count, aside, bad = defaultdict(list), 0, Counter[str](), BadRecords()
    for section in sections:
        count += section["records"]
        aside += Counter(section["aside"])
        for entry in section["bad"]:
            bad.add(*entry)
        for table, rows in section["rows"].items():
            tables[table].append(Cells(rows, section["lines"][table]))
    bad.settle(count)
    return {table: _join(parts) for table, parts in tables.items()}, count, aside + bad.counts


def _tabulate(records: Records, formats: tuple[ModuleType, ...], bad: BadRecords) -> Section:
    count, aside = 0, Counter[str]()
    waiting: dict[str, list[tuple[int, Record]]] = defaultdict(list)
    done: dict[str, list[Cells]] = defaultdict(list)
    for line, record in records:
        count += 1
        found = _format_of(record, formats)
        for table, row in _read_record(record, found) if found else [_unknown(record)]:
            if table == ASIDE:
                aside[row] += 1
                continue
            rows = waiting[table]
            rows.append((line, row))
            if len(rows) == RECORD_BATCH:
                done[table].append(tabulate_records(iter(rows)))
                rows.clear()
    for table, rows in waiting.items():
        if rows:
            done[table].append(tabulate_records(iter(rows)))
    tables = {table: _join(done[table]) for table in waiting}
    return Section(
        rows={table: cells.rows for table, cells in tables.items()},
        lines={table: cells.lines for table, cells in tables.items()},
        records=count,
        aside=aside,
        bad=bad.entries(),
    )


def _join(parts: list[Cells]) -> Cells:
    return Cells(
        pl.concat([part.rows for part in parts], how="diagonal", rechunk=False),
        pl.concat([part.lines for part in parts]),
    )


def _unknown(record: Any) -> Item:
    return ASIDE, "an error from the API" if _is_error(record) else "a record of no known form"


def _is_error(record: Any) -> bool:
    return isinstance(record, dict) and bool(record.keys() & {"error", "errors"})


def _recognise(path: Path, encoding: str) -> tuple[Layout, ModuleType] | None:
    for layout in possible_layouts(path):
        with suppress(InputError):
            records, unknown = layout.read(path, encoding, BadRecords(), True), 0
            for _, record in islice(records, _MOST_LEADING_ERRORS):
                if found := _format_of(record, layout.formats):
                    return layout, found
                unknown += not _is_error(record)
                if unknown == GLANCE:
                    break
    return None


def _read_record(record: Record, module: ModuleType) -> list[Item]:
    """Return a record's items, or set it aside. A page loses only its faulty entries."""
    try:
        return list(module.read(record))
    except KeyError, TypeError, AttributeError, IndexError, ValueError:
        for key in _PAGE_KEYS:
            if isinstance(entries := record.get(key), list) and len(entries) > 1:
                pages = (record | {key: [entry], "errors": None} for entry in entries)
                return [item for page in pages for item in _read_record(page, module)]
        return [(ASIDE, f"a record that lacks fields of {module.NAME}")]


def _format_of(record: Any, formats: tuple[ModuleType, ...]) -> ModuleType | None:
    if isinstance(record, dict):
        for module in formats:
            if module.recognises(record):
                return module
    return None
