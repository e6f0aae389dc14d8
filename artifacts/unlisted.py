"""Recognising riskweave's files in a folder that has no manifest, as release 0.2.0 left them.

No hashes were kept, so times have to tell. Files were always written several at once, and a file
that someone saved afterwards stands apart from the rest. In doubt, a file is the user's.
"""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import polars as pl

from . import ledger
from .hashing import hash_file
from .run_record import RUN_RECORD, fingerprint_data, read_record

GENERATED = b'description = "A synthetic network: every account and post is generated."\n'
"""The settings file of a generated network."""
UNKNOWN_DATA = "unknown"

_MODEL = ("model.safetensors", "model.json", "README.md", "twin.safetensors")
_CRAWL = ("users.parquet", "posts.parquet", "edges.parquet")
_GENERATED = ("posts.parquet", "edges.parquet", "labels.parquet")
_TRUTH = "planted/truth.parquet"
_NOT_RESULTS = (RUN_RECORD, "labels.parquet", *_CRAWL)


def recognise_files(folder: Path) -> dict[str, tuple[str, str]]:
    """The hash and the dataset's fingerprint of each file. A changed one has no hash."""
    found: dict[str, tuple[str, str]] = {}
    for recognise in (_results, _model, _crawl, _generated):
        with suppress(OSError, ValueError, KeyError, TypeError):
            found |= recognise(folder)
    return found


def _results(folder: Path) -> dict[str, tuple[str, str]]:
    if not (record := read_record(folder)):
        return {}
    listed = [n for n in record["files"] + record["earlier_files"] if Path(n).name == n]
    hashes = _hash_unchanged(folder, listed, folder / RUN_RECORD)
    latest = _fingerprint(record)
    asked = (entry["request"] for entry in ledger.entries())
    datasets = {request["dataset"] for request in asked if request["out"] == str(folder)}
    earlier = latest if datasets == {record["parameters"]["dataset"]} else UNKNOWN_DATA
    return {
        name: (
            digest,
            "" if name in _NOT_RESULTS else latest if name in record["files"] else earlier,
        )
        for name, digest in (hashes | {RUN_RECORD: hash_file(folder / RUN_RECORD)}).items()
    }


def _fingerprint(record: dict[str, Any]) -> str:
    if "data" in record:
        return record["data"]
    given = record["parameters"]
    hashes = (
        digest
        for name, digest in record["inputs"].items()
        if Path(given["dataset"]) in (Path(name), Path(name).parent)
        and not Path(name).name.lower().startswith(("labels", "verdicts"))
        and name not in (given["settings"]["labels"], given["settings"]["verdicts"])
    )
    return fingerprint_data(hashes, given["settings"]["data"])


def _model(folder: Path) -> dict[str, tuple[str, str]]:
    if not {"format", "views", "settings"} <= set(json.loads((folder / _MODEL[1]).read_bytes())):
        return {}
    last = folder / _MODEL[3] if (folder / _MODEL[3]).exists() else folder / _MODEL[1]
    return _without_data(_hash_unchanged(folder, _MODEL, last))


def _crawl(folder: Path) -> dict[str, tuple[str, str]]:
    """The tables count only if they came from the journal beside them."""
    if not (journal := folder / "crawl.sqlite").is_file():
        return {}
    try:
        users = set(pl.read_parquet((folder / _CRAWL[0]).read_bytes()).to_dict().get("user_id", ()))
        with closing(
            sqlite3.connect(f"{journal.resolve().as_uri()}?immutable=1", uri=True)
        ) as database:
            crawled = {user for (user,) in database.execute("select id from people")}
    except sqlite3.Error, pl.exceptions.PolarsError:
        return {}
    if users and not users & crawled:
        return {}
    return _without_data(_hash_unchanged(folder, _CRAWL, folder / _CRAWL[-1]))


def _generated(folder: Path) -> dict[str, tuple[str, str]]:
    root = folder.parent if folder.name == Path(_TRUTH).parent.name else folder
    if GENERATED not in (root / "riskweave.toml").read_bytes():
        return {}
    hashes = _hash_unchanged(root, [*_GENERATED, _TRUTH], root / _TRUTH)
    return _without_data(
        {Path(n).name: h for n, h in hashes.items() if (root / n).parent == folder}
    )


def _hash_unchanged(folder: Path, names: Iterable[str], last: Path) -> dict[str, str]:
    """A file is unchanged if it was written together with another, and no later than `last`."""
    found = {name: (folder / name).stat() for name in names if (folder / name).is_file()}
    times = {folder / name: status.st_mtime for name, status in found.items()}
    times[last] = last.stat().st_mtime
    size = sum(status.st_size for status in found.values())
    # Copying a folder stamps its files in any order, within the time that copying takes.
    copying, writing = 0.02 + size / 100e6, 1 + size / 5e6

    def unchanged(path: Path) -> bool:
        gaps = [abs(time - times[path]) for other, time in times.items() if other != path]
        return times[path] <= times[last] + copying and min(gaps, default=writing) < writing

    return {n: hash_file(folder / n) if unchanged(folder / n) else "" for n in found}


def _without_data(hashes: dict[str, str]) -> dict[str, tuple[str, str]]:
    return {name: (digest, "") for name, digest in hashes.items()}
