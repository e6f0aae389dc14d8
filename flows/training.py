"""The composition that every method shares: views, then a fusion."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from riskweave.flows.engine.stages import Pending, fetch, optional, skipped, stage
from riskweave.flows.inputs import Inputs
from riskweave.flows.methods import METHODS, views_of
from riskweave.flows.views import COMPANY, COMPANY_READS, VIEWS, is_portable
from riskweave.tasks.detect.additive import Additive
from riskweave.tasks.detect.bundle import bundle_model, take_judge, take_view
from riskweave.tasks.detect.company import apply_company, fit_company
from riskweave.tasks.detect.decision import tabulate_risks
from riskweave.tasks.detect.folds import assign_folds
from riskweave.tasks.detect.label_copies import combine_folds, find_label_copies
from riskweave.tasks.detect.stacking import apply_fusion, fuse_views
from riskweave.tasks.detect.view import (
    Depth,
    apply_view,
    fit_models,
    fit_view,
    gather_opinions,
    judge_users,
    keep_models,
)
from riskweave.tasks.evaluate.splits import remove_users

Views = dict[str, Pending]


@dataclass(frozen=True)
class Detection:
    inputs: Inputs
    views: Views
    verdicts: Pending
    folds: Pending | None = None

    def risks(self) -> Pending:
        i = self.inputs
        labels, params = i.tables.get("labels"), i.settings.decision
        return stage(tabulate_risks, i.users(), self.verdicts, labels, params)


def label_folds(inputs: Inputs) -> Pending:
    labels, settings = inputs.tables["labels"], inputs.settings
    folds = stage(assign_folds, labels, inputs.users(), settings.folds, settings.seed)
    fetch(folds)  # unusable labels are reported before any long stage starts
    return folds


def without_users(inputs: Inputs, held: Pending) -> Inputs:
    """A transductive method cannot do without the `held` users, and loses only their labels."""
    hidden = inputs.tables if METHODS[inputs.settings.method].inductive else ["labels"]
    rest = {n: stage(remove_users, inputs.tables[n], n, held, name=f"hold_out_{n}") for n in hidden}
    return Inputs(inputs.tables | rest, inputs.settings)


def fit_views(inputs: Inputs, folds: Pending, depth: Depth, portable_only: bool = False) -> Views:
    """Each view's out-of-fold outputs, without the feature columns that copy the label.

    A fold's own labels have no say in which columns its users are judged by. The folds nearly
    always agree on the columns, and then share the same stages.
    """
    final, *by_fold = _without_label_copies(inputs, folds)
    views = _fit_views(final, folds, depth, portable_only)
    if all(own.label_copies == final.label_copies for own in by_fold):
        return views
    fitted = [_fit_views(own, folds, depth, portable_only) for own in by_fold]
    for name, view in views.items():
        if any(own[name] is not view for own in fitted):
            views[name] = stage(combine_folds, view, [optional(own[name]) for own in fitted], folds)
    return views


def _without_label_copies(inputs: Inputs, folds: Pending) -> list[Inputs]:
    """The inputs of the model that learns from all labels, then those of each fold's models."""
    tables = inputs.tables["features"], inputs.tables["labels"]
    final, *by_fold = fetch(stage(find_label_copies, *tables, inputs.users(), folds))
    return [
        replace(inputs, label_copies=final),
        *(replace(inputs, label_copies=names, learned={}) for names in by_fold),
    ]


def _fit_views(inputs: Inputs, folds: Pending, depth: Depth, portable_only: bool) -> Views:
    settings = inputs.settings

    def fit(name: str) -> Pending:
        if name == COMPANY:
            return stage(fit_company, fit(COMPANY_READS), inputs.channels(), folds)
        view = VIEWS[name]

        def learn(function: Callable[..., Any], source: Inputs) -> Pending:
            given = view.kind, view.arguments(source, settings), folds, depth, settings.seed
            return stage(function, *given, name=f"fit_{name}", heavy=True)

        if view.reads == "everyone" or not inputs.parts:
            return learn(fit_view, inputs)
        models = learn(fit_models, inputs.sample(folds) if view.reads == "posts" else inputs)
        judged = [
            part.stage(
                judge_users, view.kind, given, models, part.own_rows(folds), name=f"judge_{name}"
            )
            for part, given in _by_part(name, inputs)
        ]
        kept = stage(keep_models, view.kind, models, name=f"keep_{name}")
        return stage(gather_opinions, kept, judged, name=f"gather_{name}")

    return {n: fit(n) for n in views_of(settings) if is_portable(n) or not portable_only}


def train(inputs: Inputs, folds: Pending, depth: Depth, portable_only: bool = False) -> Detection:
    settings, views = inputs.settings, fit_views(inputs, folds, depth, portable_only)
    kind = METHODS[settings.method].fusion
    verdicts = stage(
        fuse_views,
        views,
        folds,
        kind,
        settings.fusion,
        settings.seed,
        name="fusion",
        heavy=kind is not Additive,
    )
    return Detection(_without_label_copies(inputs, folds)[0], views, verdicts, folds)


def bundle(detection: Detection) -> Pending:
    settings, learned = detection.inputs.settings.of_model(), dict(detection.inputs.learned)
    views = {name: view for name, view in detection.views.items() if is_portable(name)}
    return stage(bundle_model, settings, learned, views, detection.verdicts)


def apply(inputs: Inputs, model: Pending) -> Detection:
    settings = inputs.settings

    def opinion(name: str) -> Pending:
        kept = stage(take_view, model, name, name=f"load_{name}_view")
        if skipped(kept):
            return kept
        if name == COMPANY:
            return stage(apply_company, opinion(COMPANY_READS), inputs.channels(), kept)
        judged = [
            part.stage(apply_view, VIEWS[name].kind, given, kept, name=f"apply_{name}")
            for part, given in _by_part(name, inputs)
        ]
        return stage(gather_opinions, kept, judged, name=f"gather_{name}")

    views = {name: opinion(name) for name in views_of(settings) if is_portable(name)}
    judge, kind = stage(take_judge, model), METHODS[settings.method].fusion
    verdicts = stage(apply_fusion, views, judge, kind, settings.fusion, name="fusion")
    return Detection(inputs, views, verdicts)


def _by_part(name: str, inputs: Inputs) -> Iterator[tuple[Inputs, list[Any]]]:
    """Each part that a view judges at a time, with the view's arguments for it."""
    view = VIEWS[name]
    for part in inputs.parts if inputs.parts and view.reads != "everyone" else [inputs]:
        first, *rest = view.arguments(part if view.reads == "posts" else inputs, inputs.settings)
        yield part, [part.own_rows(first) if view.reads == "rows" else first, *rest]
