"""The verdict log: an append-only SQLite file of all that reviewers did in the review app.

It uses SQLite's rollback journal, so the one file holds every committed entry and can be copied.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Literal

from .hashing import hash_bytes
from .outcomes import InputError, RiskweaveError
from .params import Params

_FORMAT, _APPLICATION_ID = 1, 0x72777664
_TABLE = """create table entries (
    time text not null, reviewer text not null, action text not null, user_id text not null,
    post_id text not null, label text not null, category text not null, note text not null,
    batch text not null, undoes integer not null, source text not null, score real,
    seen blob not null, id integer primary key autoincrement)"""
_GUARDS = {
    f"no_{change}": f"before {change} on entries begin select raise(abort, 'append only'); end"
    for change in ("update", "delete")
}


@dataclass(frozen=True, slots=True)
class Entry:
    time: str
    """ISO 8601 in UTC, with microseconds, so that times sort as text."""
    reviewer: str
    action: Literal["verdict", "settle", "ask", "undo"]
    """`settle` is a verdict that replaces all earlier ones, and `ask` wants a second opinion."""
    user_id: str
    post_id: str = ""
    """Empty if the entry is about the account."""
    label: str = ""
    category: str = ""
    note: str = ""
    batch: str = ""
    """The entries of one click share this."""
    undoes: int = 0
    source: Literal["", "queue", "sample", "file"] = ""
    """How the account came before the reviewer, or that the verdict is from a file."""
    score: float | None = None
    """The account's log-odds in the queue at that time."""
    seen: bytes = b""
    """Eight bytes of a hash of each post that the account had then. If empty, times tell."""
    id: int = 0


class LogVersion(Params):
    """A log as it was at one moment. Tasks read this, since reviewers go on writing."""

    path: str
    last: int
    digest: str


class NotSaved(RiskweaveError):
    """The log could not be written."""


def log_beside(dataset: Path) -> Path:
    if dataset.is_dir():
        return dataset / "verdicts.sqlite"
    return dataset.with_name(f"verdicts-{dataset.name}.sqlite")


def log_among_results(dataset: Path, out: Path) -> Path:
    """Where the log of a read-only dataset goes."""
    return out / f"verdicts-{hash_bytes(bytes(dataset))[:8]}.sqlite"


def find_logs(dataset: Path) -> list[Path]:
    """A folder's logs include those of its single files."""
    paths = dataset.glob("verdicts*.sqlite") if dataset.is_dir() else [log_beside(dataset)]
    return sorted(filter(Path.is_file, paths))


class VerdictLog:
    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self) -> None:
        """Make the log if there is none. Raises OSError if it cannot be written."""
        os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
        if not os.access(self.path.parent, os.W_OK):  # the journal goes there
            raise PermissionError(f"{self.path.parent} is read-only")
        with self._writing() as database:
            if not self._is_set_up(database):
                database.execute(_TABLE)
                _add_guards(database)
                database.execute(f"pragma application_id = {_APPLICATION_ID}")
                database.execute(f"pragma user_version = {_FORMAT}")

    def append(self, entries: Sequence[Entry]) -> None:
        """Write all or none of `entries`. They are on the disk when this returns."""
        values = ", ".join("?" * (len(fields(Entry)) - 1))
        with self._writing() as database:
            rows = (astuple(entry)[:-1] for entry in entries)
            database.executemany(f"insert into entries values ({values}, null)", rows)

    def read(self, after: int = 0, last: int = 2**62) -> list[Entry]:
        query = "select * from entries where id > ? and id <= ? order by id"
        return [Entry(*row) for row in self._select(query, after, last)]

    def version(self, last: int = 2**62) -> LogVersion:
        rows = self._select("select id, time, batch from entries where id <= ? order by id", last)
        digest = hash_bytes(repr(rows).encode())
        return LogVersion(path=str(self.path), last=rows[-1][0] if rows else 0, digest=digest)

    def forget(self, is_forgotten: Callable[[str], bool], scrub: Callable[[str], str]) -> None:
        """Delete a person's entries and their name in notes. Nothing else alters an entry."""
        entries = self.read()
        gone = [(e.id,) for e in entries if is_forgotten(e.user_id)]
        notes = [(scrub(e.note), e.id) for e in entries if scrub(e.note) != e.note]
        if gone or notes:
            with self._writing() as database:
                for name in _GUARDS:
                    database.execute(f"drop trigger {name}")
                database.executemany("update entries set note = ? where id = ?", notes)
                database.executemany("delete from entries where id = ?", gone)
                _add_guards(database)

    def _select(self, query: str, *values: int) -> list[tuple]:
        try:
            with self._connect() as database:
                set_up = self._is_set_up(database)
                return database.execute(query, values).fetchall() if set_up else []
        except sqlite3.Error as error:
            raise InputError(f"{self.path} cannot be read as a verdict log: {error}") from error

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._connect() as database:
                database.execute("pragma synchronous = extra")
                database.execute("pragma secure_delete = on")
                database.execute("begin immediate")
                try:
                    yield database
                    database.execute("commit")
                finally:
                    with suppress(sqlite3.Error):
                        database.rollback()
        except sqlite3.Error as error:
            full = " The disk may be full." * (error.sqlite_errorname.startswith("SQLITE_IOERR"))
            raise NotSaved(f"{self.path} could not be written: {error}.{full}") from error

    def _connect(self) -> closing[sqlite3.Connection]:
        # Not read-only, since a reader must be able to roll back what a killed writer left.
        address = f"{self.path.absolute().as_uri()}?mode=rw"
        return closing(sqlite3.connect(address, uri=True, timeout=30, isolation_level=None))

    def _is_set_up(self, database: sqlite3.Connection) -> bool:
        if not database.execute("select count(*) from sqlite_master").fetchone()[0]:
            return False
        if database.execute("pragma application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(f"{self.path} is not a verdict log of riskweave's: rename it")
        if database.execute("pragma user_version").fetchone()[0] > _FORMAT:
            raise InputError(f"{self.path} is of a later format: upgrade riskweave")
        return True


def _add_guards(database: sqlite3.Connection) -> None:
    for name, rule in _GUARDS.items():
        database.execute(f"create trigger {name} {rule}")
