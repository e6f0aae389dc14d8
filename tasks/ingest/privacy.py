"""Pseudonyms, and the people who asked to be forgotten. Both act before anything is stored."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from riskweave.artifacts.files import home_folder, home_secret, publish
from riskweave.artifacts.outcomes import InputError
from riskweave.tasks.ingest.users import id_columns

MENTION = r"(?:\B@|\bu/)\w(?:[\w.-]*\w)?(?:@\w[\w.-]*\w)?"
REPOST = r"(?i)^\s*rt @"
PSEUDONYM = r"^(p_[0-9a-f]{20})(_[0-9a-f]{6})?$"
_IS_PSEUDONYM, _MENTION = re.compile(PSEUDONYM).match, re.compile(MENTION)
_OTHER_IDS = ("post_id", "reply_to", "thread_id", "username")
_FORGOTTEN, _FORMAT = "forgotten", "format 1"

Secrets = dict[str, Path]
"""The file of the ``key``, if pseudonyms or forgetting need it, and that of the ``forgotten``."""


def find_secrets(pseudonymise: bool = False) -> Secrets:
    if (forgotten := home_folder() / _FORGOTTEN).exists():
        if not (key := forgotten.with_name("key")).exists():
            raise InputError(
                f"{key} is missing, and {forgotten} cannot be read without it: restore it"
            )
        return {"key": key, "forgotten": forgotten}
    return {"key": home_secret("key")} if pseudonymise else {}


@dataclass(frozen=True)
class Forgotten:
    """The key to pseudonyms, and those of forgotten ids and (after an @) of forgotten names."""

    key: bytes
    listed: frozenset[str]

    def pseudonym(self, name: str) -> str:
        """Names that differ in case share a first part, so mentions still find their user."""
        if _IS_PSEUDONYM(name):
            return name
        lower = name.lower()
        return f"p_{self._hash(lower, 10)}" + (f"_{self._hash(name, 3)}" if lower != name else "")

    def pseudonyms(self, names: pl.Series) -> pl.Series:
        distinct = names.drop_nulls().unique()
        hidden = pl.Series([self.pseudonym(name) for name in distinct], dtype=pl.String)
        return names.replace_strict(distinct, hidden, default=None, return_dtype=pl.String)

    def has(self, user: str) -> bool:
        return bool(self.listed) and self.pseudonym(user) in self.listed

    def scrub(self, text: str, everyone: bool = False) -> str:
        def replace(mention: re.Match[str]) -> str:
            hidden = "@" + self.pseudonym(mention[0].removeprefix("u/").removeprefix("@").lower())
            return "@[forgotten]" if hidden in self.listed else hidden if everyone else mention[0]

        return _MENTION.sub(replace, text)

    def including(self, ids: set[str], names: set[str]) -> "Forgotten":
        mentions = {
            "@" + re.sub(PSEUDONYM, r"\1", self.pseudonym(name.lower())) for name in ids | names
        }
        return Forgotten(self.key, self.listed | set(map(self.pseudonym, ids)) | mentions)

    def save(self) -> None:
        publish(home_folder(), {_FORGOTTEN: "\n".join([_FORMAT, *sorted(self.listed)]).encode()})

    def _hash(self, name: str, size: int) -> str:
        return hashlib.blake2b(
            name.encode(errors="replace"), key=self.key, digest_size=size
        ).hexdigest()


def load_forgotten(secrets: Secrets) -> Forgotten:
    key = secrets["key"].read_bytes().strip() if secrets else b""
    version, *listed = (
        secrets["forgotten"].read_text().splitlines() if "forgotten" in secrets else [_FORMAT]
    )
    if version != _FORMAT:
        raise InputError(f"{secrets['forgotten']} is of another format: upgrade riskweave")
    return Forgotten(hashlib.sha512(key).digest(), frozenset(listed))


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
