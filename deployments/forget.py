"""Removing a person from crawls, the store, results, models and history."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from riskweave.artifacts import ledger
from riskweave.artifacts.files import hash_file, home_folder, publish
from riskweave.artifacts.model_folder import MODEL_FILE
from riskweave.artifacts.outcomes import InputError, RiskweaveError
from riskweave.artifacts.store import Ref, Store
from riskweave.deployments.server import Server
from riskweave.flows.engine.jobs import MANIFEST, listed_files, read_manifest
from riskweave.flows.watch import CURRENT, TWIN
from riskweave.tasks.crawl.journal import JOURNAL, open_journal
from riskweave.tasks.ingest.forgotten import Forgotten, find_secrets, load_forgotten
from riskweave.tasks.ingest.privacy import protect
from riskweave.tasks.ingest.traces import find_aliases, holds_trace


@dataclass(frozen=True)
class Traces:
    """Where a person is. `runs` are all those on the datasets that held them."""

    runs: list[ledger.Entry]
    objects: set[str]
    results: set[str]
    outs: set[Path]
    models: set[Path]


def forget(user: str, folders: list[Path], dry_run: bool) -> list[str]:
    """`user` is an id, a user name or a pseudonym. `folders` are moved crawls or results."""
    if not (user := user.strip().removeprefix("@")):
        raise InputError("name the user to forget")
    if absent := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"{absent[0]} is not a folder")
    store = Store.chosen()
    with ledger.no_runs():
        entries, before = ledger.entries(), load_forgotten(find_secrets(pseudonymise=True))
        known = {*folders, *(Path(e["request"][n]) for e in entries for n in ("dataset", "out"))}
        crawls = sorted(folder for folder in known if (folder / JOURNAL).is_file())
        records = {key: record for key in store.listing("results") if (record := store.record(key))}
        ids, names = {user}, {user}
        for accounts in _accounts(store, records, crawls):
            find_aliases(accounts, user, before, ids, names)
        person = Forgotten(before.key, frozenset()).including(ids, names)
        found = _trace(person, store, records, entries, known)
        lines = [
            f"{len(found.objects):,} stored artifact(s)",
            *(f"the results in {out}" for out in sorted(found.outs - set(crawls))),
            *(f"the model in {folder}" for folder in sorted(found.models)),
            *(f"any trace in the crawl in {folder}" for folder in crawls),
        ]
        if dry_run:
            return ["would remove:", *(f"  {line}" for line in lines)]
        lines += _erase(found, before.including(ids, names), store, crawls)
    return [
        "removed:",
        *(f"  {line}" for line in lines),
        "Later runs leave this user out. `riskweave rerun FOLDER` makes results and models anew.",
        "Your own source files, and copies of results, are unchanged.",
    ]


def _accounts(store: Store, records: dict[str, Any], crawls: list[Path]) -> Iterator[pl.DataFrame]:
    for path in filter(Path.is_file, (folder / "users.parquet" for folder in crawls)):
        yield pl.read_parquet(path.read_bytes())
    for record in records.values():
        yield from _tables(store, record)


def _trace(
    person: Forgotten,
    store: Store,
    records: dict[str, Any],
    entries: list[ledger.Entry],
    known: set[Path],
) -> Traces:
    """Of the store, only what a run is known to have computed without the person stays."""
    read = {
        key for key, r in records.items() if any(holds_trace(t, person) for t in _tables(store, r))
    }
    outs = {out for out in known if _results_hold(out, person)}
    last = {e["id"]: Path(e["request"]["out"]) for e in entries}
    last = {run: out for run, out in last.items() if read_manifest(out).get("id") == run}
    holding = [e for e in entries if read & set(e["keys"]) or last.get(e["id"]) in outs]
    datasets = {entry["request"]["dataset"] for entry in holding}
    runs = [entry for entry in entries if entry["request"]["dataset"] in datasets]
    trained = {entry["model"] for entry in runs if entry.get("trained")}
    holding += [entry for entry in entries if entry.get("model") in trained]
    outs |= {last[entry["id"]] for entry in holding if entry["id"] in last}

    folders = {folder for out in known for folder in (out / "model", out.parent / CURRENT)}
    models = {
        f for f in folders if (f / MODEL_FILE).is_file() and hash_file(f / MODEL_FILE) in trained
    }
    clean = (set(entry["keys"]) for entry in entries if entry not in holding)
    kept = {key for keys in clean if keys <= records.keys() for key in keys}
    objects = store.listing("objects").keys() - {d for key in kept for d in store.digests(key)}
    return Traces(runs, objects, store.listing("results").keys() - kept, outs, models)


def _erase(found: Traces, everyone: Forgotten, store: Store, crawls: list[Path]) -> list[str]:
    """What the rest is found by goes last, so this can be cut off and run again."""
    everyone.save()
    for entry in found.runs:
        ledger.save(entry | {"withdrawn": True})
    for folder in found.models:
        _remove(folder, [TWIN, "model.json", "README.md", MODEL_FILE])
    lines = _clear_history([entry for entry in found.runs if entry.get("flow_run")])
    for out in found.outs:
        _clear_results(out)
    for folder in crawls:
        with open_journal(folder) as journal:
            journal.forget(everyone)
            publish(folder, journal.tables())
    store.remove("objects", found.objects)
    store.remove("results", found.results)
    return lines


def _tables(store: Store, record: dict[str, Any]) -> list[pl.DataFrame]:
    """Those that a stage read from files."""
    with suppress(RiskweaveError):
        if record["from_files"] and record["ref"]["digest"]:
            value = store.get(Ref.parse(record["ref"]))
            return [
                t
                for t in (value.values() if isinstance(value, dict) else [value])
                if isinstance(t, pl.DataFrame)
            ]
    return []


def _results_hold(out: Path, person: Forgotten) -> bool:
    tables = (out / name for name in listed_files(out) if name.endswith(".parquet"))
    return any(holds_trace(pl.read_parquet(path.read_bytes()), person) for path in tables)


def _clear_results(out: Path) -> None:
    """Labels only lose the user's row. All else goes whole, and a crawl's tables are rewritten."""
    if "labels.parquet" in (names := listed_files(out)):
        labels = pl.read_parquet((out / "labels.parquet").read_bytes())
        publish(out, {"labels.parquet": protect(labels, "labels", False, find_secrets(), [])})
    _remove(out, [*(name for name in names if name != "labels.parquet"), MANIFEST])


def _remove(folder: Path, names: list[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


def _clear_history(runs: list[ledger.Entry]) -> list[str]:
    """The pages of these runs list top accounts, and their messages may quote a row."""
    from riskweave.deployments.history import delete_runs
    from riskweave.deployments.session import connected

    own, named = (
        [e["flow_run"] for e in runs if e["own_history"] == mine] for mine in (True, False)
    )
    if own and (database := home_folder() / "prefect" / "prefect.db").exists():
        with ExitStack() as stack:
            stack.enter_context(connected(stack.enter_context(Server(home_folder()))))
            delete_runs(own)
        with closing(sqlite3.connect(database, timeout=60)) as history:
            history.executescript("vacuum; pragma wal_checkpoint(truncate);")
    if named and not os.environ.get("PREFECT_API_URL"):
        return [
            f"NOT these runs on your own Prefect server, which you must delete: {', '.join(named)}"
        ]
    if named:
        with connected(None):
            delete_runs(named)
    return [f"{len(runs):,} run(s) from Prefect's history"] * bool(runs)
