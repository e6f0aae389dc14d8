"""Who is flagged under a review budget, and what a scoring reports as changed since a run."""

import json
import re
import shutil

import polars as pl
import pytest

import riskweave
from riskweave.tasks.ingest.synthetic import generate_network

BUDGET = {"decision.review_budget": 20}
VIEWS = {"views": ["words", "profile", "company", "peers"]}


@pytest.fixture(scope="module")
def data():
    tables = generate_network(300, seed=1)
    del tables["truth"]
    return tables


@pytest.fixture(scope="module")
def trained(data, quick, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return riskweave.run(data, out, settings=quick | VIEWS | BUDGET, direct=True)


@pytest.fixture
def score(trained, tmp_path_factory):
    def score(tables, since=trained.out, **settings):
        out, settings = tmp_path_factory.mktemp("score"), settings | {"since": str(since)}
        return riskweave.score(tables, trained.model, out, settings=settings, direct=True)

    return score


def test_a_budget_goes_to_the_riskiest_accounts_without_a_label(trained, score, data):
    for scores in (trained.scores, score(data, **BUDGET).scores):
        labelled = scores.user_id.isin(data["labels"]["user_id"])
        assert labelled.head(20).any() and scores.label[labelled].isna().all()
        assert list(scores.user_id[scores.label == "risky"]) == list(scores.user_id[~labelled][:20])


def test_the_model_card_describes_the_model_and_not_the_budget(trained):
    card = (trained.model / "README.md").read_text()
    threshold = json.loads((trained.model / "model.json").read_text())["threshold"]
    assert f"flags from a risk of {threshold:.3f}" in card
    missed = (trained.scores.query("known_label == 'risky'").risk < threshold).mean()
    assert re.search(rf"\| everyone \|.* {missed:.1%} \|\n", card)


@pytest.mark.parametrize("protocol", ["inductive", "time"])
def test_an_evaluation_spends_the_budget_on_test_users(data, quick, protocol, tmp_path):
    settings = quick | {"views": ["profile"], "decision.review_budget": 7}
    predictions = riskweave.evaluate(
        data,
        tmp_path,
        methods="weave",
        baselines="none",
        protocol=protocol,
        settings=settings,
        direct=True,
    ).table("predictions")
    assert set((predictions.predicted == "risky").groupby(predictions.fold).sum()) == {7}


@pytest.mark.parametrize("settings", [{}, BUDGET, {"decision.threshold": 0.02}])
def test_the_same_data_shows_no_change_since_its_run(score, data, settings):
    result = score(data, **settings)
    changes, drift = result.table("changes"), result.table("drift")
    assert len(changes) == 300 and not changes.change.any() and not changes.newly_flagged.any()
    assert len(drift) > 3 and not drift.distance.any()
    assert "0 newly flagged, 0 no longer, 0 new account(s)" in " ".join(result.manifest["notes"])
    assert "model differs" not in " ".join(result.manifest["notes"])


def test_new_posts_move_their_author_and_the_neighbours_only(trained, score, data):
    calm = trained.scores.dropna(subset="score_words").user_id.iloc[-1]
    rant = pl.DataFrame(
        {"user_id": [calm] * 30, "text": "My deposit doubled in the gold tier of the circle"}
    )
    changes = score(data | {"posts": pl.concat([data["posts"], rant], how="diagonal")}).table(
        "changes"
    )
    near = {user for edge in data["edges"].rows() if calm in edge for user in edge}
    assert {calm} <= set(changes.user_id[(changes.change != 0) | changes.newly_flagged]) <= near


def test_folders_without_a_baseline_are_compared_only_if_a_saved_model_scored_them(
    trained, score, data, tmp_path
):
    shutil.copy(trained.out / "scores.parquet", tmp_path)
    with pytest.raises(riskweave.InputError, match="held-out risks"):
        score(data, tmp_path)
    as_in_0_2 = pl.read_parquet(score(data).out / "scores.parquet").with_columns(known_label=None)
    as_in_0_2.write_parquet(tmp_path / "scores.parquet")
    assert not score(data, tmp_path).table("changes").change.any()


def test_pseudonyms_are_not_compared_with_real_ids(score, data):
    with pytest.raises(riskweave.InputError, match="pseudonymise to both"):
        score(data, **{"data.pseudonymise": True})
