"""Writing, locking and hashing files. Whatever is made here is private to its owner."""

import fcntl
import hashlib
import os
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

Files = Mapping[str, "bytes | pl.DataFrame"]
"""Contents by relative path. A table is written as Parquet."""

_DRAFT = re.compile(r"\.[0-9a-f]{32}\.draft")
# File systems keep times coarsely, so a younger file could change without its time changing.
_SETTLED_SECONDS = 3


def absolute(path: str | os.PathLike[str], folder: Path = Path()) -> Path:
    return (folder / Path(path).expanduser()).resolve()


def make_folder(folder: Path) -> Path:
    """Make a private folder. One that exists keeps its permissions."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@contextmanager
def drafted(folder: Path, files: Files) -> Iterator[dict[str, Path]]:
    """Write each file under a temporary name beside its place, and delete those not renamed."""
    drafts: dict[str, Path] = {}
    try:
        for name, content in files.items():
            drafts[name] = make_folder((folder / name).parent) / f".{uuid.uuid4().hex}.draft"
            drafts[name].touch(mode=0o600)
            with drafts[name].open("wb") as draft:
                draft.write(content) if isinstance(content, bytes) else content.write_parquet(draft)
        yield drafts
    finally:
        for left in drafts.values():
            left.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Delete the drafts that a killed process left. Nobody may be writing to `folder`."""
    for path in folder.glob(".*.draft"):
        if _DRAFT.fullmatch(path.name):
            path.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Write one of riskweave's own records. Results go through `manifest.write_files`."""
    with drafted(path.parent, {path.name: content}) as drafts:
        drafts[path.name].replace(path)


@contextmanager
def locked(path: Path, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold a folder or ``.lock`` file until the block or process ends, or raise BlockingIOError."""
    create = os.O_CREAT if path.name.endswith(".lock") and not path.is_dir() else 0
    handle = os.open(path, os.O_RDONLY | create, 0o600)
    try:
        fcntl.flock(
            handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB * (not wait)
        )
        yield
    finally:
        os.close(handle)


def hash_file(path: Path) -> str:
    """The SHA-256 of a file, which is read only once while it stays unchanged."""
    status = path.stat()
    if time.time() - status.st_ctime < _SETTLED_SECONDS:
        return _hash.__wrapped__(path, ())
    return _hash(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=4096)
def _hash(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
