"""The tables of a dataset, their columns, and the other names those go by."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

from pydantic import field_validator, model_validator

from ...artifacts.outcomes import InputError
from ...artifacts.params import Params

Kind = Literal[
    "id", "text", "word", "number", "degrees", "time", "label", "flag", "words", "vector", "extra"
]
"""An `extra` is text that refuses no file, and that a table has only if its file does."""


class DataParams(Params):
    """How to read files where they leave it open."""

    files: dict[str, str] = {}
    """Per table, its file, folder or pattern, if not named after it: ``{"posts": "may*.csv"}``.

    Each may be a URL, such as ``s3://bucket/posts``.
    """
    columns: dict[str, dict[str, str]] = {}
    """Per table, the file's own name for a column: ``{"posts": {"user_id": "handle"}}``.

    An empty name leaves the column unread.
    """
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
        except LookupError, ValueError:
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


def _combine(owners: str, fields: str) -> str:
    """Every owner with every field: ``author_name`` also stands for ``name`` within ``author``."""
    return " ".join(f"{owner}_{field}" for field in fields.split() for owner in owners.split())


_PEOPLE = "user author account sender owner creator poster commenter member from"
_HANDLES = "username screen_name handle login acct did name nickname display_name"
_USER = (
    "user author_id author account_id account username screen_name handle uid speaker "
    f"{_combine(_PEOPLE, 'id_str id')} {_combine(_PEOPLE, _HANDLES)} "
    "sender creator poster commenter owner login nickname nick"
)
_OWNER = Column("user_id", "id", f"{_USER} from name", required=True)
_SUBJECT = Column("user_id", "id", f"{_USER} id node node_id name", required=True)
# In a table of profiles, posts refer to the id rather than the name.
_ACCOUNT = Column("user_id", "id", f"id {_USER} node node_id name", required=True)
_POSTS = "post tweet comment message status review"
_TEXT = (
    "full_text body content message tweet comment "
    f"{_combine(_POSTS, 'text body content message')} raw_content text_original text_display "
    "selftext caption post msg"
)
_TIME = (
    "timestamp created_utc created datetime date posted_at "
    f"{_combine('publish published create created creation posted sent', 'at date time on')} "
    f"{_combine(_POSTS, 'created_at date time timestamp')} "
    "date_created date_posted date_published pub_date published time"
)
_END = "user user_id username name node node_id"
_WEIGHT = Column("weight", "number", "count")
_KIND = Column("kind", "word", "type relation")
_PLACE = (Column("lat", "degrees", "latitude"), Column("lon", "degrees", "longitude lng long"))

LABELLING_RULES = ["starter", "keywords", "sentiment", "similarity", "borderline", "neighbours"]

LABEL_TABLES = ("labels", "post_labels")
TABLES: dict[str, tuple[Column, ...]] = {
    "posts": (
        _OWNER,
        Column("text", "text", _TEXT, required=True),
        Column("post_id", "id", f"id {_combine(_POSTS, 'id')} id_str"),
        Column("created_at", "time", _TIME),
        *_PLACE,
        Column(
            "reply_to",
            "id",
            "parent_id in_reply_to in_reply_to_status_id in_reply_to_id reply_to_id "
            "parent_comment_id reply_id",
        ),
        Column("thread_id", "id", "conversation_id thread"),
        Column("repost_of", "extra", "repost_id retweet_id retweeted_status_id"),
        Column("links", "extra", "urls expanded_urls"),
    ),
    "edges": (
        Column(
            "source",
            "id",
            "src from source_id follower follower_id from_node_id node_1 src_id from_id "
            f"{_combine('source src from', _END)} user_1 id_1 numeric_id_1 vertex_1 sender",
            required=True,
        ),
        Column(
            "target",
            "id",
            "dst to target_id followee followee_id to_node_id node_2 dst_id to_id "
            f"{_combine('target dst to', _END)} user_2 id_2 numeric_id_2 vertex_2 "
            "recipient receiver destination followed followed_id",
            required=True,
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
    "post_labels": (
        Column("post_id", "id", f"id {_combine(_POSTS, 'id')} id_str", required=True),
        Column("label", "label", "class verdict risky is_risky", required=True),
        Column("category", "word", "reason type kind"),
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
        Column("created_at", "time", _TIME),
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


def known_names(header: list[str], table: str, params: DataParams) -> list[str]:
    """Those in `header` that could be one of the table's columns."""
    if table == "features":
        return header
    folded = {name for column in COLUMNS[table] for name in _folded_names(column)}
    folded |= set(map(_fold, params.columns.get(table, {}).values()))
    known = [name for name in header if {_fold(name), _fold(name.partition(".")[2])} & folded]
    return [*known, *(name for name in direction_columns(header) if name not in known)]


def direction_columns(header: Iterable[str]) -> list[str]:
    """Those in `header` that may say whether an edge is directed."""
    return [name for name in header if _fold(name) in ("type", "edgetype", "directed")]


def match_columns(header: Iterable[str], table: str, params: DataParams) -> dict[str, str]:
    """Map each of the table's columns that `header` holds to its name there.

    The columns may also lie within one JSON object, as in ``data.author`` and ``data.text``.
    """
    header = list(header)
    found = _match({name: name for name in header}, table, params)
    required = {column.name for column in COLUMNS[table] if column.required}
    if required <= found.keys():
        return found
    within: dict[str, dict[str, str]] = {}
    for name in header:
        outer, _, inner = name.partition(".")
        if inner and name not in found.values():
            within.setdefault(outer, {})[name] = inner
    readings = (_match(names, table, params) | found for names in within.values())
    complete = [reading for reading in readings if required <= reading.keys()]
    return complete[0] if len(complete) == 1 else found


def _match(header: dict[str, str], table: str, params: DataParams) -> dict[str, str]:
    """`header` maps each column's name to the part of it that is compared."""
    spellings: dict[str, list[str]] = {}
    for name, compared in header.items():
        spellings.setdefault(_fold(compared), []).append(name)
    chosen = params.columns.get(table, {})
    found = {}
    for column in COLUMNS[table]:
        names = [_fold(chosen[column.name])] if column.name in chosen else _folded_names(column)
        if matches := next(filter(None, map(spellings.get, names)), None):
            matches = [name for name in matches if "." not in name] or matches
            if len(matches) > 1:
                raise InputError(f"{len(matches)} columns are called {matches[0]!r}: keep one")
            found[column.name] = matches[0]
    return found


def missing_columns(header: Iterable[str], table: str, params: DataParams) -> list[str]:
    """The required columns, and those that the settings name, which `header` lacks."""
    wanted = [column.name for column in COLUMNS[table] if column.required]
    named = [column for column, name in params.columns.get(table, {}).items() if name]
    found = match_columns({_fold(name): name for name in header}.values(), table, params)
    return [c for c in dict.fromkeys([*wanted, *named]) if c not in found]


@cache
def _folded_names(column: Column) -> list[str]:
    return list(map(_fold, [column.name, *column.aliases.split()]))


def _fold(name: str) -> str:
    # MongoDB writes a date as {"$date": ...}.
    return re.sub(r"\.\$\w+$|[\s_.#-]", "", name.casefold())
