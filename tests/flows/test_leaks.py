"""What would make held-out figures too good: a feature that copies the label, and later posts."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import riskweave
from riskweave.flows import training
from riskweave.flows.dataset import open_dataset
from riskweave.flows.settings import Settings
from riskweave.flows.training import label_folds
from riskweave.tasks.caching import Run, cached_task
from riskweave.tasks.evaluate.splits import cut_later_edges


@pytest.fixture
def copied(rng, tmp_path):
    """Random labels, noise, and the labels again under other names."""
    y = rng.random(180) < 0.4
    users = pl.DataFrame({"user_id": [f"u{at}" for at in range(180)]})
    (data := tmp_path / "data").mkdir()
    users.with_columns(label=y).write_csv(data / "labels.csv")
    users.with_columns(
        noise=rng.normal(size=180),
        gesperrt=y * 1,
        aktiv=np.where(y, "no", "yes"),
        status=np.where(y, "gesperrt", "aktiv"),
    ).write_csv(data / "features.csv")
    return data


def test_a_copy_of_the_label_is_set_aside_and_named(copied, quick, tmp_path):
    result = riskweave.run(copied, tmp_path / "out", settings=quick, direct=True)
    assert result.manifest["held_out"]["roc_auc"] < 0.65
    for name in ("gesperrt", "aktiv", "status"):
        assert any(f"{name!r} is not used" in note for note in result.manifest["notes"])
    features = pl.read_csv(copied / "features.csv").select("user_id", "noise")
    scored = riskweave.score({"features": features}, result.model, tmp_path / "new", direct=True)
    assert len(scored.scores) == 180

    pl.read_csv(copied / "features.csv").drop("noise").write_csv(copied / "features.csv")
    with pytest.raises(riskweave.InputError, match="copies the label"):
        riskweave.run(copied, tmp_path / "none", settings=quick, direct=True)


def test_a_folds_labels_do_not_choose_the_columns_that_judge_it(copied, monkeypatch):
    with Run().active():
        data = open_dataset(str(copied), Settings(views=["profile"]))
        folds = label_folds(data)
        own, label = folds.result().fold == 1, folds.result().label
        flip = cached_task(lambda f: replace(f, label=np.where(own, 1 - label, label)))
        given = training.train(data, nested=True)
        monkeypatch.setattr(training, "label_folds", lambda data: flip.submit(folds))
        flipped = training.train(data, nested=True)
        assert given.data.label_copies and not flipped.data.label_copies
        assert np.array_equal(given.fused.result().risk[own], flipped.fused.result().risk[own])


def test_training_users_later_posts_change_no_prediction(tables, quick, tmp_path):
    def predict(tables):
        return riskweave.evaluate(
            tables,
            tmp_path / str(len(tables["posts"])),
            methods=["weave", "gnetmine"],
            baselines="none",
            protocol="time",
            settings=quick | {"views": ["profile", "network", "peers"]},
            direct=True,
        ).table("predictions")

    before = predict(tables)
    old = tables["labels"].filter(~pl.col("user_id").is_in(set(before.user_id)), label="risky")
    old = old.join(tables["posts"], "user_id", "semi")
    risky = before.user_id[before.label == "risky"].unique()
    later = old.select(
        "user_id",
        text=pl.lit(" ".join(f"@{user}" for user in [*risky, *old["user_id"]])),
        created_at=datetime(2030, 1, 1),
    )
    posts = pl.concat([tables["posts"], later], how="diagonal_relaxed")
    assert len(later) > 10 and predict(tables | {"posts": posts}).equals(before)


def test_listed_replies_are_dated_by_their_posts(clean):
    posts = clean(
        "posts",
        user_id=["a", "b", "b", "c"],
        post_id=["1", "2", "3", "4"],
        reply_to=[None, "1", "1", "1"],
        text=["first", "early", "late", "late"],
    )
    edges = clean(
        "edges",
        source=["b", "c", "c", "d"],
        target=["a"] * 4,
        kind=["reply", "reply", "follow", "reply"],
        weight=[2, 1, 1, 5],
    )
    left = cut_later_edges(edges, posts, posts.filter(pl.col("text") != "late"), None)
    assert left["source", "kind", "weight"].rows() == [
        ("b", "reply", 1),
        ("c", "follow", 1),
        ("d", "reply", 5),
    ]
