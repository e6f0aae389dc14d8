"""What a crawl makes of a platform's errors, and of a proxy's."""

import re

import pytest
from crawling import assert_whole, crawl, only, texts, users
from platforms import bluesky_label, x_problem

import riskweave

ABOUT_OTHERS = {
    "bluesky": [
        (400, {"error": "AccountTakedown", "message": "Account has been suspended"}),
        (400, {"error": "InvalidRequest", "message": "Could not resolve proxy did: not found"}),
    ],
    "mastodon": [
        (403, {"error": "Your login is currently disabled: suspended"}),
        (404, {"error": "Not Found"}),
    ],
    "x": [
        (403, x_problem("client-forbidden", detail="Your app is suspended")),
        (200, {"errors": [x_problem("resource-not-found", resource_type="user", value="99")]}),
    ],
}
PROXIES = [(403, "<h1>Blocked by policy</h1>"), (404, "Not found"), (410, ""), (200, "Log in")]


def is_search(path):
    return "search" in path or "instance" in path


def test_an_error_about_the_caller_or_from_a_proxy_removes_nobody(world, tmp_path):
    crawl(world, data := tmp_path / "data")
    for answer in ABOUT_OTHERS[world.name] + PROXIES:
        world.intercept = lambda path, answer=answer: None if is_search(path) else answer
        with pytest.raises(riskweave.RiskweaveError):
            crawl(world, data)
        assert_whole(data)


@only("bluesky")
def test_an_error_that_may_be_about_either_side_is_checked(world, tmp_path):
    crawl(world, data := tmp_path / "data")
    world.suspended.add("10")
    errors = {"did:plc:10": "AccountTakedown", "did:plc:11": "BlockedActor"}

    def intercept(path):
        error = next((e for did, e in errors.items() if f"actor={did}" in path), None)
        return error and (400, {"error": error})

    world.intercept = intercept
    crawl(world, data)
    assert users(data) == {"1", "2", "3", "11"}


@only("bluesky")
def test_words_in_a_post_are_no_error(world, tmp_path):
    # The client library rejects so long a label, and so raises an exception for a good page.
    world.write("1", "tea and an ExpiredToken", labels=[bluesky_label("x" * 200)])
    crawl(world, tmp_path / "data")
    assert "tea and an ExpiredToken" in texts(tmp_path / "data")


@only("bluesky", "x")
def test_an_expired_cursor_loses_nothing(world, tmp_path):
    for kind in ("search", "followers", "feed\\?|tweets\\?"):
        later_page = re.compile(f"({kind}).*(cursor|pagination_token)=", re.IGNORECASE)
        world.intercept = lambda path, pattern=later_page: pattern.search(path) and (403, "")
        with pytest.raises(riskweave.InputError, match="status 403"):
            crawl(world, tmp_path / "data")
        world.cursor_age += 1
    world.intercept = lambda path: None
    crawl(world, tmp_path / "data")
    assert_whole(tmp_path / "data")


@only("x")
def test_posts_above_an_expired_token_are_not_paid_for_again(world, tmp_path):
    for _ in range(20):
        world.write("1", "more tea")
    world.on_request = lambda: setattr(world, "cursor_age", len(world.log) // 3)
    crawl(world, tmp_path / "data", followers=0, recent_posts=0)
    assert len(texts(tmp_path / "data")) == 23 and world.served <= 24 + 12


@only("bluesky")
def test_a_search_that_refuses_every_cursor_ends_and_says_so(world, tmp_path):
    refusal = 400, {"error": "InvalidRequest", "message": "Invalid cursor format"}
    world.intercept = lambda path: refusal if "q=tea" in path and "cursor" in path else None
    assert "NOT searched in full: 'tea'" in crawl(world, tmp_path / "data", ["tea", "zebra"])
    assert "NOT" not in crawl(world, tmp_path / "data", ["tea", "zebra"])


def test_a_bad_keyword_is_named_and_the_others_go_on(world, tmp_path):
    refusal = {
        "bluesky": (400, {"error": "InvalidRequest", "message": "too long"}),
        "mastodon": (422, {"error": "too long"}),
        "x": (400, x_problem("invalid-request", errors=[{"message": "too long"}])),
    }[world.name]
    world.intercept = lambda path: refusal if "oolong" in path else None
    notes = crawl(world, tmp_path / "data", ["oolong", "tea"])
    assert "NOT searched in full: 'oolong'" in notes and "too long" in notes
    assert sum("oolong" in path for _, path in world.log) == 1
    assert_whole(tmp_path / "data")
    with pytest.raises(riskweave.InputError, match=r"'oolong'.*too long"):
        crawl(world, tmp_path / "other", ["oolong"])


@only("x")
@pytest.mark.parametrize(
    ("answer", "cause"),
    [((429, x_problem("usage-capped")), "monthly usage cap"), ((402, {}), "no credits")],
)
def test_a_cap_is_named_at_once_and_what_was_paid_for_is_written(world, tmp_path, answer, cause):
    world.faults = [None, None, answer]
    with pytest.raises(riskweave.InputError, match=cause):
        crawl(world, tmp_path / "data")
    assert len(world.log) == 3 and texts(tmp_path / "data") == ["tea time"] * 3


@only("x")
def test_a_page_of_errors_only_is_fetched_again_and_leaves_no_gap(world, tmp_path):
    errors = 200, {"errors": [x_problem("internal-error")]}
    world.faults = [None, errors]
    world.intercept = lambda p: errors if "/10/tweets" in p and "pagination_token" in p else None
    notes = crawl(world, data := tmp_path / "data")
    assert "posts: 1 list(s) NOT read in full" in notes
    assert_whole(data, 19)
    world.intercept = lambda path: None
    crawl(world, data)
    assert_whole(data)


@only("x")
def test_posts_whose_author_is_not_included_are_not_lost(world, tmp_path):
    world.unexpanded = {"1", "4"}
    world.intercept = lambda path: (200, {}) if path.startswith("/2/users?") else None
    with pytest.raises(riskweave.RiskweaveError, match="without their authors"):
        crawl(world, tmp_path / "data")
    world.intercept = lambda path: None
    crawl(world, tmp_path / "data")
    assert_whole(tmp_path / "data")


@only("mastodon")
def test_a_server_without_full_text_search_is_named(world, tmp_path):
    world.full_text = False
    with pytest.raises(riskweave.InputError, match="no full-text search"):
        crawl(world, tmp_path / "data")
    world.write("1", "#चाय")
    assert "no full-text search" in crawl(world, tmp_path / "data", ["tea", "#चाय"])
    assert "#चाय" in texts(tmp_path / "data")
