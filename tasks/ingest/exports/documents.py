"""The messages in a JSON document that holds whole chats, read one at a time.

Such a document may be gigabytes long, and an export that was interrupted leaves it unfinished.
"""

import json
import re
from collections.abc import Iterator
from math import inf
from typing import IO, Any

from ....artifacts.outcomes import InputError
from ..bad_records import BadRecords
from ..streams import MAX_DEPTH, MAX_LINE, decode_json, explain_json_error
from .chats import CHAT, Chat

_MESSAGES = ("messages", "comments")
# The keys that lead to chats in a Telegram account, and to videos in a playlist of yt-dlp's.
_CHATS = ("chats", "left_chats", "list", "entries")
_CHUNK = 1 << 16
_find_token = re.compile(r"[^\s,:]").search


def read_messages(
    text: IO[str], file_name: str, bad: BadRecords, most_documents: float = inf
) -> Iterator[tuple[int, Any]]:
    """Yield each message with its line. It holds its chat under the key `CHAT`.

    A file may hold several documents, one after another or in an array.
    """
    cursor = _Cursor(text)

    def walk() -> Iterator[tuple[int, Any]]:
        if cursor.enter("["):
            while not cursor.enter("]"):
                yield from walk()
        elif cursor.enter("{"):
            chat = Chat(file_name)
            while not cursor.enter("}"):
                if not isinstance(key := cursor.value(), str):
                    raise _Broken("Expecting a name", cut_off=False)
                if key in _MESSAGES and cursor.enter("["):
                    yield from messages(chat)
                elif key in _CHATS:
                    yield from walk()
                else:
                    chat.about[key] = cursor.value()
        else:
            cursor.value()

    def messages(chat: Chat) -> Iterator[tuple[int, Any]]:
        while cursor.peek() != "]":
            line = cursor.line()
            try:
                message = cursor.decode()
            except _Broken as error:
                if not cursor.skip_object():
                    raise
                bad.add(line, "not valid JSON", f"line {line} is not valid JSON: {error}")
                continue
            if isinstance(message, dict):
                message[CHAT] = chat
            yield line, message
        cursor.enter("]")

    documents = 0
    while cursor.peek() and documents < most_documents:
        if cursor.enter("[") or cursor.enter("]"):
            continue
        documents += 1
        try:
            yield from walk()
        except RecursionError:
            raise InputError(f"it is nested deeper than the limit of {MAX_DEPTH}") from None
        except _Broken as error:
            line = cursor.line()
            message = f"line {line} is not valid JSON: {error}"
            if error.cut_off:
                bad.add(line, "the last record is cut off", message)
                return
            if not cursor.skip_to("\n{"):  # the next document, if there is one per line
                raise InputError(message) from None
            bad.add(line, "not valid JSON", message)


class _Broken(Exception):
    def __init__(self, why: str, cut_off: bool) -> None:
        super().__init__(why)
        self.cut_off = cut_off


class _Cursor:
    """A place in a JSON text, which moves over commas and colons by itself."""

    def __init__(self, text: IO[str]) -> None:
        self._text, self._buffer, self._at = text, "", 0
        self._line, self._counted = 1, 0  # the line on which _buffer[_counted] is

    def line(self) -> int:
        self._line += self._buffer.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """Move to the next token and return its first character, or nothing at the end."""
        while not (token := _find_token(self._buffer, self._at)):
            if not self._read_more():
                return ""
        self._at = token.start()
        return token[0]

    def enter(self, bracket: str) -> bool:
        """Move past `bracket` if it comes next."""
        found = self.peek() == bracket
        self._at += found
        return found

    def value(self) -> Any:
        self.peek()
        return self.decode()

    def decode(self) -> Any:
        """Move past the value that begins right here, and return it."""
        while True:
            try:
                value, end = decode_json(self._buffer, self._at)
            except json.JSONDecodeError as error:
                # The longest token that can be cut short, apart from a string, is \uXXXX.
                at_end = error.pos >= len(self._buffer.rstrip()) - 6
                cut_off = at_end or error.msg.startswith("Unterminated")
                if cut_off and self._read_more():
                    continue
                raise _Broken(explain_json_error(error), cut_off) from None
            length = end - self._at  # reading moves the buffer, even if the text has ended
            # A number at the end of the buffer may go on.
            if end < len(self._buffer) - 2 or not self._read_more():
                self._at += length
                return value

    def skip_object(self) -> bool:
        """Move past a broken object, if its indentation shows where it ends."""
        before = self._buffer[max(0, self._at - 100) : self._at]
        _, newline, indent = before.rpartition("\n")
        if not newline or indent.strip() or not self._buffer.startswith(("{\n", "{\r"), self._at):
            return False
        return self.skip_to(f"\n{indent}}}") and self.enter("}")

    def skip_to(self, marker: str) -> bool:
        while (found := self._buffer.find(marker, self._at)) < 0:
            if not self._read_more():
                return False
        self._at = found
        return True

    def _read_more(self) -> bool:
        line = self.line()
        if (waiting := len(self._buffer) - self._at) > MAX_LINE:
            raise InputError(
                f"the record on line {line} is broken, or longer than the limit of "
                f"{MAX_LINE:,} characters"
            )
        more = self._text.read(max(_CHUNK, waiting))
        kept = min(self._at, 100)  # the indentation
        self._buffer, self._at = self._buffer[self._at - kept :] + more, kept
        self._counted = kept
        return bool(more)
