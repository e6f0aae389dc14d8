import csv
import gzip
import io
import json
import zipfile
from compression import zstd
from datetime import UTC, datetime

import lookalikes as like
import networkx as nx
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskweave
from riskweave.flows.ingest import ingest
from riskweave.flows.jobs.overrides import change_settings
from riskweave.flows.settings import Settings
from riskweave.tasks.caching import Run

WHEN = datetime(2024, 1, 31, 14, 30, tzinfo=UTC)
FIRST = like.Post("1234567890123456789", "11", "tea & <cake>", WHEN)
SECOND = like.Post("1234567890123456790", "22", "yes", WHEN, FIRST)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load(files, /, **data):
        folder = tmp_path_factory.mktemp("export")
        for name, content in files.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with (run := Run()).active():
            tables = ingest(str(folder), change_settings(Settings(), {"data": data}), True)
            return {n: t.result() for n, t in tables.items() if not t.skipped()} | {
                "notes": " ".join(run.notes())
            }

    return load


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(rows):
    writer = csv.DictWriter(buffer := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


def long_window(text):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(text.encode()) + packer.flush()


def x_page(posts, noun="tweet"):
    return {
        "data": [like.x_post(p, noun) for p in posts],
        "includes": {"users": [like.x_user(p.user) for p in posts]},
    }


def fourcat(post):
    parent = f"t1_{post.parent.id}" if post.parent else ""
    return {
        "id": post.id,
        "thread_id": "1",
        "author": post.user,
        "body": post.text,
        "timestamp": f"{post.time:%F %T}",
        "parent": parent,
    }


WRITERS = {
    "pages.jsonl": lambda ps: lines(
        [{"errors": [{"title": "x"}]}, x_page(ps), x_page(ps[:1], "post")]
    ),
    "posts.jsonl": lambda ps: lines(like.x_post(p) | {"author": like.x_user(p.user)} for p in ps),
    "stream.json.gz": lambda ps: gzip.compress(
        lines([{"limit": {"track": 1}}, *map(like.x_status, ps)]).encode()
    ),
    "zeeschuimer.ndjson": lambda ps: lines(map(like.x_web, ps)),
    "toots.json": lambda ps: json.dumps(list(map(like.mastodon_post, ps)), indent=2),
    "feed.json": lambda ps: json.dumps(
        {"feed": [{"post": like.bluesky_post(p)} for p in ps]}, indent=2
    ),
    "thread.json": lambda ps: json.dumps(
        {
            "thread": {
                "post": like.bluesky_post(ps[0]),
                "replies": [{"post": like.bluesky_post(p)} for p in ps[1:]],
            }
        }
    ),
    "RC_2024-01.zst": lambda ps: long_window(lines(map(like.reddit_post, ps))),
    "utterances.jsonl": lambda ps: lines(map(like.convokit_post, ps)),
    "4cat-export.csv": lambda ps: table(list(map(fourcat, ps))),
    "result.json": lambda ps: json.dumps(like.telegram_chat(map(like.telegram_post, ps)), indent=1),
    "discord.json": lambda ps: json.dumps(like.discord_channel(map(like.discord_post, ps))),
    "threads.json": lambda ps: json.dumps(like.youtube_page(*map(like.youtube_comment, ps))),
    "video.info.json": lambda ps: json.dumps(like.ytdlp_video(map(like.ytdlp_comment, ps))),
    "comments.csv": lambda ps: table(list(map(like.youtube_row, ps))),
}
texts = st.text(st.sampled_from("ab <>&;\"',é🌱[]{}\\"), min_size=1, max_size=30).map(
    lambda text: f"a{text}\nz"
)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(1, 4), texts), min_size=1, max_size=4))
def test_posts_and_replies_come_back_from_every_export(load, name, written):
    posts = [
        FIRST,
        *(
            like.Post(str(10**18 + n), f"2{user}", text, WHEN, FIRST)
            for n, (user, text) in enumerate(written)
        ),
    ]
    found = load({name: WRITERS[name](posts)})
    number = r"(\d+)(?:@.*)?$"
    rows = found["posts"].select(
        pl.col("post_id", "user_id").str.extract(number), "text", "created_at"
    )
    assert sorted(rows.rows()) == sorted(post[:4] for post in posts)
    edges = found["edges"].select(pl.col("source", "target").str.extract(number), "weight", "kind")
    assert sorted(edges.rows()) == sorted(
        {(p.user, "11", sum(q.user == p.user for q in posts), "reply") for p in posts[1:]}
    )


def edit_on_x(post, number):
    ids = [str(int(post.id) + step) for step in range(number + 1)]
    edited = post._replace(id=ids[-1])
    v1 = like.x_status(edited) | {"edit_history": {"initial_tweet_id": post.id}}
    v2 = like.x_post(edited) | {"author": like.x_user(post.user), "edit_history_tweet_ids": ids}
    return v1, v2


def edit_on_youtube(post, time):
    comment = like.youtube_comment(post)
    comment["snippet"]["updatedAt"] = time or "2024-01-31T14:30:00Z"
    return like.youtube_page(comment)


EDITS = {
    "reddit": lambda p, n, _: (
        like.reddit_post(p) | {"edited": bool(n) and 1706711400 + n, "selftext": ""}
    ),
    "x_v1": lambda p, n, _: edit_on_x(p, n)[0],
    "x_v2": lambda p, n, _: edit_on_x(p, n)[1],
    "mastodon": lambda p, _, time: like.mastodon_post(p) | {"edited_at": time},
    "discord": lambda p, _, time: like.discord_channel(
        [like.discord_post(p, timestampEdited=time)]
    ),
    "telegram": lambda p, _, time: like.telegram_chat([like.telegram_post(p, edited=time)]),
    "youtube": lambda p, _, time: edit_on_youtube(p, time),
}


@pytest.mark.parametrize("name", EDITS)
def test_the_last_edit_of_a_post_counts_in_any_order_of_its_copies(load, name):
    times = [None, "2024-02-01T09:00:00Z", "2024-02-02T08:00:00Z"]
    written = ["the first and longest words", "the first edit", "the last"]
    copies = [EDITS[name](FIRST._replace(text=t), n, times[n]) for n, t in enumerate(written)]
    for order in ([*copies, copies[0]], [copies[0], *copies[::-1]]):
        found = load({f"{at}.json": json.dumps(copy) for at, copy in enumerate(order)})
        assert found["posts"]["text"].to_list() == ["the last"]
        assert "edited" not in found["posts"].columns
        assert "1 post(s) set aside: exported more than once" in found["notes"]
        assert "2 post(s) set aside: an earlier edit" in found["notes"]


@pytest.mark.parametrize(("post", "field"), [(FIRST, "selftext"), (SECOND, "body")])
@pytest.mark.parametrize(
    "notice",
    [
        "[removed]",
        "[ Removed by Reddit ]",
        "[ Removed by reddit in response to a copyright notice. ]",
        "[ Removed by Reddit on account of violating the [content policy](/help/contentpolicy). ]",
    ],
)
def test_a_post_keeps_its_text_if_a_later_copy_is_removed(load, post, field, notice):
    whole = like.reddit_post(post) | {field: "[removed] is not all"}
    found = load({"RC.jsonl": lines([whole, whole | {field: notice, "edited": 1706711401}])})
    assert found["posts"]["text"].item().endswith("[removed] is not all")


def test_reposts_coordinates_follows_and_what_is_set_aside(load):
    point = {"type": "Point", "coordinates": [13.4, 52.5]}
    shared = like.x_post(SECOND._replace(parent=None)) | {
        "referenced_tweets": [{"type": "retweeted", "id": FIRST.id}]
    }
    page = {
        "data": [shared | {"geo": {"coordinates": point}}],
        "includes": {"tweets": [like.x_post(FIRST)], "users": [like.x_user("11")]},
    }
    followers = {
        "data": [like.x_user("33")],
        "__twarc": {"url": "https://api.twitter.com/2/users/11/followers?max_results=5"},
    }
    boost = like.mastodon_post(SECOND) | {"reblog": like.mastodon_post(FIRST)}
    reason = {"by": like.bluesky_user("22"), "indexedAt": WHEN.isoformat()}
    found = load(
        {
            "a.jsonl": lines(
                [
                    page,
                    followers,
                    followers,
                    {"delete": {}},
                    {"what": 1},
                    {"data": [{"id": "1", "text": None}]},
                ]
            ),
            "b.jsonl": lines(
                [
                    like.x_status(SECOND._replace(user="44"))
                    | {"retweeted_status": like.x_status(FIRST), "coordinates": point}
                ]
            ),
            "c.json": json.dumps([boost, like.mastodon_post(FIRST) | {"visibility": "direct"}]),
            "d.jsonl": lines(
                [
                    {"post": like.bluesky_post(FIRST), "reason": reason},
                    {"subject": like.bluesky_user("5"), "follows": [like.bluesky_user("6")]},
                ]
            ),
            "e.ndjson": lines(
                like.reddit_post(p._replace(user="[deleted]")) for p in (FIRST, SECOND)
            ),
        }
    )
    assert (
        found["posts"]["text"].str.contains(r"^RT @n11\S*: tea & <cake>$").to_list() == [True] * 4
    )
    assert found["posts"].select("lat", "lon").drop_nulls().rows() == [(52.5, 13.4)] * 2
    assert found["edges"]["kind"].sort().to_list() == ["follow"] * 2 + ["repost"] * 4
    assert found["edges"].filter(kind="follow").rows() == [
        ("33", "11", 1, "follow"),
        ("did:plc:5", "did:plc:6", 1, "follow"),
    ]
    for reason in (
        "a notice",
        "no known form",
        "lacks fields",
        "not public",
        "2 row(s) set aside: user_id is a deleted",
    ):
        assert reason in found["notes"]


def test_immenses_own_files(load):
    found = load(
        {
            "train.csv": "id,text_cleaned,label\n7,tea,1\n8,cake,0\n9,jam,",
            "social_network.edg": "7\t8\n8\t9\n",
        }
    )
    assert found["labels"].select("user_id", "label").rows() == [("7", True), ("8", False)]
    assert len(found["posts"]) == 3 and found["edges"]["target"].to_list() == ["8", "9"]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["007", "NA", "a"]), st.sampled_from(["7", "é", "b"]), st.integers(1, 9)
        ),
        min_size=1,
    ),
    st.booleans(),
)
def test_graph_files_written_by_networkx_come_back(load, edges, directed):
    graph = (nx.DiGraph if directed else nx.Graph)()
    graph.add_weighted_edges_from(edges)
    listed = sorted(graph.edges(data="weight"))
    for name, write in (
        ("net.graphml", nx.write_graphml),
        ("net.gexf", nx.write_gexf),
        ("net.edgelist", nx.write_edgelist),
    ):
        write(nx.union(graph, nx.empty_graph(["alone"], type(graph))), buffer := io.BytesIO())
        found = load({name: buffer.getvalue()})
        wanted = (
            listed if name == "net.edgelist" else sorted(graph.to_directed().edges(data="weight"))
        )
        assert found["edges"].drop("kind").rows() == wanted
        assert name == "net.edgelist" or "alone" in found["users"]["user_id"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("soc-net.txt.gz", gzip.compress(b"# Directed graph\n# Nodes: 3\n0 1\n1 2\n")),
        ("edges.txt", "# FromNodeId\tToNodeId\n0\t1\n1\t2\n"),
        ("edges.txt", "source target\n0 1\n1 2\n"),
        ("edges.csv", "0,1\n1,2"),
        ("edges.txt", "0 1 1217567877\n1 2 1217573801\n"),
    ],
)
def test_snap_style_lists(load, name, content):
    assert load({name: content})["edges"].rows() == [("0", "1", 1, ""), ("1", "2", 1, "")]


def test_edges_are_derived_from_posts_but_never_twice(load):
    posts = (
        "id,author,body,parent_id\n1,Ann,hello,\n2,bo,@ann yes @Cy. mail me@bo "
        "@stranger,1\n3,7,RT @bo: yes @ann,\n"
    )
    files = {"may.csv": posts, "users.csv": "id,username\n7,cy"}
    derived = [("7", "bo", 1, "repost"), ("bo", "7", 1, "mention"), ("bo", "Ann", 1, "reply")]
    assert load(files, files={"posts": "may.csv"})["edges"].rows() == derived
    listed = load({"posts.csv": posts, "edges.csv": "src,dst\nbo,Ann"})
    assert listed["edges"].rows() == [("7", "bo", 1, "repost"), ("bo", "Ann", 1, "")]
    hidden = load(files, files={"posts": "may.csv"}, pseudonymise=True)
    assert hidden["edges"]["kind"].sort().to_list() == ["mention", "reply", "repost"]


def test_place_names_are_resolved_only_on_request_and_only_if_clear(load):
    places = [
        "Berlin, Germany",
        "München",
        "paris, TX",
        "Paris",
        "Springfield",
        "Georgia",
        "the moon",
    ]
    files = {"users.csv": table([{"id": n, "location": place} for n, place in enumerate(places)])}
    assert (
        load(files)["users"]["lat"].count() == 0 and "location" not in load(files)["users"].columns
    )
    assert load(files, geocode=True)["users"]["lat"].round().to_list() == [
        53,
        48,
        34,
        49,
        None,
        None,
        None,
    ]


def test_the_newer_verdict_wins(load):
    head = "user_id,label,reviewed_at\n"
    files = {
        "labels.csv": "user_id,label\na,safe\nb,safe\n=c,safe",
        "verdicts.csv": (
            f"{head}a,risky,2024-02-01T00:00:00.000Z\n'=c,risky,2024-01-01T00:00:00.000Z"
        ),
        "verdicts (1).csv": f"{head}a,safe,2024-01-01T00:00:00.000Z",
    }
    assert load(files)["labels"].select("user_id", "label").rows() == [
        ("=c", True),
        ("a", True),
        ("b", False),
    ]


def zipped(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "posts.csv.gz",
            lambda: gzip.compress(b"user_id,text\n" + b"\n" * 60_000_000),
            "400 times",
        ),
        ("posts.xlsx", lambda: zipped(sheet=b" " * 60_000_000), "400 times"),
        ("posts.csv.zip", lambda: zipped(a="x", b="y"), "holds 2 files"),
        ("posts.jsonl", lambda: '{"a":' * 1_000_000, "nested deeper"),
        ("posts.jsonl", lambda: '{"a":' * 5000 + "1" + "}" * 5000, "nested deeper|no column"),
        ("posts.json", lambda: json.dumps([like.mastodon_post(FIRST)])[:-50], "not valid JSON"),
        ("posts.json", lambda: '[{"user": ["a", "b"], "text": "b"}]', "lists or records"),
        (
            "RC.zst",
            lambda: long_window(
                lines(like.reddit_post(FIRST._replace(id=str(n**5))) for n in range(30_000))
            )[:-40],
            "cannot be read",
        ),
        ("edges.graphml", lambda: "<graphml><graph>", "not valid XML"),
        ("edges.gexf", lambda: "<a>" * 5000, "nested deeper"),
        ("edges.csv", lambda: "left,right\na,b", "no column source"),
    ],
)
def test_limits_and_damage_are_named(load, name, content, message):
    with pytest.raises(riskweave.InputError, match=message):
        load({name: content()})


def test_check_says_what_it_read_set_aside_and_can_run(command, tmp_path):
    (tmp_path / "posts.csv").write_text("Author;Body;Mood\nann;hi;ok\n;lost;ok\n")
    (tmp_path / "extra.csv").write_text("a,b")
    said = command("check", ".").stdout
    for part in (
        "2 row(s) read as posts, 1 kept",
        "'Author' is user_id",
        "not read: 'Mood'",
        "1 row(s) set aside: no user_id",
        "extra.csv",
        "text views: yes",
        "relation views: no",
    ):
        assert part in said
    assert not (tmp_path / "run.json").exists()
