"""The starter model beside Detoxify, and on corpora that it was not trained on.

The corpora are read from the folder `corpora` beside that of the datasets.
"""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from joblib import Memory
from scipy.special import logsumexp
from sklearn.metrics import roc_auc_score

import riskweave
from riskweave.tasks.fusion.flags import STARTER_THRESHOLD
from riskweave.tasks.starter.scoring import score_quickly
from riskweave.tasks.starter.training.augment import disguise

SETS = ["reddit_misogyny", "stormfront", "github_derailment"]
_AUTHORS, _POSTS, _TIMED = 1200, 8, 150
# Detoxify takes a quarter of an hour, and its scores never change.
_KEPT = Memory(Path(__file__).parents[1] / "build" / "benchmarks", verbose=0)


@cache
def _load_detoxify():
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name = "unitary/toxic-bert"
    return AutoTokenizer.from_pretrained(name), AutoModelForSequenceClassification.from_pretrained(
        name
    )


def detoxify(texts: list[str]) -> np.ndarray:
    """Its logit for toxicity, in batches of similar length."""
    import torch

    (tokenizer, network), order = _load_detoxify(), np.argsort(list(map(len, texts)))
    logits = np.empty(len(texts))
    for rows in np.array_split(order, len(order) // 8 + 1):
        batch = tokenizer(
            [texts[r] for r in rows], padding=True, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            logits[rows] = network(**batch).logits[:, 0].numpy()
    return logits


remembered_detoxify = _KEPT.cache(detoxify)


def sample(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    labels = pl.read_parquet(folder / "labels.parquet").sort("user_id").sample(_AUTHORS, seed=0)
    posts = pl.read_parquet(folder / "posts.parquet").select("user_id", "text")
    posts = posts.join(labels, "user_id", "semi", maintain_order="left")
    return posts.group_by("user_id", maintain_order=True).head(_POSTS), labels


def _rate(score, texts) -> float:
    score(texts[:8])
    started = time.perf_counter()
    score(texts)
    return len(texts) / (time.perf_counter() - started)


def accounts(data: Path, work: Path):
    import torch

    torch.set_num_threads(os.cpu_count())
    yield [
        "no labels",
        "ROC AUC",
        "Detoxify's",
        "error ratio",
        "posts/s",
        "Detoxify's",
        "the fast model's",
    ]
    errors = []
    for name in SETS:
        posts, labels = sample(data / name)
        texts, scored = posts["text"], riskweave.score(posts, out=work / name, direct=True).scores
        by_user = (
            posts.with_columns(z=remembered_detoxify(texts.to_list())).group_by("user_id").agg("z")
        )
        both = labels.join(pl.from_pandas(scored[["user_id", "risk"]]), "user_id").join(
            by_user, "user_id"
        )
        pooled = both["risk"], [logsumexp(z) for z in both["z"]]
        aucs = [roc_auc_score(both["label"] == "risky", risk) for risk in pooled]
        errors.append(1 - np.array(aucs))
        rates = (
            _rate(riskweave.score_texts, texts),
            _rate(detoxify, texts.sample(_TIMED, seed=0).to_list()),
            _rate(lambda given: score_quickly(given, None), pl.concat([texts] * 20)),
        )
        ratio = f"{errors[-1][0] / errors[-1][1]:.2f}"
        yield [name, *(f"{auc:.3f}" for auc in aucs), ratio, *(f"{rate:,.0f}" for rate in rates)]
    ours, theirs = np.mean(errors, axis=0)
    yield ["mean", f"{1 - ours:.3f}", f"{1 - theirs:.3f}", f"{ours / theirs:.2f}", "", "", ""]


def hatecheck(data: Path, work: Path):
    """The shares flagged are at the cut that catches 70% of all its hate."""
    suite = pl.read_parquet(data.parent / "corpora" / "hatecheck.parquet")
    risk, hateful = (
        riskweave.score_texts(suite["text"]).risk.to_numpy(),
        suite["harmful"].to_numpy(),
    )
    suite = suite.with_columns(risk=risk, flagged=risk >= np.quantile(risk[hateful], 0.3))
    yield [
        "target",
        "ROC AUC",
        "hate caught",
        "harmless identity sentences flagged",
        "counter-speech flagged",
    ]
    for target in [None, *suite["target"].drop_nulls().unique().sort()]:
        own = suite.filter(target=target) if target else suite
        kinds = (
            pl.col("harmful"),
            *(pl.col("functionality").str.starts_with(k) for k in ("ident_", "counter_")),
        )
        if own["harmful"].n_unique() == 2:
            shares = (f"{own.filter(kind)['flagged'].mean():.0%}" for kind in kinds)
            yield [target or "all", f"{roc_auc_score(own['harmful'], own['risk']):.3f}", *shares]


def corpora(data: Path, work: Path):
    def read(name: str, **only: str) -> pl.DataFrame:
        posts = pl.read_parquet(data.parent / "corpora" / f"{name}.parquet")
        return (
            (posts.filter(**only) if only else posts)
            .sample(fraction=1, shuffle=True, seed=0)
            .head(2500)
        )

    surge = read("surge_toxicity")
    tests = {
        "surge_toxicity (English)": surge,
        "the same, with words disguised": disguise(surge, 1, 0),
        "davidson (English tweets)": read("davidson"),
        "wikipedia_multilingual, Italian": read("wikipedia_multilingual", language="it"),
    }
    yield ["posts", "ROC AUC", "harmful ones flagged", "harmless ones flagged"]
    for name, posts in tests.items():
        risk, y = riskweave.score_texts(posts["text"]).risk.to_numpy(), posts["harmful"].to_numpy()
        flagged = risk >= STARTER_THRESHOLD
        yield [
            name,
            f"{roc_auc_score(y, risk):.3f}",
            f"{flagged[y].mean():.0%}",
            f"{flagged[~y].mean():.0%}",
        ]
