"""Scoring a dataset that has changed, against scoring it from nothing."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import riskweave
from riskweave.artifacts import ledger
from riskweave.artifacts.data import PostVectors, ViewScores
from riskweave.artifacts.store import Store
from riskweave.flows.detect import score
from riskweave.flows.jobs.decorator import wiring_of
from riskweave.flows.jobs.perform import perform
from riskweave.flows.jobs.requests import Request, prepare
from riskweave.tasks.caching import Run
from riskweave.tasks.caching.keys import cache_key
from riskweave.tasks.caching.replay import ReadThrough, Replay
from riskweave.tasks.ingest.lookup import positions
from riskweave.tasks.inputs.increments import find_changes, hash_users, update_users
from riskweave.tasks.text.tokenise import tokenise_part

WORDS = st.lists(st.sampled_from(["ash", "elm", "oak", "yew"]), min_size=1, max_size=2)
TIMELINES = st.dictionaries(st.sampled_from("abcde"), st.lists(WORDS.map(" ".join), max_size=2))


def per_user_results(posts, users):
    """One result of each shape that a task for a part can have."""
    author, size = positions(posts["user_id"], users), posts["text"].hash().to_numpy() % 97
    return [
        tokenise_part(posts),
        posts.select("text"),
        posts.group_by("user_id", maintain_order=True).agg("text"),
        ViewScores(None, np.bincount(author, size, len(users))[:, None].astype(float)),
        PostVectors(size[:, None], author.astype(np.int64), size, len(users)),
    ]


def plain(result):
    if isinstance(result, pl.DataFrame):
        return result.rows()
    return [np.asarray(field).tolist() for field in vars(result).values()]


@given(TIMELINES, TIMELINES, st.sets(st.sampled_from("abcde")))
def test_updated_results_equal_those_from_nothing(before, edits, gone):
    def dataset(timelines):
        timelines = dict(sorted((timelines | {"z": ["fir"]}).items()))
        rows = [(user, text) for user, texts in timelines.items() for text in texts]
        posts = pl.DataFrame(rows, ["user_id", "text"], orient="row")
        return posts, pl.Series("user_id", list(timelines))

    after = {user: texts for user, texts in (before | edits).items() if user not in gone}
    old, new = dataset(before), dataset(after)
    posts, changed, plan = find_changes(new[0], hash_users(*old), hash_users(*new))
    differing = sorted(user for user in after if after[user] != before.get(user))
    assert changed.to_list() == (differing or [new[1][0]])
    results = (per_user_results(*given) for given in (old, (posts, changed), new))
    for earlier, part, expected in zip(*results, strict=True):
        assert plain(update_users(earlier, [part], plan)) == plain(expected)


class Counting(ReadThrough):
    tokenised = 0

    def _produce(self, call, record, upstream):
        self.keys.add(key := cache_key(call.function, call.arguments))
        if call.name.startswith("tokenise_part") and not self.store.recall(key):
            self.tokenised += len(self.store.get(call.arguments[0]))
        return super()._produce(call, record, upstream)


@dataclass
class Scorer:
    folder: object
    model: object = None

    def __call__(self, run, out, **settings):
        paths = str(self.folder), str(self.folder.with_name(out))
        model = self.model and str(self.model)
        request = Request("score", *paths, [{"part_mb": 0.06} | settings], ".", model)
        perform(wiring_of(score), prepare(request), run, ledger.new_entry(request=vars(request)))
        names = ("scores", "evidence", "post_scores")
        return [pl.read_parquet(f"{paths[1]}/{name}.parquet") for name in names]

    def count_tokenised(self, **settings):
        """Score from the store, and check that against scoring from nothing."""
        run = Counting(Store.chosen())
        for pair in zip(
            self(run, "out", **settings), self(Run(), "fresh", **settings), strict=True
        ):
            assert_frame_equal(*pair, check_exact=True)
        return run.tokenised


@pytest.fixture
def folder(tables, tmp_path, home):
    (folder := tmp_path / "data").mkdir()
    for name in ("posts", "edges"):
        tables[name].write_parquet(folder / f"{name}.parquet")
    return folder


@pytest.mark.slow
def test_only_changed_users_are_scored_again(tables, quick, folder, tmp_path, rng):
    model = riskweave.run(tables, tmp_path / "trained", settings=quick, direct=True).model
    scorer, posts = Scorer(folder, model), tables["posts"]
    assert scorer.count_tokenised() == len(posts)
    for day in range(2):
        added, edited, deleted = (posts[rng.integers(len(posts), size=4)] for _ in range(3))
        added = added.with_columns(pl.col("post_id") + f"+{day}")
        new = added.with_columns(pl.col("user_id", "post_id") + "new")
        written = pl.concat([added, new, edited]).with_columns(text=pl.lit(f"useless clown {day}"))
        posts = posts.join(pl.concat([edited, deleted]), "post_id", "anti").vstack(written.unique())
        posts.write_parquet(folder / "posts.parquet")
        touched = pl.concat([written, deleted])["user_id"].implode()
        assert scorer.count_tokenised() == posts["user_id"].is_in(touched).sum()
    assert len(scorer(Replay(Store.chosen()), "out")[2]) == len(posts)


@pytest.mark.slow
def test_no_result_is_kept_past_a_change_of_settings_or_a_forgotten_user(tables, folder):
    def stored():
        store = Store.chosen()
        refs = (store.recall(key) for key in store.listing("results"))
        return "".join(repr(store.get(a)) for ref in refs if ref for a in ref.artifacts())

    scorer, posts = Scorer(folder), tables["posts"]
    leaver = posts.head(1).with_columns(user_id=pl.lit("0leaver"), post_id=pl.lit("last"))
    posts.vstack(leaver).write_parquet(folder / "posts.parquet")
    scorer(Counting(Store.chosen()), "out")
    posts.write_parquet(folder / "posts.parquet")
    assert scorer.count_tokenised() < 50
    scorer.count_tokenised(starter={"harmless_below": 0.9})
    assert "0leaver" in stored()
    riskweave.forget("0leaver", datasets=[folder])
    assert "0leaver" not in stored() and "synthetic" in stored()
