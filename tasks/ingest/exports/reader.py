"""From an export's file to cells of the standard tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import polars as pl

from riskweave.artifacts.outcomes import InputError
from riskweave.tasks.ingest.bad_records import BadRecords
from riskweave.tasks.ingest.exports import (
    bluesky,
    convokit,
    fourcat,
    graphs,
    immense,
    mastodon,
    reddit,
    x_v1,
    x_v2,
    zeeschuimer,
)
from riskweave.tasks.ingest.exports.items import ASIDE, Item
from riskweave.tasks.ingest.formats import (
    GRAPH_FORMATS,
    JSON_FORMATS,
    Cells,
    read_delimited,
    tabulate_records,
)
from riskweave.tasks.ingest.streams import (
    BATCH,
    open_bytes,
    open_text,
    read_json,
    read_lines,
    split_name,
)

_NESTED = (zeeschuimer, x_v1, mastodon, bluesky, x_v2, reddit, convokit, graphs)
_FLAT = (fourcat, immense)
_GLANCE = 20
_HEADERS = ({"thread_id", "author", "body"}, {"id", "text_cleaned"})


def export_format(path: Path, encoding: str = "utf-8") -> str:
    """The name of the format that `path` begins in, or nothing."""
    if split_name(path)[1] in GRAPH_FORMATS:
        return graphs.NAME
    with suppress(InputError):
        for _, record in islice(_records(path, encoding, BadRecords(), glance=True), _GLANCE):
            if found := _format_of(record, _formats(path)):
                return found.NAME
    return ""


def read_export(path: Path, encoding: str = "utf-8") -> tuple[dict[str, Cells], int, Counter[str]]:
    """Each table's cells, the number of records, and how many things were set aside and why."""
    formats, count, bad = _formats(path), 0, BadRecords()

    def items() -> Iterator[tuple[int, Item]]:
        nonlocal formats, count
        for line, record in _records(path, encoding, bad):
            count += 1
            if not (found := _format_of(record, formats)):
                failed = isinstance(record, dict) and record.keys() & {"error", "errors"}
                yield (
                    line,
                    (ASIDE, "an error from the API" if failed else "a record of no known form"),
                )
                continue
            if found is not formats[0]:
                formats = (found, *_formats(path))
            try:
                yield from [(line, item) for item in found.read(record)]
            except (KeyError, TypeError, AttributeError, IndexError, ValueError):
                yield line, (ASIDE, f"a record that lacks fields of {found.NAME}")

    tables, aside = tabulate_items(items())
    bad.settle(count)
    return tables, count, aside + bad.counts


def tabulate_items(items: Iterable[tuple[int, Item]]) -> tuple[dict[str, Cells], Counter[str]]:
    aside: Counter[str] = Counter()
    waiting: dict[str, list[Any]] = defaultdict(list)
    done: dict[str, list[Cells]] = defaultdict(list)

    def flush(table: str) -> None:
        done[table].append(tabulate_records(iter(waiting.pop(table))))

    for line, (table, row) in items:
        if table == ASIDE:
            aside[row] += 1
            continue
        waiting[table].append((line, row))
        if len(waiting[table]) == BATCH:
            flush(table)
    for table in list(waiting):
        flush(table)
    return {
        table: Cells(
            pl.concat([p.rows for p in parts], how="diagonal", rechunk=False),
            pl.concat([p.lines for p in parts]),
        )
        for table, parts in done.items()
    }, aside


def _formats(path: Path) -> tuple[ModuleType, ...]:
    return _NESTED + _FLAT if split_name(path)[1] in (*JSON_FORMATS, *GRAPH_FORMATS) else _FLAT


def _format_of(record: Any, formats: tuple[ModuleType, ...]) -> ModuleType | None:
    if isinstance(record, dict):
        for module in formats:
            if module.recognises(record):
                return module
    return None


def _records(
    path: Path, encoding: str, bad: BadRecords, glance: bool = False
) -> Iterator[tuple[int, Any]]:
    extension = split_name(path)[1]
    if extension in GRAPH_FORMATS:
        with open_bytes(path, glance) as stream:
            yield from graphs.read_elements(stream)
        return
    with open_text(path, encoding, glance) as text:
        if extension in JSON_FORMATS:
            yield from read_json(text, bad)
        elif extension in ("csv", "tsv", "txt"):
            header, rows, _ = read_delimited(read_lines(text), _lacks)
            names = _fold(header)
            for line, cells in rows:
                if any(map(str.strip, cells)) and cells != header:
                    if len(cells) < len(names) or any(cells[len(names) :]):
                        raise InputError(
                            f"line {line} has {len(cells)} cell(s) where the "
                            f"header has {len(names)}"
                        )
                    yield line, dict(zip(names, cells, strict=False))


def _fold(header: Iterable[str]) -> list[str]:
    return [name.strip().lower().replace(" ", "_") for name in header]


def _lacks(header: Iterable[str]) -> list[str]:
    names = set(_fold(header))
    return min((sorted(wanted - names) for wanted in _HEADERS), key=len)
