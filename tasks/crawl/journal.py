"""A crawl's journal: all it has fetched and how far each list was read, in one SQLite file.

A page and its cursor are committed together, so a killed crawl loses one request at most.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from riskweave.artifacts.files import locked
from riskweave.artifacts.outcomes import InputError
from riskweave.tasks.crawl.platform import Entry
from riskweave.tasks.ingest.columns import type_columns
from riskweave.tasks.ingest.forgotten import Forgotten
from riskweave.tasks.ingest.formats import tabulate_records
from riskweave.tasks.ingest.schema import DataParams

JOURNAL, VERSION = "crawl.sqlite", 1
_SCHEMA = f"""
create table if not exists facts (name text primary key, value text);
create table if not exists lists (
    kind text, subject text, round int, cursor text, count int, since text, newest text, done int,
    primary key (kind, subject));
create table if not exists people (id text primary key, key text, author int, row text);
create table if not exists posts (id text primary key, user text, row text);
create table if not exists edges (
    source text, target text, kind text, post text, primary key (source, target, kind, post));
create index if not exists posts_by_user on posts (user);
create index if not exists edges_by_target on edges (target);
pragma user_version = {VERSION};
pragma secure_delete = on;
pragma synchronous = normal;
"""
_KEPT = """select id, key, row from people where author
or (select count(*) from edges where source = id and kind = 'follow') > ? order by id"""


@contextmanager
def open_journal(folder: Path) -> Iterator["Journal"]:
    with (
        locked(folder / f".{JOURNAL}.lock"),
        closing(sqlite3.connect(folder / JOURNAL)) as database,
    ):
        try:
            if (version := database.execute("pragma user_version").fetchone()[0]) > VERSION:
                raise InputError(f"{JOURNAL} has format version {version}: upgrade riskweave")
            database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise InputError(f"{folder / JOURNAL} cannot be opened: {error}") from error
        yield Journal(database)
        database.commit()


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.run, self.commit = database.execute, database.commit

    def fact(self, name: str, default: Any = None) -> Any:
        found = self.run("select value from facts where name = ?", [name]).fetchone()
        return json.loads(found[0]) if found else default

    def note(self, name: str, value: Any) -> None:
        self.run("replace into facts values (?, ?)", [name, json.dumps(value)])

    def add(self, entry: Entry, author: bool, follows: str | None) -> None:
        person = entry.person
        self.run(
            "insert into people values (?1, ?2, ?3, ?4) on conflict do update set "
            "author = author or ?3, row = ?4",
            [person.id, person.key, author, json.dumps(person.profile[1])],
        )
        if follows:
            self.run("replace into edges values (?, ?, 'follow', '')", [person.id, follows])
        for table, row in entry.items:
            if table == "posts":
                self.run(
                    "replace into posts values (?, ?, ?)",
                    [row["post_id"], row["user_id"], json.dumps(row)],
                )
            elif table == "edges":
                self.run("replace into edges values (:source, :target, :kind, :post_id)", row)

    def remove(self, user: str) -> None:
        """With their posts and ties, and with reposts of them."""
        reposts = "select post from edges where target = ?1 and kind = 'repost'"
        self.run(f"delete from posts where user = ?1 or id in ({reposts})", [user])
        self.run("delete from edges where ?1 in (source, target)", [user])
        self.run("delete from lists where subject = ? and kind != 'search'", [user])
        self.run("delete from people where id = ?", [user])

    def forget(self, forgotten: Forgotten) -> None:
        named = "select id from people union select target from edges"
        for (user,) in self.run(named).fetchall():
            if forgotten.has(user):
                self.remove(user)
        for name, row in self.run("select id, row from posts").fetchall():
            post = json.loads(row)
            # On Bluesky the address of a post names its author.
            post |= {
                k: None
                for k in ("reply_to", "thread_id")
                if any(map(forgotten.has, (post.get(k) or "").split("/")))
            }
            if (
                scrubbed := json.dumps(post | {"text": forgotten.scrub(post["text"] or "")})
            ) != row:
                self.run("update posts set row = ? where id = ?", [scrubbed, name])
        for kind, subject, since, newest in self.run(
            "select kind, subject, since, newest from lists"
        ).fetchall():
            if forgotten.has(since or "") or forgotten.has(newest or ""):
                self.run("delete from lists where kind = ? and subject = ?", [kind, subject])

    def everyone(self) -> list[pl.DataFrame]:
        """Every account and text in the journal, also those that `tables` leaves out."""
        queries = {
            ("user_id", "username"): "select id, json_extract(row, '$.username') from people",
            ("target",): "select distinct target from edges",
            ("text",): "select json_extract(row, '$.text') from posts",
        }
        return [
            pl.DataFrame(self.run(query).fetchall(), dict.fromkeys(names, pl.String), orient="row")
            for names, query in queries.items()
        ]

    def authors(self) -> list[tuple[str, str]]:
        return self.run("select id, key from people where author order by id").fetchall()

    def kept(self) -> list[tuple[str, str, str]]:
        """The authors, and those who follow enough of them."""
        return self.run(_KEPT, [self.fact("settings")["connections"]]).fetchall()

    def tables(self) -> dict[str, pl.DataFrame]:
        people = {user: row for user, _, row in self.kept()}
        ties = self.run("select source, target, kind, count(*) from edges group by 1, 2, 3")
        rows = {
            "users": map(json.loads, people.values()),
            "posts": (
                json.loads(row)
                for user, row in self.run("select user, row from posts order by id")
                if user in people
            ),
            "edges": (
                {"source": source, "target": target, "kind": kind, "weight": count}
                for source, target, kind, count in ties
                if source in people and target in people
            ),
        }
        tables = {}
        for table, records in rows.items():
            cells = tabulate_records(enumerate(records, 1))
            tables[f"{table}.parquet"] = (
                type_columns(cells, table, DataParams(), [], []) if len(cells.rows) else cells.rows
            )
        return tables
