"""Pseudonymising a table, and leaving forgotten people out of it, before it is stored."""

import polars as pl

from riskweave.tasks.ingest.forgotten import Forgotten, Secrets, as_mention, load_forgotten
from riskweave.tasks.ingest.users import id_columns

REPOST = r"(?i)^\s*rt @"
_OTHER_IDS = ("post_id", "reply_to", "thread_id", "username")


def as_mentions(names: pl.Series) -> pl.Series:
    """Spell names that hold spaces, signs or emoji as they stand after an @."""
    odd = names.filter(names.str.contains(r"[^\w.@-]")).unique()
    return names.replace(odd, pl.Series([as_mention(n) or n for n in odd], dtype=pl.String))


def mentioned(mentions: pl.Series) -> pl.Series:
    """The name in each match of `MENTION`."""
    return mentions.str.replace(r"^(@|u/)", "").str.to_lowercase()


def protect(
    rows: pl.DataFrame, table: str, pseudonymise: bool, secrets: Secrets, notes: list[str]
) -> pl.DataFrame:
    if not secrets:
        return rows
    forgotten, ids = load_forgotten(secrets), id_columns(table)
    hidden = rows.with_columns(forgotten.pseudonyms(rows[column]) for column in ids)
    if pseudonymise:
        others = [name for name in _OTHER_IDS if table != "features" and name in rows.columns]
        if "username" in others:
            rows = rows.with_columns(as_mentions(rows["username"]))
        rows = hidden.with_columns(forgotten.pseudonyms(rows[column]) for column in others)
    gone = pl.repeat(False, len(rows), eager=True)
    for column in ids:
        gone |= hidden[column].is_in(list(forgotten.listed)).fill_null(False)
    if table in ("posts", "objects"):
        rows = rows.with_columns(_hide_mentions(rows["text"], forgotten, pseudonymise))
        gone |= rows["text"].str.contains(REPOST + r"\[forgotten\]")  # the words are theirs
    if gone.any():
        notes.append(f"{gone.sum():,} row(s) set aside: a user asked to be forgotten")
    return rows.filter(~gone)


def _hide_mentions(text: pl.Series, forgotten: Forgotten, everyone: bool) -> pl.Series:
    if everyone:  # the path of a link, and an e-mail address, name people too
        text = text.str.replace_all(
            r"(https?://[^/\s]+|www\.[^/\s]+|\b\w+\.(?:com|app|social))/\S*", "${1}"
        )
        text = text.str.replace_all(r"(^|[^@\w.+-])\w[\w.+-]*@\w[\w-]*\.[\w.-]*\w", "${1}[e-mail]")
    at = text.str.contains_any(["@", "u/"]).arg_true()
    return text.clone().scatter(
        at,
        pl.Series([forgotten.scrub(post, everyone) for post in text.gather(at)], dtype=pl.String),
    )
