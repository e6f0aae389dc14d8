"""Coordination beside the Coordination Network Toolkit, and on rings planted among real posts."""

import contextlib
import io
import os
import sqlite3
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from inputs import Dataset

import riskweave
from riskweave.tasks.coordination.pairs import find_all_pairs
from riskweave.tasks.coordination.params import CoordinationParams
from riskweave.tasks.text.tokenise import tokenise_posts

# Accounts in a ring, texts, the chance that a member takes part, the share of words changed.
PLANTINGS = [
    (6, 5, 0.8, 0.1),
    (5, 4, 0.75, 0.1),
    (8, 3, 0.8, 0.15),
    (4, 6, 0.7, 0.15),
    (10, 5, 0.6, 0.2),
]


def toolkit(data: Path, work: Path):
    """Both sides start from a table in memory. Ours finds every kind, and the toolkit one."""
    from coordination_network_toolkit import compute_networks as peer
    from coordination_network_toolkit.preprocess import preprocess_data
    from coordination_network_toolkit.similarity import MinDocSizeSimilarity

    yield [
        "all pairs at 60 s",
        "seconds",
        "pairs",
        "the toolkit's seconds",
        "its pairs",
        "pairs in common",
    ]
    for name, kinds, network in (
        ("russian_retweets", ["object"], "co_retweet"),
        ("pheme", ["text", "similar"], "co_similar_tweet"),
    ):
        given, params = Dataset(data / name), CoordinationParams(similarity=0.9)
        posts, shares = given.tables.get("posts"), given.tables.get("interactions")
        for _ in range(2):
            started = time.perf_counter()
            tokens = None if posts is None else tokenise_posts(posts)
            ours = find_all_pairs(posts, tokens, shares, given.users, params)
            seconds = time.perf_counter() - started
        ours = set(ours.filter(pl.col("kind").is_in(kinds))["source", "target"].rows())

        what = (
            (pl.col("object_id"), pl.lit(""))
            if posts is None
            else (
                pl.when(pl.col("text").str.contains("(?i)^rt @")).then(pl.lit("x")),
                pl.col("text"),
            )
        )
        rows = (
            (shares if posts is None else posts)
            .select("user_id", pl.col("created_at").dt.epoch("s"), repost=what[0], text=what[1])
            .rows()
        )
        messages = [
            (at, user, user, repost, None, text, second, [])
            for at, (user, second, repost, text) in enumerate(rows)
        ]
        (database := work / f"{name}.db").unlink(missing_ok=True)
        started, cores = time.perf_counter(), os.cpu_count()
        with contextlib.redirect_stdout(io.StringIO()):
            preprocess_data(str(database), messages)
            if posts is None:
                peer.compute_co_retweet_parallel(str(database), 60, cores)
            else:
                peer.compute_co_similar_tweet(
                    str(database), 60, cores, similarity_function=MinDocSizeSimilarity(1)
                )
        elapsed = time.perf_counter() - started
        query = f"select user_1, user_2 from {network}_network where user_1 < user_2"
        theirs = set(sqlite3.connect(database).execute(query))
        counts = (f"{len(pairs):,}" for pairs in (ours, theirs, ours & theirs))
        yield [
            f"{name}, {' or '.join(kinds)}",
            f"{seconds:.2f}",
            next(counts),
            f"{elapsed:.1f}",
            *counts,
        ]


def planted(data: Path, work: Path):
    posts = pl.read_parquet(data / "pheme" / "posts.parquet")
    yield [
        "ten rings of",
        "planted accounts found",
        "others in a ring",
        "in a ring with the authors shuffled",
    ]
    for seed, planting in enumerate(PLANTINGS):
        both, members = plant(posts, *planting, np.random.default_rng(seed))
        shuffled = both.with_columns(pl.col("user_id").shuffle(seed))
        found, false = (
            set(riskweave.coordination(t, work / "rings", direct=True).table("rings").user_id)
            for t in (both, shuffled)
        )
        others = len(found - members) / (posts["user_id"].n_unique() - len(members))
        about = "{} accounts and {} texts; {:.0%} take part, {:.0%} of words changed".format(
            *planting
        )
        yield [about, f"{len(found & members) / len(members):.0%}", f"{others:.3%}", len(false)]


def plant(posts: pl.DataFrame, size: int, texts: int, share: float, changed: float, rng):
    """Real accounts post reworded real texts, within a minute after some real post."""
    users = rng.permutation(posts["user_id"].unique().sort().to_numpy())[: 10 * size].reshape(
        10, size
    )
    words = posts["text"].str.replace_all(r"[@#]\w+|http\S+", "").str.extract_all(r"\S+")
    long, rows = words.filter(words.list.len() >= 10), []
    for ring in np.repeat(users, texts, axis=0):
        text, start = (
            long[int(rng.integers(len(long)))].to_list(),
            posts["created_at"][int(rng.integers(len(posts)))],
        )
        for user in ring[rng.random(size) < share]:
            own = [
                long[int(rng.integers(len(long)))][3] if rng.random() < changed / 2 else w
                for w in text
                if rng.random() >= changed / 2
            ]
            rows.append(
                (
                    user,
                    " ".join(own),
                    start + timedelta(seconds=int(rng.integers(60))),
                    f"planted{len(rows)}",
                )
            )
    more = pl.DataFrame(
        rows, posts.select("user_id", "text", "created_at", "post_id").schema, orient="row"
    )
    return pl.concat([posts, more], how="diagonal"), set(more["user_id"])
