"""A few edges or posts do not displace a graph that covers more users."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import riskweave

USERS = np.arange(240)
TOPIC = USERS % 3
NAMES = pl.Series([f"u{n:03}" for n in USERS])
_WORDS = np.random.default_rng(0).integers(12, size=(len(USERS), 5))
POSTS = pl.DataFrame(
    {
        "user_id": NAMES,
        "text": [" ".join(f"t{t}w{w}" for w in own) for t, own in zip(TOPIC, _WORDS, strict=True)],
    }
)


def edges_among(count):
    """Each of the first `count` users follows the next three of their topic."""
    pairs = [(u, v) for u in range(count) for v in range(u + 3, min(u + 10, count), 3)]
    return pl.DataFrame(
        [(NAMES[u], NAMES[v]) for u, v in pairs], ["source", "target"], orient="row"
    )


def agreement(result):
    found = result.table("communities").drop_duplicates("user_id").sort_values("user_id")
    return adjusted_rand_score(TOPIC, found.community.fillna(""))


@pytest.mark.parametrize("method", ["louvain", "stack", "cnn"])
def test_one_mention_leaves_the_communities_of_the_words(method, tmp_path):
    data = {"posts": pl.concat([POSTS, pl.DataFrame({"user_id": ["u000"], "text": ["@u003"]})])}
    if method != "louvain":
        data["groups"] = pl.DataFrame({"user_id": NAMES, "group": TOPIC})[30:90]
    result = riskweave.communities(data, tmp_path, method=method, direct=True)
    assert agreement(result) > 0.95
    assert result.table("community_summary").central.map(len).min() == 5
    first = "relevant paths" if method == "cnn" else "edges"
    note = f"communities are based on {first} (2 of 240 users), then shared words (238 more)"
    assert note in result.manifest["notes"]


def test_one_edge_and_two_posts_leave_the_communities_of_the_objects(tmp_path):
    shared = pl.DataFrame({"user_id": NAMES, "object_id": TOPIC})
    data = {"interactions": shared, "edges": edges_among(4), "posts": POSTS[[1, 4]]}
    data["posts"] = data["posts"].with_columns(text=pl.lit("tea"))
    assert agreement(riskweave.communities(data, tmp_path, direct=True)) > 0.95


def test_spread_moves_from_words_to_edges_without_a_jump(tmp_path):
    def influence(count, graph=None):
        data = {"posts": POSTS} | ({"edges": edges_among(count)} if count else {})
        settings = {"influence.simulations": 2000, "cascade.graph": graph}
        out = tmp_path / f"{count}-{graph}"
        result = riskweave.influence(data, out, k=6, settings=settings, direct=True)
        return result.table("influencers").spread.iloc[-1], result.manifest

    (words, _), (nearly_words, manifest) = influence(0), influence(4)
    assert nearly_words == pytest.approx(words, rel=0.1) and influence(4, "social")[0] == 7
    note = "influencers are based on edges (2 of 240 users), then shared words (238 more)"
    assert note in manifest["notes"]
    assert influence(238)[0] == pytest.approx(influence(238, "social")[0], rel=0.03)
    edges, manifest = influence(240)
    assert edges == influence(240, "social")[0] and influence(240, "words")[0] == words
    assert "build_word_graph" not in [stage["name"] for stage in manifest["stages"]]
