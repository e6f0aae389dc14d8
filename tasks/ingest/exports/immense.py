"""The IMMENSE authors' files: a row per user, with all their text and their label."""

from collections.abc import Iterator

from .items import Item, Record, post

NAME = "IMMENSE"
HEADERS = (("id", "text_cleaned"),)
OTHER_COLUMNS = ("label",)


def recognises(record: Record) -> bool:
    return record.keys() >= {"id", "text_cleaned"}


def read(record: Record) -> Iterator[Item]:
    yield from post(record["id"], record["text_cleaned"], None)
    if record.get("label") not in (None, ""):
        yield "labels", {"user_id": record["id"], "label": record["label"]}
