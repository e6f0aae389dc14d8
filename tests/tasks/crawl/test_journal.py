"""The journal's file: whose it is, who may read it, and those that release 0.2.0 left."""

import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from crawling import assert_whole, crawl, only

import riskweave
from riskweave.tasks.crawl.journal import open_journal


def restore(world, folder, *changes):
    """The journal of a crawl by 0.2.0 that was cut off in the middle of its search."""
    folder.mkdir()
    dump = (Path(__file__).parent / "format-1" / f"{world.name}.sql").read_text()
    with closing(sqlite3.connect(folder / "crawl.sqlite")) as journal:
        journal.executescript(";".join([dump.replace("SERVER", world.url), *changes]))
    (folder / ".crawl.sqlite.lock").touch()
    for path in folder.iterdir():
        path.chmod(0o644)


def test_a_crawl_of_the_first_release_resumes_and_keeps_its_ids(world, tmp_path):
    restore(world, data := tmp_path / "data")
    world.domain = "example.org"
    riskweave.crawl(data, direct=True)
    assert_whole(data)
    assert any(name in world.log[0][1] for name in ("cursor", "max_id", "pagination_token"))
    assert not pl.read_parquet(data / "users.parquet")["user_id"].str.contains("example.org").any()
    assert {path.stat().st_mode & 0o777 for path in data.glob("*crawl.sqlite*")} == {0o600}


@only("x")
def test_a_crawl_that_the_first_release_erased_is_fetched_again(world, tmp_path):
    erase = "delete from people", "delete from posts", "update lists set done = 1"
    restore(
        world, data := tmp_path / "data", *erase, "replace into facts values ('finished', 'true')"
    )
    riskweave.crawl(data, direct=True)
    assert_whole(data)


def test_a_new_journal_and_its_side_files_are_private(tmp_path):
    with open_journal(tmp_path) as journal:
        journal.note("unsaved", True)
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == dict.fromkeys(
        ["crawl.sqlite", "crawl.sqlite-journal", ".crawl.sqlite.lock"], 0o600
    )


@only("x")
@pytest.mark.parametrize(
    "script",
    ["", "create table posts (id, user, row)", "pragma user_version = 1; create table facts (a)"],
)
def test_another_programs_database_is_left_alone(world, tmp_path, script):
    (data := tmp_path / "data").mkdir()
    with closing(sqlite3.connect(path := data / "crawl.sqlite")) as database:
        database.executescript(script)
    before = path.read_bytes(), path.stat().st_mode
    with pytest.raises(riskweave.InputError, match=r"crawl\.sqlite was not written by riskweave"):
        crawl(world, data)
    assert (path.read_bytes(), path.stat().st_mode) == before and not world.log
