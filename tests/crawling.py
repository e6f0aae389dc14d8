"""Crawling the servers of `platforms`, and reading the result."""

import polars as pl
import pytest

import riskweave


def only(*names):
    return pytest.mark.parametrize("world", names, indirect=True)


def crawl(world, folder, keywords=("tea",), **settings):
    """The crawl's notes."""
    asked = {"platform": world.name, "keywords": keywords, "server": world.url}
    settings = {f"crawl.{name}": value for name, value in ({"connections": 1} | settings).items()}
    return "\n".join(
        riskweave.crawl(folder, **asked, settings=settings, direct=True).manifest["notes"]
    )


def users(folder):
    return set(tables(folder)["users"]["user_id"])


def texts(folder):
    return tables(folder)["posts"]["text"].to_list()


def tables(folder):
    number = pl.col("^(user_id|source|target)$").str.extract(r"(\d+)(?:@.*)?$")
    return {
        name: pl.read_parquet(folder / f"{name}.parquet").with_columns(number)
        for name in ("users", "posts", "edges")
    }


def assert_whole(folder, posts=20):
    found = tables(folder)
    assert (
        set(found["users"]["user_id"])
        == set(found["posts"]["user_id"])
        == {"1", "2", "3", "10", "11"}
    )
    assert len(found["posts"]) == posts
    assert sorted(found["edges"].select("source", "target").rows()) == [
        ("1", "2"),
        ("10", "1"),
        ("10", "2"),
        ("11", "1"),
        ("11", "2"),
    ]
