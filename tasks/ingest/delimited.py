"""Delimited text as records, however the program that wrote it quotes and ends lines."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, tee
from typing import Any

from ...artifacts.outcomes import InputError
from .bad_records import BadRecords
from .streams import MAX_LINE

HEADER_WITHIN = 50
QUOTED = r'"[^"]*(?:""[^"]*)*"'
_SAMPLE = 1000
# No decoded text holds a lone surrogate, so this can stand in for a carriage return.
_HIDDEN_RETURN = "\udc0d"

Lacks = Callable[[Sequence[str]], list[str]]
"""Gives the columns that a row lacks to be the header."""
Numbered = tuple[int, list[str]]


def read_delimited(
    lines: Iterator[str], lacks: Lacks, bad: BadRecords | None = None
) -> tuple[list[str], Iterator[Numbered], str]:
    """Return the header, the records below it and the separator.

    A record with broken quoting goes to `bad`. Without `bad` it raises an InputError.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    head = list(islice(lines, HEADER_WITHIN))
    guesses = [
        (at, separator, _split(line.replace("\0", ""), separator))
        for at, line in enumerate(head)
        for separator in ",;\t|"
        if line.strip(",;\t| \r\n")
    ]
    if not guesses:
        return [], iter(()), ""
    at, separator, header = min(guesses, key=lambda g: (len(lacks(g[2])), len(g[2]) < 2))
    if lacks(header):
        return header, iter(()), separator
    below = [len(_split(line, separator)) for line in head[at + 1 : at + 4]]
    if quotes_every_cell(head[at], separator) and set(below) == {len(header) + 1}:
        header = ["", *header]  # R's write.table gives its row names no heading
    reader = _RecordReader(head[at], separator, len(header), bad)
    return header, reader.read(chain(head[at + 1 :], lines), at + 2), separator


def quotes_every_cell(line: str, separator: str) -> bool:
    return bool(re.fullmatch(f"{QUOTED}(?:{re.escape(separator)}{QUOTED})*", line.rstrip()))


def blank_bare_na(text: str, separator: str) -> str:
    """Remove each NA that is not quoted. Where text is quoted, it is R's missing value."""
    edge = rf"[^{re.escape(separator)}\r\n]"
    return re.sub(f"({QUOTED})|(?<!{edge})NA(?!{edge})", lambda found: found[1] or '""', text)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


class _RecordReader:
    """The csv module's reader, which looks at a record's own lines again where it has doubts."""

    def __init__(self, header: str, separator: str, width: int, bad: BadRecords | None) -> None:
        self.separator, self.width, self.bad = separator, width, bad
        self.spaced = f"{separator} " in header
        self.ends_in_newline = header.endswith("\n")
        self.quotes_text = quotes_every_cell(header, separator)
        # Many programs write tab-separated text without any quoting.
        self.may_be_unquoted = separator == "\t" and '"' not in header

    def read(self, lines: Iterator[str], number: int) -> Iterator[Numbered]:
        if self.may_be_unquoted:
            sample = list(islice(lines, _SAMPLE))
            lines = chain(sample, lines)
            if self._has_plain_quotation_marks(sample):
                yield from self._read_unquoted(lines, number)
                return
        (raw,), r_style = tee(lines, 1), self.quotes_text
        while True:
            # `raw` trails the parser, and stands at the start of the record being read.
            raw, ahead = tee(raw)
            reader, done = self._parser(ahead), 0
            try:
                for cells in reader:
                    text, count = next(raw), reader.line_num - done
                    if count > 1:
                        span = [text, *islice(raw, count - 1)]
                        if self.may_be_unquoted and self._are_rows(span):
                            yield from self._read_unquoted(chain(span, raw), number)
                            return
                        text, self.may_be_unquoted = "".join(span), False
                    if text[-1] == "\r" and self.ends_in_newline:
                        break
                    if r_style and "NA" in cells:
                        cells = self._parse(text)
                    yield number, cells
                    number, done = number + count, done + count
                else:
                    return
            except csv.Error as error:
                raw, ahead = tee(raw)
                span = list(islice(ahead, reader.line_num - done))
                if self.may_be_unquoted and self._are_rows(span):
                    yield from self._read_unquoted(raw, number)
                    return
                cells, count = self._recover(span, number, error)
                list(islice(raw, count))
                yield number, cells
            else:
                yield from self._read_across_returns(text, raw, number)
            number += count

    def _parser(self, lines: Iterator[str], escape: str | None = None) -> Any:
        return csv.reader(
            lines,
            delimiter=self.separator,
            strict=True,
            skipinitialspace=self.spaced,
            escapechar=escape,
        )

    def _parse(self, text: str, escape: str | None = None) -> list[str]:
        text = blank_bare_na(text, self.separator) if self.quotes_text else text
        return next(self._parser(iter([text]), escape))

    def _is_row(self, line: str) -> bool:
        return line.count(self.separator) == self.width - 1

    def _are_rows(self, span: list[str]) -> bool:
        """Whether lines that a quotation mark has drawn together look like records of their own."""
        later = [self._is_row(line) for line in span[1:] if line.strip()]
        return self._is_row(span[0]) and (len(span) == 1 or 2 * sum(later) > len(later))

    def _has_plain_quotation_marks(self, lines: list[str]) -> bool:
        cells = (cell for line in lines if '"' in line for cell in line.split(self.separator))
        return all(self._is_row(line) for line in lines if line.strip()) and any(
            '"' in cell and not re.fullmatch(QUOTED, cell.strip()) for cell in cells
        )

    def _read_unquoted(self, lines: Iterator[str], first: int) -> Iterator[Numbered]:
        number = first
        for line in lines:
            if line[-1] == "\r" and self.ends_in_newline:
                line = _rest_of_line(line, lines)
            yield number, line.rstrip("\r\n").split(self.separator)
            number += 1

    def _read_across_returns(
        self, start: str, lines: Iterator[str], number: int
    ) -> Iterator[Numbered]:
        """Read a record that holds a carriage return outside quotes, as pandas writes it."""
        text = _rest_of_line(start, lines).rstrip("\r\n")
        cells = _split(text.replace("\r", _HIDDEN_RETURN), self.separator) if text else []
        if len(cells) == self.width:
            yield number, [cell.replace(_HIDDEN_RETURN, "\r") for cell in cells]
        else:  # the returns do end lines
            parts = iter(re.findall(r"[^\r]*\r", text + "\r"))
            records = csv.reader(parts, delimiter=self.separator, skipinitialspace=self.spaced)
            yield from ((number, cells) for cells in records)

    def _recover(self, span: list[str], number: int, error: csv.Error) -> tuple[list[str], int]:
        """Return the cells of a record with broken quoting, or none, and how many lines it has."""
        if '\\"' in (text := "".join(span)):  # as Spark and R's write.table write a quotation mark
            try:
                return self._parse(re.sub(r'\\(?!["\\])', r"\\\\", text), "\\"), len(span)
            except csv.Error:
                pass
        message = (
            f"line {number} has a stray or unclosed quotation mark ({error}): "
            'put such a cell in quotes and write each " in it as ""'
        )
        if self.bad is None:
            raise InputError(message) from error
        self.bad.add(number, "a stray or unclosed quotation mark", message)
        later = [len(_split(line, self.separator)) == self.width for line in span[1:]]
        cut_off = len(span) == 2 and text[-1] not in "\r\n"
        return [], 1 if 2 * sum(later) > len(later) and not cut_off else len(span)


def _rest_of_line(start: str, lines: Iterator[str]) -> str:
    """Join `start` and what follows it, up to the next line feed."""
    pieces = [start]
    for piece in lines:
        pieces.append(piece)
        if piece[-1] != "\r":
            break
    return "".join(pieces)
