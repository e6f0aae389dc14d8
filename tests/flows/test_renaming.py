"""Renaming the users and shuffling the rows changes no result more than another seed does."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import riskweave

USERS, TEXTS = 320, 4
SETTINGS = {"folds": 3, "word2vec.size": 16, "word2vec.epochs": 5, "influence.simulations": 100}
FIGURES = {"scores": "risk", "predictions": "risk", "reach": "reach", "labels": "score"}


def tied_tables():
    """Users as numbers. Many write the same, and stand in equal pairs or around two hubs."""
    rng, users = np.random.default_rng(0), np.arange(USERS)
    topic, leaves = users % TEXTS, users[1::2]
    texts = np.array(["kill the vermin now", "lovely tea cake", "buy cheap coins", "hate bad rain"])
    fans = np.concatenate([users[1:140], users[3:200:2]])
    hubs = np.repeat([0, 2], [139, len(fans) - 139])
    return {
        "posts": pl.DataFrame({"user_id": users, "text": texts[topic]}),
        "edges": pl.DataFrame(
            {"source": np.append(leaves, fans), "target": np.append(leaves - 1, hubs)}
        ).unique(maintain_order=True),
        "interactions": pl.DataFrame({"user_id": users, "object_id": topic}),
        "groups": pl.DataFrame({"user_id": users, "group": users // 80})[::3],
        "labels": pl.DataFrame(
            {"user_id": users, "label": rng.random(USERS) < 0.1 + 0.4 * (topic == 0) + users / 900}
        ),
    }


def named(table, ids):
    columns = [name for name in ("user_id", "source", "target") if name in table.columns]
    return table.with_columns(ids.gather(table[name]).alias(name) for name in columns)


def by_user(table, column, number):
    return table.set_index(table.user_id.map(number))[column].sort_index()


def summarise(result, number):
    """Each result as a set, a partition or a series of figures, in terms of the users' numbers."""
    files, found = result.manifest["files"], {}
    tables = {name[:-8]: result.table(name[:-8]) for name in files if name.endswith(".parquet")}
    for name in {"influencers", "reviews"} & set(tables):
        found[name] = set(tables[name].user_id.map(number))
    for name, column in FIGURES.items():
        if name in tables:
            found[name] = by_user(tables[name], column, number)
    if "labels" in tables:
        found["risky"] = set(tables["labels"].query("label == 'risky'").user_id.map(number))
    if "communities" in tables:
        main = tables["communities"].drop_duplicates("user_id")
        found["communities"] = by_user(main, "community", number).fillna("").tolist()
        found["central"] = set(tables["community_summary"].central.explode().dropna().map(number))
    if "neighbours" in tables.get("evidence", []):
        pairs = tables["evidence"].explode("neighbours").dropna(subset="neighbours")
        found["neighbours"] = {
            (number[user], number[other["user_id"]])
            for user, other in zip(pairs.user_id, pairs.neighbours, strict=True)
        }
    if "criteria" in tables:
        rates = tables["criteria"].query("scope == 'user'")
        found["criteria"] = rates.groupby(rates.id.map(number)).per_1000_words.sum()
    if "personality.graphml" in files and "scores" not in tables:
        users = (
            tables["personality_nodes"].query("kind == 'user'").rename(columns={"name": "user_id"})
        )
        for column in {"pagerank", "influential_followers"} & set(users.columns):
            found[column] = by_user(users, column, number).astype(float)
    if "metrics.csv" in files:
        found["metrics"] = result.metrics.filter(regex="^(roc_auc|micro_f1)$").stack()
    return found


def distance(first, second):
    match first:
        case set():
            return len(first ^ second) / max(len(first | second), 1)
        case pd.Series():
            return first.sub(second, fill_value=0).abs().mean() / max(first.abs().mean(), 1e-9)
    return 1 - adjusted_rand_score(first, second)


@pytest.fixture
def check(tmp_path):
    """Runs a job on `tables` with two seeds, and with the ids reversed and the rows shuffled."""

    def compare(job, tables, slack=0.1, **settings):
        ids = pl.Series([f"u{n:03}" for n in range(USERS)])

        def outcome(name, ids, order=0, seed=0):
            given = {
                table: named(rows, ids).sample(fraction=1, shuffle=True, seed=order)
                for table, rows in tied_tables().items()
                if table in tables.split()
            }
            chosen = SETTINGS | {"influence.k": 30, "seed": seed} | settings
            result = job(given, out=tmp_path / name, settings=chosen, direct=True)
            return summarise(result, {user: n for n, user in enumerate(ids)})

        base, renamed = outcome("base", ids), outcome("renamed", ids.reverse(), order=1)
        reseeded = outcome("reseeded", ids, seed=1)
        assert base and base.keys() == renamed.keys()
        for name, values in base.items():
            noise = distance(values, reseeded[name])
            # What no seed changes must stay the same. One other seed only estimates the noise.
            allowed = 1.3 * noise + slack if noise else 1e-5
            assert distance(values, renamed[name]) <= allowed, name
        return base, renamed

    return compare


@pytest.mark.slow
def test_run_and_score(check, tmp_path):
    check(riskweave.run, "posts edges labels")
    models = [(tmp_path / name).rename(tmp_path / f"run-{name}") for name in ("base", "reseeded")]
    (tmp_path / "renamed").rename(tmp_path / "run-renamed")

    def score(data, settings, **options):
        """A model fixes the settings, so another seed means the model that it trained."""
        return riskweave.score(data, model=models[settings["seed"]] / "model", **options)

    base, renamed = check(score, "posts edges")
    assert distance(base["scores"], renamed["scores"]) < 1e-5


@pytest.mark.parametrize(
    ("tables", "settings"),
    [
        ("posts edges labels", {"evaluation": {"methods": ["weave"], "baselines": "none"}}),
        (
            "edges groups",
            {"evaluation": {"shares": [0.5], "edges_removed": [], "methods": ["stack"]}},
        ),
    ],
    ids=["risks", "groups"],
)
def test_evaluate(check, tables, settings):
    check(riskweave.evaluate, tables, slack=0.05, **settings)


def test_label(check):
    check(
        partial(riskweave.label, rule="sentiment", neighbours=True),
        "posts edges",
        **{"label.share": 0.3},
    )


@pytest.mark.parametrize("tables", ["posts", "edges", "interactions", "edges groups"])
def test_communities(check, tables):
    check(riskweave.communities, tables)


@pytest.mark.parametrize("tables", ["posts", "edges labels"])
@pytest.mark.parametrize("method", ["ris", "degree", "pso"])
def test_influence(check, tables, method):
    check(partial(riskweave.influence, method=method), tables, **{"swarm.generations": 2})


def test_context(check):
    check(riskweave.context, "posts edges")
