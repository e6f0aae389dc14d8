"""One contract, checked for every view."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from riskweave.artifacts.codec import decode, encode
from riskweave.flows.dataset import open_dataset
from riskweave.flows.jobs.overrides import change_settings
from riskweave.flows.settings import Settings
from riskweave.flows.training import apply, bundle, fit_views, label_folds, train
from riskweave.tasks.caching import Run, cached_task
from riskweave.tasks.fusion.additive import Additive
from riskweave.tasks.fusion.methods import DETECTORS
from riskweave.tasks.fusion.stacking import fuse_fold
from riskweave.tasks.label import folds as folding
from riskweave.tasks.views.catalog import VIEWS


@cached_task
def store_and_load(model):
    return decode(encode(model))


@pytest.fixture
def inputs(dataset, network, quick):
    truth = network[1]
    objects = truth.select("user_id", object_id=pl.col("community").cast(pl.String))
    together = (pl.int_range(pl.len()) < 40) & (truth["label"] == "risky")
    bursts = [
        truth.filter(together).select(
            "user_id", object_id=pl.lit(f"o{day}"), created_at=pl.datetime(2024, 3, day)
        )
        for day in range(1, 6)
    ]
    pl.concat([objects, *bursts], how="diagonal").write_parquet(dataset / "interactions.parquet")
    with Run().active():
        yield lambda **more: open_dataset(str(dataset), change_settings(Settings(), quick, more))


@pytest.mark.parametrize("name", sorted(VIEWS.keys() - {"meaning"}))
def test_a_view_gives_scores_or_says_missing_and_its_stored_model_agrees(inputs, name):
    data = inputs(views=["words", name] if name == "company" else [name])
    detection = train(data, nested=True)
    fitted, unlabelled = detection.views[name].result(), detection.folds.result().fold < 0
    missing = np.isnan(fitted.outputs)
    assert (missing.all(axis=1) == missing.any(axis=1)).all() and missing.mean() < 0.7
    assert 0 <= np.nanmin(fitted.outputs[:, 0]) < np.nanmax(fitted.outputs[:, 0]) <= 1
    if VIEWS[name].inductive and name != "company":
        model = store_and_load.submit(bundle(detection))
        applied = apply(replace(data, model=model), model).views[name].result().outputs
        assert np.allclose(
            applied[unlabelled], fitted.outputs[unlabelled], atol=1e-4, equal_nan=True
        )


@cached_task
def flip_fold(folds, fold):
    return replace(folds, label=np.where(folds.fold == fold, 1 - folds.label, folds.label))


@pytest.mark.parametrize("method", DETECTORS)
def test_a_folds_labels_reach_neither_its_scores_nor_its_threshold(inputs, method):
    data, fused = inputs(method=method), []
    how = DETECTORS[method].fusion, data.settings.fusion, 0
    for folds in (label_folds(data), flip_fold.submit(label_folds(data), 1)):
        fitted = fit_views(data, list(data.settings.chosen_views().values()), folds, nested=True)
        views = {name: view.result() for name, view in fitted.items() if not view.skipped()}
        fused.append([fuse_fold(views, folds.result(), fold, *how) for fold in (0, 1)])
    (other, own), (other_flipped, own_flipped) = fused
    assert np.array_equal(own.risk, own_flipped.risk)
    assert own.model.threshold == own_flipped.model.threshold
    assert not np.allclose(other.risk, other_flipped.risk)


def test_with_very_many_labels_the_fusions_learn_from_a_sample_that_no_label_chose(
    inputs, monkeypatch
):
    monkeypatch.setattr(folding, "MOST_TRAINING_USERS", 100)
    data = inputs(views=["words", "vectors", "company"])
    folds, chosen = label_folds(data).result(), list(data.settings.chosen_views().values())
    assert 0.3 < folds.examples().sum() / (folds.fold >= 0).sum() < 0.8
    flipped = data.tables["labels"].result().with_columns(~pl.col("label"))
    again = folding.assign_folds(flipped, data.users().result(), folds.count, 0).value
    assert np.array_equal(again.examples(), folds.examples())

    given, risks, gaps = label_folds(data), [], []
    for own in (given, unsample.submit(given)):
        views = {n: view.result() for n, view in fit_views(data, chosen, own, True).items()}
        risks.append(fuse_fold(views, folds, 0, Additive, data.settings.fusion, 0).risk)
        gaps.append(np.isnan(views["vectors"].nested_oof).sum())
    assert np.array_equal(*risks) and gaps[0] > gaps[1]


@cached_task
def unsample(folds):
    return replace(folds, sampled=None)
