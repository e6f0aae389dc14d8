"""Turning a reviewer's click into entries of the log."""

from dataclasses import replace
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, Field

from ...artifacts.data import RISKY
from ...artifacts.decisions import Subject
from ...artifacts.outcomes import InputError
from ...artifacts.verdict_log import Entry
from .holds import Holds
from .queue import Queue
from .rows import find_account, find_post

_MOST = 10_000


class Click(BaseModel):
    action: Literal["verdict", "settle", "ask", "undo"] = "verdict"
    subjects: list[Subject] = Field([], max_length=_MOST)
    ring: str = ""
    """All its members but the joiners, in place of `subjects`."""
    bulk: bool = False
    batch: str = ""
    """For `undo`, in place of `subjects`."""
    label: Literal["", "risky", "safe"] = ""
    category: str = Field("", max_length=100)
    note: str = Field("", max_length=5000)


def judge(queue: Queue, holds: Holds, reviewer: str, click: Click) -> dict[str, Any]:
    """A bulk verdict passes over whatever has a verdict or a person's label already.

    One of safe also passes over the author of a post that was judged risky.
    """
    verdicts, subjects = queue.verdicts, list(dict.fromkeys(click.subjects))
    if click.action in ("verdict", "settle") and not click.label:
        raise InputError("A verdict is risky or safe.")
    if click.ring:
        rings = queue.data.results.get("rings")
        tested = (
            []
            if rings is None
            else rings.filter(~pl.col("once"), pl.col("ring").cast(pl.String) == click.ring)[
                "user_id"
            ].to_list()
        )
        subjects = [(user, "") for user in tested if queue.corpus.find_user(user) is not None]
    with verdicts.lock:
        queue.update()
        if click.action == "undo":
            batch, done = (
                "",
                verdicts.undo(reviewer, lambda: _to_undo(queue, reviewer, click, subjects)),
            )
        else:
            made = (_make_entry(queue, holds, reviewer, click, subject) for subject in subjects)
            batch = verdicts.give(done := [entry for entry in made if entry])
        queue.update()
    changed = [(entry.user_id, entry.post_id) for entry in done]
    return {
        "batch": batch,
        "kept": max(len(subjects) - len(done), 0),
        "changed": [
            {
                "user_id": u,
                "post_id": p,
                "verdict": verdicts.of(u, p).label,
                "disputed": verdicts.of(u, p).disputed,
            }
            for u, p in changed
        ],
    }


def _to_undo(queue: Queue, reviewer: str, click: Click, subjects: list[Subject]) -> list[Entry]:
    """Of several subjects' verdicts, only those of the latest click are undone."""
    if click.batch:
        return [entry for entry in queue.verdicts.entries if entry.batch == click.batch]
    last = [entry for subject in subjects for entry in queue.verdicts.last_of(reviewer, subject)]
    newest = max(last, key=lambda entry: entry.id, default=None)
    return [entry for entry in last if newest and entry.batch == newest.batch]


def _make_entry(
    queue: Queue, holds: Holds, reviewer: str, click: Click, subject: Subject
) -> Entry | None:
    (user, post), decision = subject, queue.verdicts.of(*subject)
    row, given = (
        find_account(queue, user),
        (click.label, click.category.strip(), click.note.strip()),
    )
    if post:
        find_post(queue, user, post)
    returned = not post and queue.returned[row]
    entry = Entry("", reviewer, click.action, user, post, *given)
    if click.action == "ask":
        return None if decision.asked else replace(entry, label="")
    if click.bulk or click.ring:
        if (decision.opinions or (not post and queue.by_person[row])) and not returned:
            return None
        own_posts = range(*queue.corpus.bounds[row : row + 2]) if click.label == "safe" else ()
        if not post and any(
            y == RISKY and at in own_posts for at, y in queue.post_verdicts.items()
        ):
            return None
    elif click.action == "verdict" and not returned:
        own = [(e.label, e.category, e.note) for e in decision.opinions if e.reviewer == reviewer]
        if given in own:
            return None
    if post:
        return entry
    if returned:  # a verdict on new evidence contradicts nobody
        entry = replace(entry, action="settle")
    elif queue.unreviewed[row] and row in queue.sample:
        entry = replace(entry, source="sample")
    elif queue.unreviewed[row] and not click.bulk and holds.came_from_queue(reviewer, subject):
        entry = replace(entry, source="queue")
    return replace(entry, score=float(queue.ranking.users[row]), seen=queue.fingerprint(row))
