"""Pairs against brute force, and rings against what was planted."""

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import combinations
from unittest.mock import patch

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskweave
from riskweave.tasks.coordination import matches, similar
from riskweave.tasks.coordination.pairs import _match, find_all_pairs
from riskweave.tasks.coordination.params import CoordinationParams
from riskweave.tasks.coordination.shares import list_actions
from riskweave.tasks.ingest.links import find_links
from riskweave.tasks.ingest.synthetic import generate_network
from riskweave.tasks.text.tokenise import tokenise_part

START = datetime(2024, 5, 1)
USERS, SECONDS = st.sampled_from("abcde"), st.sampled_from([0, 1, 30, 60, 61, 120, 500])
TEXTS = st.lists(
    st.sampled_from(["one", "two", "three", "four", "five", "six", "#x", "#y"]),
    min_size=1,
    max_size=7,
    unique=True,
)


def at(seconds):
    return [START + timedelta(seconds=float(s)) for s in seconds]


def brute_force(rows, same):
    """`rows` are (user, second, thing). The count is of the account with fewer distinct things."""
    things = defaultdict(lambda: (set(), set()))
    for (a, s, x), (b, t, y) in combinations(sorted(rows, key=lambda row: row[0]), 2):
        if a != b and abs(s - t) <= 60 and same(x, y):
            things[a, b][0].add(x), things[a, b][1].add(y)
    return {pair: min(map(len, sides)) for pair, sides in things.items()}


@given(
    st.lists(
        st.tuples(USERS, SECONDS, TEXTS, st.sampled_from(["p", "q", None])), min_size=1, max_size=25
    )
)
def test_all_pairs_are_those_of_brute_force(clean, rows):
    users, seconds, words, targets = map(list, zip(*rows, strict=True))
    texts = [
        " ".join(own) + f" https://a.example/{t}" * bool(t)
        for own, t in zip(words, targets, strict=True)
    ]
    posts = clean(
        "posts",
        user_id=users,
        created_at=at(seconds),
        text=texts,
        reply_to=pl.Series(targets, dtype=pl.String),
    )
    shares = clean(
        "interactions", user_id=users, created_at=at(seconds), object_id=[own[0] for own in words]
    )
    with patch.object(similar, "_BLOCK", 1):  # so that windows lie across the ends of blocks
        found = find_all_pairs(
            posts, tokenise_part(posts), shares, pl.Series(list("abcde")), CoordinationParams()
        )

    def alike(x, y):
        return x != y and min(len(x), len(y)) >= 5 and 2 * len({*x} & {*y}) >= len({*x, *y})

    things = {
        "object": [own[0] for own in words],
        "reply": targets,
        "link": targets,
        "hashtags": [frozenset(w for w in own if "#" in w) for own in words],
        "text": list(map(tuple, words)),
        "similar": list(map(tuple, words)),
    }
    for kind, own in things.items():
        same = alike if kind == "similar" else lambda x, y: x and x == y
        expected = brute_force(zip(users, seconds, own, strict=True), same)
        assert {(a, b): n for a, b, _, n in found.filter(kind=kind).rows()} == expected, kind


def test_similar_texts_past_the_budget_keep_their_nearest_partners(clean, monkeypatch):
    texts = [f"come to the lantern festival on the bridge {at}" for at in range(50)]
    users = pl.Series([f"u{at:02}" for at in range(50)])
    posts = clean("posts", user_id=users, text=texts, created_at=at(range(50)))
    actions = list_actions(posts.lazy(), None, users)
    monkeypatch.setattr(similar, "_BUDGET", 20)
    found = _match(actions, posts.lazy(), tokenise_part(posts), None, CoordinationParams(), False)
    close = next(own for own in found if own.kind == "similar")
    assert close.first.tolist() == list(range(49)) and close.second.tolist() == list(range(1, 50))


def test_links_to_one_page_are_equal():
    same = {
        "a.example/Story?id=7": [
            "(https://WWW.a.example/Story?utm_source=x&id=7#top).",
            "http://m.a.example/Story?id=7&fbclid=1",
        ],
        "youtube.com/watch?v=Ab-1": ["https://youtu.be/Ab-1?si=9", "www.youtube.com/watch?v=Ab-1"],
    }
    for link, spellings in same.items():
        texts = pl.LazyFrame({"text": [*spellings, "https://a.example/", "https://a.example/St…"]})
        assert find_links(texts)["link"].to_list() == [link, link]


def background(rng, users=3000, count=12_000):
    words = np.array([f"w{n}" for n in range(5000)])
    return [
        (f"u{int(users * rng.random() ** 2)}", rng.integers(86400), " ".join(rng.choice(words, 10)))
        for _ in range(count)
    ]


def rings_in(rows, out, **options):
    users, seconds, texts = zip(*rows, strict=True)
    posts = pl.DataFrame({"user_id": users, "created_at": at(seconds), "text": texts})
    result = riskweave.coordination(posts, out, direct=True, **options)
    return sorted(map(set, result.table("rings").groupby("ring").user_id.agg(list)), key=len)


def test_planted_rings_are_found_but_no_news_stock_phrase_or_shuffle(rng, tmp_path):
    rows, ring = background(rng), [f"u{n}" for n in range(1000, 1006)]
    for day in range(4):
        for place, user in enumerate(ring):
            words = [f"t{day}x{n}" for n in range(12) if n != place]
            rows += [(user, 9000 * day + 5 * place, " ".join(words))] * (place != day)
        rows += [
            (f"u{n}", 7000 * day + n, f"see https://news.example/{day}?utm_x={n}")
            for n in (11, 12, 13)
        ]
    for story in range(5):  # one crowd passes on every story
        rows += [
            (f"u{n}", 50_000 + 300 * story + rng.integers(90), f"RT @news: story {story}")
            for n in range(2000, 2400)
        ]
    for n in range(200):  # strangers pass on both parts of one post
        second = 70_000 + rng.exponential(900)
        rows += [(f"s{n}", second + 4 * part, f"RT @writer: part {part}") for part in (1, 2)]
    for story in range(10):  # readers share headlines as they come across them
        text = f"headline {story} of " + " ".join(f"h{story}x{n}" for n in range(8))
        rows += [
            (f"r{n}", 5000 * story + rng.exponential(300), text) for n in rng.choice(2000, 150)
        ]
    for match in range(60):  # the players of a match say the same at the same time
        for step, phrase in enumerate(
            ["gl hf", "good luck and have fun", "well played all of you", "gg"]
        ):
            rows += [(f"m{match}p{n}", 1400 * match + 300 * step + n, phrase) for n in range(6)]
    assert rings_in(rows, tmp_path) == [{"u11", "u12", "u13"}, set(ring)]
    riskweave.export(
        tmp_path,
        "gexf",
        data=pl.DataFrame(
            {
                "user_id": [r[0] for r in rows],
                "created_at": at(r[1] for r in rows),
                "text": [r[2] for r in rows],
            }
        ),
    )
    graph = nx.read_gexf(tmp_path / "network.gexf")
    assert (
        graph.has_edge("u11", "u12") and graph.nodes["u11"]["ring"] != graph.nodes[ring[0]]["ring"]
    )
    assert list(map(len, rings_in(rows, tmp_path, pseudonymise=True))) == [3, 6]
    shuffled = zip(rng.permutation([row[0] for row in rows]), rows, strict=True)
    assert not rings_in([(user, *row[1:]) for user, row in shuffled], tmp_path)


@pytest.mark.parametrize("budget", [20_000_000, 200])
def test_a_form_that_many_fill_in_makes_no_ring_and_hides_none(rng, tmp_path, monkeypatch, budget):
    monkeypatch.setattr(similar, "_BUDGET", budget)
    monkeypatch.setattr(similar, "_COMPARED_PER_WORD", budget // 2)
    rows, ring = background(rng, count=30_000), [f"b{n}" for n in range(6)]
    for n in range(2000):
        text = f"today I walked as many as {n} steps with my tracker"
        rows.append((f"walker{n % 400}", rng.integers(86400), text))
    for day in range(3):
        text = " ".join(f"t{day}x{n}" for n in range(12))
        rows += [(user, 9000 * day + rng.integers(50), f"{text} {user}") for user in ring]
    assert rings_in(rows, tmp_path) == [set(ring)]


def test_fans_of_one_page_make_no_ring_but_those_who_share_it_in_step_do(rng, tmp_path):
    rows, ring = background(rng, count=30_000), [f"b{n}" for n in range(5)]
    fans = [(f"fan{n % 900}", rng.integers(86400), "https://a.example/game") for n in range(2700)]
    assert not rings_in(rows + fans, tmp_path)
    for day in range(8):
        rows += [(user, 9000 * day + rng.integers(50), "https://a.example/game") for user in ring]
    assert rings_in(rows + fans, tmp_path) == [set(ring)]


@pytest.mark.parametrize("form", ["https://news.example/{}", "{1}", "{1} said {2}"])
def test_readers_who_rush_to_share_each_story_make_no_ring(rng, tmp_path, form):
    rows, ring = background(rng), [f"b{n}" for n in range(6)]
    for story in range(10):
        headline = " ".join(f"h{story}x{n}" for n in range(8))
        for n in rng.choice(300, 120, replace=False):
            text = form.format(story, headline, n)
            rows.append((f"reader{n}", 8000 * story + rng.exponential(120), text))
    for day in range(4):
        words = " ".join(f"t{day}x{n}" for n in range(12))
        for user in ring:
            text = form.format(f"own{day}", words, user)
            rows.append((user, 4000 + 8000 * day + rng.integers(50), text))
    *by_chance, largest = rings_in(rows, tmp_path)
    # Of the 300 readers, a pair or two pass by chance under about one seed in twenty.
    assert largest == set(ring) and sum(map(len, by_chance)) <= 4


def test_a_ring_that_is_much_of_the_data_is_found_but_not_from_dates_alone(rng, tmp_path):
    rows = background(rng, count=1400)
    for day in range(5):
        text = " ".join(f"t{day}x{n}" for n in range(12))
        rows += [(f"b{n}", 9000 * day + rng.integers(30), text) for n in range(70)]
    assert list(map(len, rings_in([*rows, ("critic", 35, rows[1400][2])], tmp_path))) == [71]
    assert riskweave.Result(tmp_path).table("rings").query("once").user_id.tolist() == ["critic"]
    assert not rings_in([(user, s // 9000 * 86400, text) for user, s, text in rows], tmp_path)
    assert "whole days" in str(riskweave.Result(tmp_path).manifest["notes"])


def test_a_huge_crowd_is_not_paired_by_default_and_is_refused_as_all_pairs(tmp_path, monkeypatch):
    crowd = pl.select(user_id=pl.int_range(100_000), object_id=pl.lit("viral"), created_at=START)
    monkeypatch.setattr(matches, "_BUDGET", 300_000)
    assert (
        riskweave.coordination({"interactions": crowd}, tmp_path, direct=True)
        .table("coordinated_pairs")
        .empty
    )
    with pytest.raises(riskweave.InputError, match="shorten --window"):
        riskweave.coordination({"interactions": crowd}, tmp_path, all_pairs=True, direct=True)
    with pytest.raises(riskweave.InputError, match="has a time"):
        riskweave.coordination({"interactions": crowd.drop("created_at")}, tmp_path, direct=True)
    with pytest.raises(riskweave.InputError, match="like 60s"):
        riskweave.coordination({"interactions": crowd}, tmp_path, window="soon", direct=True)


@pytest.mark.slow
def test_the_demos_ring_raises_no_risk_until_labels_say_so_and_takes_one_verdict(tmp_path, home):
    from reviewing import serving

    tables = generate_network(1000, seed=0, posts_per_user=2)
    ring, posts = tables["truth"].filter("ring")["user_id"], tables["posts"]
    posts.write_parquet(data := tmp_path / "posts.parquet")
    settings = {"influence.simulations": 100, "views": ["starter", "rings"]}
    with serving(data, tmp_path / "out", settings) as app:
        assert set(app.listed(ring="1")) == set(ring) and "lantern festival" in app.get("").text
        before = riskweave.Result(tmp_path / "out").scores.set_index("user_id")
        assert np.allclose(before.risk[ring], before.score_starter[ring], atol=0.01)
        assert len(app.judge([], "risky", ring="1")["changed"]) == 6
        app.judge(app.listed()[-60:], "safe", bulk=True)
        app.judge([ring[0]], action="undo")
    after = riskweave.run(data, tmp_path / "out", settings=settings, direct=True).scores
    assert after.set_index("user_id").risk[ring[0]] > after.risk.quantile(0.9)
