"""One contract, checked for every view."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from riskweave.artifacts.codec import decode, encode
from riskweave.flows.engine.stages import Run, fetch, stage
from riskweave.flows.inputs import open_dataset
from riskweave.flows.methods import DETECTORS
from riskweave.flows.settings import Settings, change_settings
from riskweave.flows.training import apply, bundle, fit_views, label_folds, train
from riskweave.flows.views import VIEWS, is_portable
from riskweave.tasks.detect.stacking import judge_fold


@pytest.fixture
def inputs(dataset, network, quick):
    truth = network[1]
    objects = truth.select("user_id", object_id=pl.col("community").cast(pl.String))
    objects.write_parquet(dataset / "interactions.parquet")
    with Run().active():
        yield lambda **more: open_dataset(str(dataset), change_settings(Settings(), quick, more))


@pytest.mark.parametrize("name", [*sorted(VIEWS.keys() - {"meaning"}), "company"])
def test_a_view_gives_scores_or_says_missing_and_its_stored_model_agrees(inputs, name):
    data = inputs(views=["words", name] if name == "company" else [name])
    detection = train(data, label_folds(data), "folds")
    fitted, unlabelled = fetch(detection.views[name]), fetch(detection.folds).fold < 0
    missing = np.isnan(fitted.outputs)
    assert (missing.all(axis=1) == missing.any(axis=1)).all() and missing.mean() < 0.7
    assert 0 <= np.nanmin(fitted.outputs[:, 0]) < np.nanmax(fitted.outputs[:, 0]) <= 1
    if is_portable(name) and name != "company":
        model = stage(decode, encode(fetch(bundle(detection))), False)
        applied = fetch(apply(replace(data, model=model), model).views[name]).outputs
        assert np.allclose(
            applied[unlabelled], fitted.outputs[unlabelled], atol=1e-4, equal_nan=True
        )


def flip_fold(folds, fold):
    return replace(folds, label=np.where(folds.fold == fold, 1 - folds.label, folds.label))


@pytest.mark.parametrize("method", DETECTORS)
def test_a_folds_labels_reach_neither_its_scores_nor_its_threshold(inputs, method):
    data, verdicts = inputs(method=method), []
    how = DETECTORS[method].fusion, data.settings.fusion, 0
    for folds in (label_folds(data), stage(flip_fold, label_folds(data), 1)):
        views = fit_views(data, folds, "nested")
        verdicts.append([fetch(stage(judge_fold, views, folds, fold, *how)) for fold in (0, 1)])
    (other, own), (other_flipped, own_flipped) = verdicts
    assert np.array_equal(own.risk, own_flipped.risk)
    assert own.judge.threshold == own_flipped.judge.threshold
    assert not np.allclose(other.risk, other_flipped.risk)
