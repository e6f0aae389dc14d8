"""How far the review has come, and what the team has decided."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from ...artifacts.data import RISKY
from ...tasks.review.agreement import count_by_reviewer, measure_agreement
from ...tasks.review.remaining import FEWEST_SAMPLED, SAMPLE_EVERY
from .queue import Queue
from .rows import describe_entry

_POINTS, _LISTED = 300, 100


def describe_progress(queue: Queue) -> dict[str, Any]:
    with queue.verdicts.lock:
        decided = [
            d
            for (u, p), d in queue.verdicts.decisions.items()
            if d.label and not p and u in queue.row_of
        ]
        decided.sort(key=lambda decision: decision.standing()[0].time)
        finds = np.cumsum([0, *(decision.label == "risky" for decision in decided)])
    at = np.unique(np.linspace(0, len(decided), _POINTS).astype(int))
    estimate, offered = queue.estimate(), queue.verdicts_from_queue()
    return {
        "reviewed": len(decided),
        "found": int(finds[-1]),
        "risky": int(((queue.labels == RISKY) & ~queue.unreviewed).sum()),
        "left": int(queue.unreviewed.sum()),
        "curve": {"reviews": at.tolist(), "finds": finds[at].tolist()},
        "recent": [min(len(decided), 50), int(finds[-1] - finds[-51:][0])],
        "sampled": sum(entry.source == "sample" for entry in offered),
        "needed": max(FEWEST_SAMPLED * SAMPLE_EVERY - len(offered), 1),
        "remaining": estimate and asdict(estimate),
        "unlearned": queue.unlearned(),
    }


def describe_team(queue: Queue, reviewer: str) -> dict[str, Any]:
    with queue.verdicts.lock:
        decisions = list(queue.verdicts.decisions.values())
        entries = [entry for entry in queue.verdicts.entries if entry.action != "undo"]
        disputed, sizes = [d for d in decisions if d.disputed], Counter(e.batch for e in entries)
        clicks = list({entry.batch: entry for entry in entries}.values())[::-1][:_LISTED]
        return {
            "agreement": measure_agreement(decisions),
            "reviewers": count_by_reviewer(decisions),
            "dispute_count": len(disputed),
            "disputes": [
                [describe_entry(queue, e, reviewer) for e in d.opinions] for d in disputed[:_LISTED]
            ],
            "asked": sum(decision.asked for decision in decisions),
            "latest": [
                describe_entry(queue, e, reviewer) | {"count": sizes[e.batch]} for e in clicks
            ],
        }
