"""Cells as ids, numbers, times and labels. What is ambiguous is refused, never guessed."""

import warnings
from dataclasses import dataclass, field, replace

import polars as pl

from ...artifacts.outcomes import InputError
from .bad_records import BadRecords
from .schema import DataParams, Kind

TIME = pl.Datetime("us", "UTC")
_BLANK = ["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n"]
_YES = ["1", "1.0", "true", "yes", "y", "t"]
_NO = ["0", "0.0", "false", "no", "n", "f"]
_MACHINE_TIMES = (
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f",
    "%a %b %d %H:%M:%S %z %Y",
    "%a %b %d %Y %H:%M:%S %z",
)
_DAY_AND_MONTH = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})\b,?"
_ZONE_NAME = r"\s*(\([^()]*\)|\[[\w/+-]+\])$"
_RECORD = r'^(\{"|\["|\[\{)'
_FLOAT_ID = r"^-?\d+\.0+$"


@dataclass
class Findings:
    """What the readers of a file's columns have found wrong or have mended."""

    bad: BadRecords
    rejected: pl.Series | None = None
    """Which rows hold a value that cannot be read."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ColumnReader:
    """Reads one column, and knows its lines in order to point at a bad value."""

    cells: pl.Series
    lines: pl.Series
    separator: str
    params: DataParams
    findings: Findings

    def read(self, kind: Kind) -> pl.Series:
        if kind in ("words", "vector"):
            return self._list(kind)
        if kind == "extra":
            cells = (
                self.cells.list.join(" ") if self.cells.dtype == pl.List(pl.String) else self.cells
            )
            if cells.dtype.is_nested() or cells.dtype == pl.Object:
                return pl.repeat(None, len(cells), dtype=pl.String, eager=True)
            return replace(self, cells=cells)._words()
        record = (
            kind == "id"
            and self.cells.dtype == pl.String
            and self.cells.str.contains(_RECORD).any()
        )
        if record or self.cells.dtype.is_nested() or self.cells.dtype == pl.Object:
            raise InputError(f"column {self.cells.name!r} holds lists or records, not values")
        match kind:
            case "id":
                return self._ids()
            case "text":
                text = self.cells.cast(pl.String).fill_null("")
                return (
                    text.str.replace_all("\r\n?", "\n")
                    if text.str.contains("\r", literal=True).any()
                    else text
                )
            case "word":
                return self._words().str.to_lowercase().fill_null("")
            case "number" | "degrees":
                return self._numbers(grouped=kind == "number")
            case "time":
                return self._times()
            case "label":
                return self._choices(["risky", *self.params.risky], ["safe", *self.params.safe])
            case "flag":
                return self._choices([], []).fill_null(False)

    def refuse(self, wrong: pl.Series, why: str) -> None:
        """Stop at values that put the whole column in doubt."""
        if len(at := wrong.fill_null(False).arg_true()):
            raise InputError(self._message(at[0], why))

    def reject(self, wrong: pl.Series, why: str, fix: str = "") -> None:
        """Mark the rows of bad values, so that they are set aside."""
        earlier, wrong = self.findings.rejected, wrong.fill_null(False)
        if len(at := (wrong if earlier is None else wrong & ~earlier).arg_true()):
            self.findings.rejected = wrong if earlier is None else wrong | earlier
            reason, message = f"{self.cells.name!r} {why}", self._message(at[0], why + fix)
            self.findings.bad.add(self.lines[at[0]], reason, message, len(at))

    def unguarded(self) -> ColumnReader:
        """Without the apostrophe that keeps a spreadsheet from reading an id as a formula."""
        return replace(self, cells=self.cells.cast(pl.String).str.replace(r"^'([=+@'-])", "${1}"))

    def _message(self, row: int, why: str) -> str:
        return f"line {self.lines[row]}: {self.cells.name} {str(self.cells[row])[:60]!r} {why}"

    def _words(self) -> pl.Series:
        words = self.cells.cast(pl.String).str.strip_chars()
        return words.set(words.str.to_lowercase().is_in(_BLANK).fill_null(True), None)

    def _list(self, kind: Kind) -> pl.Series:
        """From a list, or from text such as ``rock; hip hop`` or ``[0.1, 0.2]``."""
        if self.cells.dtype in (pl.List, pl.Array):
            items = self.cells.cast(pl.List(pl.String))
        else:
            item = r"[^,;|\[\]\"]+" if kind == "words" else r"[^,;|\[\]\"\s]+"
            items = self._words().str.extract_all(item)
        if kind == "words":
            word = pl.element().str.strip_chars(" '").str.to_lowercase()
            return items.list.eval(word.filter(word != "")).fill_null([])
        vectors = items.list.eval(pl.element().cast(pl.Float32, strict=False))
        sound = vectors.list.eval(pl.element().is_finite().fill_null(False)).list.all()
        self.reject(~sound, "is not a list of numbers")
        sizes = vectors.list.len().replace(0, None)
        self.reject(
            sizes != sizes.mode().max() if sizes.count() else sizes > 0,
            "has another length than the rest",
        )
        return vectors

    def _ids(self) -> pl.Series:
        rounded = "is a rounded number", ", so the id is lost: save this column as text"
        if self.cells.dtype.is_float():
            numbers = self.cells.fill_nan(None)
            exact = 2 ** (24 if numbers.dtype == pl.Float32 else 53)
            self.reject((numbers.abs() >= exact) | (numbers % 1 != 0), *rounded)
            return numbers.cast(pl.Int64, strict=False).cast(pl.String)
        if self.cells.dtype.is_integer():
            return self.cells.cast(pl.String)
        ids = self.cells.cast(pl.String)
        if ids.str.contains(r"^\s").any() or ids.str.contains(r"\s$").any():  # else no copy
            ids = ids.str.strip_chars()
        ids = ids.replace("", None)
        if not ids.str.contains(r"^-?\d+(\.0+|([.,]\d+)?[eE]\+\d\d)$").any():
            return ids
        # pandas writes 12 as 12.0 in a column with gaps. Beside 12.5, though, that is a name.
        floats = ids.str.contains(_FLOAT_ID) & (not ids.str.contains(r"^\d+\.\d*[1-9]\d*$").any())
        floats |= ids.str.contains(r"^\d(\.\d\d?)?e\+(0\d|1[0-4])$")  # R writes 100000 as 1e+05
        numbers = ids.set(~floats.fill_null(False), None).cast(pl.Float64)
        whole = numbers.set((numbers.abs() >= 2**53).fill_null(False), None).cast(pl.Int64)
        lost = floats | ids.str.contains(r"^-?\d([.,]\d+)?[eE]\+\d\d$")
        self.reject(lost & whole.is_null(), *rounded)
        if whole.count():
            self.findings.notes.append(
                f"{whole.count():,} id(s) in column {self.cells.name!r} are written as "
                "decimals, and are read as the same whole numbers"
            )
        return whole.cast(pl.String).fill_null(ids)

    def _choices(self, yes: list[str], no: list[str]) -> pl.Series:
        meanings = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
        meanings |= {w.lower(): True for w in yes} | {w.lower(): False for w in no}
        words = self.cells.cast(pl.String).str.strip_chars().str.to_lowercase()
        choices = words.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
        fix = (
            "risky or safe: list your own words in riskweave.toml beside the data, as in "
            'data.risky = ["spam"] and data.safe = ["ok"]'
        )
        unknown = choices.is_null() & self._words().is_not_null()
        self.refuse(unknown, f"is not {fix if yes else 'true or false'}")
        return choices

    def _numbers(self, grouped: bool) -> pl.Series:
        if self.cells.dtype.is_numeric() or self.cells.dtype == pl.Boolean:
            numbers = self.cells.cast(pl.Float64).fill_nan(None)
        else:
            words = self._words().str.to_lowercase().str.replace("−", "-")
            words = words.replace({"true": "1", "yes": "1", "false": "0", "no": "0"})
            marks = [self.params.decimal] if self.params.decimal else [".", ","]
            readings = [_with_decimal_mark(words, mark, grouped) for mark in marks]
            numbers, *others = sorted(readings, key=pl.Series.null_count)
            self.reject(numbers.is_null() & words.is_not_null(), "is not a number")
            # 1.234 is a fraction unless semicolons suggest a locale that groups by points.
            doubt = self.separator == ";" or words.str.contains(",").any()
            if doubt and others and others[0].null_count() == numbers.null_count():
                self.refuse(others[0] != numbers, "reads two ways: set data.decimal to . or ,")
        self.reject(numbers.abs() > 1e30, "is too large")
        return numbers

    def _times(self) -> pl.Series:
        if self.cells.dtype in (pl.Datetime, pl.Date):
            return self.cells.cast(TIME)
        if self.cells.dtype == pl.String and (times := _from_machine(self.cells)) is not None:
            return times
        words = self._words()
        if words.is_null().all():
            return words.cast(pl.Int64).cast(TIME)
        times = _from_counts(words)
        if times.null_count() == words.null_count():
            return times
        words = _plain_zones(words)
        if (machine := _from_machine(words)) is not None:
            return machine
        spelt = self._year_first(words).set(times.is_not_null(), None)
        times = times.fill_null(_from_spellings(spelt))
        unread = times.is_null() & words.is_not_null()
        self.reject(unread, "is not a date", ": write 2024-01-31 14:30")
        return times

    def _year_first(self, words: pl.Series) -> pl.Series:
        first, second = (words.str.extract(_DAY_AND_MONTH, at).cast(pl.Int8) for at in (1, 2))
        day_first = self.params.day_first
        if day_first is None:
            dotted = words.str.contains(r"^\d{1,2}\.\d{1,2}\.").any()
            day_first = bool((first > 12).any() or (dotted and not (second > 12).any()))
            if not day_first and not (second > 12).any():
                self.refuse(first != second, "reads two ways: set data.day_first to true or false")
        order = "${3}-${2}-${1}" if day_first else "${3}-${1}-${2}"
        words = words.str.replace(_DAY_AND_MONTH, f"@{order}").str.replace(r"^@(\d\d-)", "@20${1}")
        month = words.str.extract(r"^@\d+-(\d+)").cast(pl.Int8)
        self.refuse(month > 12, "has its day and month in another order than the other dates")
        return words.str.strip_prefix("@")


def _with_decimal_mark(words: pl.Series, mark: str, grouped: bool) -> pl.Series:
    group = f"[{',' if mark == '.' else '.'} '’\u00a0\u202f]"
    whole = rf"\d*|[1-9]\d{{0,2}}({group}\d{{3}})+" if grouped else r"\d*"
    valid = words.str.contains(rf"^[+-]?({whole})([{mark}]\d*)?(e[+-]?\d+)?$").fill_null(False)
    plain = words.set(~valid, None).str.replace_all(group, "").str.replace(",", ".")
    return plain.cast(pl.Float64, strict=False)


def _from_machine(words: pl.Series) -> pl.Series | None:
    """Read a column that is all in one of the forms that programs write, which needs no care."""
    for form in _MACHINE_TIMES:
        if words.drop_nulls().head(1).str.to_datetime(form, strict=False).count():
            times = words.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False)
            if times.null_count() == words.null_count() and (times.dt.year() > 1000).all():
                return times
    return None


def _plain_zones(words: pl.Series) -> pl.Series:
    """Write ``GMT+1 (Paris)`` as ``+0100``. The general parser would turn its sign round."""
    words = words.str.replace_all("[\u00a0\u202f]", " ").str.replace(_ZONE_NAME, "")
    words = words.str.replace(r"(?i)\b((?:GMT|UTC) ?[+-])(\d)\b", "${1}0${2}")
    words = words.str.replace(r"(?i)\b((?:GMT|UTC) ?[+-]\d\d)$", "${1}00")
    words = words.str.replace(r"(?i)\s*(?:GMT|UTC) ?([+-]\d\d):?(\d\d)$", " ${1}${2}")
    return words.str.replace(r"( [+-]\d{4}) [A-Z]{3,5}$", "${1}")


def _from_counts(words: pl.Series) -> pl.Series:
    """Spreadsheet day numbers and Unix times, which their size tells apart."""
    count = pl.col("count")
    micros = pl.when(count.is_between(2e4, 8e4)).then(((count - 25569) * 86400).round() * 1e6)
    for per_second in (1, 1e3, 1e6, 1e9):
        fits = count.is_between(1e8 * per_second, 5e9 * per_second)
        micros = micros.when(fits).then(count * (1e6 / per_second))  # type: ignore[assignment]
    counts = words.cast(pl.Float64, strict=False).to_frame("count")
    return counts.select(micros.round().cast(pl.Int64).cast(TIME)).to_series()


def _from_spellings(words: pl.Series) -> pl.Series:
    import pandas as pd

    spelt = words.to_pandas()
    times = pd.to_datetime(spelt, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    # Without a year the general parser would fill in today's date.
    rest = times.isna() & spelt.str.contains(r"\d{4}|[A-Za-z]{3}\W+\d\d\b", na=False)
    with warnings.catch_warnings(action="ignore"):
        mixed = pd.to_datetime(spelt[rest], format="mixed", utc=True, errors="coerce")
    times[rest] = mixed.dt.as_unit("us").where(mixed.dt.year > 1900)
    return pl.Series(times).cast(TIME)
