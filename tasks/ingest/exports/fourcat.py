"""4CAT's CSV. Its first columns are the same for every platform, and the others are not."""

import re
from collections.abc import Iterator

from .items import (
    ASIDE,
    Item,
    Record,
    account,
    longitude_first,
    post,
    repost_text,
)

NAME = "4CAT"
_TIES = {
    "quoted_user": "quote",
    "quote_author": "quote",
    "replied_user": "reply",
    "replied_author": "reply",
    "replied_to_user": "reply",
    "reply_to": "reply",
}
# Gab's and Truth Social's datasets have no column "author".
HEADERS = (
    ("id", "thread_id", "author", "body", "timestamp"),
    ("id", "thread_id", "account_username", "body", "timestamp"),
)
OTHER_COLUMNS = (
    *_TIES,
    *("subject", "unix_timestamp", "mentions", "retweeted_user", "parent", "long_lat"),
    *("author_username", "author_forwarded_from_id", "timestamp_forwarded_from"),
)
# Imageboards' default name, and what 4CAT's anonymisation leaves.
_NOBODY = ("", "anonymous", "redacted")
_is_pseudonym = re.compile(r"[0-9a-f]{48}").fullmatch


def recognises(record: Record) -> bool:
    return record.keys() >= {"id", "thread_id", "body", "timestamp"} and (
        "author" in record or "account_username" in record
    )


def read(record: Record) -> Iterator[Item]:
    """Users go by name, since that is all that the columns of ties hold."""
    author = _user(record.get("author") or record.get("account_username"))
    text, subject = record["body"] or "", record.get("subject")
    text = "\n".join(filter(None, [subject, text])) if subject else text
    if "timestamp_forwarded_from" in record:
        yield from _read_telegram(record, author, text)
        return
    shared = record.get("retweeted_user")
    ties = [("repost", shared)] if shared else _named_users(record)
    # 4CAT pseudonymises authors only. A real name would be a second user, and give the first away.
    if ties and author and _is_pseudonym(author):
        lost = [tie for tie in ties if not _is_pseudonym(tie[1])]
        yield from [(ASIDE, "a tie from a pseudonym of 4CAT's to a real name")] * len(lost)
        ties = [tie for tie in ties if tie not in lost]
    if shared and not text.startswith("RT @"):
        text = repost_text(shared if ties else None, text)
    yield from post(
        author,
        text,
        record["id"],
        record.get("unix_timestamp") or record["timestamp"],
        [tie for tie in ties if _user(tie[1])],
        reply_to=(record.get("parent") or "").split("_")[-1] or None,
        thread_id=record["thread_id"],
        **longitude_first((record.get("long_lat") or "").split(",")),
    )


def _named_users(record: Record) -> list[tuple[str, str]]:
    mentions = (record.get("mentions") or "").split(",")
    ties = [("mention", name.strip()) for name in mentions if name]
    return ties + [(kind, record[column]) for column, kind in _TIES.items() if record.get(column)]


def _read_telegram(record: Record, author: str | None, text: str) -> Iterator[Item]:
    """Here authors are numbers, and `reply_to` is a message's number within its chat."""
    chat, parent, ties = record["thread_id"], record.get("reply_to"), []
    # The time tells a forward, since pseudonymising fills empty author columns too.
    if record["timestamp_forwarded_from"]:
        source = _user(record.get("author_forwarded_from_id"))
        text, ties = repost_text(source, text), [("repost", source)]
    name = _user(record.get("author_username"))
    if author and name and not _is_pseudonym(name):
        yield account(author, name)
    yield from post(
        author,
        text,
        f"{chat}-{record['id'].removeprefix(f'{chat}-')}",
        record.get("unix_timestamp") or record["timestamp"],
        ties,
        reply_to=f"{chat}-{parent.removesuffix('.0')}" if parent else None,
        thread_id=chat,
    )


def _user(name: str | None) -> str | None:
    return None if name is None or name.strip().lower() in _NOBODY else name
