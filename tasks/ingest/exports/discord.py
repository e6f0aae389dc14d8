"""DiscordChatExporter's JSON and CSV."""

import re
from collections.abc import Iterator

from .chats import CHAT, SYSTEM_MESSAGE, Chat
from .items import Item, Record, dig, post, repost_text

NAME = "Discord"
HEADERS = (("AuthorID", "Author", "Date", "Content", "Attachments"),)
OTHER_COLUMNS = ()
_MESSAGE_FIELDS = {"id", "type", "timestamp", "content", "author", CHAT}
# The exporter writes a number for a type that it has no name for. 20 and 23 are bots' answers.
_WRITTEN = {"Default", "Reply", "ChatInputCommand", "ContextMenuCommand", "0", "19", "20", "23"}
_DELETED_USER = "456226577798135808"  # Discord gives this id to every deleted account
# The CSV has no types, only the exporter's own words for each system message.
_is_notice = re.compile(
    r"(Joined the server|Pinned a message|Started a thread|Left the group|(Added|Removed) a "
    r"recipient|Added .{1,32} to the group|Removed .{1,32} from the group|Changed the channel "
    r"(icon|name)|Started a call( that lasted [\d,]+ minutes)?)\."
    r"|Changed the channel name: .{1,100}"
).fullmatch
_find_channel = re.compile(r"\[(\d{15,20})\]").search


def recognises(record: Record) -> bool:
    if "AuthorID" in record:
        return CHAT in record
    return record.keys() >= _MESSAGE_FIELDS


def read(record: Record) -> Iterator[Item]:
    return _read_row(record) if "AuthorID" in record else _read_message(record)


def _read_message(record: Record) -> Iterator[Item]:
    if record["type"] not in _WRITTEN:
        yield SYSTEM_MESSAGE
        return
    chat: Chat = record[CHAT]
    author = chat.authors[record["id"]] = _user(record["author"]["id"])
    mentioned = record.get("mentions") or []
    for user in (record["author"], *mentioned):
        yield from chat.new_account(_user(user["id"]), user.get("name"))
    text, parent = _text(record), None
    other = dig(record, "reference", "messageId")
    ties: list[tuple[str, str | None]] = [("mention", _user(user["id"])) for user in mentioned]
    if forwarded := record.get("forwardedMessage"):
        source = chat.authors.get(other)
        text, ties = repost_text(source, _text(forwarded)), [("repost", source)]
    elif record["type"] in ("Reply", "19"):
        parent = other
        ties.append(("reply", chat.authors.get(other) or _pinged(mentioned, text)))
    channel = dig(chat.about, "channel", "id")
    more = {"edited": record.get("timestampEdited"), "reply_to": parent, "thread_id": channel}
    yield from post(author, text, record["id"], record["timestamp"], ties, **more)


def _read_row(record: Record) -> Iterator[Item]:
    """The CSV has neither ids nor replies. Its default file name holds the channel's id."""
    text = record["Content"] or ""
    if _is_notice(text):
        yield SYSTEM_MESSAGE
        return
    chat: Chat = record[CHAT]
    if not chat.id:
        named = _find_channel(chat.file_name)
        chat.id = named[1] if named else chat.file_name
    author, time = _user(record["AuthorID"]), record["Date"]
    yield from chat.new_account(author, re.sub(r"#\d{4}$", "", record["Author"] or ""))
    post_id = chat.make_post_id(time or "", author or "", text)
    yield from post(author, text, post_id, time, thread_id=chat.id)


def _user(user_id: str) -> str:
    return "[deleted]" if user_id == _DELETED_USER else user_id


def _text(message: Record) -> str:
    """Bots and webhooks may write in embeds only."""
    embeds = message.get("embeds") or []
    parts = (embed.get(part) for embed in embeds for part in ("title", "description"))
    return message["content"] or "\n".join(filter(None, parts))


def _pinged(mentioned: list[Record], text: str) -> str | None:
    """Find whom a reply answers: they are among its mentions, but not named in its text."""
    unnamed = [
        user["id"]
        for user in mentioned
        if user["id"] not in text
        and not any(f"@{user.get(name)}" in text for name in ("name", "nickname"))
    ]
    return _user(unnamed[0]) if len(unnamed) == 1 else None
