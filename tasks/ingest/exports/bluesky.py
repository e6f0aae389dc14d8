"""Bluesky: pages of feeds, searches, threads, followers and follows, or single entries of them."""

from collections.abc import Iterator
from datetime import UTC, datetime

from .items import (
    ASIDE,
    Item,
    Record,
    account,
    dig,
    follow,
    join_links,
    post,
    repost_text,
)

NAME = "Bluesky"
_YEAR_1, _YEAR_2000 = (datetime(year, 1, 1, tzinfo=UTC) for year in (1, 2000))


def recognises(record: Record) -> bool:
    return bool(
        isinstance(record.get("feed"), list)
        or isinstance(record.get("posts"), list)
        or dig(record, "subject", "did")
        or dig(record, "author", "did")
        or dig(record, "post", "author", "did")
        or dig(record, "thread", "post")
        or dig(record, "thread", "uri")
    )


def read(record: Record) -> Iterator[Item]:
    if subject := record.get("subject"):
        yield from map(profile, [subject, *record.get("followers", []), *record.get("follows", [])])
        yield from (follow(other["did"], subject["did"]) for other in record.get("followers", []))
        yield from (follow(subject["did"], other["did"]) for other in record.get("follows", []))
        return
    waiting = [*record.get("feed", []), *record.get("posts", [])]
    waiting += [] if record.keys() & {"feed", "posts"} else [record.get("thread", record)]
    while waiting:
        entry = waiting.pop()
        waiting += entry.get("replies") or []
        if parent := entry.get("parent"):
            waiting.append(parent)
        view = entry.get("post", entry)
        if "record" not in view:
            yield ASIDE, "a post that is deleted or blocked"
        elif by := dig(entry, "reason", "by"):
            yield profile(by)
            text = repost_text(view["author"].get("handle"), view["record"].get("text"))
            name, when = f"{by['did']} reposts {view['uri']}", entry["reason"].get("indexedAt")
            yield from post(
                by["did"],
                text,
                name,
                when,
                [("repost", view["author"]["did"])],
                repost_of=view["uri"],
            )
        else:
            yield from _post(view)


def profile(user: Record) -> Item:
    return account(
        user["did"],
        user.get("handle"),
        followers=user.get("followersCount"),
        following=user.get("followsCount"),
        statuses=user.get("postsCount"),
    )


def parse_time(time: str) -> datetime:
    parsed = datetime.fromisoformat(time)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def sort_time(view: Record, earliest: datetime = _YEAR_1) -> str:
    """The time that feeds sort a post by: the earlier of when it was created and indexed.

    Authors set createdAt themselves, so it may be no time at all, or one before `earliest`.
    """
    created, indexed = view["record"].get("createdAt"), view.get("indexedAt")
    try:
        plausible = earliest <= parse_time(created) < parse_time(indexed)  # type: ignore[arg-type]
    except ValueError, TypeError:
        plausible = False
    return created if plausible else indexed or created


def _post(view: Record) -> Iterator[Item]:
    written = view["record"]
    reply, embed = written.get("reply"), written.get("embed")
    parent, root = dig(reply, "parent", "uri"), dig(reply, "root", "uri")
    embedded = dig(embed, "record", "uri") or dig(embed, "record", "record", "uri")
    # A feed, a list or a starter pack is embedded in the same way.
    quoted = embedded if "/app.bsky.feed.post/" in (embedded or "") else None
    facets = [feature for facet in written.get("facets") or [] for feature in facet["features"]]
    ties = [("mention", feature.get("did")) for feature in facets]
    # An address is at://DID/COLLECTION/KEY.
    ties += [
        (kind, uri.split("/")[2]) for kind, uri in (("quote", quoted), ("reply", parent)) if uri
    ]
    yield profile(view["author"])
    yield from post(
        view["author"]["did"],
        written.get("text"),
        view["uri"],
        sort_time(view, _YEAR_2000),
        ties,
        reply_to=parent,
        thread_id=root or view["uri"],
        # The text has only the shortened form of a link.
        links=join_links([f.get("uri") for f in facets] + [dig(embed, "external", "uri")]),
    )
