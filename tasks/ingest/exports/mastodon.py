"""Mastodon's statuses, as its API gives them."""

from collections.abc import Iterator
from html.parser import HTMLParser
from urllib.parse import urlsplit

from .items import (
    ASIDE,
    Item,
    Record,
    account,
    dig,
    post,
    repost_text,
)

NAME = "Mastodon"


def recognises(record: Record) -> bool:
    search = record.keys() >= {"statuses", "accounts"}
    return search or bool("content" in record and dig(record, "account", "acct"))


def read(record: Record, domain: str = "") -> Iterator[Item]:
    for status in record.get("statuses", [record]):
        if status.get("visibility") in ("private", "direct"):
            yield ASIDE, "a post that is not public"
            continue
        yield profile(status["account"], domain)
        if shared := status.get("reblog"):
            text = repost_text(shared["account"]["acct"], _text(shared))
            others = [("repost", shared["account"])]
        else:
            text, answered = _text(status), status.get("in_reply_to_account_id")
            others = [("quote", quoted)] if (quoted := _quoted_account(status)) else []
            others += [
                ("reply" if answered and other.get("id") == answered else "mention", other)
                for other in status.get("mentions") or []
            ]
        ties = [(kind, user_id(other, domain)) for kind, other in others]
        author, parent = user_id(status["account"], domain), status.get("in_reply_to_id")
        more = {"reply_to": parent, "repost_of": dig(shared, "uri") or dig(shared, "id")}
        more["edited"] = (shared or status).get("edited_at")
        yield from post(author, text, status["id"], status.get("created_at"), ties, **more)


def user_id(user: Record, domain: str = "") -> str:
    """name@domain. Numeric ids, and a local user's bare name, hold on one server only.

    The server's `domain` may differ from the host in its profiles' addresses, which stands in
    only where the domain is unknown.
    """
    if "@" in (name := user["acct"]):
        return name
    domain = domain or urlsplit(user.get("url") or "").hostname or ""
    return f"{name}@{domain}" if domain else name


def profile(user: Record, domain: str = "") -> Item:
    counts = {name: user.get(f"{name}_count") for name in ("followers", "following", "statuses")}
    known = {name: None if count == -1 else count for name, count in counts.items()}  # -1: hidden
    return account(user_id(user, domain), user["acct"], **known)


def _quoted_account(status: Record) -> Record | None:
    """Mastodon wraps the quoted status, and leaves it out unless accepted. Its forks do neither."""
    quote = status.get("quote")
    return dig(quote, "quoted_status", "account") or dig(quote, "account")


def plain_text(markup: str) -> str:
    parser = _Text()
    parser.feed(markup)
    parser.close()
    return "".join(parser.pieces).strip()


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("br", "p", "li", "blockquote", "pre"):
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)


def _text(status: Record) -> str:
    return "\n".join(
        filter(None, [status.get("spoiler_text"), plain_text(status.get("content") or "")])
    )
