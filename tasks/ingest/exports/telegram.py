"""Telegram Desktop's ``result.json``, of one chat or of a whole account."""

from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

from ..forgotten import as_mention
from .chats import CHAT, SYSTEM_MESSAGE, Chat
from .items import Item, Record, dig, post, repost_text

NAME = "Telegram"


def recognises(record: Record) -> bool:
    return record.get("type") in ("message", "service") and "id" in record and "date" in record


def read(record: Record) -> Iterator[Item]:
    """Messages are numbered within their chat, so a post's id is ``chat/number``."""
    chat: Chat = record[CHAT]
    chat.id = chat.id or chat.about.get("id") or chat.about.get("name") or chat.file_name
    post_id = f"{chat.id}/{record['id']}"
    if record["type"] == "service" or chat.about.get("type") == "verification_codes":
        if record.get("action") == "topic_created":
            chat.topics[post_id] = post_id
        yield SYSTEM_MESSAGE
        return
    author = chat.authors[post_id] = record.get("from_id") or record["from"]
    yield from chat.new_account(author, record.get("from"))

    parent = topic = None
    if number := record.get("reply_to_message_id"):
        peer = record.get("reply_to_peer_id", "").lstrip(ascii_lowercase)
        parent = f"{peer or chat.id}/{number}"
        if topic := chat.topics.get(parent):
            chat.topics[post_id] = topic
        # Every message in a forum's topic that answers no other one answers the topic's notice.
        parent = None if parent == topic else parent

    text, ties = _text(record), _mentions(record.get("text"))
    if parent:
        ties.append(("reply", chat.authors.get(parent)))
    if _is_forward(record):
        source = record.get("forwarded_from_id")
        text = repost_text(source or as_mention(record.get("forwarded_from") or ""), text)
        ties = [("repost", source)]
    time = record.get("date_unixtime") or record["date"]
    more = {"edited": record.get("edited"), "reply_to": parent, "thread_id": topic or chat.id}
    yield from post(author, text, post_id, time, ties, **more)


def _is_forward(record: Record) -> bool:
    """A channel's own posts appear as forwards in its discussion group, and are none."""
    if "forwarded_from_id" in record:
        return record["forwarded_from_id"] != record.get("from_id")
    name = record.get("forwarded_from")
    return "forwarded_from" in record and (name is None or name != record.get("from"))


def _text(record: Record) -> str:
    return _flatten(
        record.get("text") or dig(record, "poll", "question") or record.get("rich_message")
    )


def _flatten(text: Any) -> str:
    """Join a text that comes in formatted parts, or in blocks of them."""
    if isinstance(text, str):
        return text
    if isinstance(text, list):
        return "".join(map(_flatten, text))
    if isinstance(text, dict):
        if "text" in text:
            return _flatten(text["text"])
        blocks = (block for part in text.values() if isinstance(part, list) for block in part)
        return "\n".join(filter(None, map(_flatten, blocks)))
    return text or ""


def _mentions(text: Any) -> list[tuple[str, str | None]]:
    """Find the users mentioned by id. The export does not say whose an @handle is."""
    parts = text if isinstance(text, list) else []
    return [
        ("mention", f"user{part['user_id']}")
        for part in parts
        if dig(part, "type") == "mention_name"
    ]
