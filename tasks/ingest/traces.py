"""Who occurs in some tables. Everyone is held as a pseudonym, however the tables name them."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from ...artifacts.outcomes import InputError
from .forgotten import MENTION, PSEUDONYM, Forgotten, as_mention
from .privacy import as_mentions, mentioned

_IDS = ("user_id", "source", "target")
_ACCOUNTS = pl.DataFrame(schema={"id": pl.String, "name": pl.String})


@dataclass(frozen=True)
class People:
    accounts: pl.DataFrame
    """Each ``id``, with its ``name`` where a table gives one."""
    mentions: pl.Series

    @classmethod
    def in_tables(cls, tables: Iterable[pl.DataFrame], key: Forgotten) -> "People":
        accounts, mentions = [_ACCOUNTS], [_ACCOUNTS["name"]]
        for rows in tables:
            rows = rows.select(pl.col(pl.String))
            accounts += [key.pseudonyms(c.unique()).to_frame("id") for c in rows if c.name in _IDS]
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
    def together(cls, groups: list["People"]) -> "People":
        accounts = pl.concat([_ACCOUNTS, *(group.accounts for group in groups)])
        return cls(accounts, pl.concat([_ACCOUNTS["name"], *(group.mentions for group in groups)]))

    def identify(self, user: str, key: Forgotten) -> Forgotten:
        """The ids and names of the account that `user` means: by its id, or else in any case."""
        typed, user = key.pseudonym(user), user.removeprefix("@")
        exact, caseless = key.pseudonym(user), key.pseudonym(user.lower())
        ids = set(self.accounts.filter(id=typed)["id"]) or set(self.accounts.filter(id=exact)["id"])
        if not ids:
            named = pl.col("name").is_in([caseless, key.pseudonym(as_mention(user).lower())])
            alike = (_caseless(self.accounts["id"]) == caseless) | named
            ids = set(self.accounts.filter(alike)["id"])
        if len(ids) > 1:
            raise InputError(f"{len(ids)} accounts are called {user!r}: give the id of one")
        names = self.accounts.filter(pl.col("id").is_in(ids))["name"].drop_nulls()
        return Forgotten(key.key, frozenset()).including(ids or {user}, {user, *names})

    def include(self, person: Forgotten) -> bool:
        listed = list(person.listed)
        return self.accounts["id"].is_in(listed).any() or ("@" + self.mentions).is_in(listed).any()


def without_person(rows: pl.DataFrame, person: Forgotten) -> pl.DataFrame:
    for name in rows.select(pl.col(pl.String)).columns:
        if name in _IDS:
            rows = rows.filter(~person.pseudonyms(rows[name]).is_in(person.listed).fill_null(False))
    return rows


def _caseless(pseudonyms: pl.Series) -> pl.Series:
    return pseudonyms.str.replace(PSEUDONYM, "${1}")
