"""Writing files atomically. Whatever is made here is private to its owner."""

import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from .outcomes import InputError

if TYPE_CHECKING:
    import polars as pl

Files = Mapping[str, "bytes | pl.DataFrame | Iterator[bytes | memoryview]"]
"""Contents by relative path. A table is written as Parquet, and an iterator piece by piece."""

_DRAFT = re.compile(r"\.[0-9a-f]{32}\.draft")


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
                if isinstance(content, bytes | Iterator):
                    draft.writelines([content] if isinstance(content, bytes) else content)
                else:
                    content.write_parquet(draft)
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


def check_exists(name: str) -> Path:
    """The path of a file that a setting names."""
    if not Path(name).is_file():
        raise InputError(f"{name} is not a file")
    return Path(name)
