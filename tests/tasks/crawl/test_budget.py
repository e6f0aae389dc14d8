"""How much a crawl fetches, as counted by the server."""

from datetime import timedelta

import pytest
from crawling import assert_whole, crawl, only, tables, texts

import riskweave


def test_a_crawl_stops_at_its_budget_and_goes_on_from_there(world, tmp_path):
    budget = {"x": 55}.get(world.name, 20)
    for attempt in range(6):  # noqa: B007
        world.served = 0
        notes = crawl(world, tmp_path / "data", budget=budget)
        assert 0 < world.served <= budget and texts(tmp_path / "data")
        if "NOT complete" not in notes:
            break
        assert f"after {world.served} posts and accounts" in notes
    assert_whole(tmp_path / "data")
    assert attempt > 0


@only("x")
def test_the_default_budget_is_small_and_a_larger_one_is_not_inherited(world, tmp_path):
    crawl(world, data := tmp_path / "data", budget=10**6, followers=0)
    world.page_size, world.served = 1000, 0
    for author in "123":
        world.followers[author] = [f"{author}{number:04}" for number in range(1000)]
    assert "NOT complete" in crawl(world, data, followers=1000)
    assert 1900 < world.served <= 2000


@only("x")
def test_a_budget_below_the_smallest_page_is_refused(world, tmp_path):
    with pytest.raises(riskweave.InputError, match="smallest page"):
        crawl(world, tmp_path / "data", budget=9)
    assert not world.log


def test_a_recrawl_does_not_pay_for_full_pages_again(world, tmp_path):
    world.page_size = 100
    world.followers["1"] = [str(number) for number in range(100, 130)]
    for _ in range(15):
        world.write("1", "more tea")
    crawl(world, data := tmp_path / "data", ["more"], connections=0, followers=30)
    # The newest follower has left, three have come, and there is a new post.
    world.followers["1"][:1] = ["200", "201", "202"]
    world.write("1", "more, at last")
    world.served = 0
    notes = crawl(world, data, ["more"], connections=1)
    assert "search: 1 new" in notes and "followers: 3 new" in notes
    assert world.served <= 24


@only("x")
def test_a_search_goes_on_after_more_than_a_week(world, tmp_path):
    crawl(world, tmp_path / "data")
    world.write("5", "tea again", after=timedelta(days=8))
    crawl(world, tmp_path / "data")
    assert "5" in tables(tmp_path / "data")["users"]["user_id"]
