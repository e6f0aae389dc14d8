"""Files as bytes, lines and JSON records, within limits."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from ...artifacts.outcomes import InputError
from .bad_records import BadRecords
from .file_names import may_be_json, may_be_log

MAX_LINE = 50_000_000
MAX_RATIO, _ANY_RATIO_UP_TO = 400, 16 << 20
MAX_DEPTH = 400
_BUFFER, BATCH = 48 << 20, 50_000
RECORD_BATCH = 2_000
"""How many records become columns at a time: few enough to stay in the processor's cache."""
_CHUNK = 1 << 16
# What a crash or a broken download leaves where a file's content was never written.
_ZEROS = bytes(512)
_ALLOW_CUT_OFF = "riskweave.cut_off"
# Files joined end to end each keep their byte order mark.
_skip_whitespace = re.compile("[ \t\n\r\ufeff]*").match
_skip_separators = re.compile("[ \t\n\r\ufeff,]*").match
_find_word = re.compile(r"\S").search
# Not the start of a log's line, such as "[Errno 104]" or "[2024-01-31".
_opens_array = re.compile(r'\[\s*([][{"]|null)').match
_is_cut = re.compile(rb'\Z|\r?\n|\{"').match
_opens_object = re.compile(rb'[\xef\xbb\xbf\xff\xfe\s\0[]*\{[\s\0]*"').match

decode_json = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).raw_decode
"""Returns the value at a place in a text, and its end. Numbers stay text, so ids stay exact."""


class DamagedFile(InputError):
    """The file cannot be read to its end, whatever it may hold."""


def _replace_cut_character(error: UnicodeError) -> tuple[str, int]:
    """A record that ends in the middle of a character is cut off, and not in another encoding."""
    if isinstance(error, UnicodeDecodeError) and _is_cut(error.object, error.end):
        return "\ufffd", error.end
    raise error


codecs.register_error(_ALLOW_CUT_OFF, _replace_cut_character)


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text: save it as UTF-8") from None


def check_ratio(size: int, packed: int) -> None:
    if size > _ANY_RATIO_UP_TO + MAX_RATIO * packed:
        raise DamagedFile(
            f"it unpacks to more than the limit of {MAX_RATIO} times its size: if "
            "that is right, unpack it first"
        )


@contextmanager
def open_bytes(path: Path, glance: bool = False) -> Iterator[IO[bytes]]:
    """Unpacked. Whatever goes wrong while reading it becomes an InputError."""
    damage = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstd.ZstdError)
    openers: dict[str, Any] = {
        "gz": gzip.open,
        "bz2": bz2.open,
        "xz": lzma.open,
        "zst": lambda raw: zstd.open(raw, options={zstd.DecompressionParameter.window_log_max: 31}),
        "zip": _only_member,
    }
    with path.open("rb") as raw:
        try:
            if opener := openers.get(path.suffix[1:].casefold()):
                stream = io.BufferedReader(
                    _limit_ratio(opener(raw), raw), 1 << 16 if glance else _BUFFER
                )
                stream.peek()  # a large first read meets the limit before any parsing starts
                yield stream
            else:
                yield raw
        except damage as error:
            raise DamagedFile(f"it cannot be read as {path.suffix[1:]}: {error}") from error


@contextmanager
def open_text(path: Path, encoding: str, glance: bool = False) -> Iterator[IO[str]]:
    """Open a file as text, with its line ends as they are. `glance` is for reading its start."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    errors = _ALLOW_CUT_OFF if may_be_json(path) else "strict"
    with open_bytes(path, glance) as stream:
        try:
            checked = io.BufferedReader(_Checked(stream, _refuse_zeros), _CHUNK)
            yield io.TextIOWrapper(checked, codec, errors, newline="")
        except UnicodeError:
            raise InputError(
                f"it is not {encoding.upper()} text: save it as UTF-8, or name its encoding in "
                "the setting data.encoding, such as cp1252 or utf-16"
            ) from None


def begins_as_json(path: Path) -> bool:
    """Whether the file opens an object or a list of them, in whatever Unicode encoding.

    In a log or a rotated file, messages and half a line may come first.
    """
    with open_bytes(path, glance=True) as stream:
        start = stream.read(_CHUNK)
    may_lead_in = may_be_log(path) and b"\0" not in start
    return bool(_opens_object(start)) or (may_lead_in and b'\n{"' in start)


def holds_json(path: Path) -> bool:
    """As `begins_as_json`, but false for what cannot be opened."""
    with suppress(InputError, OSError):
        return path.is_file() and begins_as_json(path)
    return False


def read_lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters")
        yield line


def read_json(text: IO[str], bad: BadRecords, line: int = 1) -> Iterator[tuple[int, Any]]:
    """Each value with its line: one per line, several spread over lines, or an array's items.

    A record that is cut off or broken goes to `bad`, if it is clear where the next one begins.
    The text starts on `line` of its file.
    """
    buffer, at, array, ended, last_length = "", 0, False, False, 0
    counted = 0  # buffer[counted] is on `line`
    skip = _skip_whitespace
    while True:
        start = skip(buffer, at).end()  # type: ignore[union-attr]
        line += buffer.count("\n", counted, start)
        counted = start
        mark = buffer[start : start + 1]
        if mark == ("]" if array else "[") and (array or _opens_array(buffer, start)):
            at, array = start + 1, not array
            skip = _skip_separators if array else _skip_whitespace
            continue
        try:
            if not (array or mark == "{"):
                raise json.JSONDecodeError("Expecting an object", buffer, start)
            value, at = decode_json(buffer, start)
        except RecursionError:
            raise InputError(
                f"line {line} is nested deeper than the limit of {MAX_DEPTH}"
            ) from None
        except json.JSONDecodeError as error:
            if ended and not mark and not array:
                return
            at = max(at, buffer.rfind(",", at, start) + 1)  # where its indentation begins
            where = line + buffer.count("\n", start, error.pos)
            message = f"line {where} is not valid JSON: {explain_json_error(error)}"
            # An error is real once a later line is in sight. Before that, the value may go on.
            real = buffer.find("\n", error.pos + 1) >= 0 and _find_word(buffer, error.pos)
            following = _next_record(buffer, at, start, array) if real or ended else -1
            if following >= 0:
                count = 1 if mark == "{" else _count_lines(buffer[start:following])
                bad.add(line, "not valid JSON", message, count)
                at = following
                continue
            if ended:
                rest = buffer[start:].rstrip()
                cut_off = error.pos >= start + len(rest) - 5 or error.msg.startswith("Unterminated")
                if cut_off or not (array or "\n" in rest):
                    bad.add(line, "the last record is cut off", message)
                elif array:
                    raise InputError(message) from None
                else:  # such as the error with which a collector ended
                    bad.add(line, "not valid JSON", message, _count_lines(rest))
                return
            if len(buffer) - at > MAX_LINE:
                too_long = f"a record is longer than the limit of {MAX_LINE:,} characters"
                raise InputError(message if real else too_long) from None
            # A record that a read cuts in two is decoded twice, so each read takes many.
            size = max(2 * (len(buffer) - at), 16 * last_length)
            more = text.read(max(_CHUNK, min(size, MAX_LINE // 4)))
            buffer, counted, at, ended = buffer[at:] + more, start - at, 0, not more
            continue
        last_length = at - start
        yield line, value


def explain_json_error(error: json.JSONDecodeError) -> str:
    """Python's reason, without the words that lead up to a position."""
    return re.sub(r"( starting)? at$", "", error.msg)


def _count_lines(text: str) -> int:
    return sum(not line.isspace() for line in io.StringIO(text))


def _next_record(buffer: str, at: int, start: int, array: bool) -> int:
    """Find the next line that opens an object as far indented as the one at `start`, or -1."""
    _, newline, indent = buffer[at:start].rpartition("\n")
    if array and not newline:
        return -1
    return buffer.find("\n" + (indent if array else "") + "{", start)


def batches(items: Iterator[Any]) -> Iterator[list[Any]]:
    for first in items:
        yield list(chain([first], islice(items, RECORD_BATCH - 1)))


class _Checked(io.RawIOBase):
    """A stream whose every chunk is given to `check`, which may raise."""

    def __init__(self, stream: IO[bytes], check: Callable[[bytes], None]) -> None:
        self._stream, self._check = stream, check

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._check(chunk := self._stream.read(len(buffer)))
        buffer[: len(chunk)] = chunk
        return len(chunk)


def _limit_ratio(unpacked: IO[bytes], packed: IO[bytes]) -> _Checked:
    return _Checked(unpacked, lambda chunk: check_ratio(unpacked.tell(), packed.tell()))


def _refuse_zeros(chunk: bytes) -> None:
    # The first search is much the fastest.
    if b"\0" in chunk and (_ZEROS in chunk or not chunk.strip(b"\0")):
        raise DamagedFile("it is damaged: a block of zero bytes stands in its text")


def _only_member(raw: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(raw)
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise InputError(f"it holds {len(names)} files: unpack it, and give the folder")
    return archive.open(names[0])
