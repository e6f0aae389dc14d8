"""Whom `forget` removes, and that nothing of them is left."""

import json
import os
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime

import lookalikes as like
import platforms
import polars as pl
import pytest
from disk import holding
from processes import history

import riskweave
from riskweave import InputError, RiskweaveError
from riskweave.artifacts import ledger
from riskweave.artifacts.manifest import write_files
from riskweave.tasks.caching.redaction import redact

pytestmark = pytest.mark.usefixtures("home")


def forum(folder, names):
    """Users id-0, id-1 and so on in a ring, and their communities in FOLDER-out."""
    folder.mkdir()
    ids = [f"id-{n}" for n in range(len(names))]
    pl.DataFrame({"user_id": ids, "username": names}).write_csv(folder / "users.csv")
    pl.DataFrame({"source": ids, "target": ids[1:] + ids[:1]}).write_csv(folder / "edges.csv")
    members(folder)
    return folder


def members(folder):
    return set(
        riskweave.communities(folder, f"{folder}-out", direct=True).table("communities").user_id
    )


def has_results(folder):
    return os.path.exists(f"{folder}-out/communities.parquet")  # noqa: PTH110


@pytest.fixture
def two(tmp_path):
    return (
        forum(tmp_path / "a", ["ann", "bob", "cy", "dee"]),
        forum(tmp_path / "b", ["eve", "fay", "ann", "gus", "hal"]),
    )


def test_an_unknown_user_is_refused_unless_left_out_in_advance(command, tmp_path):
    a = forum(tmp_path / "a", ["ann", "bob", "cy"])
    assert "nothing was removed" in command("forget", "id-4", status=2).stderr
    assert "id-4" in members(forum(tmp_path / "b", list("vwxyz")))
    riskweave.forget("id-5", in_advance=True)
    assert has_results(a) and "id-5" not in members(forum(tmp_path / "c", list("stuvwxyz")))
    assert "forgotten before" in riskweave.forget("id-5")[0]


def test_an_id_in_two_datasets_is_forgotten_only_where_it_is_asked(two):
    a, b = two
    with pytest.raises(InputError, match=f"(?s)2 datasets.*{a}.*{b}"):
        riskweave.forget("id-1")
    assert has_results(a) and has_results(b)
    riskweave.forget("id-1", datasets=[a])
    assert not has_results(a) and has_results(b)
    assert "id-1" not in members(a) and "id-1" in members(b)


def test_a_name_never_removes_whoever_has_its_id_elsewhere(two):
    a, b = two
    riskweave.forget("@Bob")
    assert not has_results(a) and has_results(b)
    riskweave.forget("ann", all_datasets=True)
    assert members(a) == {"id-2", "id-3"} and members(b) == {"id-0", "id-1", "id-3", "id-4"}


def test_a_copy_of_a_dataset_is_the_same_dataset_and_letter_case_finds_the_id(tmp_path):
    a, copy = (forum(tmp_path / name, ["ann", "bob", "cy", "dee"]) for name in ("a", "copy"))
    riskweave.forget("ID-1")
    assert not has_results(a) and not has_results(copy) and "id-1" not in members(copy)


def train_on_twelve(tmp_path, text):
    ids, data, out = [f"id-{n}" for n in range(12)], tmp_path / "data", tmp_path / "out"
    data.mkdir()
    posts = pl.DataFrame({"user_id": ids, "text": ["a fine day", text] * 6})
    posts.write_csv(data / "posts.csv")
    pl.DataFrame({"user_id": ids, "label": ["safe", "risky"] * 6}).write_csv(data / "labels.csv")
    settings = {"views": ["words"], "starter.enabled": False}
    riskweave.run(data, out, folds=3, settings=settings, direct=True)
    return posts, data, out


@pytest.mark.parametrize("later", ["failure", "communities"])
def test_scores_by_a_withdrawn_model_go_whatever_ran_in_their_folder_since(later, tmp_path):
    *_, trained = train_on_twelve(tmp_path, "hello")
    other, out = tmp_path / "other.csv", tmp_path / "scored"
    other.write_text("user_id,text\nann,hello @bob\nbob,a fine day @ann")
    riskweave.score(other, trained / "model", out, direct=True)
    if later == "communities":
        riskweave.communities(other, out, direct=True)
    else:
        other.write_text("user_id,words\nann,hello")
        with pytest.raises(InputError):
            riskweave.score(other, trained / "model", out, direct=True)
    assert (out / "scores.parquet").exists()
    riskweave.forget("id-3")
    assert not (out / "scores.parquet").exists()


@pytest.mark.parametrize(("text", "kept"), [("hello", True), ("hello\n@Newcomer", False)])
def test_a_direct_run_that_never_saw_the_user_keeps_its_model(text, kept, tmp_path):
    posts, data, out = train_on_twelve(tmp_path, text)
    posts.vstack(pl.DataFrame({"user_id": "newcomer", "text": "hi"})).write_csv(data / "posts.csv")
    riskweave.forget("newcomer")
    assert (out / "model/model.safetensors").exists() == (out / "report.html").exists() == kept
    riskweave.forget("id-3")
    assert not (out / "model/model.safetensors").exists()


def test_a_user_is_found_by_a_name_that_only_an_earlier_export_gives(tmp_path):
    (data := tmp_path / "data").mkdir()
    for day, (user, name) in enumerate([("5", "early"), ("5", "late"), ("6", "other")]):
        post = like.Post(f"10{day}", user, "hello", datetime(2024, 1, day + 1, tzinfo=UTC))
        record = like.x_post(post) | {"author": like.x_user(user) | {"username": name}}
        (data / f"{day}.json").write_text(json.dumps(record))
    riskweave.forget("early", datasets=[data])
    assert riskweave.check(data)["users"] == 1


def test_a_name_that_two_accounts_share_is_refused(tmp_path):
    a = forum(tmp_path / "a", ["ann", "Ann", "cy"])
    with pytest.raises(InputError, match="give the id"):
        riskweave.forget("ann")
    assert has_results(a)


def test_an_edited_result_stays_and_is_reported(tmp_path):
    forum(tmp_path / "a", ["ann", "bob", "cy"])
    riskweave.export(out := tmp_path / "a-out", "csv")
    (out / "communities.csv").write_text("id-1,my note")
    with pytest.raises(RiskweaveError, match=r"(?s)NOT removed.*communities\.csv"):
        riskweave.forget("id-1")
    assert holding("id-1", out) == [out / "communities.csv"]


def test_a_users_own_table_in_a_crawl_folder_is_neither_replaced_nor_emptied(tmp_path, monkeypatch):
    for name, value in platforms.CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    with platforms.Platform("bluesky") as world:
        asked = {"platform": "bluesky", "keywords": "tea", "server": world.url, "direct": True}
        users = riskweave.crawl(data := tmp_path / "crawl", **asked).table("users")
        pl.DataFrame({"user_id": ["mine"], "text": ["hello"]}).write_parquet(data / "posts.parquet")
        with pytest.raises(InputError, match=r"posts\.parquet"):
            riskweave.crawl(data, **asked)
        world.shutdown()
    with pytest.raises(RiskweaveError, match=r"(?s)NOT removed.*posts\.parquet"):
        riskweave.forget(users.username[0])
    assert pl.read_parquet(data / "posts.parquet").rows() == [("mine", "hello")]
    assert not holding(f'"{users.user_id[0]}"', data) and holding(f'"{users.user_id[1]}"', data)


KILLED = """
import os, sys, polars as pl, riskweave
rename = os.replace
def die_on_results(source, target):
    os._exit(9) if str(target).endswith(".parquet") else rename(source, target)
os.replace = die_on_results
edges = pl.DataFrame({"source": ["zelda-77", "b", "c"], "target": ["b", "c", "zelda-77"]})
riskweave.communities({"edges": edges}, sys.argv[1], direct=True)
"""


def test_a_killed_run_on_dataframes_leaves_nothing(home, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out"], env=environment)
    assert killed.returncode == 9 and holding("zelda", home) and holding("zelda", tmp_path / "out")
    riskweave.forget("zelda-77")
    assert not holding("zelda", home, temporary, tmp_path / "out")


def test_kept_tables_lose_only_the_users_rows(tmp_path):
    a = forum(tmp_path / "a", ["ann", "bob", "cy"])
    served = {"job": "rescore", "dataset": str(a), "changes": [], "folder": str(a)}
    ledger.save(ledger.new_entry(request=served | {"out": str(tmp_path / "served" / "score")}))
    kept = tmp_path / "served" / "changes"
    write_files(kept, {"monday.parquet": pl.DataFrame({"user_id": ["id-0", "id-1"]})})
    riskweave.forget("bob")
    assert pl.read_parquet(kept / "monday.parquet").rows() == [("id-0",)]


def test_errors_lose_what_they_quote_from_the_data():
    error = InputError("labels.csv: 'label' of \"o'neil\" is 'maybe \\'so\\'': see 'cut of")
    assert redact(error, public="'label'") == "labels.csv: 'label' of '…' is '…': see '…'"
    assert redact(KeyError("zelda")) == "KeyError"


@pytest.mark.slow
def test_prefects_history_stays_at_home_and_private_and_names_nobody(command, home, tmp_path):
    """The rows added to the database are of the kinds that release 0.2.0 left there."""
    home.mkdir(mode=0o755)
    elsewhere = tmp_path / "elsewhere.db"
    url = f"sqlite+aiosqlite:///{elsewhere}"
    (tmp_path / ".env").write_text(f"PREFECT_SERVER_DATABASE_CONNECTION_URL={url}\n")
    (tmp_path / "prefect.toml").write_text(f'[server.database]\nconnection_url = "{url}"\n')
    (data := tmp_path / "data").mkdir()
    (data / "posts.csv").write_text("user_id,text\nzelda-77,hello\nb,hello\n")
    (data / "labels.csv").write_text("user_id,label\nzelda-77,risky\nb,safe\n")
    (data / "verdicts.csv").write_text("user_id,label\nzelda-77,safe\n")
    assert "zelda-77" in command("run", "data", "--quiet", status=2).stderr
    assert not elsewhere.exists() and history(home, "flow_run")[0][1] == "Failed"
    assert not holding("zelda", home / "prefect") and holding("zelda", tmp_path / "out")
    assert not [path for path in home.iterdir() if path.stat().st_mode & 0o077]

    [entry] = ledger.entries()
    ledger.save({name: value for name, value in entry.items() if name != "history"})
    run, event, text = entry["flow_run"], str(uuid.uuid4()), json.dumps({"message": "zelda-77"})
    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as database, database:
        for table in ("flow_run_state", "task_run_state"):
            database.execute(f"update {table} set message = ?", [text])
        database.execute(
            "insert into log (name, level, timestamp, flow_run_id, message) "
            "values ('', 0, 0, ?, ?)",
            [run, text],
        )
        database.execute(
            "insert into events (id, occurred, event, resource_id, resource, payload, received, "
            "recorded) values (?, 0, '', '', ?, '{}', 0, 0)",
            [event, text],
        )
        database.execute(
            "insert into event_resources (event_id, occurred, resource_id, resource_role, "
            "resource) values (?, 0, ?, '', ?)",
            [event, f"prefect.flow-run.{run}", text],
        )
    assert "1 run(s) from Prefect's history" in command("forget", "zelda-77").stdout
    assert not holding("zelda", home, tmp_path / "out") and not history(home)


def test_a_run_that_is_not_in_the_database_is_not_reported_as_deleted(tmp_path):
    forum(tmp_path / "a", ["ann", "bob", "cy"])
    ledger.save(ledger.entries()[0] | {"flow_run": str(uuid.uuid4()), "own_history": True})
    with pytest.raises(RiskweaveError, match=r"(?s)NOT removed.*not in the Prefect") as raised:
        riskweave.forget("bob")
    assert "from Prefect's history" not in str(raised.value)


def users_in(**tables):
    frames = {name: pl.DataFrame(columns) for name, columns in tables.items()}
    return riskweave.check(frames)["users"]


@pytest.mark.parametrize("typed", ["Alice", "@alice", "u/Alice", "ally77", "Ally77"])
def test_any_spelling_forgets_all_spellings(typed, tmp_path):
    from riskweave.deployments.inventory import Inventory

    tables = {
        "posts": {"user_id": ["Alice", "bob", "cy"], "text": ["hi", "yo", "ho"]},
        "edges": {"source": ["@alice", "bob"], "target": ["bob", "cy"]},
        "users": {"user_id": ["Alice"], "username": ["Ally77"]},
        "labels": {"user_id": ["Ally77"], "label": ["risky"]},
    }
    (data := tmp_path / "d").mkdir()
    for name, columns in tables.items():
        pl.DataFrame(columns).write_csv(data / f"{name}.csv")
    riskweave.communities(data, tmp_path / "out", direct=True)
    with pytest.MonkeyPatch.context() as patch:  # a cached run stores each file's own spellings
        index, raw = Inventory._index, list(map(pl.DataFrame, tables.values()))
        patch.setattr(Inventory, "_index", lambda self, found: index(self, [*found, *raw]))
        riskweave.forget(typed, all_datasets=True)
    assert riskweave.check(data)["users"] == 2
    (data / "users.csv").unlink()
    for later in ("Alice", "ALICE", "@alice", "ally77"):
        pl.DataFrame({"user_id": [later, "bob", "cy"], "text": "hi"}).write_csv(data / "posts.csv")
        assert riskweave.check(data)["users"] == 2


def test_an_id_that_differs_only_in_case_beside_the_forgotten_one_stays(tmp_path):
    posts = {"user_id": ["Al", "al", "90001.0", "x"], "text": list("abcd")}
    riskweave.influence(
        {"edges": pl.DataFrame({"source": posts["user_id"], "target": "y"})},
        tmp_path,
        k=1,
        direct=True,
    )
    riskweave.forget("Al", in_advance=True)
    riskweave.forget("90001.0", in_advance=True)
    assert users_in(posts=posts) == 2
