"""The review app's verdict logs as tables of labels."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl

from ...artifacts.decisions import Decision, Subject, decide
from ...artifacts.outcomes import Noted
from ...artifacts.verdict_log import Entry, LogVersion, VerdictLog
from ..caching import cached_task
from .forgotten import Forgotten, find_secrets, load_forgotten

LOGGED = ["logged_verdicts", "post_verdicts"]
_TIME = pl.Datetime("us", "UTC")


@cached_task
def read_logs(logs: list[LogVersion], key: Forgotten | None) -> Noted[dict[str, pl.DataFrame]]:
    """The parts `LOGGED`, as far as they have rows. With a `key`, they have pseudonyms."""
    entries = (VerdictLog(Path(log.path)).read(last=log.last) for log in logs)
    decided = [decide(hide_entry(entry, key) for entry in own) for own in entries]
    tables = (pl.concat(map(tabulate, decided)) for tabulate in (account_labels, _post_labels))
    disputed = sum(decision.disputed for own in decided for decision in own.values())
    note = f"reviewers disagree on {disputed:,} account(s) or post(s): their verdicts are not used"
    parts = {name: table for name, table in zip(LOGGED, tables, strict=True) if len(table)}
    return Noted(parts, [note] * bool(disputed))


def find_key(dataset: Path, pseudonymise: bool) -> Forgotten | None:
    return load_forgotten(find_secrets(dataset, True)) if pseudonymise else None


def hide_entry(entry: Entry, key: Forgotten | None) -> Entry:
    """Give an entry pseudonyms. If it had none, its note may name anyone, and is hidden."""
    if not key or (user := key.pseudonym(entry.user_id)) == entry.user_id:
        return entry
    post, note = entry.post_id and key.pseudonym(entry.post_id), entry.note and "[hidden]"
    return replace(entry, user_id=user, post_id=post, note=note, seen=b"")


def account_labels(decisions: dict[Subject, Decision]) -> pl.DataFrame:
    """Every verdict but the deciding one gets an empty label, which withdraws any copy of it."""
    rows = []
    for (user, post), decision in decisions.items():
        deciding = decision.opinions[-1] if decision.label else None
        for entry in decision.history if not post else ():
            if entry is deciding or (
                entry.label and not (deciding and deciding.time == entry.time)
            ):
                label = entry.label == "risky" if entry is deciding else None
                rows.append((user, label, False, "", datetime.fromisoformat(entry.time)))
    schema = {"user_id": pl.String, "label": pl.Boolean, "borderline": pl.Boolean}
    return pl.DataFrame(rows, schema | {"rule": pl.String, "reviewed_at": _TIME}, orient="row")


def _post_labels(decisions: dict[Subject, Decision]) -> pl.DataFrame:
    rows = [
        (post, last.label == "risky", last.category.lower() * (last.label == "risky"), user)
        for (user, post), decision in decisions.items()
        if post and decision.label and (last := decision.opinions[-1])
    ]
    schema = {"post_id": pl.String, "label": pl.Boolean, "category": pl.String}
    return pl.DataFrame(rows, schema | {"author": pl.String}, orient="row")
