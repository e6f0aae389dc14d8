"""Bluesky, through the atproto SDK."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from ...artifacts.outcomes import InputError
from ..ingest.exports import bluesky
from ..ingest.exports.items import Record, dig
from .budget import Budget
from .platform import Entry, Gone, Page, Person
from .transport import Answer, Retrier, RetryingTransport, failure

_LARGEST_PAGE = 100
_HIDING_LABELS = {"!no-unauthenticated", "!hide", "!takedown", "!suspend"}
_TOKEN_ERRORS = ("ExpiredToken", "InvalidToken")
# These are said of the crawled account and of the caller's own alike.
_ACCOUNT_ERRORS = ("AccountTakedown", "AccountDeactivated")


class Bluesky:
    CREDENTIALS = ("BLUESKY_HANDLE", "BLUESKY_APP_PASSWORD")

    def __init__(self, server: str | None, credentials: str, budget: Budget) -> None:
        self._server, self._budget, self._retrier = server, budget, Retrier()
        self._login = credentials.split(":", 1)
        if len(self._login) != 2:
            raise InputError("a secret for Bluesky holds HANDLE:APP_PASSWORD")
        self._log_in()

    @staticmethod
    def order(mark: str) -> datetime:
        return bluesky.parse_time(mark)

    def search(self, keyword: str, since: str | None, cursor: str | None, count: int) -> Page:
        size = self._budget.page_size(count, _LARGEST_PAGE)
        query = {"q": keyword, "sort": "latest", "since": since, "cursor": cursor, "limit": size}
        found = self._body(self._ask(lambda api: api.feed.search_posts(query)))
        return self._page([_post({"post": view}) for view in found["posts"]], found)

    def followers(self, key: str, since: str | None, cursor: str | None, count: int) -> Page:
        found = self._list(lambda api: api.graph.get_followers, key, cursor, count)
        page = self._page([Entry(u["did"], _person(u)) for u in found.get("followers", [])], found)
        if found and not _person(found["subject"]).open:
            raise Gone
        return page

    def posts(self, key: str, since: str | None, cursor: str | None, count: int) -> Page:
        found = self._list(lambda api: api.feed.get_author_feed, key, cursor, count)
        if not (found.get("feed") or cursor):  # no post shows the account's labels
            self._check_account(key)
        return self._page(list(map(_post, found.get("feed", []))), found)

    def _page(self, entries: list[Entry], found: Record) -> Page:
        self._budget.spend(len(entries))
        return Page(entries, found.get("cursor"))

    def _list(
        self, endpoint: Callable[[Any], Any], key: str, cursor: str | None, count: int
    ) -> Record:
        """A page of an account's followers or posts."""
        size = self._budget.page_size(count, _LARGEST_PAGE)
        query = {"actor": key, "cursor": cursor, "limit": size}
        answer = self._ask(lambda api: endpoint(api)(query))
        error, message = dig(answer.body, "error"), dig(answer.body, "message")
        if answer.status == 400:
            # A missing account has no error name of its own, only these two exact messages.
            missing = message in ("Profile not found", f"Actor not found: {key}")
            if error == "BlockedByActor" or (error == "InvalidRequest" and missing):
                raise Gone
            if error == "BlockedActor":  # the caller's choice, not the account's
                return {}
            if error in _ACCOUNT_ERRORS:
                self._check_account(key)
        return self._body(answer)

    def _check_account(self, key: str) -> None:
        """Raise Gone if the account is closed. getProfiles leaves out one that no longer exists."""
        answer = self._ask(lambda api: api.actor.get_profiles({"actors": [key]}))
        profiles = self._body(answer)["profiles"]
        self._budget.spend(len(profiles))
        if not any(_person(profile).open for profile in profiles):
            raise Gone

    def _log_in(self) -> None:
        from atproto_client import Client
        from atproto_client.request import Request

        request = Request(transport=RetryingTransport(self._retrier))
        self._client = client = Client(self._server, request=request)
        name, password = self._login
        self._body(
            self._retrier.call(lambda: client.login(name, password, fetch_bsky_profile=False))
        )

    def _ask(self, request: Callable[[Any], Any]) -> Answer:
        answer = self._retrier.call(lambda: request(self._client.app.bsky))
        if _status(answer) == 401:
            self._log_in()
            answer = self._retrier.call(lambda: request(self._client.app.bsky))
        return answer

    def _body(self, answer: Answer) -> Record:
        error = dig(answer.body, "error")
        if answer.status == 200 and isinstance(answer.body, dict) and not error:
            return answer.body
        if error in _ACCOUNT_ERRORS:
            raise InputError(f"Bluesky answers {error}: check your own account")
        raise failure(_status(answer), dig(answer.body, "message") or error, self._login[1])


def _status(answer: Answer) -> int:
    """Bluesky reports an expired token with status 400."""
    return 401 if dig(answer.body, "error") in _TOKEN_ERRORS else answer.status


def _is_hidden(view: Record) -> bool:
    """Whether a profile or post has a label that hides it, from a moderator or its author."""
    labels = [*(view.get("labels") or []), *(dig(view, "record", "labels", "values") or [])]
    return any(label.get("val") in _HIDING_LABELS and not label.get("neg") for label in labels)


def _person(user: Record) -> Person:
    closed = _is_hidden(user) or dig(user, "viewer", "blockedBy")
    return Person(user["did"], user["did"], not closed, bluesky.profile(user))


def _post(entry: Record) -> Entry:
    view, items, withdrawn = entry["post"], list(bluesky.read(entry)), []
    if _is_hidden(view):
        withdrawn = [view["uri"], *(row["post_id"] for table, row in items if table == "posts")]
        items = []
    author = _person(view["author"])
    if reposter := dig(entry, "reason", "by"):
        return Entry(entry["reason"]["indexedAt"], _person(reposter), items, withdrawn, author)
    return Entry(bluesky.sort_time(view), author, items, withdrawn)
