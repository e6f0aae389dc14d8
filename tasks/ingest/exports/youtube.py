"""YouTube comments, from the Data API, yt-dlp and YouTube Data Tools."""

import html
import re
from collections.abc import Iterator
from typing import Any

from .chats import CHAT
from .items import Item, Record, account, dig, post

NAME = "YouTube"
HEADERS = (("id", "publishedAt", "authorName", "text", "isReply"),)
OTHER_COLUMNS = ("authorChannelId", "videoId", "isReplyTo", "isReplyToId")
_PAGES = ("youtube#commentThreadListResponse", "youtube#commentListResponse")
_MARKUP = re.compile(r"</?(?:b|i|s|del)>|<a href=[^<>]*>|</a>")
_find_video = re.compile(r"videoinfo_([\w-]{11})_").search


def recognises(record: Record) -> bool:
    if CHAT in record:
        return "text" in record and (
            "isReply" in record or record.keys() >= {"id", "parent", "author"}
        )
    items = record.get("items")
    snippet = dig(items[0] if items and isinstance(items, list) else record, "snippet")
    return record.get("kind") in _PAGES or (
        isinstance(snippet, dict)
        and ("topLevelComment" in snippet or "authorDisplayName" in snippet)
    )


def read(record: Record) -> Iterator[Item]:
    """A video is a thread."""
    if CHAT in record:
        yield from _read_row(record) if "isReply" in record else _read_downloaded(record)
    else:
        for item in record.get("items", [record]):
            yield from _read_api_item(item)


def _read_api_item(item: Record) -> Iterator[Item]:
    comments = [item["snippet"].get("topLevelComment", item)]
    for comment in comments + (dig(item, "replies", "comments") or []):
        snippet = comment["snippet"]
        yield from _comment(
            dig(snippet, "authorChannelId", "value"),
            snippet.get("authorDisplayName"),
            snippet.get("textOriginal") or _plain_text(snippet["textDisplay"]),
            comment.get("id") or item["id"],
            snippet.get("publishedAt"),
            edited=snippet.get("updatedAt"),
            reply_to=snippet.get("parentId"),
            thread_id=item["snippet"].get("videoId") or snippet.get("videoId"),
        )


def _read_downloaded(comment: Record) -> Iterator[Item]:
    return _comment(
        comment.get("author_id"),
        comment["author"],
        comment["text"],
        comment["id"],
        comment.get("timestamp"),
        reply_to=None if comment["parent"] == "root" else comment["parent"],
        thread_id=comment[CHAT].about.get("id"),
    )


def _read_row(row: Record) -> Iterator[Item]:
    """Older files name their video only in the file's name."""
    file_name = row[CHAT].file_name
    named = _find_video(file_name)
    return _comment(
        row.get("authorChannelId"),
        row["authorName"],
        _plain_text(row["text"] or ""),
        row["id"],
        row["publishedAt"],
        reply_to=row.get("isReplyToId") or row.get("isReplyTo"),
        thread_id=row.get("videoId") or (named[1] if named else file_name),
    )


def _comment(channel: str | None, name: str | None, *fields: Any, **more: Any) -> Iterator[Item]:
    name = (name or "").removeprefix("@") or None
    if author := channel or name:
        yield account(author, name)
    yield from post(author, *fields, **more)


def _plain_text(shown: str) -> str:
    """Take out YouTube's own markup and no other, since the text may be plain already."""
    return html.unescape(_MARKUP.sub("", re.sub(r"<br ?/?>", "\n", shown)))
