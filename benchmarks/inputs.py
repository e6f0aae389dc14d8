"""Datasets for the benchmarks, as the stages take them."""

from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from riskweave.tasks.influence.network import CascadeParams, build_cascades
from riskweave.tasks.ingest.discover import find_sources
from riskweave.tasks.ingest.lookup import positions
from riskweave.tasks.ingest.schema import DataParams
from riskweave.tasks.ingest.synthetic import write_network
from riskweave.tasks.ingest.tables import read_table
from riskweave.tasks.ingest.users import index_users
from riskweave.tasks.text.stems import TextParams, stem_tokens
from riskweave.tasks.text.tokenise import tokenise_posts
from riskweave.tasks.topology.social import build_social_graph, count_edges, weigh_ties

GENERATED = {
    "generated": {"users": 2000},
    "20k": {"users": 20_000},
    "100k": {"users": 100_000},
    "500k": {"users": 500_000},
    "1m": {"users": 1_000_000},
    "10m": {"users": 10_000_000},
    "skewed": {"users": 500_000},
    "long": {"users": 3000, "posts_per_user": 7_700_000 / 3000},
}


def locate(name: str, data: Path, work: Path) -> Path:
    if name not in GENERATED:
        return data / name
    if not (work / name).exists():
        write_network(work / name, seed=11, **GENERATED[name])
        if name == "skewed":
            _skew(work / name)
    return work / name


def _skew(folder: Path) -> None:
    """A hub that all 500,000 follow, one user with 100,000 more posts, and one place for all."""
    posts, edges = (pl.read_parquet(folder / f"{name}.parquet") for name in ("posts", "edges"))
    hub = edges.select(pl.col("source").unique(), target=pl.lit("hub"))
    keen = posts.head(100_000).with_columns(
        user_id=pl.lit(posts["user_id"][0]), post_id="more" + pl.col("post_id")
    )
    pl.concat([edges, hub]).write_parquet(folder / "edges.parquet")
    pl.concat([posts, keen]).with_columns(lat=52.5, lon=13.4).write_parquet(
        folder / "posts.parquet"
    )


class Dataset:
    def __init__(self, folder: Path) -> None:
        files = find_sources(folder, DataParams()).tables
        self.tables = {n: read_table(paths, n, DataParams()).value for n, paths in files.items()}
        self.users = index_users(self.tables)

    @cached_property
    def stems(self):
        return stem_tokens(tokenise_posts(self.tables["posts"]), TextParams())

    @cached_property
    def graph(self):
        return build_social_graph(weigh_ties(count_edges(self.tables["edges"], self.users), False))

    @cached_property
    def cascades(self):
        params = CascadeParams(undirected=True, weighted=False)
        return build_cascades(
            {"social": count_edges(self.tables["edges"], self.users)}, params
        ).value

    @cached_property
    def labels(self) -> np.ndarray:
        labels, rows = np.full(len(self.users), -1), self.tables["labels"]
        labels[positions(rows["user_id"], self.users)] = rows["label"].cast(pl.Int8)
        return labels

    def split(self, present: np.ndarray, seed: int = 0) -> list[np.ndarray]:
        """Labelled users to train on, and three in ten to test on."""
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(present & (self.labels >= 0)))
        return np.split(rows, [int(0.7 * len(rows))])

    def auc_of_vectors(self, vectors: np.ndarray) -> str:
        from sklearn.linear_model import LogisticRegressionCV
        from sklearn.preprocessing import normalize, scale

        train, test = self.split(np.abs(vectors).sum(axis=1) > 0)
        x = scale(normalize(vectors))
        model = LogisticRegressionCV(Cs=[0.001, 0.01, 0.1], cv=3, scoring="roc_auc")
        return self.auc(test, model.fit(x[train], self.labels[train]).decision_function(x[test]))

    def auc(self, test: np.ndarray, scores: np.ndarray) -> str:
        from sklearn.metrics import roc_auc_score

        return f"AUC {roc_auc_score(self.labels[test], scores):.3f}"
