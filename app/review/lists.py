"""The queues of accounts and of posts, filtered and ordered."""

from datetime import UTC, date, datetime, time
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from ...artifacts.data import RISKY, SAFE, UNKNOWN
from ...artifacts.decisions import Subject
from ...tasks.fusion.text_evidence import NAMED_FROM
from ...tasks.ingest.lookup import positions
from ...tasks.review.search import NO_MATCH
from .queue import Queue
from .rows import describe_accounts, describe_posts, find_post

Held = dict[Subject, str]


class Filters(BaseModel):
    """The parameters of a view's address."""

    q: str = Field("", max_length=300)
    order: Literal["learned", "risk", "reach_risk", "reach", "post_count", "user_id", "time"] = (
        "learned"
    )
    reverse: bool = False
    show: Literal[
        "open",
        "all",
        "flagged",
        "risky",
        "safe",
        "judged",
        "disputed",
        "asked",
        "returned",
        "new",
        "disagree",
    ] = "open"
    harm: Literal["", "hate", "harassment", "threat", "spam"] = ""
    community: str = ""
    ring: str = ""
    since: date | None = None
    until: date | None = None
    cut: float | None = None
    like: str = ""
    by: str = ""
    limit: int = Field(100, ge=1, le=5000)

    @property
    def is_whole_queue(self) -> bool:
        return not self.model_dump(exclude_defaults=True, exclude={"limit", "cut"})


def list_accounts(queue: Queue, asked: Filters, reviewer: str, held: Held) -> dict[str, Any]:
    keep = _shown_accounts(queue, asked, reviewer) & _members(queue, asked)
    if (posts := _matching_posts(queue, asked)) is not None:
        keep &= np.bincount(queue.corpus.author[posts], minlength=len(keep)) > 0
    if asked.show == "open":
        taken = (queue.corpus.find_user(user) for user, post in held if not post)
        keep[[row for row in taken if row is not None]] = False
    order = _order_accounts(queue, asked.order)[:: -1 if asked.reverse else 1]
    rows = order[keep[order]]
    if query := asked.q.strip():
        grade = queue.search.grade_accounts(query)
        rows = rows[grade[rows] < NO_MATCH]
        rows = rows[np.argsort(grade[rows], kind="stable")]
    elif asked.is_whole_queue:
        first = queue.returned | queue.asked
        first[queue.sample] = True
        rows = np.append(rows[first[rows]], rows[~first[rows]])
    return {"total": len(rows), "rows": describe_accounts(queue, rows[: asked.limit], reviewer)}


def list_posts(queue: Queue, asked: Filters, reviewer: str, held: Held) -> dict[str, Any]:
    corpus, keep = queue.corpus, _shown_posts(queue, asked, reviewer, held)
    if asked.community or asked.ring:
        keep &= _members(queue, asked)[corpus.author]
    if (matching := _matching_posts(queue, asked)) is not None:
        keep &= matching
    key = queue.ranking.posts if asked.order == "learned" else corpus.log_odds
    if asked.order == "time":
        key = corpus.posts["created_at"].dt.epoch("s").fill_null(0).to_numpy()
    grade = queue.search.grade_posts(query) if (query := asked.q.strip()) else None
    if grade is not None:
        keep &= grade < NO_MATCH
    if asked.like:
        alike = queue.search.find_alike(origin := find_post(queue, asked.by, asked.like))
        rows = alike[keep[alike] & (alike != origin)]
        return {"total": len(rows), "rows": describe_posts(queue, rows[: asked.limit], reviewer)}
    chosen = np.empty(0, np.int64)
    for group in [keep] if grade is None else [keep & (grade == 0), keep & (grade == 1)]:
        if room := asked.limit - len(chosen):
            chosen = np.append(chosen, _highest(-key if asked.reverse else key, group, room))
    return {"total": int(np.count_nonzero(keep)), "rows": describe_posts(queue, chosen, reviewer)}


def _highest(key: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """A sample gives a floor first, so that few of millions need sorting."""
    sample = np.sort(key[::64][among[::64]])
    rows = np.flatnonzero(among & (key >= sample[-count]) if len(sample) >= count else among)
    return rows[np.argsort(-key[rows], kind="stable")[:count]]


def _shown_accounts(queue: Queue, asked: Filters, reviewer: str) -> np.ndarray:
    def is_set(table: str, name: str) -> np.ndarray:
        return queue.column(table, name).cast(pl.Boolean).fill_null(False).to_numpy()

    def flagged() -> np.ndarray:
        label = queue.column("scores", "label").cast(pl.String)
        if asked.cut is None:
            return label.eq_missing("risky").to_numpy()
        return label.is_not_null().to_numpy() & (queue.risk >= asked.cut)

    return {
        "open": lambda: queue.open_to(reviewer),
        "all": lambda: np.ones(len(queue.risk), bool),
        "flagged": flagged,
        "risky": lambda: queue.labels == RISKY,
        "safe": lambda: queue.labels == SAFE,
        "judged": lambda: (queue.verdict != UNKNOWN) | queue.disputed,
        "disputed": lambda: queue.disputed,
        "asked": lambda: queue.asked,
        "returned": lambda: queue.returned,
        "new": lambda: is_set("changes", "newly_flagged"),
        "disagree": lambda: is_set("scores", "views_disagree"),
    }[asked.show]()


def _shown_posts(queue: Queue, asked: Filters, reviewer: str, held: Held) -> np.ndarray:
    keep = np.full(len(queue.corpus.posts), asked.show in ("open", "all"))
    with queue.verdicts.lock:
        judged = dict(queue.post_verdicts)
        unsettled = [
            (s, d) for s, d in queue.verdicts.decisions.items() if s[1] and (d.disputed or d.asked)
        ]

    def rows_of(user: str, post: str) -> np.ndarray:
        row = queue.corpus.find_user(user)
        return np.empty(0, int) if row is None or not post else queue.corpus.find_posts(row, post)

    if asked.show != "all":
        wanted = {"risky": [RISKY], "safe": [SAFE], "judged": [RISKY, SAFE]}.get(asked.show, [])
        keep[list(judged)] = [label in wanted for label in judged.values()]
        for subject, decision in unsettled:
            fresh = decision.asked and all(e.reviewer != reviewer for e in decision.standing())
            states = {"open": fresh, "disputed": decision.disputed, "asked": decision.asked}
            if asked.show in states:
                keep[rows_of(*subject)] = states[asked.show]
    for subject in held if asked.show == "open" else ():
        keep[rows_of(*subject)] = False
    return keep


def _members(queue: Queue, asked: Filters) -> np.ndarray:
    keep = np.ones(len(queue.risk), bool)
    for table, name, wanted in (
        ("communities", "community", asked.community),
        ("rings", "ring", asked.ring),
    ):
        if wanted:
            keep &= _find_members(queue, table, name, wanted)
    return keep


def _find_members(queue: Queue, table: str, name: str, wanted: str) -> np.ndarray:
    members = np.zeros(len(queue.risk) + 1, bool)
    if (rows := queue.data.results.get(table)) is not None:
        ids = rows.filter(pl.col(name).cast(pl.String) == wanted)["user_id"]
        members[positions(ids, queue.corpus.users)] = True
    return members[:-1]


def _matching_posts(queue: Queue, asked: Filters) -> np.ndarray | None:
    """The posts of the wanted kind of harm and time, or None if any will do."""
    times, scores, tests = queue.corpus.posts["created_at"], queue.corpus.scores, []
    if asked.harm:
        tests.append(
            times.is_null() & False if scores is None else scores[asked.harm] >= NAMED_FROM
        )
    if asked.since:
        tests.append(times >= datetime.combine(asked.since, time.min, UTC))
    if asked.until:
        tests.append(times <= datetime.combine(asked.until, time.max, UTC))
    return np.all([test.fill_null(False).to_numpy() for test in tests], axis=0) if tests else None


def _order_accounts(queue: Queue, order: str) -> np.ndarray:
    if order == "user_id":
        return np.arange(len(queue.risk))
    if order in ("learned", "time"):
        return queue.order
    reach = queue.column("reach", "reach").cast(pl.Float64).to_numpy() if "reach" in order else 1
    keys = {"risk": queue.risk, "reach": reach, "reach_risk": queue.risk * reach}
    key = np.diff(queue.corpus.bounds) if order == "post_count" else keys[order]
    return pl.Series(key).fill_nan(None).arg_sort(descending=True, nulls_last=True).to_numpy()
