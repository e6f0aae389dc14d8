"""How far reviewers agree, and who decided what."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import Any

from ...artifacts.decisions import Decision


def measure_agreement(decisions: Iterable[Decision]) -> dict[str, Any] | None:
    """The share of agreeing pairs and Scott's pi, over all that two reviewers judged.

    Each reviewer's first verdict counts, since later ones may follow a discussion.
    """
    pairs: list[tuple[str, str]] = []
    for decision in (d for d in decisions if len(d.history) > 1):
        first: dict[str, str] = {}
        for entry in decision.standing():
            if entry.action == "verdict" and entry.source != "file":
                first.setdefault(entry.reviewer, entry.label)
        pairs += combinations(first.values(), 2)
    if not pairs:
        return None
    agreed = sum(a == b for a, b in pairs) / len(pairs)
    risky = sum(pair.count("risky") for pair in pairs) / (2 * len(pairs))
    chance = risky**2 + (1 - risky) ** 2
    beyond_chance = (agreed - chance) / (1 - chance) if chance < 1 else None
    return {"pairs": len(pairs), "agreed": agreed, "pi": beyond_chance}


def count_by_reviewer(decisions: Iterable[Decision]) -> list[dict[str, Any]]:
    counts = Counter((e.reviewer, e.label) for decision in decisions for e in decision.opinions)
    return [
        {"reviewer": name, "risky": counts[name, "risky"], "safe": counts[name, "safe"]}
        for name in sorted({name for name, _ in counts})
    ]
