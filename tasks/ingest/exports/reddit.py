"""Reddit's comments and submissions, as Pushshift's dumps hold them."""

import html
import re

from numpy import base_repr

from .items import Item, Record, post

NAME = "Reddit"
_OWN_FIELDS = ("subreddit", "subreddit_id", "link_id", "selftext")
_is_gone = re.compile(
    r"\[(deleted|deleted by user|removed)\]|\[ Removed by (moderator|[Rr]eddit"
    r"( in response to a copyright notice\.| on account of violating the "
    r"(content policy|\[content policy\]\(/help/contentpolicy\))\.)?) \]"
).fullmatch


def recognises(record: Record) -> bool:
    return (
        "created_utc" in record
        and "id" in record
        and ("body" in record or "title" in record)
        and (
            not record.keys().isdisjoint(_OWN_FIELDS)
            or str(record.get("parent_id")).startswith(("t1_", "t3_"))
        )
    )


def read(record: Record) -> list[Item]:
    """Ids get Reddit's prefixes, since a comment and a submission may share one."""
    parts = (record.get("title"), record.get("selftext"), record.get("body"))
    text, edited = "", record.get("edited")
    for part in filter(None, parts):
        if _is_gone(part):
            edited = None  # a copy from before the removal says more
        else:
            text += "\n" * bool(text) + html.unescape(part)
    name = f"{'t1' if 'body' in record else 't3'}_{record['id']}"
    thread = record.get("link_id") or name
    return post(
        record.get("author"),
        text,
        name,
        record["created_utc"],
        edited=edited,
        reply_to=_parent(record, thread),
        thread_id=thread,
    )


def _parent(record: Record, thread: str) -> str | None:
    """Pushshift may give the parent as a decimal number, and as null under the submission."""
    parent = record.get("parent_id")
    if not parent:
        return record.get("link_id") if "parent_id" in record else None
    if parent[0] == "t":
        return parent
    number = parent.removesuffix(".0")
    bare = base_repr(int(number), 36).lower() if number.isdigit() else parent
    return thread if thread == f"t3_{bare}" else f"t1_{bare}"
