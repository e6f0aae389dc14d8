"""Where state lives, and how files are published."""

import fcntl
import hashlib
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

Files = Mapping[str, "bytes | pl.DataFrame"]
"""Contents by relative path. A table is written as Parquet."""


def absolute(path: str | os.PathLike[str], folder: Path = Path()) -> Path:
    return (folder / Path(path).expanduser()).resolve()


def home_folder() -> Path:
    """The folder of the store and of Prefect's state. It holds posts, so it is private."""
    home = absolute(os.environ.get("RISKWEAVE_HOME") or "~/.riskweave")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def publish(folder: Path, files: Files) -> None:
    """Drafts are renamed last: no reader meets half a file, and a full disk harms none."""
    drafts: dict[Path, Path] = {}
    try:
        for name, content in files.items():
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".{uuid.uuid4().hex}.draft")
            with drafts[path].open("wb") as draft:
                draft.write(content) if isinstance(content, bytes) else content.write_parquet(draft)
        for path, done in drafts.items():
            done.replace(path)
    finally:
        for left in drafts.values():
            left.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold a file or folder until the block or the process ends, or raise BlockingIOError."""
    handle = os.open(path, os.O_RDONLY | (0 if path.is_dir() else os.O_CREAT), 0o600)
    try:
        fcntl.flock(
            handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB * (not wait)
        )
        yield
    finally:
        os.close(handle)


def home_secret(name: str, prefix: str = "") -> Path:
    """A file of random text in the home folder, made on first use."""
    path = home_folder() / name
    if not path.exists():
        with locked(path.with_name(".secrets.lock")):
            if not path.exists():
                publish(path.parent, {name: (prefix + os.urandom(24).hex()).encode()})
                path.chmod(0o600)
    return path


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
