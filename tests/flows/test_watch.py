import hashlib

import polars as pl
import pytest

import riskweave
from riskweave.deployments.launch import launch
from riskweave.tasks.ingest.synthetic import generate_network


@pytest.fixture
def job(dataset, quick, tmp_path):
    def job(name, **settings):
        out = tmp_path / ("run" if name == "retrain" else "score")
        return riskweave.Result(
            launch(
                name,
                dataset,
                out,
                [quick | {"views": ["words"]} | settings],
                direct=True,
            )
        )

    return job


@pytest.mark.slow
def test_a_retrained_model_becomes_current_only_if_it_is_no_worse(job, tmp_path):
    def current():
        return (tmp_path / "model" / "model.safetensors").read_bytes()

    assert job("retrain", views=["profile"]).manifest["promoted"]
    first, better = current(), job("retrain")
    (replaced,) = (tmp_path / "models").iterdir()
    assert (replaced / "model.safetensors").read_bytes() == first
    assert (
        better.manifest["promoted"]
        and current() == (better.model / "model.safetensors").read_bytes()
    )
    kept, worse = current(), job("retrain", views=["profile"]).manifest
    assert not worse["promoted"] and "is worse" in worse["notes"][-1] and current() == kept
    assert not job("retrain", method="huri", views=[]).manifest["promoted"]
    scored = job("rescore", method="huri", seed=5).manifest
    assert scored["model"] == hashlib.sha256(kept).hexdigest() != worse["model"]
    used = scored["parameters"]["settings"]
    assert (used["method"], used["seed"]) == ("weave", 0)
    assert list((tmp_path / "models").iterdir()) == [replaced]


def test_a_scoring_reports_new_flags_moves_and_drift(job, dataset, tables, tmp_path):
    first = job("rescore").scores
    same = job("rescore")
    assert not same.table("changes").change.any() and not same.table("drift").distance.any()

    calm = first.user_id.iloc[-1]
    rant = pl.DataFrame(
        {
            "user_id": [calm] * 30 + ["newcomer"],
            "text": "My deposit doubled in the gold tier of the circle",
        }
    )
    pl.concat([tables["posts"], rant], how="diagonal").write_parquet(dataset / "posts.parquet")
    later = job("rescore")
    changes = later.table("changes")
    assert set(changes[changes.newly_flagged].user_id) - {calm} == {"newcomer"}
    assert (
        changes.loc[changes.change.abs().idxmax()].user_id == calm
        and not later.table("drift").drifted.any()
    )
    assert str(dataset / "posts.parquet") in later.manifest["inputs"] and later.manifest["code"]

    assert not job("rescore").table("changes").newly_flagged.any()
    _, kept = sorted((tmp_path / "changes").glob("*.parquet"))
    flagged = pl.read_parquet(kept).filter("newly_flagged")["user_id"]
    assert set(flagged) == set(changes[changes.newly_flagged].user_id)

    generate_network(600, seed=1, posts_per_user=15)["posts"].write_parquet(
        dataset / "posts.parquet"
    )
    assert job("rescore").table("drift").query("drifted").measure.tolist()[-1] == "posts per user"


def test_no_flag_and_no_lost_account_goes_unseen(job, dataset, tables, tmp_path, home):
    first = job("rescore").scores
    riskweave.forget(first.user_id.iloc[0])
    scores = job("rescore").scores
    flagged = set(scores.query("label == 'risky'").user_id)
    kept = pl.read_parquet(max((tmp_path / "changes").glob("*.parquet")))
    assert flagged and set(kept.filter("newly_flagged")["user_id"]) == flagged
    assert len(list((tmp_path / "changes").glob("*.parquet"))) == 2

    lost = [min(flagged), scores.user_id.iloc[-1]]
    for name, rows in tables.items():
        if (path := dataset / f"{name}.parquet").exists():
            rows.filter(
                ~pl.any_horizontal(pl.col(pl.String).is_in(lost).fill_null(False))
            ).write_parquet(path)
    assert "gone from the data (1 of them flagged)" in str(job("rescore").manifest["notes"])
