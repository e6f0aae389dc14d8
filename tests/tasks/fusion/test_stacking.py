from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import f1_score

from riskweave.artifacts.data import Folds, FusedScores
from riskweave.artifacts.models import FusionModel
from riskweave.tasks.fusion.additive import Additive
from riskweave.tasks.fusion.base import DEFAULT_FUSION
from riskweave.tasks.fusion.decision import DecisionParams, decide, tabulate_risks
from riskweave.tasks.fusion.flags import choose_threshold
from riskweave.tasks.fusion.neural import HuriFusion, ImmenseFusion
from riskweave.tasks.label.folds import assign_folds
from riskweave.tasks.numerics.ranking import top_entries
from riskweave.tasks.views import cross_fitting
from riskweave.tasks.views.classifier import Classifier
from riskweave.tasks.views.cross_fitting import fit_view


def test_folds_are_stratified_by_label_and_borderline(clean):
    users = pl.Series([f"u{n:03}" for n in range(120)])
    labels = clean(
        "labels", user_id=users[:100], label=[1] * 20 + [0] * 80, borderline=[0] * 90 + [1] * 10
    )
    folds = assign_folds(labels, users, 5, 0).value
    for part, size in ((folds.label == 1, 4), (folds.label == 0, 16), (folds.borderline, 2)):
        assert np.bincount(folds.fold[part]).tolist() == [size] * 5
    assert (folds.fold[100:] == -1).all()


class Witness(Classifier):
    """Its output is the set of folds whose labels it was shown, as bits."""

    def __init__(self, fold):
        self.fold, self.present = fold, np.ones(len(fold), bool)

    def fit(self, rows, labels, rng):
        return sum(1 << int(k) for k in set(self.fold[labels >= 0]))

    def predict(self, model, rows):
        return np.full(len(rows), model)


def test_every_output_comes_from_a_model_blind_to_the_right_folds():
    fold = np.array([0, 1, 2, 3] * 2 + [-1])
    folds = Folds(np.array([0] * 4 + [1] * 4 + [-1]), fold, fold < -1)
    scores = fit_view(Witness, [fold], folds, True, True, 0)
    assert scores.outputs[:, 0].tolist() == [15 - (1 << k) for k in fold[:8]] + [15]
    for k in range(4):
        assert scores.nested_oof[k, :8, 0].tolist() == [15 & ~(1 << k | 1 << j) for j in fold[:8]]


class Sampler(Witness):
    reads_other_labels = False

    def fit(self, rows, labels, rng):
        assert 4 <= len(rows) == min((labels >= 0).sum(), 8)
        return super().fit(rows, labels, rng)


@pytest.mark.parametrize(("size", "models"), [(10, 3), (4, 6), (3, 10)])
def test_large_folds_share_models_that_are_still_blind_to_them(size, models, monkeypatch):
    monkeypatch.setattr(cross_fitting, "MOST_TRAINING_USERS", 8)
    monkeypatch.setattr(cross_fitting, "_ENOUGH_FOR_NESTED", 4)
    fold = np.tile(np.arange(5), size)
    folds = Folds(np.arange(len(fold)) // 5 % 2, fold, fold < -1)
    assert len(cross_fitting.fit_models(Sampler, [fold], folds, True, 0)) == models
    assert len(cross_fitting.fit_models(Witness, [fold], folds, True, 0)) == 16
    scores = fit_view(Sampler, [fold], folds, True, True, 0)
    for k, seen in [*enumerate(scores.nested_oof), (fold, scores.outputs)]:
        assert (seen > 0).all() and not (seen[:, 0].astype(int) & (1 << k | 1 << fold)).any()


@pytest.fixture
def outputs(rng):
    """Two independent views, whose log-odds therefore add; the second misses half the users."""
    y = rng.integers(2, size=6000)
    z = rng.normal(y - 0.5, 1, (2, 6000))
    z[1, ::2] = np.nan
    return {"a": expit(z[0])[:, None], "b": expit(z[1])[:, None]}, y, np.nansum(z, axis=0)


@pytest.mark.parametrize("kind", [Additive, HuriFusion, ImmenseFusion])
def test_a_fusion_finds_the_true_probability_despite_a_missing_view(kind, outputs, rng):
    (views, y, truth), fusion = outputs, kind(DEFAULT_FUSION)
    model = fusion.fit(views, y, rng)
    assert np.abs(fusion.predict(model, views) - expit(truth)).mean() < 0.035
    assert np.allclose(
        fusion.predict(model, {"a": views["a"]})[::2], fusion.predict(model, views)[::2]
    )


def test_a_fusion_for_some_users_scores_them_as_the_full_one_does(rng):
    y = rng.integers(2, size=400)
    views = {name: expit(rng.normal(y - 0.5))[:, None] for name in ("starter", *"abcd")}
    for at, values in enumerate(views.values()):
        values[rng.random(400) < 0.1 * at] = np.nan
    few = {name: values[:3] for name, values in views.items()}
    full, partial = (
        Additive(DEFAULT_FUSION, scored).fit(views, y, np.random.default_rng(0))
        for scored in (None, [few])
    )
    assert partial.weights.any(axis=1).sum() < full.weights.any(axis=1).sum() / 2
    fusion = Additive(DEFAULT_FUSION)
    assert np.array_equal(fusion.log_odds(full, few), fusion.log_odds(partial, few))


def test_the_papers_fusions_have_the_papers_shapes(rng):
    views, y = (
        {n: rng.random((50, w)) for n, w in (("c", 4), ("r", 3), ("s", 3))},
        np.arange(50) % 2,
    )
    huri = HuriFusion(DEFAULT_FUSION).fit({n: views[n] for n in "cr"}, y, rng).network
    immense = ImmenseFusion(DEFAULT_FUSION).fit(views, y, rng).network
    assert ([w.shape for w in huri.weights], huri.activation) == ([(3, 5), (2, 3)], "sigmoid")
    assert (immense.weights[0].shape[1], immense.activation) == (7, "relu")


def test_additive_contributions_add_up_and_never_invert_a_view(outputs, rng):
    (views, y, _), fusion = outputs, Additive(DEFAULT_FUSION)
    views["contrary"] = expit(rng.normal(0.5 - y))[:, None]
    model = fusion.fit(views, y, rng)
    pushes = fusion.contributions(model, views)
    rest = fusion.log_odds(model, views) - sum(pushes.values())
    assert len(np.unique(rest.round(6))) == 2  # one intercept for each set of views
    assert np.abs(pushes["contrary"]).max() < 1e-3


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=2, max_size=25))
def test_the_threshold_has_the_best_f1(pairs):
    risk, y = np.array([*pairs, (5, True)]).T
    best = max(f1_score(y, risk >= cut) for cut in set(risk))
    assert f1_score(y, risk / 10 >= choose_threshold(risk / 10, y)) == pytest.approx(best)


def test_location_alone_puts_nobody_over_the_threshold():
    risks = np.array([0.9, 0.8, 0.7, 0.7, 0.2]), np.array([0.3, 0.6, 0.9, 0.7, 0.9])
    fused = FusedScores(*risks, {}, FusionModel(None, 0.5))

    def flag(fused, params):
        risks = tabulate_risks(pl.Series(list("abcde")), fused, None, params)
        risk, label = decide(risks, params.review_budget)["risk", "label"]
        flagged = (label == "risky").to_numpy()
        assert risk.to_numpy()[flagged].min(initial=1) > risk.to_numpy()[~flagged].max(initial=0)
        return np.flatnonzero(flagged).tolist()

    for params, flagged in (
        (DecisionParams(), [1, 2, 3]),
        (DecisionParams(threshold=0.65), [2, 3]),
        (DecisionParams(review_budget=3), [1, 2, 3]),
        (DecisionParams(review_budget=1), []),  # a tie is not broken at random
    ):
        assert flag(fused, params) == flagged
    assert len(flag(replace(fused, lower_risk=risks[0]), DecisionParams(review_budget=9))) == 5


def test_top_entries_match_sorting(rng):
    dense = rng.normal(size=(20, 6)).astype(np.float32)
    rows, columns, _ = top_entries(sparse.csr_array(dense), 3)
    expected = [(r, c) for r in range(20) for c in np.argsort(-dense[r])[:3] if dense[r, c] > 0]
    assert list(zip(rows, columns, strict=True)) == expected
