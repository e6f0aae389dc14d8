"""Deleting runs from Prefect's history, with their events and logs.

Runs of release 0.2.0 put ids and posts there. Later runs put none, and go only for tidiness.
"""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import UUID

from ..artifacts import ledger
from ..artifacts.history import history_address, named_database
from ..artifacts.home import home_folder
from ..artifacts.outcomes import InputError
from .session import connected

# Prefect's API deletes no event, and leaves deleted rows readable in the file.
_RESOURCES = """select 'prefect.flow-run.' || :run
union select 'prefect.task-run.' || cast(id as text) from task_run where flow_run_id = :id
union select 'prefect.artifact.' || cast(id as text) from artifact where flow_run_id = :id"""
_EVENTS = f"select event_id from event_resources where resource_id in ({_RESOURCES})"
_DELETIONS = [
    f"delete from events where id in ({_EVENTS})",
    f"delete from event_resources where event_id in ({_EVENTS})",
    *(
        f"delete from {t} where flow_run_id = :id"
        for t in ("log", "artifact_collection", "artifact")
    ),
    "delete from flow_run where id = :id",
]


def purge_history(
    entries: list[ledger.Entry], latest: list[ledger.Entry]
) -> tuple[list[str], list[str]]:
    """Delete the withdrawn runs that are still recorded, and say what was and was not done.

    Of those out of reach, only the `latest` withdrawn are reported.
    """
    due = [e for e in entries if e.get("withdrawn") and e.get("flow_run") and not e.get("purged")]
    deleted: list[ledger.Entry] = []
    for own, delete in ((True, _delete_from_database), (False, _delete_from_server)):
        here = history_address(own)
        runs = [e for e in due if e["own_history"] == own and e.get("history", here) == here]
        if not runs or (found := delete([entry["flow_run"] for entry in runs])) is None:
            continue
        for entry in runs:
            deleted += [entry] * (entry["flow_run"] in found)
            if "history" in entry or entry["flow_run"] in found:
                entry["purged"] = True
                ledger.save(entry)
    missed = [e for e in due if not e.get("purged") and e in latest]
    lines = [f"{len(deleted):,} run(s) from Prefect's history"] * bool(deleted)
    if harmless := [entry["flow_run"] for entry in missed if "history" in entry]:
        lines.append(f"(runs in another Prefect database stay, and name nobody: {len(harmless):,})")
    return lines, [
        f"run {entry['flow_run']}, which is not in the Prefect database in use and may name the "
        "user: delete it where it was recorded, unless you have"
        for entry in missed
        if "history" not in entry
    ]


def delete_own_history(entries: list[ledger.Entry]) -> None:
    """Delete those of the runs that the private server recorded."""
    own = (e for e in entries if e.get("own_history") and e.get("history") == history_address(True))
    if runs := [entry["flow_run"] for entry in own if entry["keys"]]:
        _delete_from_database(runs)


def _delete_from_server(runs: list[str]) -> set[str] | None:
    """The runs that were found on the server at PREFECT_API_URL, or None if it is out of reach."""
    if not os.environ.get("PREFECT_API_URL"):
        return None
    from .history import delete_runs

    try:
        with connected(None):
            return delete_runs(runs)
    except InputError:
        return None


def _delete_from_database(runs: list[str]) -> set[str]:
    """The runs that were found in the private server's database."""
    file = home_folder() / "prefect" / "prefect.db"
    if not named_database() and not file.exists():
        return set()
    # In a thread, since a notebook's own event loop is already running in this one.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, _delete_rows(file, runs)).result()


async def _delete_rows(file: Path, runs: list[str]) -> set[str]:
    from sqlalchemy import URL, text
    from sqlalchemy.ext.asyncio import create_async_engine

    url = named_database() or URL.create("sqlite+aiosqlite", database=str(file))
    engine, found = create_async_engine(url, isolation_level="AUTOCOMMIT"), set()
    sqlite = engine.dialect.name == "sqlite"
    async with engine.connect() as database:
        for pragma in ("busy_timeout = 60000", "foreign_keys = on") if sqlite else ():
            await database.execute(text(f"pragma {pragma}"))
        for run in runs:
            for statement in _DELETIONS:
                given = {"run": run, "id": run if sqlite else UUID(run)}
                if (await database.execute(text(statement), given)).rowcount:
                    found.add(run)
        for statement in ["vacuum", *["pragma wal_checkpoint(truncate)"] * sqlite]:
            await database.execute(text(statement))
    await engine.dispose()
    return found
