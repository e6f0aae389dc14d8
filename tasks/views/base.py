"""Declaring a view, and the tasks that fit it to a dataset or apply it from a saved model."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ...artifacts.data import Folds, ViewScores
from ...artifacts.models import Model
from ..caching import Future, gather
from ..caching.decorator import Options
from ..inputs.inputs import Inputs
from .classifier import Unfitted
from .cross_fitting import (
    apply_view,
    fit_models,
    fit_to_blocks,
    fit_view,
    join_scores,
    keep_models,
    load_view,
    score_users,
)

Aspect = Literal["C", "R", "S"]
"""Content, relations or space."""
Reads = Literal["posts", "rows", "blocks", "everyone"]

VIEWS: dict[str, View] = {}
SETTINGS: dict[str, ViewSettings[Any]] = {}


@dataclass(frozen=True)
class ViewSettings[T]:
    """Declares a table of riskweave.toml that only views read."""

    name: str
    default: T
    description: str

    def __post_init__(self) -> None:
        SETTINGS[self.name] = self

    def of(self, data: Inputs) -> T:
        return getattr(data.settings, self.name)


@dataclass(frozen=True)
class View:
    name: str
    aspect: Aspect
    description: str
    inductive: bool = True

    def fit(self, data: Inputs, folds: Future[Folds], nested: bool) -> Future[ViewScores]:
        """Score every user out of fold."""
        raise NotImplementedError

    def apply(self, data: Inputs, model: Future[Model]) -> Future[ViewScores]:
        """Score every user with the view's part of a saved model."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class ClassifierView(View):
    """A view that cross-fits a classifier, as nearly all do."""

    build: Callable[[Inputs], Unfitted]
    reads: Reads = "everyone"

    def fit(self, data: Inputs, folds: Future[Folds], nested: bool) -> Future[ViewScores]:
        seed, name = data.settings.seed, self.name
        if self.reads == "everyone" or not data.is_large:
            built = self.build(data)
            given = built.kind, built.arguments, folds, nested, self.inductive, seed
            return fit_view.submit(*given, name=f"fit_{name}", heavy=True, local=built.kind.local)
        parts = [(part, self._build(data, part)) for part in self._parts(data)]
        how = Options(name=f"fit_{name}", heavy=True)
        if self.reads == "blocks":
            built, blocks = parts[0][1], gather([b.arguments for _, b in parts])
            models = fit_to_blocks.submit(built.kind, blocks, folds, nested, seed, **how)
        else:
            built = self.build(data.sample(folds) if self.reads == "posts" else data)
            models = fit_models.submit(built.kind, built.arguments, folds, nested, seed, **how)
        scores = [
            score_users.submit(
                b.kind, b.arguments, models, part.own_rows(folds), name=f"score_{name}", heavy=True
            )
            for part, b in parts
        ]
        kept = keep_models.submit(built.kind, models, self.inductive, name=f"keep_{name}")
        return join_scores.submit(kept, gather(scores), name=f"gather_{name}")

    def apply(self, data: Inputs, model: Future[Model]) -> Future[ViewScores]:
        name = self.name
        if (kept := load_view.submit(model, name, name=f"load_{name}_view")).skipped():
            return kept

        def score(part: Inputs) -> Future[ViewScores]:
            built, how = self._build(data, part), Options(name=f"apply_{name}", heavy=part.is_part)
            return apply_view.submit(built.kind, built.arguments, kept, **how)

        if self.reads == "posts":
            scores = [data.by_user(score, name=f"join_apply_{name}")]
        else:
            scores = list(map(score, self._parts(data)))
        return join_scores.submit(kept, gather(scores), name=f"gather_{name}")

    def _parts(self, data: Inputs) -> Sequence[Inputs]:
        if self.reads == "everyone" or not data.is_large:
            return [data]
        return data.parts if self.reads == "posts" else data.blocks

    def _build(self, data: Inputs, part: Inputs) -> Unfitted:
        built = self.build(data if self.reads == "rows" else part)
        if self.reads == "rows":
            built.arguments[0] = part.own_rows(built.arguments[0])
        return built


def view(
    aspect: Aspect, reads: Reads = "everyone", inductive: bool = True
) -> Callable[[Callable[[Inputs], Unfitted]], View]:
    """Declare a view by a function that gives its classifier and that classifier's inputs.

    The function's name is the view's. Its docstring describes the view in reports.

    A large dataset is scored part by part if the view `reads` only a user's own "posts", their row
    of its first input ("rows"), or their rows of tables that come in "blocks", one for each part.
    A view is `inductive` if its model also holds on other networks, and only then is it saved.
    """

    def declare(build: Callable[[Inputs], Unfitted]) -> View:
        name, about = build.__name__, inspect.cleandoc(build.__doc__ or "").partition("\n")[0]
        VIEWS[name] = ClassifierView(
            name, aspect, about.removesuffix("."), inductive, build=build, reads=reads
        )
        return VIEWS[name]

    return declare
