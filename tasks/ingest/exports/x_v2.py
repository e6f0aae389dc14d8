"""X's API v2: pages of a search, timeline or stream as twarc2 saves them, and flattened posts."""

import html
import re
from collections.abc import Iterator
from typing import Any

from .items import (
    ASIDE,
    Item,
    Record,
    account,
    dig,
    expanded_links,
    follow,
    longitude_first,
    post,
    repost_text,
)

NAME = "X API v2"
_OWN_FIELDS = (
    "edit_history_tweet_ids",
    "edit_history_post_ids",
    "public_metrics",
    "referenced_tweets",
    "__twarc",
)
# The API has renamed tweets to posts.
_COUNT, _INCLUDED = ("tweet_count", "post_count"), ("tweets", "posts")
_NOTE, _REFERENCES = ("note_tweet", "note_post"), ("referenced_tweets", "referenced_posts")
_find_followed = re.compile(r"/users/(\d+)/(follow(?:ers|ing))\b").search
_KINDS = {"retweeted": "repost", "reposted": "repost", "quoted": "quote", "replied_to": "reply"}


def recognises(record: Record) -> bool:
    if "author_id" in record:
        return "text" in record and (
            not record.keys().isdisjoint(_OWN_FIELDS) or isinstance(record.get("author"), dict)
        )
    data = record.get("data")
    first = data[0] if isinstance(data, list) and data else data
    return bool(
        (
            isinstance(first, dict)
            and "id" in first
            and first.keys() & {"text", "username"}
            and "source_platform" not in record
        )
        or dig(record, "meta", "result_count") is not None
        or "__twarc" in record
        or (record.keys() <= {"errors", "meta"} and record.get("errors"))
    )


def read(record: Record) -> Iterator[Item]:
    data = [record] if "id" in record else record.get("data") or []
    users = {user["id"]: user for user in dig(record, "includes", "users") or []}
    others = included_posts(record)
    # twarc2 notes the address that it asked, which alone says whose followers these are.
    asked = _find_followed(dig(record, "__twarc", "url") or "")
    for _ in record.get("errors") or []:
        yield ASIDE, "an error from the API"
    for entry in data if isinstance(data, list) else [data]:
        if "text" in entry:
            yield from _post(entry, users, others)
            continue
        yield profile(entry)
        if asked:
            yield follow(*(entry["id"], asked[1])[:: 1 if asked[2] == "followers" else -1])


def profile(user: Record) -> Item:
    counts = user.get("public_metrics") or {}
    return account(
        user["id"],
        user.get("username"),
        followers=counts.get("followers_count"),
        following=counts.get("following_count"),
        statuses=_either(counts, _COUNT),
        listed=counts.get("listed_count"),
        verified=user.get("verified"),
        location=user.get("location"),
    )


def included_posts(page: Record) -> dict[str, Record]:
    """The posts that a page's own posts refer to, by id."""
    return {other["id"]: other for other in _either(page.get("includes"), _INCLUDED) or []}


def versions(tweet: Record) -> list[str]:
    """The ids that a post has had, oldest first. Each edit gives it a new one."""
    ids = tweet.get("edit_history_tweet_ids") or tweet.get("edit_history_post_ids")
    return ids if isinstance(ids, list) and len(ids) > 1 else [tweet["id"]]


def reposted_id(tweet: Record) -> str:
    """The id of the post that `tweet` reposts, or nothing."""
    for reference in _either(tweet, _REFERENCES) or []:
        if _KINDS.get(reference["type"]) == "repost":
            return reference["id"]
    return ""


def reposted_author(tweet: Record, original: Record) -> Record:
    """The id and name of a reposted author, whom a repost's own text mentions first."""
    first = (dig(tweet, "entities", "mentions") or [{}])[0]
    return {"id": original.get("author_id") or first.get("id"), "username": first.get("username")}


def _either(record: Record | None, names: tuple[str, str]) -> Any:
    """The value under a field's old name or its new one."""
    if not isinstance(record, dict):
        return None
    found = record.get(names[0])
    return record.get(names[1]) if found is None else found


def _author(tweet: Record, users: dict[str, Record]) -> Record:
    return tweet.get("author") or users.get(tweet.get("author_id", "")) or {}


def _whole_text(tweet: Record) -> str:
    return html.unescape(dig(_either(tweet, _NOTE), "text") or tweet["text"])


def _post(tweet: Record, users: dict[str, Record], others: dict[str, Record]) -> Iterator[Item]:
    if writer := _author(tweet, users):
        yield profile(writer)
    note = _either(tweet, _NOTE)
    mentions = (note and dig(note, "entities", "mentions")) or dig(tweet, "entities", "mentions")
    ties = [("mention", mention.get("id")) for mention in mentions or []]
    text, parent = _whole_text(tweet), None
    for reference in _either(tweet, _REFERENCES) or []:
        other, kind = (
            others.get(reference["id"], reference),
            _KINDS.get(reference["type"], "mention"),
        )
        if kind == "repost":  # its own text is cut short, and its mentions are the other's
            reposted = reposted_author(tweet, other) | _author(other, users)
            ties = [(kind, reposted["id"])]
            if "text" in other:
                text = repost_text(reposted["username"], _whole_text(other))
            break
        ties.append((kind, other.get("author_id")))
        parent = versions(other)[0] if kind == "reply" else parent
    first = versions(tweet)[0]
    yield from post(
        tweet.get("author_id"),
        text,
        first,
        tweet.get("created_at"),
        [*ties, ("reply", tweet.get("in_reply_to_user_id"))],
        edited=tweet["id"] != first and tweet["id"],
        reply_to=parent,
        thread_id=tweet.get("conversation_id"),
        repost_of=reposted_id(tweet) or None,
        links=(note and expanded_links(note)) or expanded_links(tweet),
        **longitude_first(dig(tweet, "geo", "coordinates", "coordinates")),
    )
