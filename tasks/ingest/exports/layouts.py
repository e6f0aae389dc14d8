"""The ways in which a file holds an export's records, and the formats that come in each."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path
from types import ModuleType
from typing import Any

from ..bad_records import BadRecords
from ..delimited import read_delimited
from ..file_names import DELIMITED, may_be_json, split_name
from ..formats import read_cells
from ..streams import holds_json, open_text, read_json, read_lines
from . import (
    bluesky,
    convokit,
    discord,
    fourcat,
    immense,
    mastodon,
    reddit,
    telegram,
    whatsapp,
    x_v1,
    x_v2,
    youtube,
    zeeschuimer,
)
from .chats import CHAT, Chat
from .documents import read_messages

GLANCE = 20
"""How many records are looked at to tell a file's format."""
_TABLES = (fourcat, immense, discord, youtube)

Records = Iterator[tuple[int, Any]]


@dataclass(frozen=True)
class Layout:
    read: Callable[[Path, str, BadRecords, bool], Records]
    """Takes the file, its encoding, where bad records go, and whether its start is enough."""
    formats: tuple[ModuleType, ...]


def possible_layouts(path: Path) -> list[Layout]:
    extension = split_name(path)[1]
    is_json = may_be_json(path) or (extension == "txt" and holds_json(path))
    layouts = [_CHATS, JSON] if is_json else []
    if extension in DELIMITED:
        layouts.append(_TABLE)
    if extension == "txt" or path.suffix.casefold() == ".zip":
        layouts.append(_CHAT_TEXT)
    return layouts


def read_json_file(
    path: Path, encoding: str, bad: BadRecords, glance: bool, first_line: int = 1
) -> Records:
    with open_text(path, encoding, glance) as text:
        yield from read_json(text, bad, first_line)


def _read_chats(path: Path, encoding: str, bad: BadRecords, glance: bool) -> Records:
    with open_text(path, encoding, glance) as text:
        yield from read_messages(text, path.name, bad, GLANCE if glance else inf)


def _read_chat_text(path: Path, encoding: str, bad: BadRecords, glance: bool) -> Records:
    with open_text(path, encoding, glance) as text:
        yield from whatsapp.split_messages(read_lines(text), path.name)


def _read_table(path: Path, encoding: str, bad: BadRecords, glance: bool) -> Records:
    """Yield rows under the format's own column names. A glance gives one row of empty cells."""
    chat = Chat(path.name)
    if glance:
        with open_text(path, encoding, glance) as text:
            header = read_delimited(read_lines(text), _lacks)[0]
        if not _lacks(header):
            yield 1, dict.fromkeys(_own_names(header).values(), "") | {CHAT: chat}
        return
    cells = read_cells(path, _lacks, _own_names, encoding)
    for entry in cells.bad.entries():
        bad.add(*entry)
    names = _own_names(cells.rows.columns)
    rows = cells.rows.select(list(names)).rename(names).iter_rows(named=True)
    for line, row in zip(cells.lines, rows, strict=True):
        row[CHAT] = chat
        yield line, row


def _closest_format(header: Iterable[str]) -> tuple[list[str], tuple[str, ...]]:
    """Return the columns that `header` lacks to be some format's, and all that format's columns."""
    names = set(map(_fold, header))
    candidates = (
        ([name for name in needed if _fold(name) not in names], (*needed, *module.OTHER_COLUMNS))
        for module in _TABLES
        for needed in module.HEADERS
    )
    return min(candidates, key=lambda candidate: len(candidate[0]))


def _lacks(header: Iterable[str]) -> list[str]:
    return _closest_format(header)[0]


def _own_names(header: list[str]) -> dict[str, str]:
    """Map each column that is read to the name that its format gives it."""
    spelt = {_fold(name): name for name in reversed(header)}
    return {spelt[_fold(own)]: own for own in _closest_format(header)[1] if _fold(own) in spelt}


def _fold(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name.casefold())


JSON = Layout(
    read_json_file,
    (zeeschuimer, youtube, x_v1, mastodon, bluesky, x_v2, reddit, convokit, fourcat, immense),
)
_CHATS = Layout(_read_chats, (telegram, discord, youtube))
_CHAT_TEXT = Layout(_read_chat_text, (whatsapp,))
_TABLE = Layout(_read_table, _TABLES)
