"""The tables of a dataset, their columns, and the other names those go by."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import field_validator, model_validator

from riskweave.artifacts.outcomes import InputError
from riskweave.artifacts.params import Params

Kind = Literal[
    "id", "text", "word", "number", "degrees", "time", "label", "flag", "words", "vector"
]


class DataParams(Params):
    """How to read files where they leave it open."""

    files: dict[str, str] = {}
    """Per table, its file, if that has another name: ``{"posts": "may.csv"}``."""
    columns: dict[str, dict[str, str]] = {}
    """Per table, the file's own name for a column: ``{"posts": {"user_id": "handle"}}``."""
    risky: list[str] = []
    """Further words that mean risky in the labels table."""
    safe: list[str] = []
    """Further words that mean safe in the labels table."""
    encoding: str = "utf-8"
    """The encoding of the text files, by Python's name for it: cp1252, utf-16."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the numbers do not show it."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February, where the dates do not show it."""
    derive_edges: bool = True
    """Add the reply, mention and repost edges that the posts imply."""
    geocode: bool = False
    """Resolve the place names in the users table."""
    pseudonymise: bool = False
    """Replace ids and mentions by keyed hashes."""

    @field_validator("encoding")
    @classmethod
    def _encoding_exists(cls, name: str) -> str:
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise ValueError(f"there is no encoding {name!r}: try cp1252 or utf-16") from None
        return name

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for table in [*self.files, *self.columns]:
            if table not in TABLES:
                raise ValueError(f"there is no table {table!r}")
            if unknown := self.columns.get(table, {}).keys() - {c.name for c in TABLES[table]}:
                raise ValueError(f"{table} has no column {min(unknown)!r}")
        return self


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    aliases: str = ""
    required: bool = False


_USER = "user author_id author account_id account username screen_name handle uid speaker"
_OWNER = Column("user_id", "id", _USER, required=True)
_SUBJECT = Column("user_id", "id", f"{_USER} id", required=True)
# In a table of profiles, posts refer to the id rather than the name.
_ACCOUNT = Column("user_id", "id", f"id {_USER}", required=True)
_WEIGHT = Column("weight", "number", "count")
_KIND = Column("kind", "word", "type relation")
_PLACE = (Column("lat", "degrees", "latitude"), Column("lon", "degrees", "longitude lng long"))

LABELLING_RULES = ["keywords", "sentiment", "similarity", "borderline", "neighbours"]

TABLES: dict[str, tuple[Column, ...]] = {
    "posts": (
        _OWNER,
        Column("text", "text", "full_text body content message tweet comment", required=True),
        Column("post_id", "id", "id tweet_id status_id"),
        Column("created_at", "time", "timestamp created_utc created datetime date posted_at"),
        *_PLACE,
        Column("reply_to", "id", "parent_id in_reply_to in_reply_to_status_id"),
        Column("thread_id", "id", "conversation_id thread"),
    ),
    "edges": (
        Column(
            "source",
            "id",
            "src from source_id follower follower_id from_node_id node_1",
            required=True,
        ),
        Column(
            "target", "id", "dst to target_id followee followee_id to_node_id node_2", required=True
        ),
        _WEIGHT,
        _KIND,
    ),
    "labels": (
        _SUBJECT,
        Column("label", "label", "class verdict risky is_risky", required=True),
        Column("borderline", "flag"),
        Column("rule", "word"),
        Column("reviewed_at", "time"),
    ),
    "users": (
        _ACCOUNT,
        Column("followers", "number", "followers_count"),
        Column("following", "number", "following_count friends_count follows_count"),
        Column("statuses", "number", "statuses_count posts_count tweet_count"),
        Column("listed", "number", "listed_count"),
        Column("verified", "number"),
        Column("username", "id", "screen_name handle"),
        Column("location", "word", "place city"),
        *_PLACE,
    ),
    "features": (_SUBJECT,),
    "interactions": (
        _OWNER,
        Column("object_id", "id", "object item_id item", required=True),
        _KIND,
        _WEIGHT,
        Column("tag", "word"),
        *_PLACE,
        Column("target", "id", "tagged_user"),
    ),
    "objects": (
        Column("object_id", "id", "object item_id item id", required=True),
        Column("text", "text", "description caption title"),
        Column("tags", "words", "tag keywords"),
        Column("path", "text", "file filename image"),
        Column("vector", "vector", "embedding"),
    ),
    "groups": (_SUBJECT, Column("group", "id", "community group_id", required=True)),
}
# A knowledge base is read like a table, but is no part of a dataset.
COLUMNS = TABLES | {
    "knowledge": (
        Column("term", "id", "name label alias", required=True),
        Column("entity", "id", "id uri url qid", required=True),
    )
}


def known_names(header: Iterable[str], table: str, params: DataParams) -> list[str]:
    """Those in `header` that could be one of the table's columns."""
    names = [name for c in COLUMNS[table] for name in (c.name, *c.aliases.split())]
    folded = set(map(_fold, [*names, *params.columns.get(table, {}).values()]))
    return [name for name in header if table == "features" or _fold(name) in folded]


def match_columns(header: Iterable[str], table: str, params: DataParams) -> dict[str, str]:
    """Map each of the table's columns that `header` holds to its name there."""
    spellings: dict[str, list[str]] = {}
    for name in header:
        spellings.setdefault(_fold(name), []).append(name)
    chosen = params.columns.get(table, {})
    found = {}
    for column in COLUMNS[table]:
        names = [column.name, *column.aliases.split()]
        for name in [chosen[column.name]] if column.name in chosen else names:
            if matches := spellings.get(_fold(name)):
                if len(matches) > 1:
                    raise InputError(f"{len(matches)} columns are called {name!r}: keep one")
                found[column.name] = matches[0]
                break
    return found


def missing_columns(header: Iterable[str], table: str, params: DataParams) -> list[str]:
    """The required columns, and those that the settings name, which `header` lacks."""
    wanted = [column.name for column in COLUMNS[table] if column.required]
    found = match_columns(header, table, params)
    return [c for c in dict.fromkeys([*wanted, *params.columns.get(table, {})]) if c not in found]


def _fold(name: str) -> str:
    return re.sub(r"[\s_.#-]", "", name.casefold())
