"""Records that cannot be read. A few are set aside and counted, and more refuse the file."""

from collections import Counter
from dataclasses import dataclass, field

from ...artifacts.outcomes import InputError

FEW, _FEW_SHARE = 3, 0.1
_GIVE_UP_AFTER = 10_000


@dataclass
class BadRecords:
    """The bad records of one file, counted by reason."""

    counts: Counter[str] = field(default_factory=Counter)
    first_lines: dict[str, int] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)

    def add(self, line: int, why: str, message: str, count: int = 1) -> None:
        """`why` goes into a note and holds no data. `message` is the error if there are many."""
        self.counts[why] += count
        self.first_lines.setdefault(why, line)
        self.messages.setdefault(why, message)
        if count == 1 and self.counts[why] > max(_GIVE_UP_AFTER, line / 2):
            raise InputError(self.messages[why])

    def entries(self) -> list[tuple[int, str, str, int]]:
        """For each reason, the arguments of `add` that would count its records."""
        return [
            (self.first_lines[why], why, self.messages[why], count)
            for why, count in self.counts.items()
        ]

    def settle(self, good: int) -> list[str]:
        """Return a note per reason, or refuse the file if too many records are bad."""
        bad = self.counts.total()
        if bad > good or bad > max(FEW, _FEW_SHARE * (good + bad)):
            many = f" ({bad:,} of {good + bad:,} records cannot be read)" if bad > 1 else ""
            raise InputError(self.messages[self.counts.most_common(1)[0][0]] + many)
        return [
            f"{count:,} row(s) set aside: {why} (first on line {self.first_lines[why]})"
            for why, count in self.counts.items()
        ]
