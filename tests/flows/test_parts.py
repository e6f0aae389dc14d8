"""A dataset in parts, against the same dataset whole."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import riskweave
from riskweave.artifacts.data import Folds, Vectors
from riskweave.tasks.ingest.parts import choose_cuts
from riskweave.tasks.ingest.synthetic import generate_network
from riskweave.tasks.views import cross_fitting
from riskweave.tasks.views.classifier import Classifier

IN_PARTS = {"part_mb": 0.12}


def count_stages(result):
    return Counter(stage["name"].partition(" #")[0] for stage in result.manifest["stages"])


def assert_same(one, other, table, key):
    first, second = (
        pl.read_parquet(result.out / f"{table}.parquet").sort(key) for result in (one, other)
    )
    assert len(first)
    assert_frame_equal(first, second, abs_tol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["weave", "immense"])
def test_parts_change_no_result_while_the_sample_holds_every_labelled_post(
    method, tables, quick, tmp_path
):
    # The first parts have only users without posts, and posts without words.
    ids = [f"{kind}{number}" for kind in "ab" for number in range(1000)]
    edges = pl.DataFrame({"source": ids[:1000], "target": ids[1000:]})
    links = pl.DataFrame({"user_id": ids[1000:], "text": "https://example.org/" + "x" * 60})
    rude = pl.DataFrame({"user_id": tables["labels"]["user_id"][::60], "text": "kill them all"})
    tables["edges"] = pl.concat([tables["edges"], edges], how="diagonal")
    tables["posts"] = pl.concat([tables["posts"], links, rude], how="diagonal")
    whole, cut = (
        riskweave.run(tables, tmp_path / name, method=method, settings=quick | more, direct=True)
        for name, more in (("whole", {}), ("cut", IN_PARTS))
    )
    scored_whole, scored_cut = (
        riskweave.score(tables, whole.model, tmp_path / name, settings=more, direct=True)
        for name, more in (("scored", {}), ("scored in parts", IN_PARTS))
    )
    view = "posts" if method == "weave" else "content"
    assert count_stages(cut)[f"score_{view}"] == count_stages(scored_cut)[f"apply_{view}"] > 4
    assert count_stages(whole)["split_posts"] == 0
    for table in ("scores", "evidence"):
        assert_same(whole, cut, table, "user_id")
        assert_same(scored_whole, scored_cut, table, "user_id")
    assert_same(whole, cut, "criteria", ["scope", "id", "criterion"])
    assert_same(whole, cut, "criteria_posts", ["user_id", "criterion"])


@pytest.mark.slow
def test_models_from_a_thinned_sample_judge_busy_users_as_well(quick, tmp_path):
    tables = generate_network(300, seed=2, posts_per_user=40)
    truth, aucs = tables.pop("truth").sort("user_id"), []
    for part_mb in (64, 0.15):
        settings = quick | {"views": ["posts", "words", "vectors"], "part_mb": part_mb}
        result = riskweave.run(tables, tmp_path, settings=settings, direct=True)
        aucs.append(
            roc_auc_score(truth["label"] == "risky", result.scores.sort_values("user_id").risk)
        )
    assert count_stages(result)["sample_posts"] == 1
    assert aucs[1] > aucs[0] - 0.02 > 0.8


@given(st.lists(st.integers(0, 40), min_size=1, max_size=60))
def test_cuts_cover_everyone_once_and_keep_a_users_posts_together(counts):
    users = pl.Series("user_id", [f"u{at:02}" for at in range(len(counts))])
    posts = users.gather(np.repeat(np.arange(len(counts)), counts)).to_frame()
    cuts = choose_cuts(posts.with_columns(text=pl.lit("x" * 68)), users, 0.002)
    if 100 * sum(counts) + 128 * len(counts) <= 4000:
        assert cuts == {"users": [], "posts": []}
    else:
        assert cuts["users"][0] == 0 and cuts["users"][-1] == len(counts)
        assert (np.diff(cuts["users"]) > 0).all()
        assert cuts["posts"] == [sum(counts[:at]) for at in cuts["users"]]


def test_new_users_move_hardly_any_cut(rng):
    def first_users(ids):
        users = pl.Series("user_id", sorted(ids))
        cuts = choose_cuts(None, users, 0.0128)["users"]
        assert np.diff(cuts).max() <= 152 and np.diff(cuts[:-1]).min() >= 49
        return set(users.gather(cuts[:-1]))

    ids = [f"u{number}" for number in rng.permutation(10_000)]
    before, after = first_users(ids[:-10]), first_users(ids)
    assert len(before & after) > 0.9 * len(before) > 70


def test_a_fit_to_blocks_keeps_a_sample_of_each_fold(monkeypatch):
    class Lister(Classifier):
        def __init__(self, table, name):
            self.present, self.users = table.present, table.values

        def fit(self, rows, labels, rng):
            assert (labels[rows] == self.users[rows] // 3 % 2).all()
            return self.users

    monkeypatch.setattr(cross_fitting, "MOST_TRAINING_USERS", 20)
    users = np.arange(600)
    fold = np.where(users % 7, users % 3, -1)
    folds = Folds(np.where(fold < 0, -1, users // 3 % 2), fold, fold < -1)
    blocks = ([Vectors(block, block % 5 > 0), "name"] for block in np.split(users, [10, 300]))
    kept = cross_fitting.fit_to_blocks(Lister, blocks, folds, False, 0)[0][1]
    assert np.bincount(fold[kept]).tolist() == [20] * 3 and (kept % 5).all()
    assert 15 < (kept < 300).sum() < 45
