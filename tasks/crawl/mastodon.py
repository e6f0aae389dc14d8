"""Mastodon, through Mastodon.py."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs, urlsplit

from ...artifacts.outcomes import InputError
from ..ingest.exports import mastodon
from ..ingest.exports.items import Record, dig
from .budget import Budget
from .platform import Entry, Gone, Page, Person, Refused, order_ids
from .transport import Answer, Retrier, RetryingSession, failure

_MOST_POSTS, _MOST_FOLLOWERS = 40, 80
_IDS_PER_SECOND = 1000 << 16  # a post's id is its time in milliseconds, and 16 more bits
_NO_SUCH_ACCOUNT = ((404, "Record not found"), (410, "Gone"))
_OPT_OUT = re.compile(r"(?i)#no(bots?|index|search|archive)\b")


class Mastodon:
    CREDENTIALS = ("MASTODON_ACCESS_TOKEN",)
    order = staticmethod(order_ids)

    def __init__(self, server: str | None, credentials: str, budget: Budget) -> None:
        from mastodon import Mastodon as Client

        if not server:
            raise InputError("name your Mastodon server with --server")
        self.domain = ""
        """What follows the @ in the handles of the server's own accounts."""
        self._token, self._budget, self._retrier = credentials, budget, Retrier()
        self._client = Client(
            access_token=credentials,
            api_base_url=server,
            session=RetryingSession(self._retrier),
            ratelimit_method="throw",
            version_check_mode="none",
            user_agent="riskweave",
        )
        # A search checks the version all the same, and does so without end if the server hides it.
        self._client.verify_minimum_version = lambda *_, **__: True  # type: ignore[method-assign]

    def fetch_domain(self) -> str:
        """Ask the server for its `domain`. Those before version 4 have no such endpoint."""
        answer = self._retrier.call(self._client.instance_v2)
        return "" if answer.status == 404 else self._body(answer)["domain"]

    def search(self, keyword: str, since: str | None, cursor: str | None, count: int) -> Page:
        limit = self._budget.page_size(count, _MOST_POSTS)
        if not _is_hashtag(keyword):
            return self._search_text(keyword, cursor, limit)
        query: Any = {"since_id": since, "max_id": cursor, "limit": limit}
        return self._page(
            self._retrier.call(lambda: self._client.timeline_hashtag(keyword[1:], **query))
        )

    def followers(self, key: str, since: str | None, cursor: str | None, count: int) -> Page:
        limit = self._budget.page_size(count, _MOST_FOLLOWERS)
        return self._list(self._client.account_followers, key, max_id=cursor, limit=limit)

    def posts(self, key: str, since: str | None, cursor: str | None, count: int) -> Page:
        limit = self._budget.page_size(count, _MOST_POSTS)
        return self._list(
            self._client.account_statuses, key, since_id=since, max_id=cursor, limit=limit
        )

    def _search_text(self, keyword: str, cursor: str | None, limit: int) -> Page:
        """Full-text search, which rounds `max_id` down to a whole second.

        So a page starts at the end of the last post's second, and skips the posts of that second
        that were read. The cursor holds the last post's id and their number.
        """
        last, _, skipped = (cursor or "").partition(" ")
        bound, offset = _next_second(last), int(skipped or 0)
        query: Any = {"result_type": "statuses", "max_id": bound, "offset": offset, "limit": limit}
        answer = self._retrier.call(lambda: self._client.search_v2(keyword, False, **query))
        entries = self._entries(self._body(answer)["statuses"])
        if not entries and not cursor:
            raise Refused(
                "the server finds no post at all, as happens where it has no full-text search: "
                "search for a #hashtag, or use another server"
            )
        if not entries:
            return Page([], None)
        entries.sort(key=lambda entry: order_ids(entry.mark), reverse=True)
        new_bound = _next_second(entries[-1].mark)
        read = sum(_next_second(entry.mark) == new_bound for entry in entries)
        return Page(entries, f"{entries[-1].mark} {read + offset * (new_bound == bound)}")

    def _list(self, endpoint: Callable[..., Any], key: str, **query: Any) -> Page:
        page = self._page(self._ask_about(endpoint, key, **query))
        # A suspended account's lists are empty, like those of one with nothing new.
        if not (page.entries or page.cursor):
            account = self._body(self._ask_about(self._client.account, key))
            self._budget.spend(1)
            if not self._person(account).open:
                raise Gone
        return page

    def _ask_about(self, endpoint: Callable[..., Any], key: str, **query: Any) -> Answer:
        answer = self._retrier.call(lambda: endpoint(key, **query))
        if (answer.status, dig(answer.body, "error")) in _NO_SUCH_ACCOUNT:
            raise Gone
        return answer

    def _page(self, answer: Answer) -> Page:
        # Only the cursor is taken from the link, so the token goes to no other address.
        cursor = parse_qs(urlsplit(answer.next_link).query).get("max_id", [None])[0]
        return Page(self._entries(self._body(answer)), cursor)

    def _body(self, answer: Answer) -> Any:
        error = dig(answer.body, "error")
        if answer.status != 200 or answer.body is None or error:
            raise failure(answer.status, error, self._token)
        return answer.body

    def _entries(self, found: list[Record]) -> list[Entry]:
        self._budget.spend(len(found))
        return [self._post(f) if "account" in f else Entry(f["id"], self._person(f)) for f in found]

    def _post(self, status: Record) -> Entry:
        shared, author = status.get("reblog"), self._person(status["account"])
        reposted = self._person(shared["account"]) if shared else None
        if all(shown["visibility"] == "public" for shown in (status, shared or status)):
            items = list(mastodon.read(status, self.domain))
            return Entry(status["id"], author, items, reposted=reposted)
        return Entry(status["id"], author, reposted=reposted)

    def _person(self, user: Record) -> Person:
        # Null means that the user never agreed. Only a server that lacks a setting leaves it out.
        agreed = user.get("discoverable", True) and user.get("indexable", True)
        closed = any(user.get(flag) for flag in ("locked", "suspended", "noindex"))
        opted_out = _OPT_OUT.search(mastodon.plain_text(user.get("note") or ""))
        return Person(
            mastodon.user_id(user, self.domain),
            user["id"],
            bool(agreed and not closed and not opted_out),
            mastodon.profile(user, self.domain),
            alias=mastodon.user_id(user),
        )


def _is_hashtag(keyword: str) -> bool:
    """Hashtags have letters, combining marks, digits and a few separators."""
    allowed = (unicodedata.category(c)[0] in "LMN" or c in "_·・\u200c" for c in keyword[1:])
    return len(keyword) > 1 and keyword[0] in "#\uff03" and all(allowed)


def _next_second(post_id: str) -> str | None:
    """The first id of the second after a post's. Other servers' ids, with letters, give none."""
    if not post_id.isdecimal():
        return None
    return str((int(post_id) // _IDS_PER_SECOND + 1) * _IDS_PER_SECOND)
