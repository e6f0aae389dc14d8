"""A dataset's posts, arranged for looking up an account's or a thread's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ..ingest.lookup import positions
from ..label.posts import name_by_text
from ..starter.posts import to_log_odds

_TIME = pl.Datetime("us", "UTC")
NO_POSTS = pl.DataFrame(
    schema=dict.fromkeys(["user_id", "text", "post_id", "reply_to", "thread_id"], pl.String)
    | {"created_at": _TIME}
)
_MOST_ANCESTORS, _AROUND = 20, 10


@dataclass
class Corpus:
    """Users and posts are named by their rows. Posts are sorted by author, then by time."""

    users: pl.Series
    posts: pl.DataFrame
    scores: pl.DataFrame | None
    """The starter model's, if it was used."""

    @cached_property
    def bounds(self) -> np.ndarray:
        """User u wrote the posts ``bounds[u]:bounds[u + 1]``."""
        runs, counts = self.posts["user_id"].rle().struct, np.zeros(len(self.users) + 1, np.int64)
        counts[positions(runs["value"], self.users) + 1] = runs["len"].to_numpy()
        return counts.cumsum()

    @cached_property
    def author(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.users), dtype=np.int32), np.diff(self.bounds))

    @cached_property
    def log_odds(self) -> np.ndarray:
        """Of each post's risk."""
        if self.scores is None:
            return np.zeros(len(self.posts), np.float32)
        return to_log_odds(self.scores, categories=False)[:, 0]

    def find_user(self, user: str) -> int | None:
        row = self.users.search_sorted(user)
        return row if row < len(self.users) and self.users[row] == user else None

    def posts_of(self, user: int) -> np.ndarray:
        return np.arange(self.bounds[user], self.bounds[user + 1])

    def post_ids(self, rows: np.ndarray) -> list[str]:
        own = self.posts.select("post_id", "user_id", "text")[rows]
        return [name or name_by_text(user, text) for name, user, text in own.iter_rows()]

    def find_posts(self, user: int, post_id: str) -> np.ndarray:
        """More than one if the user repeated a text, and their posts have no ids."""
        rows = self.posts_of(user)
        return rows[np.array([name == post_id for name in self.post_ids(rows)], bool)]

    def thread(self, row: int) -> list[int]:
        """The post, those that it answers, its replies, and the nearest others of its thread."""
        post, found = self.posts.row(row, named=True), [row]
        for _ in range(_MOST_ANCESTORS):
            parents = self.rows_with("post_id", self.posts["reply_to"][found[0]])
            if len(parents) != 1 or parents[0] in found:
                break
            found.insert(0, int(parents[0]))
        found += self.rows_with("reply_to", post["post_id"])[:_AROUND].tolist()
        others = self.rows_with("thread_id", post["thread_id"])
        if len(others):
            times = self.posts["created_at"].gather(others)
            others = others[
                times.to_frame()
                .select(pl.arg_sort_by("created_at", maintain_order=True))
                .to_series()
            ]
            at = int(np.flatnonzero(others == row)[0])
            found += others[max(at - _AROUND, 0) : at + _AROUND + 1].tolist()
        found = list(dict.fromkeys(found))
        times = self.posts["created_at"].gather(found)
        return (
            found
            if times.null_count()
            else sorted(found, key=dict(zip(found, times, strict=True)).__getitem__)
        )

    def rows_with(self, column: str, value: str | None) -> np.ndarray:
        if value is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(self._hashes[column] == pl.Series([value]).hash()[0])

    @cached_property
    def _hashes(self) -> dict[str, np.ndarray]:
        """Numbers compare many times faster than text."""
        return {n: self.posts[n].hash().to_numpy() for n in ("post_id", "reply_to", "thread_id")}
