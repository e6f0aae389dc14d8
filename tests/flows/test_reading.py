"""Tables in several files and at URLs, and where they are read."""

import json
import pickle
import shutil
from dataclasses import replace

import fsspec
import numpy as np
import polars as pl
import pytest

from riskweave import InputError
from riskweave.artifacts.remote import list_remote
from riskweave.artifacts.store import Store
from riskweave.artifacts.verdict_log import Entry, VerdictLog
from riskweave.flows import ingest as ingest_flow
from riskweave.flows.settings import Settings
from riskweave.tasks.caching import calls
from riskweave.tasks.caching.calls import Call
from riskweave.tasks.caching.compute import compute, compute_on_worker
from riskweave.tasks.caching.keys import cache_key
from riskweave.tasks.caching.replay import ReadThrough
from riskweave.tasks.ingest.exports import sections
from riskweave.tasks.ingest.forgotten import find_secrets
from riskweave.tasks.ingest.parsing import parse_section
from riskweave.tasks.ingest.schema import DataParams
from riskweave.tasks.ingest.tables import read_protected, read_table

pytestmark = pytest.mark.usefixtures("home")
VERDICT = Entry("2024-05-06T10:00:00+00:00", "me", "verdict", "ada", label="safe")


class Reading(ReadThrough):
    """Reads a dataset through the store, and keeps the names of the files that it parsed."""

    def __init__(self, dataset, store=None, **data):
        super().__init__(store or Store.chosen())
        self.parsed = []
        with self.active():
            tables = ingest_flow.ingest(str(dataset), Settings(data=data), True)
            self.rows = {n: t.result().rows() for n, t in tables.items() if not t.skipped()}
        self.said = [(r.name, r.notes, r.details) for r in self.records if r.notes or r.details]

    def _produce(self, call, record, upstream):
        if not self.store.recall(cache_key(call.function, call.arguments)):
            self.parsed += [path.name for path in call.files()]
        return super()._produce(call, record, upstream)


def add_day(folder, day):
    """Posts, edges and an export, with repeats, bad rows and ids in two spellings."""
    random = np.random.default_rng(day)
    users = random.choice(["ada", "@Ada", "bo", "cy", "[deleted]"], (3, 30))
    ids = random.integers(40, size=30)
    posts = pl.DataFrame({"user_id": users[0], "post_id": ids, "text": [f"hi {n}" for n in ids]})
    (folder / f"posts_{day}.csv").write_text(posts.write_csv() + 'bo,1,"cut')
    pl.DataFrame({"source": users[1], "target": users[2]}).write_parquet(
        folder / f"edges_{day}.parquet"
    )
    comments = (
        {"author": user, "body": "so", "id": f"c{n}", "subreddit": "s", "link_id": "t3_a"}
        | {"parent_id": f"t1_c{n + 1}", "created_utc": 1_700_000_000 + day}
        for user, n in zip(users[1], ids, strict=True)
    )
    (folder / f"RC_{day}.jsonl").write_text("\n".join(map(json.dumps, comments)))


def test_only_a_new_file_is_parsed_and_the_result_is_that_of_one_task(tmp_path, monkeypatch):
    (data := tmp_path / "data").mkdir()
    for day in (1, 2):
        add_day(data, day)
    shutil.copy(data / "posts_1.csv", data / "posts_7.csv")
    (data / "posts_8.csv").write_text("")
    assert len(Reading(data).parsed) == 8
    add_day(data, 3)
    later = Reading(data)
    assert sorted(later.parsed) == ["RC_3.jsonl", "edges_3.parquet", "posts_3.csv"]

    monkeypatch.setattr(ingest_flow, "_FEW_FILES", 0)
    whole = Reading(data, Store(str(tmp_path / "empty")))
    assert len(whole.records) < len(later.records)
    assert (later.rows, later.said) == (whole.rows, whole.said)
    assert "being a copy of posts_1.csv" in str(later.said) and "as Reddit" in str(later.said)


def write_comments(path, numbers, rng=None):
    """Appends JSON lines. With `rng`, some are broken, spread over lines, or no comment."""
    with path.open("a", newline="") as file:
        for n in numbers:
            comment = {"author": f"u{n % 7}", "body": f"é {n}", "id": f"c{n}", "subreddit": "s"}
            comment |= {"created_utc": "soon" if rng and n % 97 == 96 else 1_700_000_000 + n}
            line = json.dumps(comment, ensure_ascii=False)
            odd = [
                line[:-9],
                '{"body": {"a": 1}',
                '{"body":',
                '{"error": 1}',
                "",
                line + line,
                json.dumps(comment | {"more": [{"a": 1}, {"b": 2}]}, indent=0),
            ]
            if rng and n > 1 and rng.random() < 0.1:
                line = rng.choice(odd)
            file.write(line + (rng.choice(["\n", "\r\n"]) if rng else "\n"))


@pytest.fixture
def small_sections(monkeypatch):
    monkeypatch.setattr(sections, "SECTION_BYTES", 2_000)


@pytest.mark.parametrize("seed", range(5))
def test_sections_give_the_rows_and_notes_of_the_whole_file(tmp_path, monkeypatch, seed):
    write_comments(path := tmp_path / "RC.jsonl", range(400), np.random.default_rng(seed))
    whole = Reading(path)
    monkeypatch.setattr(sections, "SECTION_BYTES", 1_000)
    cut = Reading(path)
    assert len(cut.parsed) > 20 and "not valid JSON" in str(whole.said)
    assert (cut.rows, cut.said) == (whole.rows, whole.said)


def test_only_the_end_of_an_appended_export_is_parsed(tmp_path, small_sections):
    write_comments(path := tmp_path / "RC.jsonl", range(400))
    assert len(Reading(path).parsed) > 15
    write_comments(path, [400])
    later = Reading(path)
    assert len(later.parsed) <= 3  # the last section, perhaps a new one, and their joining
    assert sorted(row[1] for row in later.rows["posts"]) == sorted(f"é {n}" for n in range(401))
    assert later.files.paths() == [path]

    path.write_text(path.read_text().replace('"é 5"', '"é X"'))
    assert "é X" in str(Reading(path).rows["posts"])


def test_sections_of_two_versions_of_a_file_are_never_joined(tmp_path, small_sections):
    write_comments(path := tmp_path / "RC.jsonl", range(400))
    section, line, _ = pickle.loads(pickle.dumps(sections.cut_sections(path, "utf-8")))[1]
    assert cache_key(parse_section, [section, line, "Reddit"])
    path.write_text(path.read_text().replace("u1", "v11"))
    with pytest.raises(InputError, match=r"RC\.jsonl changed"):
        cache_key(parse_section, [section, line, "Reddit"])


def test_a_file_with_too_many_bad_records_is_refused_in_sections_too(tmp_path, small_sections):
    write_comments(path := tmp_path / "RC.jsonl", range(200))
    path.write_text(path.read_text() + '{"a" 1}\n' * 30)
    write_comments(path, range(200, 210))
    with pytest.raises(InputError, match=r"RC\.jsonl: line 201 .*30 of 240 records"):
        Reading(path)


def test_a_single_file_is_stored_once(tmp_path):
    (path := tmp_path / "posts.csv").write_text("user_id,text\nbo,hi\nada,ho")
    assert len([r for r in Reading(path).records if r.name.startswith("read_posts")]) == 1


def test_large_files_go_to_a_worker_which_reads_only_the_same_ones(tmp_path, monkeypatch):
    (path := tmp_path / "posts.csv").write_text("user_id,text\nada,hi")
    (log := VerdictLog(tmp_path / "log")).create()
    log.append([VERDICT])
    arguments = [
        {"posts": [path]},
        [],
        [log.version()],
        DataParams(),
        "en",
        find_secrets(None, True),
    ]
    call, store = Call("read", read_protected, arguments, False), Store.chosen()
    assert not call.belongs_on_dask()
    monkeypatch.setattr(calls, "_LIGHT_BYTES", 5)
    assert call.belongs_on_dask() and not replace(call, arguments=[tmp_path]).belongs_on_dask()

    key = cache_key(read_protected, arguments)
    for file in (path, log.path):
        file.rename(away := tmp_path / "away")
        assert compute_on_worker(call, key, store, False) is None
        if file == path:
            path.write_text("user_id,text\neve,hi")
        else:
            log.create()
            log.append([replace(VERDICT, label="risky", batch="another")])
        assert compute_on_worker(call, key, store, False) is None
        away.replace(file)
    log.append([replace(VERDICT, user_id="bo")])
    ref, _ = compute_on_worker(call, key, store, False)
    assert store.get(ref)["posts"]["user_id"].to_list() == ["ada"]


@pytest.fixture
def bucket():
    files = fsspec.filesystem("memory")
    yield lambda name, content: files.pipe_file(f"/bucket/{name}", content)
    files.rm("/bucket", recursive=True)


def test_files_at_urls_read_as_local_ones_do(tmp_path, bucket):
    (data := tmp_path / "data").mkdir()
    (empty := tmp_path / "empty").mkdir()
    for day in (1, 2):
        add_day(data, day)
        (data / f"RC_{day}.jsonl").unlink()
        bucket(f"posts_{day}.csv", (data / f"posts_{day}.csv").read_bytes())
        bucket(f"edges/{day}/edges_{day}.parquet", (data / f"edges_{day}.parquet").read_bytes())
    bucket("edges/_temporary/edges_9.parquet", b"a draft")
    urls = {"posts": "memory://bucket/posts_*.csv", "edges": "memory://bucket/edges/"}
    remote, local = Reading(empty, files=urls), Reading(data)
    assert (remote.rows, remote.said) == (local.rows, local.said)
    assert not Reading(empty, files=urls).parsed

    bucket("posts_2.csv", (data / "posts_2.csv").read_bytes().replace(b"hi", b"ho"))
    changed = Reading(empty, files=urls)
    assert changed.parsed == ["posts_2.csv"] and changed.rows != local.rows
    for url, fault in [
        ("memory://bucket/posts.csv", "does not exist"),
        ("memory://bucket/*.json", "no table file"),
        ("nothing://bucket/posts.csv", "cannot be reached"),
    ]:
        with pytest.raises(InputError, match=fault):
            Reading(empty, files={"posts": url})


def test_a_remote_file_that_changes_after_it_is_listed_is_not_cached(bucket):
    bucket("posts.csv", b"user_id,text\nada,hi")
    files = pickle.loads(pickle.dumps(list_remote("memory://bucket/posts.csv")[0]))
    call = Call("read_posts", read_table, [files, "posts", DataParams()], False)
    key, store = cache_key(read_table, call.arguments), Store.chosen()
    assert call.belongs_on_dask()
    bucket("posts.csv", b"user_id,text\neve,hi")
    with pytest.raises(InputError, match="a file changed"):
        compute(call, key, store)
    assert not store.recall(key)
