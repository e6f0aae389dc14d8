"""The files of a dataset that are not read. A damaged one may hold data, and so is refused."""

from collections.abc import Set
from pathlib import Path

from ...artifacts.outcomes import InputError
from .file_names import may_be_json, series_of, split_name, states_format
from .formats import read_cells
from .parsing import reading
from .schema import TABLES
from .streams import DamagedFile, begins_as_json, open_text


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
