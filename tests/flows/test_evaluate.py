from xml.etree import ElementTree

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import riskweave
from riskweave import InputError
from riskweave.tasks.fusion.methods import QUICK_BASELINES
from riskweave.tasks.ingest.synthetic import write_network


@pytest.fixture
def evaluate(quick, tmp_path_factory):
    def evaluate(data, methods=("weave",), baselines="none", **options):
        out, how = tmp_path_factory.mktemp("out"), {"settings": quick, "direct": True}
        return riskweave.evaluate(data, out, methods=methods, baselines=baselines, **options, **how)

    return evaluate


@pytest.mark.slow
def test_all_share_the_folds_and_the_figures_follow_from_the_predictions(
    evaluate, tables, quick, tmp_path
):
    result = evaluate(tables, baselines=None)
    predictions, metrics = result.table("predictions"), result.metrics.set_index("method")
    assert set(metrics.index) == {"weave", *QUICK_BASELINES} and metrics.roc_auc.idxmax() == "weave"
    assert (predictions.groupby("user_id").fold.nunique() == 1).all()
    ours = predictions[predictions.method == "weave"]
    by_fold = ours.groupby("fold").apply(lambda f: roc_auc_score(f.label == "risky", f.risk))
    figures = metrics.loc["weave"]
    assert [figures.roc_auc, figures.roc_auc_std] == pytest.approx(
        [by_fold.mean(), by_fold.std()], abs=1e-5
    )
    assert figures.borderline_accuracy > 0.7 and len(ours) == len(tables["labels"])
    held_out = riskweave.run(tables, tmp_path, settings=quick, direct=True).manifest["held_out"]
    assert held_out["roc_auc"] == pytest.approx(figures.roc_auc, abs=1e-3)
    assert f"{figures.roc_auc:.3f} ±" in result.report.read_text()


@pytest.mark.slow
def test_an_evaluation_has_what_a_paper_needs(quick, tables, tmp_path):
    tables["post_labels"] = tables["posts"].select(
        "post_id", label=pl.col("text").str.contains("circle|idiot")
    )
    settings = quick | {"views": ["starter", "posts"], "evaluation.label_counts": [10, 100, 600]}
    result = riskweave.evaluate(tables, tmp_path, methods="weave", settings=settings, direct=True)
    aucs, predictions = result.metrics.set_index("method").roc_auc, result.table("predictions")
    (paired,) = pl.read_csv(tmp_path / "comparisons.csv").filter(method="weave").to_dicts()
    assert paired["baseline"] == aucs.drop(["weave", "starter"]).idxmax()
    assert paired["low"] < aucs["weave"] - aucs[paired["baseline"]] < paired["high"]
    curve = pl.read_csv(tmp_path / "label_curve.csv")
    assert curve["labels"].to_list() == [0, 10, 100] and curve["roc_auc"].arg_max() == 2

    errors = pl.read_csv(tmp_path / "errors.csv").filter(method="weave")
    assert set(errors["grouping"]) == {"everyone", "posts", "language", "community"}
    busy = tables["posts"]["user_id"].value_counts().filter(pl.col("count") >= 10)["user_id"]
    safe = predictions.query("method == 'weave' and label == 'safe'")
    flagged = safe[safe.user_id.isin(busy)].predicted == "risky"
    counted = errors.filter(group="10 or more")["safe", "safe_flagged"].row(0)
    assert counted == pytest.approx((len(flagged), flagged.mean()), abs=1e-5)
    learned, starter = pl.read_csv(tmp_path / "post_metrics.csv")["roc_auc"]
    assert learned > starter > 0.5
    assert all(ElementTree.parse(tmp_path / name) for name in ("roc_auc.svg", "label_curve.svg"))
    for text in (result.report.read_text(), (tmp_path / "tables.tex").read_text()):
        assert "600 users" in text and "3 folds" in text and "Label propagation" in text

    riskweave.evaluate(tables, tmp_path, methods="tfidf", baselines="none", direct=True)
    assert not list(tmp_path.glob("label_curve.*")) and (tmp_path / "tables.tex").exists()


def test_a_grid_computes_what_it_shares_once(evaluate, tables):
    grid = {"word2vec.size+reduction.size": [[8, 4], [8, 6]], "reduction.method": ["svd", "nmf"]}
    result = evaluate(tables, ["huri"], grid=grid)
    stages = [stage["name"].split()[0] for stage in result.manifest["stages"]]
    assert [stages.count(n) for n in ("learn_word2vec", "fit_content", "fit_topology")] == [1, 1, 4]
    assert (
        result.metrics.configuration[3] == "word2vec.size=8 reduction.size=6 reduction.method=nmf"
    )


def test_ablations_cover_the_aspects_that_method_and_data_have(evaluate, tables):
    tables["posts"] = tables["posts"].drop("lat", "lon")
    result = evaluate(tables, ["huri", "immense"], ablate=True)
    aspects = result.metrics.groupby("method").configuration.apply(lambda c: [x[8:] for x in c])
    assert aspects["huri"] == ["C", "R", "CR"] and "S" not in aspects["immense"]
    assert any("skipped immense aspects=S" in note for note in result.manifest["notes"])


@pytest.mark.parametrize("method", ["weave", "immense"])
@pytest.mark.parametrize("protocol", ["inductive", "time"])
def test_nothing_of_a_test_user_reaches_training(evaluate, tables, method, protocol, monkeypatch):
    from riskweave.flows import evaluate as flow

    seen, train = [], flow.train

    def spy(inputs, *arguments, **options):
        seen.append({name: t.result() for name, t in inputs.tables.items() if not t.skipped()})
        return train(inputs, *arguments, **options)

    monkeypatch.setattr(flow, "train", spy)
    result = evaluate(tables, [method], protocol=protocol)
    predictions = result.table("predictions")
    assert len(seen) == (3 if protocol == "inductive" else 1)
    assert result.metrics.setting[0] == "inductive" and result.metrics.roc_auc[0] > 0.7
    for fold, training in enumerate(seen):
        tested = set(predictions[predictions.fold == fold].user_id)
        named = {
            u for t in training.values() for c in t.select("^(user_id|source|target)$") for u in c
        }
        assert len(tested) > 40 and len(named) > 200 and not tested & named
        if protocol == "time":
            first = tables["posts"].filter(pl.col("user_id").is_in(tested))["created_at"].min()
            assert training["posts"]["created_at"].max().replace(tzinfo=None) < first


def test_a_transductive_method_is_marked_and_cannot_transfer(evaluate, tables, tmp_path):
    assert evaluate(tables, ["huri"], protocol="time").metrics.setting[0] == "transductive"
    result = evaluate(tables, ["weave", "huri"], test=write_network(tmp_path, 400, 5))
    assert result.metrics.method.tolist() == ["weave"] and result.metrics.roc_auc[0] > 0.9
    assert len(result.table("predictions")) == len(pl.read_parquet(tmp_path / "labels.parquet"))
    assert any("skipped huri" in note for note in result.manifest["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["magic"]}, "no method 'magic'"),
        ({"grid": {"fusion.hiden": [1]}}, "fusion.hiden: there is no such setting"),
        ({"grid": {"seed+folds": [1]}}, "needs 2 values"),
        ({"grid": {"seed": range(501)}}, "more than 500"),
        ({"protocol": "transfer"}, "needs --test"),
        ({"protocol": "time"}, "created_at"),
    ],
)
def test_a_mistaken_request_is_named(evaluate, tables, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(tables | {"posts": tables["posts"].drop("created_at")}, **options)
