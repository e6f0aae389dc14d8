"""What every method shares:  labels ─ folds ─ views ─ fusion ─ saved model."""

from dataclasses import dataclass, replace

import polars as pl

from ..artifacts.data import Folds, FusedScores, ViewScores
from ..artifacts.models import Model
from ..tasks.caching import Future, gather
from ..tasks.evaluate.splits import remove_users
from ..tasks.fusion.additive import STARTER, Additive
from ..tasks.fusion.decision import tabulate_risks
from ..tasks.fusion.model import bundle_model, load_fusion
from ..tasks.fusion.stacking import apply_fusion, fuse_views
from ..tasks.label.copies import combine_folds, find_label_copies
from ..tasks.label.folds import (
    FEWEST_FOLDS,
    assign_folds,
    count_presumed,
    presume_safe,
    require_both_labels,
)
from ..tasks.views.base import View
from ..tasks.views.starter import score_accounts
from .dataset import Dataset

Views = dict[str, Future[ViewScores]]


@dataclass(frozen=True)
class Detection:
    """Each view's scores for a dataset, and their fusion.

    If they were trained, `folds` has the labels that they learned from. `known` has those of them
    that were given, without the users who were only presumed safe.
    """

    data: Dataset
    views: Views
    fused: Future[FusedScores]
    folds: Future[Folds] | None = None
    known: Future[Folds] | None = None

    def risks(self) -> Future[pl.DataFrame]:
        labels, params = self.data.tables.get("labels"), self.data.settings.decision
        return tabulate_risks.submit(self.data.users(), self.fused, labels, params)


def train(data: Dataset, nested: bool) -> Detection:
    """Fit the views and their fusion.

    If `nested`, labelled users' risks are out of fold too. If not, the purpose is a model for
    other users, so an inductive method fits only the views that it can save.
    """
    s, method = data.settings, data.settings.chosen_method()
    known, folds = training_folds(data)
    chosen = [v for v in s.chosen_views().values() if nested or v.inductive or not method.inductive]
    if min(folds.result().sizes) < FEWEST_FOLDS:  # no other view could be cross-fitted
        chosen = [view for view in chosen if view.name == STARTER]
    views, heavy = fit_views(data, chosen, folds, nested), method.fusion is not Additive
    fused = fuse_views.submit(
        gather(views), folds, method.fusion, s.fusion, s.seed, name="fusion", heavy=heavy
    )
    return Detection(_without_label_copies(data, folds)[0], views, fused, folds, known)


def bundle(detection: Detection) -> Future[Model]:
    """The model to save."""
    data, chosen = detection.data, detection.data.settings.chosen_views()
    views = {name: scores for name, scores in detection.views.items() if chosen[name].inductive}
    return bundle_model.submit(
        data.settings.of_model(), gather(data.learned), gather(views), detection.fused
    )


def apply(data: Dataset, model: Future[Model]) -> Detection:
    """Score a dataset with a saved model."""
    s = data.settings
    views = {
        name: view.apply(data, model) for name, view in s.chosen_views().items() if view.inductive
    }
    fusion, kind = load_fusion.submit(model), s.chosen_method().fusion
    fused = apply_fusion.submit(gather(views), fusion, kind, s.fusion, name="fusion")
    return Detection(data, views, fused)


def can_start(data: Dataset) -> bool:
    """Whether the method builds on the starter model here, and so needs no labels."""
    s = data.settings
    wanted = STARTER in s.chosen_views() and s.chosen_method().fusion is Additive
    return wanted and s.starter.enabled and not data.why_no_text()


def label_folds(data: Dataset) -> Future[Folds]:
    """Folds with enough users of both labels."""
    s, labels = data.settings, data.tables["labels"]
    folds = require_both_labels.submit(
        assign_folds.submit(labels, data.users(), s.folds, s.seed), labels
    )
    folds.result()  # unusable labels are reported before any long task starts
    return folds


def training_folds(data: Dataset) -> tuple[Future[Folds], Future[Folds]]:
    """The folds of the given labels, and those to train on."""
    if not can_start(data):
        return (folds := label_folds(data)), folds
    s = data.settings
    known = assign_folds.submit(data.tables.get("labels"), data.users(), s.folds, s.seed)
    if count_presumed(known.result()):
        return known, presume_safe.submit(known, score_accounts(data), s.seed)
    return known, known


def fit_views(data: Dataset, views: list[View], folds: Future[Folds], nested: bool) -> Views:
    """Each view's out-of-fold scores, without the feature columns that copy the label.

    A fold's own labels have no say in which columns its users are scored by. The folds nearly
    always agree on the columns, and then share the same tasks.
    """
    final, *by_fold = _without_label_copies(data, folds)
    fitted = {view.name: view.fit(final, folds, nested) for view in views}
    if any(own.label_copies != final.label_copies for own in by_fold):
        for view in views:
            scores = [view.fit(own, folds, nested) for own in by_fold]
            if any(own is not fitted[view.name] for own in scores):
                optional = gather([own.optional() for own in scores])
                fitted[view.name] = combine_folds.submit(fitted[view.name], optional, folds)
    return fitted


def without_users(data: Dataset, held: Future[pl.DataFrame]) -> Dataset:
    """The dataset without the `held` users. A transductive method loses only their labels."""
    inductive = data.settings.chosen_method().inductive
    # Post labels are read only for posts that are there, and only if their author's label is.
    hidden = [name for name in data.tables if name != "post_labels"] if inductive else ["labels"]
    rest = {n: remove_users.submit(data.tables[n], n, held, name=f"hold_out_{n}") for n in hidden}
    return Dataset(data.tables | rest, data.settings)


def _without_label_copies(data: Dataset, folds: Future[Folds]) -> list[Dataset]:
    """The dataset of the model that learns from all labels, then that of each fold's models."""
    if min(folds.result().sizes) < FEWEST_FOLDS:
        return [data]
    tables = data.tables["features"], data.tables["labels"]
    final, *by_fold = find_label_copies.submit(*tables, data.users(), folds).result()
    return [
        replace(data, label_copies=final),
        *(replace(data, label_copies=names, learned={}) for names in by_fold),
    ]
