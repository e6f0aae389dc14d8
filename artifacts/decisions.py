"""What stands of the verdict log: each reviewer's opinion, and the label that they agree on."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .verdict_log import Entry

Subject = tuple[str, str]
"""A user's id, and a post's id or nothing."""


@dataclass
class Decision:
    """All entries about one account or post."""

    history: list[Entry] = field(default_factory=list)
    undone: set[int] = field(default_factory=set)
    opinions: list[Entry] = field(default_factory=list)
    """Each reviewer's last verdict since the last settlement, the oldest first."""
    asked: bool = False
    """Whether a second opinion is wanted and not yet given."""

    @property
    def label(self) -> str:
        """Empty if there is no verdict, or while reviewers disagree."""
        return "" if self.disputed or not self.opinions else self.opinions[-1].label

    @property
    def disputed(self) -> bool:
        return len({opinion.label for opinion in self.opinions}) > 1

    def standing(self) -> list[Entry]:
        """The entries that were not undone, by time."""
        kept = (e for e in self.history if e.action != "undo" and e.id not in self.undone)
        return sorted(kept, key=lambda entry: (entry.time, entry.id))

    def add(self, entry: Entry) -> None:
        """A verdict from a file replaces older ones, and any newer one replaces it."""
        self.history.append(entry)
        self.undone |= {entry.undoes} - {0}
        opinions: dict[str, Entry] = {}
        asker = None
        for step in self.standing():
            if step.action == "ask":
                asker = step.reviewer
                continue
            if step.action == "settle" or step.source == "file":
                opinions.clear()
            opinions = {
                name: e
                for name, e in opinions.items()
                if e.source != "file" and name != step.reviewer
            } | {step.reviewer: step}
            asker = asker if asker == step.reviewer else None
        self.opinions, self.asked = list(opinions.values()), asker is not None


def decide(entries: Iterable[Entry]) -> dict[Subject, Decision]:
    decisions: dict[Subject, Decision] = {}
    for entry in entries:
        decisions.setdefault((entry.user_id, entry.post_id), Decision()).add(entry)
    return decisions
