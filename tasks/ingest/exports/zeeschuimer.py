"""Zeeschuimer's NDJSON: each line wraps what a platform's own web page received."""

from collections.abc import Iterator

from . import gab, mastodon, x_v1
from .items import ASIDE, Item, Record, account, dig, post

NAME = "Zeeschuimer"


def recognises(record: Record) -> bool:
    return "source_platform" in record and isinstance(record.get("data"), dict)


def read(record: Record) -> Iterator[Item]:
    data, platform = record["data"], record["source_platform"]
    if platform in ("twitter.com", "x.com"):
        yield from x_v1.read(_as_status(data))
    elif platform == "gab.com":
        yield from gab.read(data)
    elif mastodon.recognises(data):  # Truth Social is a fork of it
        yield from mastodon.read(data | {"content": gab.as_markup(data["content"] or "")})
    elif platform == "tiktok.com":
        author = data["author"]
        name = author["uniqueId"] if isinstance(author, dict) else author
        counts = data.get("authorStats") or {}
        yield account(
            name,
            name,
            followers=counts.get("followerCount"),
            following=counts.get("followingCount"),
        )
        yield from post(name, data.get("desc"), data["id"], data.get("createTime"))
    elif platform in ("instagram.com", "threads.net"):
        name = (data.get("user") or data["owner"])["username"]
        edges = dig(data, "edge_media_to_caption", "edges") or [{}]
        text = dig(data, "caption", "text") or dig(edges[0], "node", "text")
        yield from post(
            name, text, data["id"], data.get("taken_at", data.get("taken_at_timestamp"))
        )
    else:
        yield ASIDE, f"riskweave cannot read items from {platform!r}"


def _as_status(tweet: Record) -> Record:
    """The web client's form holds a v1.1 status under "legacy"."""
    tweet = tweet.get("tweet", tweet)
    status, user = dict(tweet["legacy"]), dig(tweet, "core", "user_results", "result") or {}
    status["user"] = tweet.get("user") or (user.get("legacy") or {}) | (user.get("core") or {})
    status["user"] |= {"id_str": user.get("rest_id") or status["user_id_str"]}
    status["id_str"] = tweet.get("rest_id") or status["id_str"]
    if long := dig(tweet, "note_tweet", "note_tweet_results", "result", "text"):
        status["full_text"] = long
    for name, holder in (("retweeted_status", status), ("quoted_status", tweet)):
        other = dig(holder, f"{name}_result", "result") or {}
        if "legacy" in other.get("tweet", other):
            status[name] = _as_status(other)
    return status
