import numpy as np
import polars as pl
import pytest

from riskweave.artifacts.data import Folds
from riskweave.tasks.label.copies import find_label_copies


def find(y, columns, reviewed=0):
    """The copies by all labels, then without each of five folds. The first users have verdicts."""
    users = pl.Series("user_id", [f"u{at:04}" for at in range(len(y))])
    fold = np.empty(len(y), np.int8)
    fold[np.argsort(y, kind="stable")] = np.arange(len(y)) % 5
    features = pl.DataFrame({"user_id": users, **columns}, nan_to_null=True)
    features = features.cast(dict.fromkeys(columns, pl.Float64))
    labels = users.to_frame().with_columns(
        reviewed_at=pl.when(pl.int_range(len(y)) < reviewed).then(1)
    )
    return find_label_copies(features, labels, users, Folds(y, fold, y < 0)).value


def draw_labels(rng, count, risky):
    return rng.permutation(np.arange(count) < risky).astype(np.int8)


@pytest.mark.parametrize(("count", "risky"), [(50, 20), (300, 20), (2000, 1200)])
def test_a_copy_is_found_however_it_is_coded(rng, count, risky):
    y = draw_labels(rng, count, risky)
    copies = {
        "same": y,
        "inverted": 1 - y,
        "codes": np.where(y, rng.choice([2, 4], count), rng.choice([1, 3], count)),
        "date of ban": np.where(y, rng.random(count), np.nan),
        "still online": np.where(y, np.nan, rng.random(count)),
        "days banned": y * rng.exponential(30, count),
        "jittered": y + rng.normal(0, 0.02, count),
        "with gaps": np.where(np.arange(count) % 5 == 0, np.nan, y),
        "slightly stale": y ^ (np.arange(count) < count // 140),
    }
    assert find(y, copies | {"noise": rng.normal(size=count)}) == [list(copies)] * 6


def test_a_measure_whose_cut_gives_the_label_is_a_copy_on_many_labels_only(rng):
    for count, expected in ((500, ["score"]), (40, [])):
        score = rng.normal(size=count)
        assert find((score > 0.5).astype(np.int8), {"score": score})[0] == expected


def test_later_verdicts_do_not_hide_a_copy(rng):
    y = draw_labels(rng, 300, 90)
    column = {"banned": np.where(np.arange(300) < 60, 0, y)}
    assert find(y, column, reviewed=60)[0] == ["banned"] and not find(y, column)[0]


@pytest.mark.parametrize(("count", "risky"), [(150, 50), (600, 45), (3000, 30)])
def test_strong_honest_features_stay(rng, count, risky):
    y = draw_labels(rng, count, risky)
    honest = {
        "measure": 3 * y + rng.normal(size=count),
        "flag": y ^ (rng.random(count) < 0.08),
        "reports": rng.poisson(0.3 + 4 * y),
        "rare and sure": y * (rng.random(count) < 0.6),
        "constant": np.ones(count),
    }
    assert find(y, honest) == [[]] * 6


@pytest.mark.parametrize(("count", "risky"), [(6, 3), (10, 5), (14, 7), (30, 5)])
def test_noise_that_happens_to_match_few_labels_stays(rng, count, risky):
    y = draw_labels(rng, count, risky)
    noise = {f"flag {at}": rng.permutation(y) for at in range(100)}
    noise |= {f"code {at}": rng.integers(0, 8, count) for at in range(100)}
    assert not any(find(y, noise))
