import os
import sqlite3
import subprocess
from contextlib import closing

import platforms
import pytest
from crawling import assert_whole, crawl, only, tables, texts, users

import riskweave


def test_a_crawl_outlasts_faults_and_a_later_one_fetches_only_what_is_new(world, tmp_path):
    world.faults = [429, "empty", 503, 500, None, None, "empty"]
    crawl(world, data := tmp_path / "data")
    assert_whole(data)
    assert world.log[1][0] >= world.free_at
    assert not [path for _, path in world.log if "13" in path.partition("?")[0] or "%3A13" in path]
    assert riskweave.check(data)["users"] == 5

    world.log.clear()
    world.write("10", "late")
    notes = riskweave.crawl(data, direct=True).manifest["notes"]
    assert [note.split(" from")[0] for note in notes[:3]] == [
        "search: 0 new",
        "followers: 0 new",
        "posts: 1 new",
    ]
    assert len(world.log) <= 1 + 3 + 5 + 1
    assert_whole(data, 21)

    world.gone.add("3")
    crawl(world, data)
    assert "3" not in tables(data)["posts"]["user_id"]
    assert not [
        p for p in tmp_path.rglob("*") if p.is_file() and platforms.TOKEN.encode() in p.read_bytes()
    ]


def test_the_caps_hold_and_can_be_set_back_to_their_defaults(world, tmp_path):
    crawl(world, tmp_path / "a", followers=1, recent_posts=2)
    found = tables(tmp_path / "a")
    assert (
        set(found["users"]["user_id"]) == {"1", "2", "3", "10"} and len(found["posts"]) == 4 * 2 + 3
    )
    riskweave.crawl(tmp_path / "a", direct=True)
    assert len(texts(tmp_path / "a")) == 4 * 2 + 3
    crawl(world, tmp_path / "a", followers=1000, recent_posts=20)
    assert_whole(tmp_path / "a")
    crawl(world, tmp_path / "a", connections=5)
    assert users(tmp_path / "a") == {"1", "2", "3"}


def test_an_expired_token_is_renewed_or_named_and_nothing_is_lost(world, tmp_path):
    world.faults = [None, None, None, "expired"]
    if world.name != "bluesky":
        with pytest.raises(riskweave.InputError, match="refuses the credentials") as error:
            crawl(world, tmp_path / "data")
        assert (
            platforms.TOKEN not in str(error.value) + (tmp_path / "data" / "run.json").read_text()
        )
    crawl(world, tmp_path / "data")
    assert_whole(tmp_path / "data")
    assert len(world.log) == len({path for _, path in world.log}) + 1


@only("mastodon")
def test_a_killed_crawl_resumes_where_it_was(world, program, tmp_path):
    asked = [
        "--platform",
        world.name,
        "--keyword",
        "tea",
        "--server",
        world.url,
        "--set",
        "crawl.connections=1",
    ]
    command = [program, "crawl", tmp_path / "data", *asked, "--budget", "700", "--direct"]
    process = subprocess.Popen(command, env=os.environ, stderr=subprocess.PIPE, text=True)
    world.on_request = lambda: len(world.log) == 9 and process.kill()
    assert "more than 700 posts and accounts" in process.communicate(timeout=60)[1]
    assert process.returncode == -9
    crawl(world, tmp_path / "data")
    assert_whole(tmp_path / "data")
    assert len(world.log) == len({path for _, path in world.log}) + 1


def test_a_forgotten_user_leaves_the_crawl_and_never_returns(world, tmp_path):
    world.write("2", "tea, the unmistakable")
    crawl(world, data := tmp_path / "data")
    handle = "n2.example" if world.name == "bluesky" else "n2"
    assert b"unmistakable" in (data / "crawl.sqlite").read_bytes()
    riskweave.forget(f"@{handle}")
    for _ in range(2):
        assert b"unmistakable" not in (data / "crawl.sqlite").read_bytes()
        found = tables(data)
        assert (
            "2" not in found["users"]["user_id"]
            and not found["posts"]["text"].str.contains(f"@{handle}").any()
        )
        world.write("2", "tea, the unmistakable again")
        crawl(world, data)


@only("x")
def test_mistakes_are_named_and_harm_no_data(world, tmp_path, monkeypatch):
    (tmp_path / "posts.csv").write_text("user_id,text\na,mine")
    with pytest.raises(riskweave.InputError, match="not from a crawl"):
        crawl(world, tmp_path)
    with pytest.raises(riskweave.InputError, match="https"):
        riskweave.crawl(
            tmp_path / "a",
            platform="x",
            keywords="tea",
            server="http://social.example",
            direct=True,
        )
    world.faults = [503] * 7
    with pytest.raises(riskweave.RiskweaveError, match="status 503"):
        crawl(world, tmp_path / "a")
    with closing(sqlite3.connect(tmp_path / "a" / "crawl.sqlite")) as journal:
        journal.execute("pragma user_version = 2")
    with pytest.raises(riskweave.InputError, match="format version 2"):
        crawl(world, tmp_path / "a")
    monkeypatch.delenv("X_BEARER_TOKEN")
    with pytest.raises(riskweave.InputError, match="X_BEARER_TOKEN"):
        crawl(world, tmp_path / "b")
