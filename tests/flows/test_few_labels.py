"""From no labels to many, and labels on posts."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import riskweave

INSULT = "honestly you are a disgusting idiot and nobody can stand you"
VIEWS = {"views": ["starter", "posts", "words", "profile"]}


@pytest.fixture
def run(quick, tmp_path_factory):
    def run(posts, job=riskweave.run, **tables):
        data, out = {"posts": posts, **tables}, tmp_path_factory.mktemp("out")
        return job(data, out=out, settings=quick | VIEWS, direct=True)

    return run


def measure(result, network):
    """The ROC AUC for writing harmful posts, and the share flagged."""
    both = network[1].to_pandas().merge(result.scores, on="user_id", suffixes=("_true", ""))
    harmful = (both.label_true == "risky") | both.borderline
    return roc_auc_score(harmful, both.risk), (both.label == "risky").mean()


def test_posts_alone_give_a_queue_with_its_evidence(run, tables):
    long = "The committee met again to go over the plans for the new footpath. " * 40
    more = {"rude": [long + INSULT], "bot": ["Visit our shop near the old harbour today"] * 12}
    more["busy"] = [
        f"Day {'x' * (n % 20)} at the library with {n} books and a {chr(97 + n // 20)}"
        for n in range(300)
    ]
    more["busy threat"] = [*more["busy"], "I am going to find you and kill you"]
    rows = [(user, text) for user, texts in more.items() for text in texts]
    posts = pl.concat(
        [tables["posts"], pl.DataFrame(rows, ["user_id", "text"], orient="row")], how="diagonal"
    )
    result = run(posts)
    flags, evidence = (
        result.scores.set_index("user_id").label,
        result.table("evidence").set_index("user_id"),
    )
    assert flags[list(more)].tolist() == ["risky", "risky", "safe", "risky"]
    assert INSULT in evidence.posts["rude"][0]["text"] and "idiot" in evidence.words["rude"]
    assert (
        "harassment" in evidence.categories["rude"] and "repetition" in evidence.categories["bot"]
    )
    assert not {"the", "and", "are"} & set(evidence.words.explode())
    assert "starter model alone" in result.summary["basis"] in result.report.read_text()

    scores = result.table("post_scores")
    assert list(scores) == ["post_id", "user_id", "risk", "hate", "harassment", "threat", "spam"]
    listed = scores.merge(tables["posts"].to_pandas(), on="post_id")
    assert np.array_equal(listed.risk, riskweave.score_texts(listed.text).risk)
    scored = run(posts, riskweave.score)
    assert scored.scores.equals(result.scores) and scored.table("post_scores").equals(scores)


@pytest.mark.slow
def test_no_number_of_labels_is_a_cliff(run, tables, network):
    labels = tables["labels"].select("user_id", "label").sample(fraction=1, shuffle=True, seed=0)
    risky, safe = labels.filter(label="risky"), labels.filter(label="safe")
    start, share = measure(run(tables["posts"]), network)
    for given in [
        risky.head(1),
        safe.head(40),
        risky.head(30),
        pl.concat([risky.head(4), safe.head(4)]),
    ]:
        auc, flagged = measure(run(tables["posts"], labels=given), network)
        assert auc > start - 0.02 and share / 2 < flagged < share * 2
    auc, _ = measure(run(tables["posts"], labels=labels), network)
    assert 1 - auc < (1 - start) / 2


def test_the_starter_fades_where_labels_mean_something_else(run, tables, rng):
    about = tables["posts"].group_by("user_id").agg(label=pl.col("text").str.contains("soup").any())
    result = run(tables["posts"], labels=about)
    pushes = result.table("evidence").filter(like="contribution").abs().mean()
    assert result.manifest["held_out"]["roc_auc"] > 0.9
    assert pushes.contribution_starter < pushes.max() / 4

    noise = about.sort("user_id").with_columns(label=rng.random(len(about)) < 0.3)
    assert (
        "not been shown to be better than chance"
        in run(tables["posts"], labels=noise).summary["basis"]
    )


@pytest.fixture
def post_labels(tables):
    category = pl.col("text").str.contains("circle").replace_strict({True: "Scheme", False: None})
    return tables["posts"].select("post_id", label=category.is_not_null(), category=category)


def test_post_labels_label_their_authors_and_teach_a_category(run, tables, post_labels, tmp_path):
    result = run(tables["posts"], post_labels=post_labels.head(700))
    authors = tables["posts"].head(700).join(post_labels.filter("label"), "post_id")["user_id"]
    known = result.scores.set_index("user_id").known_label
    assert set(known[known == "risky"].index) == set(authors) and (known == "safe").sum() > 50
    scored = riskweave.score(tables["posts"].tail(1500), result.model, tmp_path, direct=True)
    unseen = scored.table("post_scores").merge(post_labels.to_pandas(), on="post_id")
    assert roc_auc_score(unseen.label, unseen.category_scheme) > 0.98
    assert roc_auc_score(unseen.label, unseen.risk) < 0.9

    torn = pl.concat([post_labels, post_labels.head(1).with_columns(~pl.col("label"))])
    with pytest.raises(riskweave.InputError, match="both risky and safe"):
        run(tables["posts"], post_labels=torn)


def test_a_test_users_post_labels_reach_no_model(run, rng):
    """Each user's posts have words of their own, by which a model would recall their labels."""
    y = np.repeat(rng.random(150) < 0.4, 3)
    own = np.repeat(["".join(rng.choice(list("bcdfghk"), 7)) for _ in range(150)], 3)
    posts = pl.DataFrame({"user_id": own, "text": own, "post_id": range(450)})
    result = run(posts, post_labels=posts.select("post_id", label=y))
    assert result.manifest["held_out"]["roc_auc"] < 0.65


def test_a_labels_file_replaces_the_post_labels_too(dataset, tables, post_labels, quick, tmp_path):
    post_labels.write_parquet(dataset / "post_labels.parquet")
    tables["labels"].head(2).write_csv(tmp_path / "two.csv")
    result = riskweave.run(
        dataset, tmp_path / "out", labels=tmp_path / "two.csv", settings=quick, direct=True
    )
    assert result.scores.known_label.count() == 2


def test_forgetting_spares_other_datasets_with_the_same_untrained_model(home, tmp_path):
    for name in "ab":
        posts = pl.DataFrame({"user_id": [f"{name}1", f"{name}2"], "text": "hello there"})
        riskweave.run(posts, tmp_path / name, direct=True)
    riskweave.score(posts, tmp_path / "a" / "model", tmp_path / "c", direct=True)
    riskweave.forget("a1")
    assert [(tmp_path / name / "scores.parquet").exists() for name in "abc"] == [False, True, True]
    assert (
        len(riskweave.score(posts, tmp_path / "b" / "model", tmp_path / "c", direct=True).scores)
        == 2
    )


def test_an_unknown_language_is_named_and_the_rule_labels(run, tables, tmp_path):
    finnish = pl.DataFrame(
        {"user_id": ["a", "b"], "text": "Huomenna lähdemme järvelle kalastamaan"}
    )
    assert any("no language that the starter" in note for note in run(finnish).summary["notes"])
    labels = riskweave.label(tables["posts"], tmp_path, rule="starter", direct=True).table("labels")
    result = run(tables["posts"])
    assert not any("no language" in note for note in result.summary["notes"])
    assert set(labels.user_id[labels.label == "risky"]) == set(
        result.scores.query("label == 'risky'").user_id
    )
    basis = run(tables["posts"], labels=labels).summary["basis"]
    assert "made by rule (starter)" in basis
