"""What a platform must offer the crawl, and the settings of one."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit

from pydantic import NonNegativeInt, PositiveInt, field_validator

from ...artifacts.outcomes import InputError, RiskweaveError
from ...artifacts.params import Params
from ..ingest.exports.items import Item


class CrawlParams(Params):
    """The limits on lists are IMMENSE's."""

    platform: Literal["bluesky", "mastodon", "x"] | None = None
    """Where to crawl."""
    keywords: list[str] = []
    """The words, phrases or hashtags to search for."""
    server: str | None = None
    """The API's address. Mastodon needs one."""
    secret: str | None = None
    """A Prefect Secret block that holds the credentials, in place of the environment."""
    posts_per_keyword: PositiveInt = 1500
    """The most posts that each search returns."""
    followers: NonNegativeInt = 1000
    """The most followers to list for each author."""
    connections: NonNegativeInt = 5
    """A follower is kept if they follow more authors than this."""
    recent_posts: NonNegativeInt = 20
    """How many of each user's latest posts are fetched."""
    budget: PositiveInt = 2000
    """The most posts and accounts that one command may fetch. Later crawls do not inherit it."""

    @field_validator("server")
    @classmethod
    def _is_safe(cls, server: str | None) -> str | None:
        if server:
            url = urlsplit(server := server.rstrip("/") if "://" in server else f"https://{server}")
            if url.username or (
                url.scheme != "https" and url.hostname not in ("127.0.0.1", "localhost")
            ):
                raise ValueError("give an https address, without credentials")
        return server or None


class Gone(Exception):
    """The platform says of this very account that it is deleted, suspended or closed to us."""


class Refused(InputError):
    """The platform rejects this request, for its keyword or its cursor, but may answer others."""


class Incomplete(RiskweaveError):
    """A page lacks some of its content, and has to be fetched again in a later crawl."""


@dataclass(frozen=True)
class Person:
    id: str
    key: str
    """What the API calls them by."""
    open: bool
    """False if they are private or have opted out."""
    profile: Item
    alias: str = ""
    """Another id under which they may have been forgotten."""


@dataclass(frozen=True)
class Entry:
    """A follower, or a post with its author. A post that must not be stored has no `items`."""

    mark: str
    """The entry's place in its list. A later crawl reads back to the newest mark."""
    person: Person
    items: list[Item] = field(default_factory=list)
    replaces: list[str] = field(default_factory=list)
    """The ids of posts to delete: this one's earlier versions, or itself if it is now hidden."""
    reposted: Person | None = None


@dataclass(frozen=True)
class Page:
    """The newest first. Only a missing `cursor` ends a list: a page on the way may be empty."""

    entries: list[Entry]
    cursor: str | None


class Platform(Protocol):
    """Each list takes a keyword or a person's key, the last crawl's mark, a cursor and a size."""

    def search(self, keyword: str, since: str | None, cursor: str | None, count: int) -> Page: ...

    def followers(self, key: str, since: str | None, cursor: str | None, count: int) -> Page: ...

    def posts(self, key: str, since: str | None, cursor: str | None, count: int) -> Page: ...

    def order(self, mark: str) -> Any:
        """A sort key for the marks of posts, which grows with time."""


def order_ids(mark: str) -> tuple[int, str]:
    """A sort key for ids that grow with time, whether numbers or not."""
    return len(mark), mark
