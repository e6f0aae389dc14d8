"""Which files of a dataset hold what."""

import glob
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from ...artifacts.manifest import listed_files
from ...artifacts.outcomes import InputError
from ...artifacts.remote import is_url, list_remote
from ...artifacts.run_record import RUN_RECORD
from .edge_lists import read_edge_list
from .exports import convokit, graphs, immense
from .exports.reader import export_format
from .file_names import (
    DELIMITED,
    EDGE_LISTS,
    FORMATS,
    may_be_json,
    series_of,
    split_name,
    suggests_data,
)
from .formats import read_cells
from .schema import LABEL_TABLES, TABLES, DataParams, missing_columns
from .streams import holds_json
from .unread import describe_unread, list_unread_folders

# What `crawl`, `label` and `demo` write is data, not a result.
_WRITTEN_TABLES = {f"{name}.parquet" for name in TABLES}
_PARTS_TRIED = 5


@dataclass
class Sources:
    tables: dict[str, list[Path]] = field(default_factory=dict)
    exports: list[Path] = field(default_factory=list)
    verdicts: list[Path] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    def data_files(self) -> list[Path]:
        """Every file that is read, except labels and verdicts."""
        tables = (paths for name, paths in self.tables.items() if name not in LABEL_TABLES)
        return [path for paths in (*tables, self.exports) for path in paths]


def find_sources(dataset: Path, params: DataParams) -> Sources:
    """Tables go by the names of their files or else by their columns, and exports by content."""
    if not dataset.exists():
        hint = ": a dataset is a local folder, whose setting data.files can name URLs"
        is_remote = any(part.endswith(":") for part in dataset.parts[1:])
        raise InputError(f"{dataset} does not exist" + hint * is_remote)
    chosen = {table: _chosen_files(dataset, name) for table, name in params.files.items()}
    taken = {path.resolve() for paths in chosen.values() for path in paths}
    if dataset.is_dir():
        paths = _data_files(dataset)
    else:
        paths = [dataset if _may_be_json_export(dataset) else check_file(dataset)]
    formats = {p: _export_format(p, params.encoding) for p in paths if p.resolve() not in taken}
    found = Sources(exports=[path for path, name in formats.items() if name])
    rest = _without([*formats], found.exports)
    files = [path for path in rest if split_name(path)[1] in FORMATS]
    unknown = _without(rest, files)

    # posts.md beside posts.csv is no table, but edges.xls alone must not pass unnoticed.
    readable = {split_name(path)[0] for path in (*found.exports, *files, *taken)} | chosen.keys()
    for path in unknown:
        if (name := split_name(path)[0]) in TABLES and name not in readable and path.suffix:
            check_file(path)
    if convokit.NAME in formats.values():
        files = [path for path in files if path.name not in convokit.COMPANIONS]
    found.verdicts = [path for path in files if split_name(path)[0].startswith("verdicts")]
    files = [path for path in files if path not in found.verdicts]
    for table in TABLES:
        if named := chosen.get(table) or _named_files(table, files, dataset, params):
            found.tables[table] = named
            files = _without(files, named)

    others = [path for path in files if dataset in (path, path.parent)]
    if immense.NAME in formats.values() and "edges" not in found.tables:
        # IMMENSE's edges, like SNAP's, have neither a set name nor a header.
        social = [p for p in others if "spat" not in p.name.lower() and _lists_edges(p, params)]
        found.tables |= {"edges": social} if len(social) == 1 else {}
    elif set(formats.values()) <= {"", graphs.NAME}:
        found.tables |= _tables_by_columns(others, found, params)
    unread = _without(files, [path for paths in found.tables.values() for path in paths])
    unread += [path for path in unknown if suggests_data(path) or _may_be_json_export(path)]
    found.unread = [describe_unread(p, dataset, {*found.tables}, params.encoding) for p in unread]
    found.unread += list_unread_folders(dataset, [*paths, *taken]) if dataset.is_dir() else []
    if not found.tables and not found.exports:
        raise InputError(
            f"{dataset} holds no table or export: name its files after "
            f"{', '.join(TABLES)}, as in posts.csv"
            + (f". Not read: {', '.join(found.unread[:5])}" if found.unread else "")
        )
    return found


def check_file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if split_name(path)[1] not in FORMATS:
        raise InputError(f"{path.name}: save it as one of {', '.join(FORMATS)}")
    return path


def _may_be_json_export(path: Path) -> bool:
    return may_be_json(path) and holds_json(path)


def _export_format(path: Path, encoding: str) -> str:
    if split_name(path)[1] not in FORMATS and not _may_be_json_export(path):
        return ""
    return graphs.NAME if graphs.is_graph(path, encoding) else export_format(path, encoding)


def _data_files(folder: Path) -> list[Path]:
    """The folder's files and those in its folders of parts, without hidden files or results."""
    results = {RUN_RECORD, *(n for n in listed_files(folder) if n not in _WRITTEN_TABLES)}
    paths = []
    for path in sorted(folder.iterdir()):
        if path.is_dir() and split_name(path)[0] in TABLES and not listed_files(path):
            paths += _parts_in(path)
        elif path.is_file() and path.name[0] not in ".~":
            paths += [path] * (path.name not in results)
    return paths


def _parts_in(folder: Path) -> list[Path]:
    paths = sorted(folder.rglob("*"))
    return [path for path in paths if _is_part(path, folder) and path.is_file()]


def _is_part(path: Path, folder: Path) -> bool:
    """Spark and Dask give their own notes and drafts names that begin with a dot or underscore."""
    below = path.parts[len(folder.parts) :]
    return split_name(path)[1] in FORMATS and all(name[0] not in "._~" for name in below)


def _remote_files(url: str) -> list[Path]:
    files, is_folder = list_remote(url)
    if not (paths := [check_file(f) for f in files if not is_folder or _is_part(f, Path(url))]):
        raise InputError(f"there is no table file at {url}")
    return paths


def _chosen_files(dataset: Path, name: str) -> list[Path]:
    """The files that a setting names: one, a folder of them, or a pattern with ``*``."""
    if is_url(name):
        return _remote_files(name)
    if (path := (dataset / name).resolve()).is_dir():
        paths = _parts_in(path)
    else:
        matches = [] if path.exists() else glob.glob(name, root_dir=dataset)  # noqa: PTH207
        paths = [(dataset / match).resolve() for match in sorted(matches)]
    return [check_file(one) for one in paths or [path]]


def _named_files(table: str, files: list[Path], dataset: Path, params: DataParams) -> list[Path]:
    """The files that bear the table's name, or lie in a folder that does."""
    top = [path for path in files if dataset in (path, path.parent)]
    whole = [path for path in top if split_name(path)[0] == table]
    if table == "edges":
        whole += [p for p in _without(top, whole) if split_name(p)[1] in EDGE_LISTS]
    if len(set(map(series_of, whole))) > 1 or len({split_name(p)[0] for p in whole}) < len(whole):
        raise InputError(f"{whole[0].name} and {whole[1].name} both hold {table}: keep one")
    parts = [path for path in _without(top, whole) if "_".join(series_of(path)) == table] + [
        path
        for path in _without(files, top)
        if split_name(Path(path.relative_to(dataset).parts[0]))[0] == table
    ]
    fitting = _fitting_parts(parts, whole, table, params)
    if whole or fitting or table not in ("posts", "edges", "interactions"):
        return whole + fitting
    described = [p for p in top if series_of(p)[:1] == (table,)]  # as in posts_reddit.csv
    return parts or [path for path in described if _fits(path, table, params)]


def _fitting_parts(
    parts: list[Path], whole: list[Path], table: str, params: DataParams
) -> list[Path]:
    """The `parts` that are read as the table.

    If one has the right columns, all with its extension or its name are taken. A faulty part is
    then refused when it is read, and does not go unnoticed.
    """
    sound: list[Path] = []
    for extension in {split_name(path)[1] for path in parts}:
        tried = [path for path in parts if split_name(path)[1] == extension][:_PARTS_TRIED]
        sound += islice((path for path in tried if _fits(path, table, params)), 1)
    extensions, names = {split_name(p)[1] for p in sound}, set(map(series_of, whole + sound))
    return [path for path in parts if split_name(path)[1] in extensions or series_of(path) in names]


def _tables_by_columns(
    files: list[Path], found: Sources, params: DataParams
) -> dict[str, list[Path]]:
    """Find posts and edges among files of other names, and Gephi's table of nodes."""
    alone = not found.exports and not found.tables.keys() - {*LABEL_TABLES}
    posts = [path for path in files if _fits(path, "posts", params)]
    rest = _without(files, posts)
    edges = [path for path in rest if _fits(path, "edges", params)]
    nodes = [
        path for path in rest if series_of(path) == ("nodes",) and _fits(path, "users", params)
    ]
    if alone and not (posts or edges or nodes) and len(set(map(series_of, files))) == 1:
        return {"edges" if _lists_edges(files[0], params) else "posts": files}
    if not alone:  # labels with a comment on each must not pass for posts
        posts = [path for path in posts if not _fits(path, "labels", params)]
    candidates = {"posts": posts, "edges": [] if found.exports else edges, "users": nodes}
    tables = {}
    for table, paths in candidates.items():
        series = set(map(series_of, paths))
        if table not in found.tables and (len(series) == 1 or (alone and table == "posts")):
            tables[table] = [p for p in files if p in paths or _is_sibling(p, paths[:1])]
    return {table: paths for table, paths in tables.items() if paths}


def _is_sibling(path: Path, parts: list[Path]) -> bool:
    return any(
        (series_of(p), split_name(p)[1]) == (series_of(path), split_name(path)[1]) for p in parts
    )


def _fits(path: Path, table: str, params: DataParams) -> bool:
    """Whether the file has the columns that the table needs."""
    lacks = partial(missing_columns, table=table, params=params)
    with suppress(InputError):
        return not lacks(read_cells(path, lacks, list, params.encoding, glance=True).rows.columns)
    return False


def _lists_edges(path: Path, params: DataParams) -> bool:
    lacks = partial(missing_columns, table="edges", params=params)
    with suppress(InputError):
        return split_name(path)[1] in DELIMITED and (
            _fits(path, "edges", params)
            or read_edge_list(path, lacks, params.encoding, glance=True) is not None
        )
    return False


def _without(paths: list[Path], others: list[Path]) -> list[Path]:
    excluded = set(others)
    return [path for path in paths if path not in excluded]
