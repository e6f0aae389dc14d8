"""An inventory of the places that hold users' data: datasets, stored tables and result folders."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from ..artifacts import ledger
from ..artifacts.home import is_temporary
from ..artifacts.manifest import MANIFEST, listed_files, own_files
from ..artifacts.model_folder import MODEL_FILE
from ..artifacts.outcomes import RiskweaveError
from ..artifacts.run_record import FAILURE_RECORD, RUN_RECORD, read_record
from ..artifacts.store import Ref, Store
from ..artifacts.unlisted import UNKNOWN_DATA
from ..artifacts.verdict_log import VerdictLog, find_logs, log_among_results
from ..flows.ingest import ingest
from ..flows.jobs.outputs import CRAWL_TABLES
from ..flows.jobs.overrides import change_settings, settle_settings
from ..flows.settings import Settings
from ..tasks.caching import Run
from ..tasks.caching.calls import find
from ..tasks.crawl.journal import has_journal, open_journal
from ..tasks.ingest.discover import find_sources
from ..tasks.ingest.forgotten import Forgotten
from ..tasks.ingest.parsing import parse_export, parse_file
from ..tasks.ingest.schema import DataParams
from ..tasks.ingest.spellings import table_of
from ..tasks.ingest.traces import People

LABELS, SCORES = "labels.parquet", "scores.parquet"
_SERVED_JOBS = ("retrain", "rescore", "recrawl")
_UNREADABLE = (RiskweaveError, OSError, pl.exceptions.PolarsError)


@dataclass(frozen=True)
class Place:
    """Some tables, and the datasets that they may have come from, the likeliest first."""

    datasets: tuple[Path, ...]
    people: People


@dataclass(frozen=True)
class Folder(Place):
    """The files of one folder that came from the same data."""

    path: Path
    files: list[str]
    runs: list[ledger.Entry]


class Inventory:
    """`datasets` and `folders` are searched besides those that the ledger knows."""

    def __init__(
        self, store: Store, key: Forgotten, datasets: list[Path], folders: list[Path]
    ) -> None:
        self.store, self.key, self.entries = store, key, ledger.entries()
        self.records = {k: record for k in store.listing("results") if (record := store.record(k))}
        self._stored, self._named_in = cache(self._read_stored), cache(self._read_named)
        self._settings: dict[Path, Settings] = {}
        self.runs = {entry["id"]: self._search_run(entry) for entry in self.entries}
        for dataset in datasets:
            self._settings.setdefault(dataset, _settings_of(dataset, [], dataset))
        self.crawls = {
            folder: Place((folder,), self._index(_read_journal(folder)))
            for folder in [*self._settings, *folders]
            if has_journal(folder)
        }
        self.sources = [
            Place((dataset,), self._index(_read_dataset(dataset, settings)))
            for dataset, settings in self._settings.items()
        ]
        self.paths = self._find_folders(folders)
        self.logs = {
            log: Place((dataset,), self._index(_read_log(log)))
            for dataset, settings in self._settings.items()
            for log in self._find_logs(dataset, settings)
        }
        self.folders = [found for path in self.paths for found in self._search_folder(path)]

    def places(self) -> list[Place]:
        """The last is what killed runs stored, which no entry of the ledger names."""
        claimed = {key for entry in self.entries for key in entry["keys"]}
        left = People.together([self._stored(key) for key in self.records.keys() - claimed])
        killed = sorted(self.entries, key=lambda entry: "state" in entry)
        datasets = (*(dataset_of(entry) for entry in killed), Path(self.store.url))
        places = [*self.sources, *self.crawls.values(), *self.runs.values(), *self.folders]
        places += self.logs.values()
        return [*places, Place(datasets, left)]

    def same_data(self) -> dict[Path, frozenset[Path]]:
        """For each dataset, those that are the same one: copies, and a folder's single files."""
        import networkx as nx

        paths = {dataset for place in self.places() for dataset in place.datasets}
        graph = nx.Graph(
            (path, path.parent if path.parent in paths and path.is_file() else path)
            for path in paths
        )
        for entry in self.entries:
            if entry.get("data"):
                graph.add_edge(dataset_of(entry), entry["data"])
            if is_temporary(dataset_of(entry)):  # DataFrames go by their output folder
                graph.add_edge(dataset_of(entry), entry["request"]["out"])
        groups = (frozenset(group & paths) for group in nx.connected_components(graph))
        return {path: group for group in groups for path in group}

    def people_in_results(self, entry: ledger.Entry) -> People | None:
        """Everyone whom a run saw or quoted, if its folder still has the scores of that data."""
        out = Path(entry["request"]["out"])
        own = own_files(out) if out.is_dir() and entry.get("data") else {}
        if not own or own.get(SCORES) != entry["data"] or len(self.runs[entry["id"]].datasets) > 1:
            return None
        return self._named_in(out)

    def _read_named(self, out: Path) -> People:
        listed = [folder.people for folder in self.folders if folder.path == out]
        return People.together([*listed, self._index(_read_quotations(out, own_files(out)))])

    def _index(self, tables: Iterator[pl.DataFrame]) -> People:
        return People.in_tables(tables, self.key)

    def _read_stored(self, key: str) -> People:
        """Only tables that were read from files: all others were computed from those."""
        value, record = None, self.records.get(key)
        with suppress(RiskweaveError):
            if record and record["from_files"] and record["ref"]["digest"]:
                value = self.store.get(Ref.parse(record["ref"]))
        return self._index(iter(find(value, pl.DataFrame)))

    def _search_run(self, entry: ledger.Entry) -> Place:
        dataset, asked = dataset_of(entry), entry["request"]
        settings = _settings_of(dataset, asked["changes"], Path(asked["folder"]))
        datasets = [
            dataset,
            *([Path(test).resolve()] if (test := settings.evaluation.test) else []),
        ]
        self._settings |= dict.fromkeys(datasets, settings)
        read = [key for key in entry["keys"] if self.records.get(key, {}).get("from_files")]
        return Place(tuple(datasets), People.together(list(map(self._stored, read))))

    def _find_folders(self, named: list[Path]) -> list[Path]:
        outs = {Path(entry["request"]["out"]) for entry in self.entries}
        trees = {*named, *filter(None, map(_served_folder, self.entries))}
        found = outs | trees | {path.parent for tree in trees for path in tree.rglob(MANIFEST)}
        return sorted(filter(Path.is_dir, found | {folder / "model" for folder in found}))

    def _find_logs(self, dataset: Path, settings: Settings) -> list[Path]:
        named = [log_among_results(dataset, out) for out in self.paths]
        named += [Path(settings.verdict_log)] if settings.verdict_log else []
        return [*find_logs(dataset), *filter(Path.is_file, named)]

    def _search_folder(self, path: Path) -> Iterator[Folder]:
        names, record = listed_files(path), read_record(path)
        if MODEL_FILE in names:
            return
        runs = [
            entry
            for entry in reversed(self.entries)
            if entry["request"]["out"] == str(path) or entry["id"] == record.get("id")
        ]
        served = [e for e in reversed(self.entries) if _served_folder(e) in path.parents]

        def folder(files: list[str], datasets: list[Path]) -> Folder:
            people = self._index(_read_results(path, files))
            return Folder(tuple(dict.fromkeys(datasets or [path])), people, path, files, runs)

        def source(of: dict[str, Any]) -> list[Path]:
            run = self.runs.get(of["id"])
            return list(run.datasets) if run else [Path(of["parameters"]["dataset"])]

        datasets = source(record) if record else [dataset_of(e) for e in runs or served]
        if LABELS in names:
            labelled = [dataset_of(entry) for entry in runs if entry["request"]["job"] == "label"]
            yield folder([LABELS], labelled or datasets)
        if failure := read_record(path, FAILURE_RECORD):
            yield folder([FAILURE_RECORD], source(failure))
        if UNKNOWN_DATA in own_files(path).values():
            datasets += map(dataset_of, runs)
        apart = {LABELS, FAILURE_RECORD, *(CRAWL_TABLES if path in self.crawls else ())}
        if rest := [name for name in names if name not in apart]:
            yield folder(rest, datasets)


def dataset_of(entry: ledger.Entry) -> Path:
    return Path(entry["request"]["dataset"])


def _served_folder(entry: ledger.Entry) -> Path | None:
    """The folder of all a served dataset's results, if this was one of its runs."""
    return Path(entry["request"]["out"]).parent if entry["request"]["job"] in _SERVED_JOBS else None


def _settings_of(dataset: Path, changes: list[dict[str, Any]], folder: Path) -> Settings:
    given = [{key: value for key, value in c.items() if value is not None} for c in changes]
    try:
        return settle_settings(dataset, given, folder)
    except _UNREADABLE:
        return Settings()


def _read_dataset(dataset: Path, settings: Settings) -> Iterator[pl.DataFrame]:
    """The tables as they are now, since a direct run stores none. Labels may be what is broken."""
    plain = change_settings(settings, {"data.pseudonymise": False, "data.derive_edges": False})
    for labels in (True, False):
        with suppress(*_UNREADABLE), Run().active():
            futures = ingest(str(dataset), plain, labels).items()
            tables = {name: table.result() for name, table in futures if not table.skipped()}
            names = _read_names(dataset, plain.data, tables["users"]) if "users" in tables else []
            return iter([*tables.values(), *names])
    return iter(())


def _read_names(dataset: Path, params: DataParams, users: pl.DataFrame) -> list[pl.DataFrame]:
    """Every name that the files give these `users`, whose table has only each one's last."""
    found = find_sources(dataset, params)
    own = (parse_file(path, "users", params, "") for path in found.tables.get("users", []))
    return [
        rows.select("user_id", "username").unique().join(users, "user_id", "semi")
        for parsed in chain(own, (parse_export(path, params) for path in found.exports))
        for part, rows in parsed["parts"].items()
        if table_of(part) == "users"
    ]


def _read_journal(folder: Path) -> Iterator[pl.DataFrame]:
    with suppress(RiskweaveError), open_journal(folder) as journal:
        return iter(journal.everyone())
    return iter(())


def _read_log(path: Path) -> Iterator[pl.DataFrame]:
    rows = [(entry.user_id, entry.note) for entry in VerdictLog(path).read()]
    yield pl.DataFrame(rows, {"user_id": pl.String, "text": pl.String}, orient="row")


def _read_results(folder: Path, names: list[str]) -> Iterator[pl.DataFrame]:
    for name in names:
        with suppress(*_UNREADABLE):
            if name.endswith(".parquet"):
                yield pl.read_parquet((folder / name).read_bytes())
            elif name in (RUN_RECORD, FAILURE_RECORD):  # an error quotes the row at fault
                quoted = re.findall(r"'([^']+)'", read_record(folder, name).get("error", ""))
                yield pl.DataFrame({"user_id": quoted}, {"user_id": pl.String})


def _read_quotations(folder: Path, names: Collection[str]) -> Iterator[pl.DataFrame]:
    """The texts that are in no column of their own: those of the evidence and of the report."""
    if "evidence.parquet" in names:
        evidence = pl.scan_parquet((folder / "evidence.parquet").read_bytes())
        if "posts" in evidence.collect_schema():
            yield evidence.select(pl.col("posts").explode().struct.field("text")).collect()
    if "report.html" in names:
        page = (folder / "report.html").read_text("utf-8")
        data = " ".join(
            re.findall(r'(?s)<script type="application/json"[^>]*>(.*?)</script>', page)
        )
        texts = [json.loads(text) for text in re.findall(r'"(?:[^"\\]|\\.)*"', data)]
        yield pl.DataFrame({"text": texts}, {"text": pl.String})
