"""Which file of a dataset holds what."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from riskweave.artifacts.manifest import listed_files
from riskweave.artifacts.outcomes import InputError
from riskweave.artifacts.run_record import RUN_RECORD
from riskweave.tasks.ingest.exports import convokit, immense
from riskweave.tasks.ingest.exports.reader import export_format
from riskweave.tasks.ingest.formats import EDGE_LISTS, FORMATS, read_delimited, read_edge_list
from riskweave.tasks.ingest.schema import TABLES, DataParams, missing_columns
from riskweave.tasks.ingest.streams import open_text, read_lines, split_name

# What `crawl`, `label` and `demo` write is data, not a result.
_WRITTEN_TABLES = {f"{name}.parquet" for name in TABLES}


@dataclass
class Sources:
    tables: dict[str, Path] = field(default_factory=dict)
    exports: list[Path] = field(default_factory=list)
    verdicts: list[Path] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    def data_files(self) -> list[Path]:
        """Every file that is read, except labels and verdicts."""
        return [path for name, path in self.tables.items() if name != "labels"] + self.exports


def find_sources(dataset: Path, params: DataParams) -> Sources:
    """Tables go by their file names, and exports by their content. A single other file is posts."""
    if not dataset.exists():
        raise InputError(f"{dataset} does not exist")
    found = Sources()
    named: dict[str, list[Path]] = {}
    others: list[Path] = []
    paths = _data_files(dataset) if dataset.is_dir() else [check_file(dataset)]
    chosen = {(dataset / name).resolve(): table for table, name in params.files.items()}
    formats = {
        path: export_format(path, params.encoding)
        for path in paths
        if split_name(path)[1] in FORMATS
    }
    for path in paths:
        name, extension = split_name(path)
        if path.resolve() in chosen or (
            convokit.NAME in formats.values() and path.name in convokit.COMPANIONS
        ):
            continue
        if formats.get(path):
            found.exports.append(path)
        elif name.startswith("verdicts") and extension in FORMATS:
            found.verdicts.append(path)
        elif name in TABLES or extension in EDGE_LISTS:
            named.setdefault(name if name in TABLES else "edges", []).append(path)
        elif extension in FORMATS:
            others.append(path)
    for table, files in named.items():
        # posts.md beside posts.csv is no table, but edges.xls alone must not pass unnoticed.
        first, *rivals = [path for path in files if split_name(path)[1] in FORMATS] or files[:1]
        if rivals and table not in params.files:
            raise InputError(f"{first.name} and {rivals[0].name} both hold {table}: keep one")
        found.tables[table] = check_file(first)
    found.tables |= {table: check_file(path) for path, table in chosen.items()}
    # IMMENSE's edges, like SNAP's, have neither a set name nor a header.
    if immense.NAME in formats.values() and "edges" not in found.tables:
        social = [p for p in others if "spat" not in p.name.lower() and _lists_edges(p, params)]
        found.tables |= {"edges": social[0]} if len(social) == 1 else {}
    elif len(others) == 1 and not found.exports and not found.tables.keys() - {"labels"}:
        found.tables["edges" if _lists_edges(others[0], params) else "posts"] = others[0]
    found.unread = [path.name for path in others if path not in found.tables.values()]
    if not found.tables and not found.exports:
        raise InputError(
            f"{dataset} holds no table or export: name its files after "
            f"{', '.join(TABLES)}, as in posts.csv"
        )
    return found


def check_file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if split_name(path)[1] not in FORMATS:
        raise InputError(f"{path.name}: save it as one of {', '.join(FORMATS)}")
    return path


def _data_files(folder: Path) -> list[Path]:
    """Without hidden files, and without results where this is also an output folder."""
    results = {RUN_RECORD, *(n for n in listed_files(folder) if n not in _WRITTEN_TABLES)}
    paths = (path for path in sorted(folder.iterdir()) if path.is_file() and path.suffix)
    return [path for path in paths if path.name[0] not in ".~" and path.name not in results]


def _lists_edges(path: Path, params: DataParams) -> bool:
    if split_name(path)[1] not in ("csv", "tsv", "txt"):
        return False
    with suppress(InputError):
        for table in ("posts", "edges"):
            lacks = partial(missing_columns, table=table, params=params)
            with open_text(path, params.encoding, glance=True) as text:
                if not lacks(read_delimited(read_lines(text), lacks)[0]):
                    return table == "edges"
        return read_edge_list(path, lacks, params.encoding, glance=True) is not None
    return False
