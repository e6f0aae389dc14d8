import polars as pl
import pytest

from riskweave import InputError
from riskweave.tasks.ingest.synthetic import generate_network, write_network


def test_the_seed_fixes_the_network():
    first, again, other = (generate_network(200, seed) for seed in (3, 3, 4))
    assert all(first[name].equals(again[name]) for name in first)
    assert not first["posts"].equals(other["posts"])


def test_what_is_planted_is_there():
    tables = generate_network(3000, 0)
    truth = tables["truth"].with_columns(
        kind=pl.when("borderline").then(pl.lit("borderline")).otherwise("label")
    )
    posts = tables["posts"].join(truth, on="user_id")
    edges = tables["edges"].join(truth, left_on="source", right_on="user_id")
    edges = edges.join(truth, left_on="target", right_on="user_id", suffix="_target")
    words = dict(
        posts.group_by("kind").agg(pl.col("text").str.contains("circle|idiot|hurt").mean()).rows()
    )
    friends = dict(edges.group_by("kind").agg((pl.col("label_target") == "risky").mean()).rows())
    assert min(words["risky"], words["borderline"]) > 3 * words["safe"]
    assert friends["risky"] > 3 * max(friends["borderline"], friends["safe"])
    assert truth["silent"].any() and not posts["silent"].any()
    assert (edges["community"] == edges["community_target"]).mean() > 0.7
    assert posts.group_by("community").agg(pl.col("lat").std())["lat"].max() < 1


def test_real_data_is_never_overwritten(tmp_path):
    (tmp_path / "posts.parquet").write_text("mine")
    with pytest.raises(InputError, match="other data"):
        write_network(tmp_path, 200, 0)
    assert (tmp_path / "posts.parquet").read_text() == "mine"
