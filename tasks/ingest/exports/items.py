"""What every export format turns its records into: rows of the standard tables."""

from collections.abc import Iterable, Sequence
from typing import Any

Record = dict[str, Any]
Item = tuple[str, Any]
"""A table's name and a row of it, or `ASIDE` and the reason why something is not used."""
ASIDE = "aside"
EDITED = "edited"
"""A further column of the posts: text by which a post's later edit sorts after an earlier one."""


def post(
    user: Any,
    text: Any,
    post_id: Any,
    created_at: Any = None,
    ties: Sequence[tuple[str, Any]] = (),
    edited: Any = None,
    **more: Any,
) -> list[Item]:
    """`ties` are (kind, user). Someone who is answered or reposted is not also mentioned.

    `edited` is the time or the id of the last edit. A mere true or false is passed over.
    """
    row = {"user_id": user, "text": text, "post_id": post_id, "created_at": created_at, **more}
    if edited and str(edited)[0].isdigit():
        row[EDITED] = edited
    items: list[Item] = [("posts", row)]
    if not ties:
        return items
    kinds = {target: kind for kind, target in ties if kind == "mention"}
    for kind, target in ties:
        if kind != "mention":
            kinds[target] = kind
    for target, kind in kinds.items():
        if user and target and target != user:
            edge = {"source": user, "target": target, "kind": kind, "post_id": post_id}
            items.append(("edges", edge))
    return items


def account(user: Any, username: Any, **more: Any) -> Item:
    return "users", {"user_id": user, "username": username, **more}


def follow(source: Any, target: Any) -> Item:
    # With a post_id, an edge that two pages both list counts once.
    return "edges", {"source": source, "target": target, "kind": "follow", "post_id": "follow"}


def repost_text(username: Any, text: Any) -> str:
    """The form by which later stages know a repost, on any platform."""
    return f"RT @{username or 'someone'}: {text or ''}"


def expanded_links(tweet: Record | None) -> str | None:
    """Where a tweet's links lead. Its text has only t.co addresses, which differ for each tweet."""
    if not (listed := dig(tweet, "entities", "urls")):
        return None
    return join_links(dig(link, "unwound_url") or dig(link, "expanded_url") for link in listed)


def join_links(links: Iterable[Any]) -> str | None:
    return " ".join([link for link in links if isinstance(link, str)]) or None


def longitude_first(point: Any) -> dict[str, Any]:
    """From GeoJSON's order."""
    return {"lon": point[0], "lat": point[1]} if point and len(point) >= 2 else {}


def dig(value: Any, *keys: Any) -> Any:
    """The value under `keys`, or None where any is missing."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
