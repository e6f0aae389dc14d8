"""Edge lists whose columns have no names: two ids and perhaps a number on each line."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from .bad_records import BadRecords
from .cells import Cells, tabulate_rows
from .delimited import QUOTED, Lacks, Numbered, blank_bare_na
from .file_names import EDGE_LISTS, split_name
from .streams import open_text, read_lines

_COLUMNS = ["source", "target", "weight", "time"]
_SAMPLE = 1000
# The names that pandas, R, Spark and Excel give to columns that have none.
_NUMBERED = re.compile(r"(V|X|_c|column[ _]?)?(\d)", re.IGNORECASE)
_HASHTAG = re.compile(r"#\w")


def read_edge_list(path: Path, lacks: Lacks, encoding: str, glance: bool = False) -> Cells | None:
    """Read the list, or return None if its first line may be a header of unknown names."""
    bad = BadRecords()
    with open_text(path, encoding, glance) as text:
        lines = enumerate(read_lines(text), 1)
        sample = list(islice(lines, _SAMPLE))
        head, rest = _split_lines(sample, iter(()) if glance else lines)
        if not head or not 2 <= len(first := head[0][1]) <= 5:
            return None
        if not lacks(first):
            return tabulate_rows(first, chain(head[1:], rest), bad)
        rows = [cells for _, cells in head[1:] if len(cells) == len(first)]
        if _is_numbered_header(first, rows):
            head = head[1:]
            index = first[0] in ("", "Unnamed: 0") or any(len(c) > len(first) for _, c in head[:1])
            width = len(head[0][1]) if head else len(first)
        else:
            index, width = _has_row_numbers([first, *rows]), len(first)
            ends = slice(index, index + 2)
            later = {cell for cells in rows for cell in cells[ends]}
            are_ids = _are_numbers(first[ends]) or later & set(first[ends])
            if not (are_ids or split_name(path)[1] in EDGE_LISTS):
                return None
        if width - index > len(_COLUMNS):
            return None
        cells = tabulate_rows([""] * index + _COLUMNS[: width - index], chain(head, rest), bad)
    if cells.rows.width == 3 and cells.rows["weight"].str.contains(r"^\d{9,13}$").all():
        return replace(cells, rows=cells.rows.rename({"weight": "time"}))
    return cells


def _split_lines(
    sample: list[tuple[int, str]], others: Iterator[tuple[int, str]]
) -> tuple[list[Numbered], Iterator[Numbered]]:
    """Split the lines into cells, and leave out comments.

    ``#rain`` is a node and no comment, if its line has the form of an edge between names.
    """
    texts = [text for _, line in sample if (text := line.strip())]
    plain = [text for text in texts if text[0] not in "#%"]
    examples = plain or list(filter(_HASHTAG.match, texts)) or [""]
    separator = next((m for m in "\t;," if m in examples[-1].partition(" {")[0]), None)
    quoted = re.match(rf"{QUOTED}[\s;,]{QUOTED}", examples[0])

    def split(line: str) -> list[str]:
        weight = []
        if " {" in line:  # NetworkX writes each edge's attributes as a dict
            line, _, attributes = line.partition(" {")
            weight = re.findall(r"'weight': ([^,}]+)", attributes) or [""]
        if '"' not in line or line.count('"') % 2:
            return line.split(separator) + weight
        line = blank_bare_na(line, separator or " ") if quoted else line
        return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True)) + weight

    width = len(split(examples[-1]))
    numeric = bool(plain) and all(_are_numbers(split(text)[:2]) for text in plain)

    def rows(lines: Iterator[tuple[int, str]]) -> Iterator[Numbered]:
        for at, line in lines:
            if (line := line.strip(" \r\n")) and (
                line[0] not in "#%"
                or (not numeric and _HASHTAG.match(line) and len(split(line)) == width)
            ):
                yield at, split(line)

    head = [row for row in rows(iter(sample)) if "".join(row[1]).strip()]
    if separator is None and plain:  # above the edges, a comment of two words has their form too
        while head[0][1][0].startswith("#") and not _occurs_in(head[0][1][:2], head[1:]):
            del head[0]
    return head, rows(others)


def _occurs_in(nodes: list[str], rows: list[Numbered]) -> bool:
    return any(cell in nodes for _, cells in rows for cell in cells[:2])


def _are_numbers(cells: list[str]) -> bool:
    return all(cell.strip().removesuffix(".0").isdigit() for cell in cells)


def _is_numbered_header(first: list[str], rows: list[list[str]]) -> bool:
    """Whether the first line only numbers the columns, as ``0,1`` or ``V1,V2`` may."""
    index = first[0] in ("", "Unnamed: 0")
    names = [_NUMBERED.fullmatch(name.strip()) for name in first[index:]]
    numbers = "".join(name[2] if name else "?" for name in names)
    start = "0" if not (names[0] and names[0][1]) else numbers[0]
    if len(names) < 2 or start not in "01" or not "012345"[int(start) :].startswith(numbers):
        return False
    # If these were nodes, they or the next in their series would be in some other edge.
    series = {*first, f"{names[0][1] or ''}{int(numbers[-1]) + 1}"}  # type: ignore[index]
    ends = {cell for cells in rows for cell in cells[:2]}
    return index or (not series & ends and (start == "1" or bool(rows)))


def _has_row_numbers(rows: list[list[str]]) -> bool:
    """Whether the first column counts the rows, and the next two name the same nodes."""
    if len(rows[0]) < 3 or rows[0][0] not in ("0", "1"):
        return False
    first, second, third = ([cells[at] for cells in rows] for at in range(3))
    counting = first == [str(int(first[0]) + at) for at in range(len(rows))]
    shared = {*second} & {*third} if second != third else set()
    return counting and len(shared) > max(1, len({*second} & {*first}))
