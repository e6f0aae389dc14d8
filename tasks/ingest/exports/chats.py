"""What the messages of one chat share: its description, and who wrote which."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .items import ASIDE, Item, Record, account

CHAT = "<chat>"
"""The key under which a message's record holds its `Chat`."""
SYSTEM_MESSAGE: Item = (ASIDE, "a system message")


@dataclass
class Chat:
    file_name: str
    about: Record = field(default_factory=dict)
    """What the file says of the chat before its messages."""
    id: str = ""
    authors: dict[str, str] = field(default_factory=dict)
    """The author of each message so far, by the message's id."""
    topics: dict[str, str] = field(default_factory=dict)
    """In a forum, the topic of each message so far."""
    _names: dict[str, Any] = field(default_factory=dict)
    _repeats: Counter[tuple[str, str]] = field(default_factory=Counter)
    _time: str = ""

    def new_account(self, user: str | None, name: Any) -> tuple[Item, ...]:
        """Return the user's row, unless this chat has given it already."""
        if not user or self._names.get(user, ...) == name:
            return ()
        self._names[user] = name
        return (account(user, name),)

    def make_post_id(self, time: str, user: str, text: str) -> str:
        """Make an id for a message that has none, and the same one in a later export.

        A user who sends the same words twice within a minute has written two posts.
        """
        if time != self._time:
            self._time = time
            self._repeats.clear()
        self._repeats[user, text] += 1
        return digest(self.id, time, user, text, str(self._repeats[user, text]))


def digest(*parts: str) -> str:
    """Hash texts to an id that begins with a letter, so that nothing takes it for a number."""
    joined = "\0".join(parts).encode(errors="replace")
    return "m" + hashlib.blake2b(joined, digest_size=8).hexdigest()
