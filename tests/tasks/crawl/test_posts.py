"""Each platform's ways of naming, ordering and editing posts."""

from datetime import UTC, datetime, timedelta

import lookalikes as like
import polars as pl
import pytest
from crawling import crawl, only, texts

from riskweave.tasks.ingest.exports import bluesky, mastodon, x_v1, x_v2

POST = like.Post("5", "1", "tea", datetime(2024, 1, 1, 12, tzinfo=UTC))


def rows(items, table):
    return [row for name, row in items if name == table]


@only("x")
def test_an_edited_post_is_one_post(world, tmp_path):
    first = world.write("1", "tae", entities={"mentions": [{"id": "3"}]})
    crawl(world, data := tmp_path / "data")
    world.posts.remove(first)
    second = world.write("1", "tea, edited", after=timedelta(hours=2))
    world.fields[second.id]["edit_history_post_ids"] = [first.id, second.id]
    assert "posts: 0 new" in crawl(world, data)
    assert "tae" not in texts(data) and texts(data).count("tea, edited") == 1
    assert set(pl.read_parquet(data / "edges.parquet")["kind"]) == {"follow"}


def test_every_version_of_an_exported_post_has_the_first_id():
    v2 = like.x_post(POST) | {"edit_history_tweet_ids": ["4", "5"]}
    v1 = like.x_status(POST) | {"edit_history": {"initial_tweet_id": "4"}}
    assert [row["post_id"] for row in rows([*x_v2.read(v2), *x_v1.read(v1)], "posts")] == ["4", "4"]


def test_an_exported_repost_names_an_author_that_was_not_expanded():
    repost = like.x_post(POST._replace(id="6", user="2")) | {
        "referenced_tweets": [{"type": "retweeted", "id": "5"}],
        "entities": {"mentions": [{"id": "1", "username": "n1"}]},
    }
    page = {"data": [repost], "includes": {"tweets": [like.x_post(POST)]}}
    assert rows(x_v2.read(page), "posts")[0]["text"] == "RT @n1: tea"


@only("mastodon")
def test_a_search_loses_no_post_of_a_busy_second(world, tmp_path):
    for number in range(17):
        world.write("1", f"rush {number}", after=timedelta(milliseconds=130))
    crawl(world, tmp_path / "data", ["rush"], followers=0, recent_posts=0)
    assert len(texts(tmp_path / "data")) == world.served == 17


@only("mastodon")
def test_local_handles_have_the_servers_domain_not_its_host(world, tmp_path):
    world.domain = "example.org"
    world.fields["2"] = {"acct": "n2@elsewhere.example", "url": "https://web.elsewhere.example/@n2"}
    world.write("1", "hello", mentions=[like.mastodon_user("3")])
    crawl(world, data := tmp_path / "data", followers=0)
    found = pl.read_parquet(data / "users.parquet")["user_id"].to_list()
    assert found == ["n1@example.org", "n2@elsewhere.example", "n3@example.org"]
    assert pl.read_parquet(data / "edges.parquet")["target"].to_list() == ["n3@example.org"]


@pytest.mark.parametrize("wrap", [lambda s: {"state": "accepted", "quoted_status": s}, lambda s: s])
def test_mastodon_quotes_and_hidden_counts(wrap):
    quote = wrap(like.mastodon_post(POST._replace(user="2")))
    items = list(mastodon.read(like.mastodon_post(POST, followers_count=-1) | {"quote": quote}))
    assert [(e["target"], e["kind"]) for e in rows(items, "edges")] == [
        ("n2@social.example", "quote")
    ]
    assert rows(items, "users")[0]["followers"] is None
    pending = like.mastodon_post(POST) | {"quote": {"state": "pending", "quoted_status": None}}
    assert not rows(mastodon.read(pending), "edges")


@only("bluesky")
def test_a_recrawl_follows_the_order_of_the_feed_not_of_indexing(world, tmp_path):
    world.write("10", "indexed late", indexedAt="2018-06-01T00:00:00.000Z")
    crawl(world, data := tmp_path / "data")
    for number in range(5):
        post = world.write("10", f"new {number}")
        local = f"{post.time - timedelta(hours=9):%Y-%m-%dT%H:%M:%S}-09:00"
        world.fields[post.id]["record"] = like.bluesky_post(post)["record"] | {"createdAt": local}
    assert "posts: 5 new" in crawl(world, data)


@pytest.mark.parametrize(
    ("created", "is_used"),
    [
        ("2024-01-01T20:00:00+09:00", True),
        ("2024-01-01T08:00:00-05:00", False),
        ("1970-01-01T00:00:00Z", False),
        ("2023 or so", False),
    ],
)
def test_bluesky_times_are_compared_as_times(created, is_used):
    view = like.bluesky_post(POST)
    view["record"]["createdAt"] = created
    (post,) = rows(bluesky.read(view), "posts")
    assert post["created_at"] == (created if is_used else view["indexedAt"])


@pytest.mark.parametrize(
    ("kind", "quotes"), [("feed.post", 1), ("feed.generator", 0), ("graph.list", 0)]
)
def test_only_an_embedded_post_is_a_quote(kind, quotes):
    view = like.bluesky_post(POST)
    view["record"]["embed"] = {"record": {"uri": f"at://did:plc:2/app.bsky.{kind}/x"}}
    assert len(rows(bluesky.read(view), "edges")) == quotes
