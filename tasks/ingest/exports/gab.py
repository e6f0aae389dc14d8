"""Gab's posts, as Zeeschuimer saves them. Timelines come with abbreviated field names."""

import html
import re
from collections.abc import Iterator

from . import mastodon
from .items import (
    ASIDE,
    Item,
    Record,
    account,
    post,
    repost_text,
)


def read(item: Record) -> Iterator[Item]:
    if item.get("type") in ("group", "user"):
        yield ASIDE, "a profile of a group or user on Gab"
        return
    author = _name(item)
    yield account(_user_id(author), author)
    text = _text(item)
    mentions = item.get("m") or item.get("mentions") or []
    answered = item.get("in_reply_to_account_id")
    ties = [
        ("reply" if answered and user.get("id") == answered else "mention", _user_id(name))
        for user in mentions
        if (name := user.get("username") or user.get("un"))
    ]
    if shared := item.get("reblog"):
        source = _name(shared)
        text, ties = repost_text(source, _text(shared)), [("repost", _user_id(source))]
    yield from post(
        _user_id(author),
        text,
        item.get("i") or item["id"],
        item.get("ca") or item.get("created_at"),
        ties,
        reply_to=item.get("in_reply_to_id"),
        thread_id=item.get("conversation_id"),
    )


def as_markup(content: str) -> str:
    """Return a post as HTML. Zeeschuimer has made plain text of some, where < is just a sign."""
    return content if re.search(r"<(/p|br ?/?|/a|/span)>", content) else html.escape(content)


def _name(item: Record) -> str:
    author = item.get("author_info") or item["account"]
    return author.get("un") or author.get("username") or author["acct"]


def _user_id(name: str) -> str:
    return f"{name}@gab.com"


def _text(item: Record) -> str:
    return item["c"] if "c" in item else mastodon.plain_text(as_markup(item["content"]))
