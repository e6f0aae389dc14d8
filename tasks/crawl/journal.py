"""A crawl's journal: all it has fetched and how far each list was read, in one SQLite file.

A page and its cursor are committed together, so a killed crawl loses one request at most.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from ...artifacts.files import write_atomically
from ...artifacts.locks import locked
from ...artifacts.outcomes import InputError
from ..ingest.cells import tabulate_records
from ..ingest.columns import type_columns
from ..ingest.forgotten import Forgotten
from ..ingest.schema import DataParams
from .platform import Entry, Person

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
"""
# SQLite keeps the schema as text in the file's first page.
_SIGNATURE = (
    b"CREATE TABLE facts (name text primary key, value text)",
    b"kind text, subject text, round int, cursor text, count int, since text, newest text",
)
_KEPT = """select id, key, row from people where author
or (select count(*) from edges where source = id and kind = 'follow') > ? order by id"""


@dataclass(frozen=True)
class Position:
    """How far a list was read in a round, which is one pass through all of a crawl's steps."""

    round: int = 0
    cursor: str | None = None
    count: int = 0
    since: str | None = None
    """The newest mark of earlier rounds."""
    newest: str | None = None
    done: bool = False


def has_journal(folder: Path) -> bool:
    """Whether riskweave wrote the folder's journal. Even opening another database may change it."""
    if not (folder / JOURNAL).is_file():
        return False
    with (folder / JOURNAL).open("rb") as file:
        first_page = file.read(4096)
    return first_page.startswith(b"SQLite format 3") and all(s in first_page for s in _SIGNATURE)


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Open the folder's journal, or start one. It is readable by its owner only."""
    path, lock = folder / JOURNAL, folder / f".{JOURNAL}.lock"
    if os.path.lexists(path) and not has_journal(folder):
        raise InputError(f"{path} was not written by riskweave: move it, or choose another folder")
    with locked(lock):
        if not path.exists():
            _create(path)
        for private in (path, lock):  # SQLite gives its side files the database's permissions
            private.chmod(0o600)
        with closing(sqlite3.connect(path)) as database:
            try:
                if (version := database.execute("pragma user_version").fetchone()[0]) > VERSION:
                    raise InputError(f"{JOURNAL} has format version {version}: upgrade riskweave")
                database.executescript("pragma secure_delete = on; pragma synchronous = normal;")
            except sqlite3.DatabaseError as error:
                raise InputError(f"{path} cannot be opened: {error}") from error
            yield Journal(database)
            database.commit()


def _create(path: Path) -> None:
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.executescript(_SCHEMA)
        write_atomically(path, empty.serialize())


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.run, self.commit = database.execute, database.commit

    def fact(self, name: str, default: Any = None) -> Any:
        found = self.run("select value from facts where name = ?", [name]).fetchone()
        return json.loads(found[0]) if found else default

    def note(self, name: str, value: Any) -> None:
        self.run("replace into facts values (?, ?)", [name, json.dumps(value)])

    def position(self, kind: str, subject: str) -> Position:
        found = self.run("select * from lists where kind = ? and subject = ?", [kind, subject])
        return Position(*(found.fetchone() or ())[2:])

    def save_position(self, kind: str, subject: str, position: Position) -> None:
        """Commit a list's position, together with the page that led to it."""
        row = [kind, subject, *astuple(position)]
        self.run("replace into lists values (?, ?, ?, ?, ?, ?, ?, ?)", row)
        self.commit()

    def reset_lists(self, kind: str) -> None:
        """Have lists read from the top again, except those just read to their very end."""
        self.run("delete from lists where kind = ? and not (done and since is null)", [kind])

    def is_empty(self) -> bool:
        return not self.run("select 1 from people limit 1").fetchone()

    def follows(self, follower: str, author: str) -> bool:
        edge = "select 1 from edges where source = ? and target = ? and kind = 'follow'"
        return bool(self.run(edge, [follower, author]).fetchone())

    def add_follower(self, person: Person, author: str) -> bool:
        """Store a follower, and say whether they are new to `author`."""
        self._add_person(person, False)
        edge = "insert or ignore into edges values (?, ?, 'follow', '')"
        return bool(self.run(edge, [person.id, author]).rowcount)

    def add_post(self, entry: Entry, author: bool) -> bool:
        """Store a post in place of its earlier versions, and say whether it is new."""
        posts = [row for table, row in entry.items if table == "posts"]
        ids = {*entry.replaces, *(row["post_id"] for row in posts)}
        known = sum(map(self._remove_post, ids))
        if posts:
            self._add_person(entry.person, author)
        for row in posts:
            values = [row["post_id"], row["user_id"], json.dumps(row)]
            self.run("insert into posts values (?, ?, ?)", values)
        for row in (row for table, row in entry.items if table == "edges"):
            self.run("replace into edges values (:source, :target, :kind, :post_id)", row)
        return bool(posts) and not known

    def _add_person(self, person: Person, author: bool) -> None:
        self.run(
            "insert into people values (?1, ?2, ?3, ?4) on conflict do update set "
            "author = author or ?3, row = ?4",
            [person.id, person.key, author, json.dumps(person.profile[1])],
        )

    def _remove_post(self, post: str) -> int:
        author = "select user from posts where id = ?1"
        self.run(f"delete from edges where source = ({author}) and post = ?1", [post])
        return self.run("delete from posts where id = ?", [post]).rowcount

    def remove(self, user: str) -> None:
        """Delete a user with their posts and ties, and with reposts of them."""
        reposts = "select post from edges where target = ?1 and kind = 'repost'"
        self.run(f"delete from posts where user = ?1 or id in ({reposts})", [user])
        self.run("delete from edges where source = ?1 or target = ?1", [user])
        self.run("delete from lists where kind in ('followers', 'posts') and subject = ?", [user])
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
            post |= {"links": forgotten.scrub(post["links"])} if post.get("links") else {}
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
