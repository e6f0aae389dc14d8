"""Cutting a large file of JSON lines into sections, which are parsed side by side.

Each cut depends only on the bytes before it. So after lines are appended, all sections but the last
are the same as before, and come from the cache.
"""

import codecs
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO

from ....artifacts.remote import RemoteFile
from ....artifacts.sections import FileSection, file_version
from ..file_names import is_compressed
from ..streams import MAX_LINE, decode_json
from .reader import json_format

SECTION_BYTES = 24 << 20
_LINES_TRIED = 100


def cut_sections(path: Path, encoding: str) -> list[tuple[FileSection, int, str]]:
    """Each section, its first line's number and its format, or none if the file is read whole."""
    if (
        isinstance(path, RemoteFile)
        or is_compressed(path)
        or codecs.lookup(encoding).name != "utf-8"
        or (version := file_version(path))[0] < 2 * SECTION_BYTES
        or not (name := json_format(path, encoding))
    ):
        return []
    return [(*cut, name) for cut in _cut(path, version, path.stat().st_ctime_ns)]


@lru_cache(maxsize=256)  # a job may be wired three times, and this reads the whole file
def _cut(path: Path, version: tuple[int, int], ctime: int) -> list[tuple[FileSection, int]]:
    """Find the sections. `ctime` is only a cache key: a copy may keep another file's `version`."""
    with path.open("rb") as file:
        if not _is_record(file.readline(MAX_LINE)):
            return []
        file.seek(0)
        starts, lines = zip((0, 1), *_find_cuts(file), strict=True)
    ends = (*starts[1:], version[0])
    if max(end - start for start, end in zip(starts, ends, strict=True)) > 4 * SECTION_BYTES:
        return []  # a section is held in memory
    return [
        (FileSection(path, version, start, end), line)
        for start, end, line in zip(starts, ends, lines, strict=True)
    ]


def _find_cuts(file: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The place and the line number of each cut, for as long as one can be found.

    A cut lies between two lines that each hold a whole record, so no record is parted.
    """
    number = 1
    while block := file.read(SECTION_BYTES):
        number += (block + file.readline(MAX_LINE)).count(b"\n")
        follows_record = False
        for _ in range(_LINES_TRIED):
            place, is_record = file.tell(), _is_record(line := file.readline(MAX_LINE))
            if follows_record and is_record:
                yield place, number
                file.seek(place)
                break
            follows_record, number = is_record, number + line.count(b"\n")
        else:
            return


def _is_record(line: bytes) -> bool:
    try:
        value, end = decode_json(text := line.decode("utf-8-sig").rstrip())
    except ValueError, RecursionError:
        return False
    return isinstance(value, dict) and end == len(text)
