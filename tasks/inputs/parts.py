"""A dataset's tables and users, and the parts in which a large one is worked on.

posts ─ cut by user ─┬─ part ─ tokens ─ vectors, n-grams ─ scores ─┬─ joined by user
                     ├─ part ─ ...                                 ┘
                     └─ training sample ─ tokens ─ vectors, n-grams ─ models
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ...artifacts.data import Folds
from ..caching import Future, gather
from ..ingest.parts import (
    Cuts,
    choose_cuts,
    join_users,
    sample_posts,
    split_posts,
    split_users,
)
from ..ingest.schema import LABEL_TABLES
from ..ingest.users import index_users
from .settings import InputSettings

MOST_TRAINING_USERS = 50_000

Tables = dict[str, Future[pl.DataFrame]]


@dataclass
class Parts:
    """A part or a sample has the same methods as its `whole`, and only some of the posts."""

    tables: Tables
    settings: InputSettings
    _: KW_ONLY
    everyone: Future[pl.Series] | None = None
    whole: Self | None = None
    number: int = 0
    sample_weight: Future[np.ndarray] | None = None
    """In a sample: per user, how many of their posts each sampled one represents."""

    @property
    def is_part(self) -> bool:
        """Work on a part or a sample is heavy, and so runs on Dask."""
        return self.whole is not None

    def users(self) -> Future[pl.Series]:
        """The sorted ids, which give the order of every per-user array."""
        tables = {name: table for name, table in self.tables.items() if name not in LABEL_TABLES}
        return self.everyone or index_users.submit(gather(tables))

    @cached_property
    def parts(self) -> list[Self]:
        """Empty, unless the dataset is large."""
        if self.whole or not (count := len(self._bounds[1:])):
            return []
        posts = split_posts.submit(self.tables["posts"], self._cuts()).pieces(count)
        users = split_users.submit(self.users(), self._cuts()).pieces(count)
        return [
            replace(self, tables={"posts": posts[at]}, everyone=users[at], whole=self, number=at)
            for at in range(count)
        ]

    def own_rows[T](self, rows: Future[T]) -> Future[T]:
        """This part's share of something that has a row for each user of the whole."""
        if not (whole := self.whole):
            return rows
        return split_users.submit(rows, whole._cuts()).pieces(len(whole.parts))[self.number]

    def starts(self) -> list[int]:
        """The first user of each part of the whole, or of the only one."""
        whole = self.whole or self
        return whole._bounds[:-1] or [0]

    def own_block[T](self, blocks: Future[Iterator[T]]) -> Future[T]:
        """This part's value from a task that yields one for each of `starts`; or all, joined."""
        pieces = blocks.pieces(len(self.starts()))
        return self.by_user(lambda part: pieces[part.number])

    def by_user[T](self, submit: Callable[[Self], Future[T]]) -> Future[T]:
        """Submit a task that treats each user alone: part by part, if the dataset is large."""
        if not self.parts:
            return submit(self)
        results = list(map(submit, self.parts))
        return join_users.submit(gather(results), name=f"join_{results[0].task.partition(' ')[0]}")

    def sample(self, folds: Future[Folds]) -> Self:
        """The posts that the text views of a large dataset learn from."""
        s, users = self.settings, self.users()
        most = MOST_TRAINING_USERS * s.folds // (s.folds - 1)
        drawn = sample_posts.submit(self.tables["posts"], users, folds, most, s.part_mb, s.seed)
        posts, weight = drawn.pieces(2)
        return replace(
            self, tables={"posts": posts}, everyone=users, whole=self, sample_weight=weight
        )

    @cached_property
    def _bounds(self) -> list[int]:
        return self._cuts().result()["users"]

    def _cuts(self) -> Future[Cuts]:
        return choose_cuts.submit(self.tables["posts"], self.users(), self.settings.part_mb)
