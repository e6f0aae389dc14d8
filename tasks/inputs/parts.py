"""A dataset's tables and users, and the parts in which a large one is worked on.

posts ─ cut by user ─┬─ part ─ tokens ─ vectors, n-grams ─ scores ─┬─ joined by user
                     ├─ part ─ ...                                 ┘
                     └─ training sample ─ tokens ─ vectors, n-grams ─ models

When a dataset is scored again, only the users whose posts have changed are cut into parts, and
their results are joined with the earlier ones of the rest.
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from ...artifacts.data import Folds
from ...artifacts.store import Ref
from ..caching import Future, current_run, gather
from ..caching.decorator import Options
from ..caching.keys import cache_key
from ..caching.outline import Outline
from ..ingest.parts import (
    Cuts,
    choose_cuts,
    join_users,
    sample_posts,
    split_posts,
    split_users,
)
from ..ingest.schema import LABEL_TABLES
from ..ingest.users import index_users, list_ids
from ..label.folds import count_training_users
from .increments import count_changes, find_changes, hash_users, update_users
from .settings import InputSettings

Tables = dict[str, Future[pl.DataFrame]]
_LONG_TABLES = ("posts", "edges", "interactions")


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
    series: str = ""
    """Names a dataset that is scored again and again, so that its last results can be found."""

    @property
    def is_part(self) -> bool:
        """Work on a part or a sample is heavy, and so runs on Dask."""
        return self.whole is not None

    def users(self) -> Future[pl.Series]:
        """The sorted ids, which give the order of every per-user array."""
        tables = {name: table for name, table in self.tables.items() if name not in LABEL_TABLES}
        return self.everyone or index_users.submit(gather(reduce_to_ids(tables)))

    @property
    def is_large(self) -> bool:
        """Whether it is worked on in parts."""
        return not self.whole and bool(self._bounds)

    @cached_property
    def parts(self) -> list[Self]:
        """Empty, unless the dataset is large."""
        return self._cut(self.tables["posts"], self.users()) if self.is_large else []

    @property
    def blocks(self) -> list[Self]:
        """The parts without their posts, for `own_rows` and `own_block`."""
        return [replace(self, tables={}, whole=self, number=at) for at in range(len(self.starts()))]

    def own_rows[T](self, rows: Future[T]) -> Future[T]:
        """This part's share of something that has a row for each user of the whole."""
        if not (whole := self.whole):
            return rows
        return split_users.submit(rows, whole._cuts()).pieces(len(self.starts()))[self.number]

    def starts(self) -> list[int]:
        """The first user of each part of the whole, or of the only one."""
        whole = self.whole or self
        return whole._bounds[:-1] or [0]

    def own_block[T](self, blocks: Future[Iterator[T]]) -> Future[T]:
        """This part's value from a task that yields one for each of `starts`; or all, joined."""
        pieces = blocks.pieces(len(self.starts()))
        if not self.is_large:
            return pieces[self.number]
        return join_users.submit(gather(pieces), **_name_join(blocks, ""))

    def by_user[T](self, submit: Callable[[Self], Future[T]], name: str = "") -> Future[T]:
        """Submit a task that treats each user alone: part by part, if the dataset is large.

        `name` is that of the task which joins the parts.
        """
        if not self.is_large:
            return submit(self)
        if self.series and not self.tables["posts"].skipped():
            return self._update(submit, name)
        return self._join(submit, name)

    def sample(self, folds: Future[Folds]) -> Self:
        """The posts that the text views of a large dataset learn from."""
        s, users = self.settings, self.users()
        most = count_training_users(s.folds)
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

    def _cut(self, posts: Future[pl.DataFrame], users: Future[pl.Series]) -> list[Self]:
        cuts, pairs = choose_cuts.submit(posts, users, self.settings.part_mb), [(posts, users)]
        if count := len(cuts.result()["users"][1:]):
            pieces = split_posts.submit(posts, cuts), split_users.submit(users, cuts)
            pairs = list(zip(pieces[0].pieces(count), pieces[1].pieces(count), strict=True))
        return [self._part(*pair, at) for at, pair in enumerate(pairs)]

    def _part(self, posts: Future[pl.DataFrame], users: Future[pl.Series], number: int) -> Self:
        return replace(self, tables={"posts": posts}, everyone=users, whole=self, number=number)

    def _join[T](self, submit: Callable[[Self], Future[T]], name: str) -> Future[T]:
        results = list(map(submit, self.parts))
        return join_users.submit(gather(results), **_name_join(results[0], name))

    def _update[T](self, submit: Callable[[Self], Future[T]], name: str) -> Future[T]:
        """As `_join`, but from the last result of the same computation where the store has it."""
        run, posts = current_run(), self.tables["posts"]
        with (outline := Outline(run)).active():
            work = submit(self._part(outline.placeholder("posts"), outline.placeholder("users"), 0))
        name = _name_join(work, name)["name"]
        if reason := work.skipped():
            return Future(run, name, Ref(skipped=reason))
        latest = cache_key(hash_users, [self.series, work.ref()])
        now = hash_users.submit(posts, self.users())
        earlier = run.recall(latest)
        run.keep(latest, now, claim=False)

        def key(hashes: Future[pl.DataFrame]) -> str:
            return cache_key(update_users, [work.ref(), hashes.ref()])

        if not (result := run.recall(key(now), name)):
            if earlier and (last := run.recall(key(earlier))):
                changes: list[Future[Any]] = find_changes.submit(posts, earlier, now).pieces(3)
                count_changes.submit(changes[1], self.users())
                results = gather(list(map(submit, self._cut(changes[0], changes[1]))))
                result = update_users.submit(last, results, changes[2], name=name)
            else:
                result = self._join(submit, name)
        run.keep(key(now), result)
        return result


def reduce_to_ids(tables: Tables) -> Tables:
    """Replace each long table by its distinct ids, which stay cached while other tables change."""
    return {
        name: list_ids.submit(rows, name, name=f"list_ids_{name}") if name in _LONG_TABLES else rows
        for name, rows in tables.items()
    }


def _name_join(part: Future[Any], name: str) -> Options:
    return Options(name=name) if name else Options(name=f"join_{part.task.partition(' ')[0]}")
