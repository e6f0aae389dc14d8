"""Who occurs in some tables. Everyone is held as a pseudonym, however the tables name them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from ...artifacts.outcomes import InputError
from .forgotten import MENTION, PSEUDONYM, Forgotten, as_mention
from .privacy import as_mentions, mentioned
from .spellings import HANDLE_MARK

_IDS = ("user_id", "source", "target")
_ACCOUNTS = pl.DataFrame(
    schema={"id": pl.String, "name": pl.String, "folded": pl.String, "apart": pl.Boolean}
)


@dataclass(frozen=True)
class People:
    accounts: pl.DataFrame
    """Each spelling of an ``id``, with its ``name`` where a table gives one.

    ``folded`` is the id without an @ and letter case. Ids are ``apart`` if one table has both.
    """
    mentions: pl.Series

    @classmethod
    def in_tables(cls, tables: Iterable[pl.DataFrame], key: Forgotten) -> People:
        accounts, mentions = [_ACCOUNTS], [_ACCOUNTS["name"]]
        for rows in tables:
            rows = rows.select(pl.col(pl.String))
            if columns := [column.unique().alias("id") for column in rows if column.name in _IDS]:
                accounts.append(_fold_ids(pl.concat(columns).drop_nulls().unique(), key))
            if {"user_id", "username"} <= set(rows.columns):
                names = key.pseudonyms(as_mentions(rows["username"]).str.to_lowercase())
                ids = key.pseudonyms(rows["user_id"])
                accounts.append(pl.DataFrame({"id": ids, "name": _caseless(names)}))
            if "text" in rows.columns:
                written = rows["text"].str.extract_all(MENTION).explode().drop_nulls().unique()
                mentions.append(_caseless(key.pseudonyms(mentioned(written))))
        everyone = pl.concat(accounts, how="diagonal").drop_nulls("id").unique()
        return cls(everyone, pl.concat(mentions).unique())

    @classmethod
    def together(cls, groups: list[People]) -> People:
        accounts = pl.concat([_ACCOUNTS, *(group.accounts for group in groups)])
        return cls(accounts, pl.concat([_ACCOUNTS["name"], *(group.mentions for group in groups)]))

    def identify(self, user: str, key: Forgotten) -> Forgotten:
        """The ids and names of the account that `user` means: by its id, or else in any case."""
        bare = re.sub(HANDLE_MARK, r"\1", user)
        bare = re.sub(r"^(\d+)\.0+$", r"\1", bare)
        spelt, caseless = self._join_spellings(bare.isdigit()), key.pseudonym(bare.lower())
        names = [caseless, key.pseudonym(as_mention(bare).lower())]
        matches = (
            pl.col("id") == key.pseudonym(user),
            pl.col("id") == key.pseudonym(bare),
            (pl.col("folded") == caseless) | pl.col("name").is_in(names),
        )
        found = next(filter(None, (set(spelt.filter(m)["account"]) for m in matches)), set())
        if len(found) > 1:
            raise InputError(f"{len(found)} accounts are called {bare!r}: give the id of one")
        own = spelt.filter(pl.col("account").is_in(found))
        known = {bare, *own["name"].drop_nulls(), *own["folded"].drop_nulls()}
        return Forgotten(key.key, frozenset()).including(set(own["id"]) or {bare}, known)

    def _join_spellings(self, numeric: bool) -> pl.DataFrame:
        """Add the ``account`` that each id means. Stored tables have ids as their files did."""
        filled = pl.col("folded").fill_null(_caseless(self.accounts["id"]))
        apart = pl.col("apart").any().over("folded")
        rows = self.accounts.with_columns(folded=filled)
        rows = rows.with_columns(account=pl.when(apart).then("id").otherwise("folded"))
        if numeric:  # a number in a column of ids is an id, whoever has it as a name
            return rows
        named = rows.drop_nulls("name").unique(["name", "account"])
        owners = named.filter(pl.col("name").is_unique()).select(folded="name", owner="account")
        has_name = pl.col("account").is_in(named["account"].implode())
        owner = pl.when(~has_name).then("owner").fill_null(pl.col("account"))
        return rows.join(owners, "folded", "left").with_columns(account=owner)

    def include(self, person: Forgotten) -> bool:
        listed = list(person.listed)
        names = pl.concat([self.mentions, self.accounts["folded"].drop_nulls()])
        return self.accounts["id"].is_in(listed).any() or ("@" + names).is_in(listed).any()


def without_person(rows: pl.DataFrame, person: Forgotten) -> pl.DataFrame:
    for name in rows.select(pl.col(pl.String)).columns:
        if name in _IDS:
            rows = rows.filter(~person.pseudonyms(rows[name]).is_in(person.listed).fill_null(False))
    return rows


def _fold_ids(ids: pl.Series, key: Forgotten) -> pl.DataFrame:
    bare = ids.str.replace(HANDLE_MARK, "${1}")
    folded = _caseless(key.pseudonyms(bare.str.to_lowercase()))
    table = pl.DataFrame({"id": key.pseudonyms(ids), "folded": folded, "unmarked": ids == bare})
    return table.select("id", "folded", apart=pl.col("unmarked").sum().over("folded") > 1)


def _caseless(pseudonyms: pl.Series) -> pl.Series:
    return pseudonyms.str.replace(PSEUDONYM, "${1}")
