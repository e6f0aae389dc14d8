"""Removing a person from crawls, the store, results, models and history."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from ..artifacts import ledger
from ..artifacts.hashing import hash_file
from ..artifacts.home import clear_memo, clear_system_temporary, clear_temporary, is_temporary
from ..artifacts.manifest import listed_files, own_files, remove_files, write_files
from ..artifacts.model_folder import MODEL_FILE
from ..artifacts.outcomes import InputError, RiskweaveError
from ..artifacts.run_record import FAILURE_RECORD, RUN_RECORD
from ..artifacts.store import Store
from ..artifacts.verdict_log import NotSaved, VerdictLog
from ..tasks.crawl.journal import open_journal
from ..tasks.ingest.forgotten import Forgotten, find_secrets, load_forgotten
from ..tasks.ingest.traces import People, without_person
from .inventory import LABELS, SCORES, Folder, Inventory, dataset_of
from .purge import purge_history

Dataset = frozenset[Path]
"""The paths under which one dataset has been run."""


@dataclass(frozen=True)
class Removal:
    """What forgetting someone changes."""

    people: dict[Path, Forgotten]
    """The person's ids and names in each dataset."""
    runs: list[ledger.Entry]
    folders: list[Folder]
    models: list[Path]
    crawls: list[Path]
    logs: dict[Path, Forgotten]
    objects: set[str]
    results: set[str]


def forget(
    user: str,
    datasets: list[Path],
    folders: list[Path],
    all_datasets: bool,
    in_advance: bool,
    dry_run: bool,
) -> list[str]:
    """`user` is an id, a user name or a pseudonym. `folders` are moved crawls or results."""
    if not (user := user.strip()).removeprefix("@"):
        raise InputError("name the user to forget")
    if datasets and all_datasets:
        raise InputError("give --dataset or --all, not both")
    if absent := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"{absent[0]} is not a folder")
    with ledger.no_runs():
        key = load_forgotten(find_secrets(pseudonymise=True))
        inventory = Inventory(Store.chosen(), key, list(filter(Path.exists, datasets)), folders)
        everyone = _people_by_dataset(inventory)
        chosen = _find_user(user, inventory, everyone)
        if datasets:
            named = {d for path in datasets for d in _named_datasets(path, inventory, everyone)}
            chosen = {dataset: person for dataset, person in chosen.items() if dataset in named}
        elif len(chosen) > 1 and not all_datasets:
            listed = "".join(f"\n  {name}" for name in _names(list(chosen), inventory))
            raise InputError(
                f"{user!r} occurs in {len(chosen)} datasets, perhaps as different people, so "
                f"nothing was removed:{listed}\nName one with --dataset, or forget all with --all"
            )
        if chosen:
            lists = _choose_lists(chosen, everyone, everywhere=not datasets)
            opening = f"{user!r} is in {'; '.join(_names(list(chosen), inventory))}."
        else:
            lists, opening = _without_traces(user, inventory, datasets, in_advance)
        removal = _plan(chosen, inventory)
        if dry_run:
            return [opening, *_listed("Would remove:", _describe(removal)), "Nothing was changed."]
        for dataset, person in lists.items():
            person.save(dataset)
        history, left = _erase(removal, inventory)
    lines = [opening, *_listed("Removed:", _describe(removal) + history)]
    if lists:
        where = "in any dataset" if None in lists else "in this data, and in no other"
        lines.append(f"Later runs and crawls leave this user out {where}.")
    if chosen:
        lines.append("`riskweave rerun FOLDER` repeats the last command that wrote to a folder.")
        lines.append("Your own source files, and copies of results, are unchanged.")
    if left:
        raise RiskweaveError("\n".join([*lines, *_listed("NOT removed:", left)]))
    return lines


def _people_by_dataset(inventory: Inventory) -> dict[Dataset, People]:
    same = inventory.same_data()
    found: dict[Dataset, list[People]] = {dataset: [] for dataset in same.values()}
    for place in inventory.places():
        if len({same[path] for path in place.datasets}) == 1:
            found[same[place.datasets[0]]].append(place.people)
    return {dataset: People.together(people) for dataset, people in found.items()}


def _find_user(
    user: str, inventory: Inventory, everyone: dict[Dataset, People]
) -> dict[Dataset, Forgotten]:
    """The datasets that hold `user`, each with the ids and names that the user has there."""
    found = {}
    for dataset, people in everyone.items():
        if people.include(person := people.identify(user, inventory.key)):
            found[dataset] = person
    # A place of uncertain origin counts only if none of its possible origins explains it.
    for place in inventory.places():
        explained = any(dataset.intersection(place.datasets) for dataset in found)
        if len(place.datasets) > 1 and not explained:
            person = place.people.identify(user, inventory.key)
            if place.people.include(person):
                found[next(d for d in everyone if place.datasets[0] in d)] = person
    return found


def _named_datasets(
    path: Path, inventory: Inventory, everyone: dict[Dataset, People]
) -> list[Dataset]:
    """A dataset is named by its own path, or by that of its results."""
    paths = {d for folder in inventory.folders if folder.path == path for d in folder.datasets}
    if not (named := [dataset for dataset in everyone if dataset & (paths | {path})]):
        raise InputError(f"{path} does not exist, and no run has read it")
    return named


def _names(datasets: list[Dataset], inventory: Inventory) -> list[str]:
    outs = {dataset_of(entry): entry["request"]["out"] for entry in inventory.entries}

    def name(path: Path) -> str:
        in_memory = is_temporary(path) and path in outs
        return f"{outs[path]} (the results of DataFrames)" if in_memory else str(path)

    return sorted(" = ".join(sorted(set(map(name, dataset)))) for dataset in datasets)


def _choose_lists(
    chosen: dict[Dataset, Forgotten], everyone: dict[Dataset, People], everywhere: bool
) -> dict[Path | None, Forgotten]:
    """The list for all datasets, unless one of them has someone else under the same id or name."""
    first, *_ = people = list(chosen.values())
    listed = frozenset().union(*(person.listed for person in people))
    for dataset, others in everyone.items():
        own = chosen[dataset].listed if dataset in chosen else frozenset()
        everywhere = everywhere and not others.include(replace(first, listed=listed - own))
    if everywhere:
        return {None: replace(first, listed=listed)}
    return {path: person for dataset, person in chosen.items() for path in dataset}


def _without_traces(
    user: str, inventory: Inventory, datasets: list[Path], in_advance: bool
) -> tuple[dict[Path | None, Forgotten], str]:
    person = People.together([]).identify(user, inventory.key)
    if in_advance:
        places: list[Path | None] = [*datasets] or [None]
        return dict.fromkeys(places, person), f"Nothing is stored about {user!r}."
    for dataset in [None, *(datasets or inventory.same_data())]:
        if person.listed & load_forgotten(find_secrets(dataset, pseudonymise=True)).listed:
            return {}, f"{user!r} was forgotten before."
    raise InputError(
        f"{user!r} is in {'none of those datasets' if datasets else 'no known dataset'}, so "
        "nothing was removed. Check the spelling, give the id if the user's rows have been "
        "deleted, or use --in-advance to leave this user out of data that comes later"
    )


def _plan(chosen: dict[Dataset, Forgotten], inventory: Inventory) -> Removal:
    """Of the chosen datasets, only what is known to have been computed without the person stays."""
    people = {path: person for dataset, person in chosen.items() for path in dataset}

    def is_complete(entry: ledger.Entry) -> bool:
        return bool(entry["keys"]) and inventory.records.keys() >= set(entry["keys"])

    def may_hold(entry: ledger.Entry) -> bool:
        run = inventory.runs[entry["id"]]
        if not (sought := [people[d] for d in run.datasets if d in people]):
            return False
        if entry["keys"]:
            seen = run.people if is_complete(entry) else None
        else:  # a direct run stores nothing
            seen = inventory.people_in_results(entry)
        return seen is None or any(map(seen.include, sought))

    runs = list(filter(may_hold, inventory.entries))
    trained = {entry["model"] for entry in runs if entry.get("trained")}
    # A model that a run without the person also gave, byte for byte, holds nothing of them.
    trained -= {
        e["model"]
        for e in inventory.entries
        if e.get("trained") and e not in runs and not e.get("withdrawn")
    }
    runs += [e for e in inventory.entries if e.get("model") in trained and e not in runs]
    ids = {entry["id"] for entry in runs}

    def is_affected(folder: Folder) -> bool:
        if any(folder.people.include(people[d]) for d in folder.datasets if d in people):
            return True
        if RUN_RECORD not in folder.files and FAILURE_RECORD not in folder.files:
            return False
        if people.keys() & folder.datasets:
            return not folder.runs or any(entry["id"] in ids for entry in folder.runs)
        # A failed run, or one that scores nobody, leaves the folder's scores as they were.
        last = [e for e in folder.runs if e.get("model") or SCORES not in folder.files][:1]
        return any(entry["id"] in ids and entry.get("model") in trained for entry in last)

    models = [
        path
        for path in inventory.paths
        if (path / MODEL_FILE).is_file() and hash_file(path / MODEL_FILE) in trained
    ]
    store, objects, results = inventory.store, set(), set()
    if chosen:
        clean = (e for e in inventory.entries if e["id"] not in ids and is_complete(e))
        kept = {key for entry in clean for key in entry["keys"]}
        objects = store.listing("objects").keys() - {d for key in kept for d in store.digests(key)}
        results = store.listing("results").keys() - kept
    folders, crawls = filter(is_affected, inventory.folders), people.keys() & inventory.crawls
    logs = {
        log: people[place.datasets[0]]
        for log, place in inventory.logs.items()
        if place.datasets[0] in people and VerdictLog(log).read()
    }
    return Removal(people, runs, list(folders), models, sorted(crawls), logs, objects, results)


def _describe(removal: Removal) -> list[str]:
    rows = [folder for folder in removal.folders if _loses_only_rows(folder)]
    whole = {folder.path for folder in removal.folders if not _loses_only_rows(folder)}
    return [
        *([f"{len(removal.objects):,} stored artifact(s)"] if removal.objects else []),
        *(f"the results in {path}" for path in sorted(whole)),
        *(f"the user's rows in {f.path if f.files[1:] else f.path / f.files[0]}" for f in rows),
        *(f"the model in {path}" for path in removal.models),
        *(f"the user in the crawl in {path}" for path in removal.crawls),
        *(f"any verdicts on the user, and their name in notes, in {path}" for path in removal.logs),
    ]


def _listed(title: str, lines: list[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)] if lines else []


def _loses_only_rows(folder: Folder) -> bool:
    """Labels and kept changes cannot be made again, and no row of theirs depends on another."""
    only_tables = all(name.endswith(".parquet") for name in folder.files)
    return folder.files == [LABELS] or (only_tables and not folder.runs)


def _erase(removal: Removal, inventory: Inventory) -> tuple[list[str], list[str]]:
    """Lines on Prefect's history, and on what could not be removed.

    What the person is found by goes last, so this can be cut off and run again.
    """
    for entry in removal.runs:
        entry["withdrawn"] = True
        ledger.save(entry)
    history, left = purge_history(inventory.entries, removal.runs)
    changed = [path for model in removal.models for path in _remove(model, listed_files(model))]
    for folder in removal.folders:
        if _loses_only_rows(folder):
            changed += _remove_rows(
                folder, [removal.people[d] for d in folder.datasets if d in removal.people]
            )
        else:
            changed += _remove(folder.path, folder.files)
    for path in removal.crawls:
        changed += _clear_crawl(path, removal.people[path])
    for path, person in removal.logs.items():
        try:
            VerdictLog(path).forget(person.has, person.scrub)
        except NotSaved as error:
            left.append(str(error))
    for path in inventory.paths:
        remove_files(path, [])  # the drafts of killed runs
    clear_temporary()
    if removal.people:
        clear_memo()
    clear_system_temporary(map(dataset_of, inventory.entries))
    inventory.store.remove("objects", removal.objects)
    inventory.store.remove("results", removal.results)
    why = "which is not as riskweave wrote it, and may name the user"
    return history, left + [f"{path}, {why}" for path in changed]


def _remove(folder: Path, names: list[str]) -> list[Path]:
    """Delete the files, and list those that stay because someone has changed them."""
    remove_files(folder, names)
    return [folder / name for name in names if (folder / name).exists()]


def _remove_rows(folder: Folder, people: list[Forgotten]) -> list[Path]:
    own, tables = own_files(folder.path), {}
    for name in own.keys() & folder.files:
        tables[name] = pl.read_parquet((folder.path / name).read_bytes())
        for person in people:
            tables[name] = without_person(tables[name], person)
    write_files(folder.path, tables, own)
    return [folder.path / name for name in folder.files if name not in own]


def _clear_crawl(folder: Path, person: Forgotten) -> list[Path]:
    own, listed = own_files(folder), listed_files(folder)
    with open_journal(folder) as journal:
        journal.forget(person)
        tables = journal.tables()
        write_files(folder, {name: rows for name, rows in tables.items() if name in own})
    return [folder / name for name in tables if name in listed and name not in own]
