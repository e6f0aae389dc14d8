"""The files of a dataset that are not read. A damaged one may hold data, and so is refused."""

import os
from collections.abc import Iterator, Set
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...artifacts.manifest import MANIFEST
from ...artifacts.outcomes import InputError
from .file_names import is_compressed, may_be_json, series_of, split_name, states_format
from .formats import read_cells
from .parsing import reading
from .schema import TABLES
from .streams import DamagedFile, begins_as_json, open_text

_ENTRIES_SEEN = 200


def describe_unread(path: Path, dataset: Path, found: Set[str], encoding: str) -> str:
    """The file's name, with the reason if it cannot be opened. `found` names the tables.

    Raises InputError if it may hold a table or an export, and is too damaged to tell.
    """
    name = path.name if path == dataset else str(path.relative_to(dataset))
    with reading(name, []):
        if (extension := split_name(path)[1]) not in ("parquet", "xlsx"):
            return name + (f" ({why})" if (why := _check_text(path, encoding)) else "")
        # Posts and edges may have any name, so while one is missing, any Parquet file may hold it.
        wanted = extension == "parquet" and not found >= {"posts", "edges"}
        if wanted or TABLES.keys() & series_of(path):
            read_cells(path, lambda columns: [], glance=True)
    return name


def list_unread_folders(dataset: Path, seen: list[Path]) -> list[str]:
    """The subfolders that seem to hold data, though none of the files `seen` is in them."""
    used = {
        parent.resolve()
        for folder in {p.parent for p in seen}
        for parent in (folder, *folder.parents)
    }
    return [
        f"{folder.name}/ (a subfolder: move its exports up)"
        for folder in sorted(dataset.iterdir())
        if folder.is_dir()
        and folder.resolve() not in used
        and any(states_format(p) or is_compressed(p) for p in islice(_walk(folder), _ENTRIES_SEEN))
    ]


def _walk(folder: Path) -> Iterator[Path]:
    """Yield what lies below, without hidden folders and results. No folder is listed whole."""
    with suppress(OSError):
        if folder.name[0] in "._" or (folder / MANIFEST).exists():
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                yield Path(entry)
                if entry.is_dir(follow_symlinks=False):
                    yield from _walk(Path(entry))


def _check_text(path: Path, encoding: str) -> str:
    """Why the file is no text, if so. Raises InputError for damage, and for undecodable JSON."""
    try:
        if states_format(path) or (may_be_json(path) and begins_as_json(path)):
            with open_text(path, encoding, glance=True) as text:
                text.read(1 << 16)
    except InputError as error:
        is_json = may_be_json(path) and path.suffix.casefold() != ".zip"
        if is_json or isinstance(error, DamagedFile):
            raise
        return str(error)
    return ""
