"""X's API v1.1: statuses from a stream, a timeline or a search."""

import html
from collections.abc import Iterator

from .items import (
    ASIDE,
    Item,
    Record,
    account,
    dig,
    expanded_links,
    longitude_first,
    post,
    repost_text,
)

NAME = "X API v1.1"
_NOTICES = {
    "delete",
    "limit",
    "scrub_geo",
    "status_withheld",
    "user_withheld",
    "disconnect",
    "warning",
}


def recognises(record: Record) -> bool:
    if ("text" in record or "full_text" in record) and dig(record, "user", "screen_name"):
        return True
    return "search_metadata" in record or (len(record) == 1 and record.keys() <= _NOTICES)


def read(record: Record) -> Iterator[Item]:
    if "user" not in record and "statuses" not in record:
        yield ASIDE, "a notice from the stream"
        return
    for status in record.get("statuses", [record]):
        user, shared = status["user"], status.get("retweeted_status")
        author, extended = _id(user), status.get("extended_tweet") or status
        yield account(
            author,
            user.get("screen_name"),
            followers=user.get("followers_count"),
            following=user.get("friends_count"),
            statuses=user.get("statuses_count"),
            listed=user.get("listed_count"),
            verified=user.get("verified"),
            location=user.get("location"),
        )
        if shared:
            text = repost_text(shared["user"].get("screen_name"), _text(shared))
            ties = [("repost", _id(shared["user"]))]
        else:
            mentions = dig(extended, "entities", "user_mentions")
            text, ties = _text(status), [("mention", _id(other)) for other in mentions or []]
            if quoted := dig(status, "quoted_status", "user"):
                ties.append(("quote", _id(quoted)))
            ties.append(("reply", _id(status, "in_reply_to_user_id")))
        first = dig(status, "edit_history", "initial_tweet_id") or _id(status)
        yield from post(
            author,
            text,
            first,
            status.get("created_at"),
            ties,
            edited=_id(status) != first and _id(status),  # an edit gets a new, higher id
            reply_to=_id(status, "in_reply_to_status_id"),
            thread_id=status.get("conversation_id_str"),
            repost_of=shared and _id(shared),
            links=expanded_links(extended),
            # "geo" has the same point with the latitude first.
            **longitude_first(
                dig(status, "coordinates", "coordinates")
                or (dig(status, "geo", "coordinates") or [])[::-1]
            ),
        )


def _id(record: Record, name: str = "id") -> str | None:
    return record.get(f"{name}_str") or record.get(name)


def _text(status: Record) -> str:
    return html.unescape(
        dig(status, "extended_tweet", "full_text")
        or status.get("full_text")
        or status.get("text", "")
    )
