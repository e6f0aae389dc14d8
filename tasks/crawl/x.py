"""X, through its own SDK."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ...artifacts.outcomes import InputError
from ..ingest.exports import x_v2
from ..ingest.exports.items import Record, dig
from .budget import Budget
from .platform import (
    Entry,
    Gone,
    Incomplete,
    Page,
    Person,
    Refused,
    order_ids,
)
from .transport import Answer, Retrier, RetryingSession, failure, is_temporary

_USERS: Record = {
    "user_fields": ["protected", "public_metrics", "location", "verified", "withheld"]
}
_POSTS = _USERS | {
    "post_fields": ["conversation_id", "created_at", "entities", "geo", "note_post", "withheld"],
    "expansions": ["author_id", "in_reply_to_user_id", "referenced_posts"],
}
# X also charges for what comes with a post: its author, an answered user and two other posts.
_ITEMS_PER_POST = 5
_UNAVAILABLE = ("resource-not-found", "not-authorized-for-resource", "resource-unavailable")
_HOW_TO_RESUME = "; what was fetched is kept, and the same command goes on from there"


class X:
    CREDENTIALS = ("X_BEARER_TOKEN",)
    order = staticmethod(order_ids)

    def __init__(self, server: str | None, credentials: str, budget: Budget) -> None:
        from xdk import Client

        self._token, self._budget, self._retrier = credentials, budget, Retrier(_is_temporary)
        self._client = Client(base_url=server or "https://api.x.com", bearer_token=credentials)
        self._client.session = RetryingSession(self._retrier)

    def search(self, keyword: str, since: str | None, cursor: str | None, count: int) -> Page:
        # In quotes it is a phrase, never an operator.
        phrase = '"' + keyword.replace('"', " ").replace("\\", " ") + '"'
        size = self._budget.page_size(count, 100, 10, _ITEMS_PER_POST)
        if since:
            # A since_id over a week old is refused. All that the search finds is newer then.
            with suppress(Refused):
                return self._posts(self._client.posts.search_recent, phrase, since, cursor, size)
        return self._posts(self._client.posts.search_recent, phrase, None, cursor, size)

    def followers(self, key: str, since: str | None, cursor: str | None, count: int) -> Page:
        size = self._budget.page_size(count, 1000)
        found = self._page(self._client.users.get_followers, key, cursor, size, _USERS)
        entries = [Entry(user["id"], _person(user)) for user in found.get("data", [])]
        return Page(entries, dig(found, "meta", "next_token"))

    def posts(self, key: str, since: str | None, cursor: str | None, count: int) -> Page:
        size = self._budget.page_size(count, 100, 5, _ITEMS_PER_POST)
        return self._posts(self._client.users.get_posts, key, since, cursor, size)

    def _posts(
        self,
        pages: Callable[..., Any],
        subject: str,
        since: str | None,
        cursor: str | None,
        size: int,
    ) -> Page:
        """A page of posts. If its token has expired, the list goes on below the oldest post read.

        The cursor holds the token, that post's id, and the `until_id` that the token belongs to.
        """
        token, oldest, until = [*(cursor or "").split(" "), "", ""][:3]
        query = _POSTS | {"since_id": since, "until_id": until or None}
        try:
            found = self._page(pages, subject, token or None, size, query)
        except Refused:
            if not oldest:
                raise
            found = self._page(pages, subject, None, size, query | {"until_id": (until := oldest)})
        entries = self._entries(found)
        oldest = entries[-1].mark if entries else oldest
        token = dig(found, "meta", "next_token")
        return Page(entries, token and f"{token} {oldest} {until}")

    def _entries(self, found: Record) -> list[Entry]:
        posts, includes = found.get("data", []), found.get("includes") or {}
        users = {user["id"]: user for user in includes.get("users", [])}
        others = x_v2.included_posts(found)
        originals = [others.get(x_v2.reposted_id(post), {}) for post in posts]
        # The endpoints have no expansion for reposted authors, and any expansion may fail.
        wanted = {post["author_id"] for post in posts + originals if "author_id" in post}
        users |= self._look_up(wanted - users.keys())
        if any(post.get("author_id") not in users for post in posts):
            raise Incomplete("X sends posts without their authors")
        includes = includes | {"users": list(users.values())}
        entries = []
        for post, original in zip(posts, originals, strict=True):
            withheld = post.get("withheld") or original.get("withheld")
            items = [] if withheld else list(x_v2.read({"data": post, "includes": includes}))
            reposted = x_v2.reposted_id(post) and x_v2.reposted_author(post, original)["id"]
            entries.append(
                Entry(
                    post["id"],
                    _person(users[post["author_id"]]),
                    items,
                    x_v2.versions(post),
                    _person(users.get(reposted, {"id": reposted})) if reposted else None,
                )
            )
        return entries

    def _look_up(self, ids: set[str]) -> dict[str, Record]:
        """Fetch accounts by id. One that is unavailable counts as protected."""
        users: dict[str, Record] = {}
        ordered = sorted(ids)
        for batch in (ordered[at : at + 100] for at in range(0, len(ordered), 100)):
            with suppress(Refused):
                found = self._get(partial(self._client.users.get_by_ids, batch, **_USERS))
                users |= {user["id"]: user for user in found.get("data", [])}
                users |= {u: {"id": u, "protected": True} for u in _unavailable(found) & {*batch}}
        return users

    def _page(
        self, pages: Callable[..., Any], subject: str, token: str | None, size: int, query: Record
    ) -> Record:
        found = self._get(
            lambda: next(pages(subject, max_results=size, pagination_token=token, **query))
        )
        if "data" not in found:
            if subject.isdigit() and _unavailable(found, subject) == {subject}:
                raise Gone
            if "meta" not in found or _has_failed(found):
                raise Incomplete("X answers with errors only")
        return found

    def _get(self, request: Callable[[], Any]) -> Record:
        answer = self._retrier.call(request)
        found = answer.body
        if answer.status == 200 and isinstance(found, dict):
            parts = [found.get("data", []), *(found.get("includes") or {}).values()]
            self._budget.spend(sum(map(len, parts)))
            return found
        if _problem(found) == "usage-capped":
            raise InputError("your X project has reached its monthly usage cap" + _HOW_TO_RESUME)
        if answer.status == 402:
            raise InputError("your X account has no credits left" + _HOW_TO_RESUME)
        messages = [dig(error, "message") for error in dig(found, "errors") or []]
        cause = next(filter(None, [*messages, dig(found, "detail"), _problem(found)]), None)
        raise failure(answer.status, cause, self._token)


def _problem(error: Any) -> str:
    """An error's kind: the end of its `type`, which is an address at x.com or twitter.com."""
    return str(dig(error, "type") or "").rpartition("/")[2]


def _unavailable(found: Record, asked: str = "") -> set[str]:
    """The accounts that errors call deleted, suspended or protected; `asked`, if none is named."""
    return {
        error.get("resource_id") or error.get("value") or asked
        for error in found.get("errors", [])
        if _problem(error) in _UNAVAILABLE and error.get("resource_type", "user") == "user"
    }


def _has_failed(found: Any) -> bool:
    """Whether an answer lacks data for another reason than that the data is unavailable."""
    errors = dig(found, "errors") or []
    return not dig(found, "data") and any(_problem(e) not in _UNAVAILABLE for e in errors)


def _is_temporary(answer: Answer) -> bool:
    if answer.status == 200:
        return _has_failed(answer.body)
    return is_temporary(answer) and _problem(answer.body) != "usage-capped"


def _person(user: Record) -> Person:
    closed = user.get("protected") or user.get("withheld")
    return Person(user["id"], user["id"], not closed, x_v2.profile(user))
