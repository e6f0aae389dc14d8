"""The review app's API, against brute force and against what a later run reads."""

import csv
import io
import re
import resource
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import polars as pl
import pytest
from disk import holding
from processes import eventually
from reviewing import LONG, SETTINGS, Client, serving, write_dataset

import riskweave
from riskweave.artifacts.verdict_log import VerdictLog
from riskweave.flows.ingest import ingest
from riskweave.flows.settings import Settings
from riskweave.tasks.caching import Run


@pytest.fixture
def data(tmp_path, home):
    return write_dataset(tmp_path / "data")


@pytest.fixture
def app(data, tmp_path):
    with serving(data, tmp_path / "out") as client:
        yield client


def read_by_a_run(data, table="labels", key="user_id"):
    with Run().active():
        labels = ingest(str(data), Settings(), True)[table]
        return {} if labels.skipped() else dict(labels.result()[key, "label"].rows())


def test_every_account_and_post_can_be_found_and_read(app, data, tmp_path):
    scores, posts = (
        pl.read_parquet(tmp_path / "out" / f"{n}.parquet") for n in ("scores", "post_scores")
    )
    assert app.listed()[:20] == scores["user_id"].to_list()[:20] and len(app.listed()) == 125
    assert app.listed(q="u1", show="all") == ["u1", "u10", "u100"]
    assert app.listed(q="@marigold", show="all") == ["u10"]
    assert app.listed("posts", q="QUARTZ lanterns gate", show="all") in (["d", "e"], ["e", "d"])
    assert app.listed("posts", q="near our", show="all")[0] == "e" and not app.listed(q=".*(")
    assert app.listed("posts", like="d", by="zed", show="all")[0] == "e"
    assert (
        set(app.listed("posts", harm="harassment"))
        == set(posts.filter(pl.col("harassment") >= 0.4)["post_id"])
        != set()
    )
    march = pl.read_parquet(data / "posts.parquet").filter(pl.col("created_at").dt.month() == 3)
    assert set(app.listed(since="2024-03-01", until="2024-03-31")) == set(march["user_id"])
    members = pl.read_parquet(tmp_path / "out" / "communities.parquet").filter(community="2")
    assert set(app.listed(community="2")) == set(members["user_id"])

    (post,) = app.read("account", user="u100")["history"]
    assert (
        post["text"] == LONG
        and "idiot" in post["words"]
        and "you" not in post["words"]
        and post["harassment"] > 0.4
    )
    assert [p["post_id"] for p in app.read("post", user="u10", post="b")["thread"]] == [
        "a",
        "b",
        "c",
    ]
    assert app.get("api/account", params={"user": "nobody"}).status_code == 404


def test_verdicts_teach_the_queue_and_a_run_and_can_be_undone(app, data, tmp_path):
    before = app.listed().index("zoe")
    app.judge(["zed"], "risky", category="code words", note="=1+1")
    app.post("api/rank")
    assert app.listed().index("zoe") < before - 20 and "zed" not in app.listed()
    bulk = app.judge(["zed", "u1", "zoe"], "safe", bulk=True)
    app.judge([["u10", "b"]], "risky")
    assert bulk["kept"] == 1
    assert read_by_a_run(data) == {"zed": True, "u1": False, "zoe": False, "u10": True}
    app.judge([], action="undo", batch=bulk["batch"], who="bo")
    assert app.listed(show="safe")
    app.judge([], action="undo", batch=bulk["batch"])
    app.judge(["zed"], "safe")
    app.judge(["zed"], action="undo")
    assert read_by_a_run(data) == {"zed": True, "u10": True}
    assert read_by_a_run(data, "post_labels", "post_id") == {"b": True}

    riskweave.export(tmp_path / "out", "log")
    exported = (tmp_path / "out" / "review_log.csv").read_bytes()
    rows = list(csv.DictReader(io.StringIO(exported.decode("utf-8-sig"))))
    assert [(r["user_id"], r["note"]) for r in rows if r["state"] == "standing"] == [
        ("zed", "'=1+1"),
        ("u10", ""),
    ]
    assert len(rows) == 5 and exported == app.get("api/review_log.csv").content
    (data / "verdicts-copy.csv").write_bytes(exported)
    assert read_by_a_run(data) == {"zed": True, "u10": True}
    app.judge(["zed"], action="undo")
    assert app.judge(["u10"], "safe", bulk=True)["kept"] == 1 and read_by_a_run(data) == {
        "u10": True
    }
    with (
        closing(sqlite3.connect(data / "verdicts.sqlite")) as log,
        pytest.raises(sqlite3.Error, match="append only"),
    ):
        log.execute("delete from entries")


def test_a_team_shares_the_queue_and_settles_disagreements(app, data):
    first = app.listed()[0]
    assert not app.read("account", user=first)["held_by"]
    assert (
        first not in app.listed(who="bo")
        and app.read("account", "bo", user=first)["held_by"] == "ada"
    )
    app.judge([first], "risky")
    app.judge([first], action="ask")
    app.read("account", user=first)
    assert app.listed(who="bo")[0] == first and first not in app.listed()
    app.judge([first], "safe", who="bo")
    for who in ("ada", "bo"):
        app.judge(["zed"], "safe", who=who)
    team = app.read("team")
    assert [[(e["reviewer"], e["label"]) for e in d] for d in team["disputes"]] == [
        [("ada", "risky"), ("bo", "safe")]
    ]
    assert team["agreement"] == {"pairs": 2, "agreed": 0.5, "pi": pytest.approx(-1 / 3)}
    assert read_by_a_run(data) == {"zed": False}
    app.judge([first], "risky", who="cy", action="settle")
    assert read_by_a_run(data) == {"zed": False, first: True} and not app.listed(show="disputed")


def test_a_random_sample_is_mixed_in_and_gives_an_estimate(app):
    sampled = 0
    for number in range(60):
        assert number or app.read("progress")["remaining"] is None
        (row,) = app.read("accounts", limit=1)["rows"]
        app.read("account", user=row["user_id"], from_queue=True)
        app.judge([row["user_id"]], "risky" if row["risk"] > 0.6 else "safe")
        sampled += row["sample"]
    progress = app.read("progress")
    assert (
        sampled == progress["sampled"] == 5
        and progress["curve"]["finds"][-1] == progress["found"] > 5
    )
    assert progress["remaining"]["low"] == 0 and progress["remaining"]["high"] < 10


def test_a_bare_file_takes_in_verdict_files_and_a_cleared_account_returns(tmp_path, home):
    (data := tmp_path / "data").mkdir()
    lines = "user_id,text\nann,you idiot\nbob,nice day\ncat,good game\n"
    (data / "posts.csv").write_text(lines)
    (data / "verdicts-1.csv").write_text(
        "user_id,label,reviewed_at\ncat,risky,2999-01-01\nbob,risky,2024-01-01"
    )
    with serving(data, tmp_path / "out") as app:
        assert app.listed() == ["ann"]
        app.judge(["bob"], action="undo")
        for user in ("ann", "cat"):
            app.judge([user], "safe")
        app.judge([["bob", app.listed("posts", q="nice")[0]]], "safe")
    assert read_by_a_run(data) == {"ann": False, "bob": False, "cat": False}
    (data / "posts.csv").write_text(lines + "ann,lovely weather\ncat,I will kill you\n")
    with serving(data, tmp_path / "out") as app:
        assert app.listed() == ["cat", "bob"]
        assert [post["text"] for post in app.read("account", user="cat")["new"]] == [
            "I will kill you"
        ]
        app.judge(["cat"], "risky", who="bo")
        assert app.listed(show="risky") == ["cat"] and len(app.listed("posts", show="safe")) == 1


def test_pseudonyms_are_kept_and_a_read_only_dataset_has_its_log_among_the_results(data, tmp_path):
    out = tmp_path / "out"
    riskweave.run(data, out, settings=SETTINGS, pseudonymise=True, direct=True)
    (data / "verdicts.sqlite").mkdir()  # permissions would not stop root
    with serving(data, out, {}) as app:
        user, post = (
            app.read("posts", limit=1)["rows"][0][name] for name in ("user_id", "post_id")
        )
        app.judge([[user, post]], "risky")
        assert user.startswith("p_") and app.workspace.log.path.parent == out
    scores = riskweave.run(data, out, settings=SETTINGS, pseudonymise=True, direct=True).scores
    assert scores.dropna(subset="known_label").user_id.tolist() == [user]


def test_pseudonyms_apply_to_earlier_verdicts_and_new_files_are_taken_in(
    data, tmp_path, monkeypatch
):
    monkeypatch.setattr("riskweave.app.review.workspace._LOOK_EVERY", 0.1)
    with serving(data, tmp_path / "out") as app:
        app.judge(["zed"], "risky", note="knows zoe")
        (data / "verdicts.csv").write_text("user_id,label,reviewed_at\nZOE,safe,2024-01-01")
        eventually(lambda: app.listed(show="safe") == ["zoe"])
    with serving(data, tmp_path / "hidden", SETTINGS | {"data.pseudonymise": True}) as app:
        shown = app.get("api/team").text + app.get("api/review_log.csv").text
        assert app.read("progress")["reviewed"] == 2 and "zed" not in shown and "zoe" not in shown
        app.judge(app.listed(show="risky"), action="undo")
    assert read_by_a_run(data) == {"zoe": False}


def test_forget_reaches_the_log_and_the_running_app(app, data, tmp_path):
    app.judge(["u10"], "risky", note="unmistakable")
    app.judge(["zed"], "safe", note="a friend of Marigold")
    riskweave.forget("u10")
    assert app.get("api/account", params={"user": "u10"}).status_code == 503
    assert not [
        text
        for text in ("u10", "Marigold", "unmistakable")
        if holding(text, tmp_path / "out")
        or text.encode() in (data / "verdicts.sqlite").read_bytes()
    ]
    assert [(e.user_id, e.note) for e in VerdictLog(data / "verdicts.sqlite").read()] == [
        ("zed", "a friend of [forgotten]")
    ]


def test_only_the_apps_own_address_and_origin_are_admitted(app):
    click = {"subjects": [["u1", ""]], "label": "risky"}
    for headers in (
        {"Host": "rebound.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert app.post("api/verdicts", json=click, headers=headers).status_code == 403
    for path in ("/", "/api/accounts", f"/{'0' * 32}/api/accounts"):
        assert app.get(app.base_url.copy_with(path=path)).status_code == 403
    policy = app.get("").headers["content-security-policy"]
    assert (
        not app.listed(show="judged") and "unsafe" not in policy and "script-src 'self';" in policy
    )


def test_another_host_needs_sign_ins_whose_passwords_are_hashed(data, tmp_path, home):
    with pytest.raises(riskweave.InputError, match="must sign in"):
        riskweave.review(data, tmp_path / "out", host="0.0.0.0")
    password = riskweave.reviewer(data, "Ada")[0].split()[-1]
    assert not holding(password, home)
    with serving(data, tmp_path / "out", public_url="https://review.example") as app:
        assert app.get("api/accounts").status_code == 401 and "synthetic" not in app.get("").text
        assert app.post("sign-in", json={"name": "Ada", "password": "guess"}).status_code == 401
        cookie = app.post("sign-in", json={"name": "Ada", "password": password}).headers[
            "set-cookie"
        ]
        assert all(flag in cookie for flag in ("Secure", "HttpOnly", "SameSite=strict"))
        app.headers.update(
            {
                "Cookie": cookie.partition(";")[0],
                "Host": "review.example",
                "Origin": "https://review.example",
            }
        )
        app.judge(["u1"], "safe", who="someone else")
        assert [row["reviewer"] for row in app.read("team")["reviewers"]] == ["Ada"]
        riskweave.reviewer(data, "Ada", remove=True)
        assert app.get("api/accounts").status_code == 401


@pytest.mark.slow
def test_ten_reviewers_a_full_disk_a_retraining_and_a_kill_lose_no_verdict(program, data, tmp_path):
    options = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    command = [
        program,
        "review",
        data,
        "--out",
        tmp_path / "out",
        "--no-browser",
        "--port=0",
        "--direct",
        *options,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                found[0] for line in server.stdout if (found := re.search(r"http\S+", line))
            )
            app, saved = Client(base_url=address, timeout=60, trust_env=False), []
            users, version = app.listed(), app.read("status")["version"]

            limits = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
            refused = app.post("api/verdicts", json={"subjects": [["u1", ""]], "label": "safe"})
            assert (
                refused.status_code == 507
                and "full" in refused.text
                and not app.listed(show="judged")
            )
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)

            def review(number, rounds):
                for note in map(str, rounds):
                    with suppress(httpx.TransportError):
                        user = users[(10 * int(note) + number) % len(users)]
                        app.judge(
                            [user],
                            "risky" if user in users[:20] else "safe",
                            who=f"r{number}",
                            note=note,
                        )
                        saved.append((f"r{number}", note))

            with ThreadPoolExecutor(10) as pool:
                list(pool.map(review, range(10), [range(8)] * 10))
                eventually(lambda: app.read("status")["version"] != version)
                assert riskweave.Result(tmp_path / "out").scores.known_label.count() == 80
                pool.map(review, range(10), [range(8, 200)] * 10)
                eventually(lambda: len(saved) > 150)
                server.kill()
        finally:
            server.kill()
    assert {(e.reviewer, e.note) for e in VerdictLog(data / "verdicts.sqlite").read()} >= set(saved)
