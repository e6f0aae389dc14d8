import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score, f1_score, roc_auc_score

import riskweave
from riskweave import InputError
from riskweave.tasks.ingest.synthetic import generate_network

METHODS = ["weave", "huri", "sairus", "immense"]


@pytest.fixture
def run(quick, tmp_path_factory):
    def run(tables, method="weave", seed=0, **settings):
        out = tmp_path_factory.mktemp("out")
        return riskweave.run(
            tables, out, method=method, seed=seed, settings=quick | settings, direct=True
        )

    return run


def against(truth, result):
    return truth.to_pandas().merge(result.scores, on="user_id", suffixes=("_true", ""))


def auc(table):
    return roc_auc_score(table.label_true == "risky", table.risk)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_everyone_is_scored_well_and_repeatably(run, network, method):
    tables, truth = network
    result = run(tables, method)
    table = against(truth, result)
    assert len(table) == 600 and table.risk.between(0, 1).all()
    assert auc(table) > (0.95 if method == "weave" else 0.65)
    assert table[table.label == "risky"].risk.min() > table[table.label == "safe"].risk.max()
    text = "score_words" if method == "weave" else "score_content"
    assert (table[text].isna() == table.silent).all()
    assert result.scores.equals(run(tables, method).scores)
    assert not result.scores.equals(run(tables, method, seed=1).scores)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_shuffled_labels_leave_nothing_to_learn(run, method):
    tables = generate_network(1500, seed=2, labelled=1)
    tables.pop("truth")
    tables["labels"] = tables["labels"].select("user_id", pl.col("label").shuffle(seed=0))
    assert run(tables, method).manifest["held_out"]["roc_auc"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
def test_weave_spares_borderline_users_and_says_that_views_disagree(run, tmp_path):
    tables = generate_network(2000, seed=3)
    truth = tables.pop("truth")
    weave = against(truth, riskweave.run(tables, tmp_path, direct=True))  # the default settings
    huri = against(truth, run(tables, "huri", folds=5))
    assert (weave[weave.borderline].label == "safe").mean() >= 0.9
    f1 = [f1_score(table.label_true, table.label, pos_label="risky") for table in (weave, huri)]
    assert f1[0] > f1[1]
    disagree = weave.groupby("borderline").views_disagree.mean()
    assert disagree[True] > 0.3 > 0.05 > disagree[False]


def test_evidence_names_the_planted_words_and_real_posts_and_neighbours(run, network):
    tables, truth = network
    result = run(tables, **{"decision.review_budget": 25})
    flagged = result.scores[result.scores.label == "risky"].merge(result.table("evidence"))
    assert len(flagged) == 25
    posts = set(tables["posts"].select("user_id", "post_id", "text").rows())
    edges, labels = (
        set(map(frozenset, tables["edges"].rows())),
        dict(truth["user_id", "label"].rows()),
    )
    written = tables["posts"].join(truth, on="user_id")

    def risky_share(word):
        using = written.filter(pl.col("text").str.to_lowercase().str.contains(word, literal=True))
        return (using["label"] == "risky").mean()

    writers = flagged[flagged.posts.notna()]
    assert len(writers) > 15
    for user in writers.itertuples():
        assert all((user.user_id, post["post_id"], post["text"]) in posts for post in user.posts)
        assert all({user.user_id, other["user_id"]} in edges for other in user.neighbours)
    assert np.mean([risky_share(w[0]) for w in writers.words.dropna()]) > 0.5
    assert np.mean([labels[near[0]["user_id"]] == "risky" for near in writers.neighbours]) > 0.8


def test_location_alone_flags_nobody(run, network):
    tables, truth = network
    apart = truth.select(
        "user_id", lat=(pl.col("label") == "risky") * 40 + pl.int_range(600) / 1e3, lon=9
    )
    data = {
        "interactions": apart.with_columns(object_id=pl.col("lat").round().cast(pl.String)),
        "labels": tables["labels"],
    }
    table = against(truth, run(data))
    assert roc_auc_score(table.label_true == "risky", table.score_location) > 0.99
    assert (table.label == "safe").all()


@pytest.mark.parametrize("method", METHODS)
def test_features_serve_as_content_without_text(run, network, method, rng):
    tables, truth = network
    signal = (truth["label"] == "risky").to_numpy()[:, None] * 2 + rng.normal(size=(600, 6))
    features = pl.DataFrame(signal).with_columns(truth["user_id"]).to_pandas().set_index("user_id")
    result = run({"features": features, "labels": tables["labels"]}, method)
    assert auc(against(truth, result)) > 0.75
    assert any("no edges table" in note for note in result.manifest["notes"])


def test_of_the_users_table_only_the_counts_are_read(run, network):
    tables, truth = network
    tell = (truth["label"] == "risky").cast(pl.Int64) * 100

    def ranking(**columns):
        users = truth.select("user_id", statuses=pl.int_range(600), **columns)
        return auc(against(truth, run({"users": users, "labels": tables["labels"]})))

    assert ranking(followers_count=tell) > 0.95 and ranking(faith=tell) < 0.6


@pytest.mark.slow
@pytest.mark.parametrize("method", ["weave", "immense"])
def test_a_saved_model_scores_another_network_and_reads_no_label(run, tables, method, tmp_path):
    model, other = run(tables, method).model, generate_network(500, seed=9)
    truth = other.pop("truth")
    scored = riskweave.score(other, model, tmp_path / "a", direct=True)
    assert auc(against(truth, scored)) > (0.85 if method == "weave" else 0.7)
    assert not [s for s in scored.manifest["stages"] if s["name"].startswith(("fit", "learn"))]
    other["labels"] = pl.DataFrame({"not": ["labels"]})
    unlabelled = riskweave.score(other, model, tmp_path / "b", direct=True).scores
    assert unlabelled.assign(known_label=0).equals(scored.scores.assign(known_label=0))
    alone = riskweave.score(other["posts"], model, tmp_path / "c", direct=True)
    view = "score_words" if method == "weave" else "score_content"
    both = alone.scores.merge(scored.scores, on="user_id")
    assert len(both) > 400 and np.allclose(both[f"{view}_x"], both[f"{view}_y"], atol=1e-5)
    assert both.risk_x.corr(both[f"{view}_x"]) > 0


@pytest.mark.parametrize("method", ["huri", "sairus"])
def test_a_transductive_model_says_so(run, tables, method, tmp_path):
    model, other = run(tables, method).model, generate_network(600, seed=9)
    assert len(riskweave.score(tables, model, tmp_path, direct=True).scores) == 600
    with pytest.raises(InputError, match="transductive"):
        riskweave.score({n: other[n] for n in ("posts", "edges")}, model, tmp_path, direct=True)


@pytest.mark.parametrize("method", METHODS)
def test_six_labels_an_unknown_user_and_an_empty_table_give_a_result(run, tables, method):
    few = tables["labels"].group_by("label", maintain_order=True).head(3).select("user_id", "label")
    tables["labels"] = pl.concat([few, pl.DataFrame({"user_id": "stranger", "label": "safe"})])
    tables["features"] = pl.DataFrame(schema={"user_id": pl.String, "n": pl.Int64})
    result = run(tables, method, folds=5)
    assert len(result.scores) == 600 and result.scores.risk.between(0, 1).all()
    notes = " ".join(result.manifest["notes"])
    assert "'stranger'" in notes and "3 folds" in notes and "no usable rows" in notes


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("labels", lambda t: t.filter(label="safe"), "0 risky"),
        ("labels", lambda t: t.head(3), "at least 3 risky and 3 safe"),
        ("labels", lambda t: t.with_columns(user_id="x" + pl.col("user_id")), "no other table"),
        ("posts", lambda t: t.drop("text"), "no column text"),
    ],
)
def test_unusable_data_gets_one_clear_message(run, tables, table, change, message):
    with pytest.raises(InputError, match=message):
        run(tables | {table: change(tables[table])}, "huri")


@pytest.mark.parametrize(("rows", "why"), [(0, "no usable rows"), (None, "no labels table")])
def test_without_labels_under_huri_all_but_the_scores_is_done(run, tables, rows, why):
    result = run(tables | {"labels": None if rows is None else tables["labels"].head(rows)}, "huri")
    assert why in result.manifest["notes"][0] and "scores.parquet" not in result.manifest["files"]
    assert len(result.table("communities")) == 600 and len(result.table("influencers")) == 4
    assert result.report.exists() and len(result.table("criteria"))


def test_communities_are_the_planted_ones_with_their_terms_and_risk(run, network):
    tables, truth = network
    result = run(tables)
    members = result.table("communities").merge(against(truth, result), on="user_id")
    assert adjusted_rand_score(members.community_x, members.community_y) > 0.95
    for row in result.table("community_summary").head(4).itertuples():
        own = members[members.community_x == row.community]
        assert (row.size, row.mean_risk) == pytest.approx((len(own), own.risk.mean()), abs=1e-5)
        assert set(row.central) <= set(own.user_id) and len(row.terms) == 8
        writers = tables["posts"].filter(pl.col("text").str.contains(row.terms[0]))["user_id"]
        assert writers.is_in(list(own.user_id)).mean() > 0.9
