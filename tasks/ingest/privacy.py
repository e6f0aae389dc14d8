"""Pseudonymising a dataset, and leaving forgotten people out of it, before it is stored."""

import re
from collections.abc import Callable

import polars as pl

from .exports.graphs import NUMBER
from .forgotten import (
    FORGOTTEN,
    Forgotten,
    Secrets,
    as_mention,
    load_forgotten,
)
from .links import find_links
from .spellings import HANDLE_MARK, respell, table_of
from .users import id_columns

REPOST = r"(?i)^\s*rt @"
_FORGOTTEN_REPOST = rf"(?i)^\s*rt @?{re.escape(FORGOTTEN)}"
_OTHER_IDS = ("post_id", "reply_to", "thread_id", "repost_of", "username", "author", NUMBER)
# Besides text, these can hold a link or a name, and they reach the results.
_LABELS_OF_THINGS = {
    "posts": ["links"],
    "interactions": ["object_id", "tag"],
    "objects": ["object_id", "tags"],
    "groups": ["group"],
}
_BLOCK = 100_000


def as_mentions(names: pl.Series) -> pl.Series:
    """Spell names that hold spaces, signs or emoji as they stand after an @."""
    odd = names.filter(names.str.contains(r"[^\w.@-]")).unique()
    return names.replace(odd, pl.Series([as_mention(n) or n for n in odd], dtype=pl.String))


def mentioned(mentions: pl.Series) -> pl.Series:
    """The name in each match of `MENTION`."""
    return mentions.str.replace(r"^([@＠]|u/)", "").str.to_lowercase()


def protect_parts(
    parts: dict[str, pl.DataFrame],
    spellings: pl.DataFrame,
    pseudonymise: bool,
    language: str,
    secrets: Secrets,
    notes: list[str],
) -> dict[str, pl.DataFrame]:
    """Give each user one spelling, drop the forgotten and, if asked, pseudonymise the rest.

    Empties `parts`, so that no table is held twice.
    """
    key, accounts = load_forgotten(secrets), _list_names(parts, spellings)
    gone = _find_forgotten(accounts.filter("is_id"), key)
    # Someone who is forgotten under one name is forgotten under all that this dataset knows.
    names = accounts.filter(pl.col("user_id").is_in(gone.implode()))["name"]
    key = key.including(set(), set(_bare_names(names)))
    scrub = key.scrubber(_bare_names(accounts["name"]), pseudonymise, language)
    protected = {}
    for part in list(parts):
        table, rows = table_of(part), respell(parts.pop(part), part, spellings)
        if table == "posts" and pseudonymise:
            links = _hide_links(rows, key)
            rows = _hide_names(rows.drop("links", strict=False), table, scrub, True).with_columns(
                links
            )
        else:
            rows = _hide_names(rows, table, scrub, pseudonymise)
        theirs = pl.repeat(False, len(rows), eager=True)
        for column in id_columns(table):
            theirs |= rows[column].is_in(gone.implode()).fill_null(False)
        if table in ("posts", "objects"):
            theirs |= rows["text"].str.contains(_FORGOTTEN_REPOST)  # the words are theirs
        if theirs.any():
            notes.append(
                f"{table}: {theirs.sum():,} row(s) set aside: a user asked to be forgotten"
            )
        rows = rows.filter(~theirs)
        protected[part] = _hide_ids(rows, table, key) if pseudonymise else rows
    return protected


def _find_forgotten(ids: pl.DataFrame, key: Forgotten) -> pl.Series:
    """The users with a forgotten id, or with another spelling of it or of its user name.

    Where the forgotten id itself occurs, any other user whom it resembles is someone else.
    """
    folded, listed = (
        ids["name"].str.replace(HANDLE_MARK, "${1}").str.to_lowercase(),
        list(key.listed),
    )
    table = ids.with_columns(
        folded=folded,
        exact=key.pseudonyms(ids["name"]).is_in(listed),
        alike=("@" + key.pseudonyms(folded)).is_in(listed) & ~folded.str.contains(r"^\d+$"),
    )
    alike = pl.col("alike") & ~pl.col("exact").any().over("folded")
    return table.filter(pl.col("exact") | alike)["user_id"].unique()


def _list_names(parts: dict[str, pl.DataFrame], spellings: pl.DataFrame) -> pl.DataFrame:
    """List every ``name`` of each ``user_id``: its spellings and its user name."""
    names = [spellings.select("user_id", name="spelling", is_id=True)]
    for part, rows in parts.items():
        rows = respell(rows, part, spellings)
        for column in id_columns(table_of(part)):
            ids = rows[column].unique()
            names.append(pl.DataFrame({"user_id": ids, "name": ids}).with_columns(is_id=True))
        if table_of(part) == "users":
            names.append(rows.select("user_id", name="username", is_id=False))
    return pl.concat(names).drop_nulls().unique()


def _bare_names(names: pl.Series) -> list[str]:
    """Return the names without an @, and ``ada`` too for ``ada@host`` and ``ada.bsky.social``."""
    bare = names.str.replace(HANDLE_MARK, "${1}")
    short = bare.str.extract(r"^([^@]+)(?:@[\w-]+\.[\w.-]+|\.bsky\.social)$")
    return pl.concat([bare, as_mentions(bare), short]).drop_nulls().unique().sort().to_list()


def _hide_ids(rows: pl.DataFrame, table: str, key: Forgotten) -> pl.DataFrame:
    others = [name for name in _OTHER_IDS if table != "features" and name in rows.columns]
    if "username" in others:
        rows = rows.with_columns(as_mentions(rows["username"]))
    return rows.with_columns(key.pseudonyms(rows[name]) for name in (*id_columns(table), *others))


def _hide_links(posts: pl.DataFrame, key: Forgotten) -> pl.Series:
    """The text loses its links' paths, so equal links are known by their pseudonyms."""
    found = find_links(posts.lazy())
    hidden = found.with_columns(link="https://link/" + key.pseudonyms(found["link"]))
    joined = hidden.group_by("row").agg(pl.col("link").sort().str.join(" "))
    links = pl.repeat(None, len(posts), dtype=pl.String, eager=True).alias("links")
    return links.scatter(joined["row"], joined["link"]) if len(joined) else links


def _hide_names(
    rows: pl.DataFrame, table: str, scrub: Callable[[str], str], everyone: bool
) -> pl.DataFrame:
    if table in ("posts", "objects"):
        text = _cut_addresses(rows["text"]) if everyone else rows["text"]
        blocks = (text.slice(at, _BLOCK).to_list() for at in range(0, len(text), _BLOCK))
        scrubbed = [pl.Series(list(map(scrub, block)), dtype=pl.String) for block in blocks]
        rows = rows.with_columns(text=pl.concat(scrubbed))
    for name in (name for name in _LABELS_OF_THINGS.get(table, []) if name in rows.columns):
        values = rows[name].explode() if (is_list := rows[name].dtype == pl.List) else rows[name]
        # A thing's number is no user's, even where the two are equal.
        words = (value for value in values.drop_nulls().unique() if not value.isdigit())
        if changes := {word: hidden for word in words if (hidden := scrub(word)) != word}:
            column = pl.col(name)
            rows = rows.with_columns(
                column.list.eval(pl.element().replace(changes))
                if is_list
                else column.replace(changes)
            )
            if table == "objects" and name == "object_id":
                rows = rows.sort("object_id", "text", "path").unique(name, keep="first")
    return rows


def _cut_addresses(text: pl.Series) -> pl.Series:
    """The path of a link, and an e-mail address, also name people who are in no table."""
    text = text.str.replace_all(
        r"(?i)(https?://[^/\s]+|www\.[^/\s]+|\b\w+\.(?:com|org|net|app|social|me|tv|gg|io))/\S*",
        "${1}",
    )
    return text.str.replace_all(r"(^|[^@＠\w.+-])\w[\w.+-]*@\w[\w-]*\.[\w.-]*\w", "${1}[e-mail]")
