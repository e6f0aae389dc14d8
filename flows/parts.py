"""A dataset's tables and users, and the parts in which a large one is worked on.

posts ─ cut by user ─┬─ part ─ tokens ─ vectors, n-grams ─ scores ─┬─ joined by user
                     ├─ part ─ ...                                 ┘
                     └─ training sample ─ tokens ─ vectors, n-grams ─ models
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

from riskweave.flows.engine.stages import Pending, fetch, pieces, stage
from riskweave.flows.ingest import Tables
from riskweave.flows.settings import Settings
from riskweave.tasks.detect.view import MOST_TRAINING_USERS
from riskweave.tasks.ingest.parts import (
    choose_cuts,
    join_users,
    sample_posts,
    split_posts,
    split_users,
)
from riskweave.tasks.ingest.users import index_users


@dataclass
class Dataset:
    """A part or a sample is a dataset too: it has some of the posts of its `whole`, and no more."""

    tables: Tables
    settings: Settings
    _: KW_ONLY
    dataset: str = ""
    everyone: Pending | None = None
    whole: Self | None = None
    number: int = 0
    stands_for: Pending | None = None

    def users(self) -> Pending:
        tables = {name: table for name, table in self.tables.items() if name != "labels"}
        return self.everyone or stage(index_users, tables)

    def stage(self, function: Callable[..., Any], *arguments: Any, name: str = "") -> Pending:
        """Work on a part always goes to Dask."""
        return stage(function, *arguments, name=name, heavy=bool(self.whole))

    @cached_property
    def parts(self) -> list[Self]:
        """None, unless the dataset is large."""
        if self.whole or not (count := len(fetch(self._cuts())["users"][1:])):
            return []
        posts = pieces(stage(split_posts, self.tables["posts"], self._cuts()), count)
        users = pieces(stage(split_users, self.users(), self._cuts()), count)
        return [
            replace(self, tables={"posts": posts[at]}, everyone=users[at], whole=self, number=at)
            for at in range(count)
        ]

    def own_rows(self, rows: Pending) -> Pending:
        """This part's share of something that has a row for each user of the whole."""
        if not (whole := self.whole):
            return rows
        return pieces(stage(split_users, rows, whole._cuts()), len(whole.parts))[self.number]

    def by_user(
        self,
        function: Callable[..., Any],
        arguments: Callable[[Self], list[Any]],
        heavy: bool = False,
    ) -> Pending:
        """A stage that treats each user alone, and so runs part by part."""
        if not self.parts:
            return stage(function, *arguments(self), heavy=heavy)
        results = [part.stage(function, *arguments(part)) for part in self.parts]
        return stage(join_users, results, name=f"join_{function.__name__}")

    def sample(self, folds: Pending) -> Self:
        """What the text views of a large dataset learn from."""
        s, users = self.settings, self.users()
        most = MOST_TRAINING_USERS * s.folds // (s.folds - 1)
        drawn = stage(sample_posts, self.tables["posts"], users, folds, most, s.part_mb, s.seed)
        posts, stands_for = pieces(drawn, 2)
        return replace(
            self, tables={"posts": posts}, everyone=users, whole=self, stands_for=stands_for
        )

    def _cuts(self) -> Pending:
        return stage(choose_cuts, self.tables["posts"], self.users(), self.settings.part_mb)
