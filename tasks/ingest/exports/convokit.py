"""A ConvoKit corpus's utterances, in its present and its earlier field names."""

from collections.abc import Iterator

from .items import Item, Record, post

NAME = "ConvoKit"
COMPANIONS = ("users.json", "speakers.json", "conversations.json", "corpus.json", "index.json")


def recognises(record: Record) -> bool:
    return any(
        record.keys() >= {"id", "text", *own}
        for own in (("speaker", "conversation_id"), ("user", "root"))
    )


def read(record: Record) -> Iterator[Item]:
    # Many corpora number their utterances in place of a time.
    when = str(record.get("timestamp"))
    counted = when.lstrip("-").replace(".", "").isdigit() and float(when) < 1e8
    yield from post(
        record.get("speaker", record.get("user")),
        record["text"],
        record["id"],
        None if counted else record.get("timestamp"),
        reply_to=record.get("reply-to", record.get("reply_to")),
        thread_id=record.get("conversation_id", record.get("root")),
    )
