"""The ledger: a JSON entry for each run in ``RISKWEAVE_HOME/runs``.

An entry says what was asked for, where the results went and which stored results the run used.
Beside it lies a lock file, held while the run lasts and left behind if it was cut off.
"""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .codec import FORMAT_VERSION
from .files import absolute, write_atomically
from .home import home_folder, home_subfolder
from .locks import locked
from .outcomes import InputError

Entry = dict[str, Any]
_ANY_ID = f"{'[0-9]' * 8}-{'[0-9]' * 6}-{'[0-9a-f]' * 6}"


def new_entry(**facts: Any) -> Entry:
    now = datetime.now(UTC)
    name = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    return {"format": FORMAT_VERSION, "id": name, "started": now.isoformat(), "keys": [], **facts}


@contextmanager
def running(entry: Entry) -> Iterator[None]:
    """Nothing is removed from the store meanwhile. A run that fails stays among `cut_off`."""
    with locked(home_folder(), shared=True), locked(_path(entry, "lock")):
        save(entry)
        try:
            yield
        finally:
            with suppress(OSError):
                save(entry)
        close(entry)


@contextmanager
def no_runs() -> Iterator[None]:
    """Wait until no run is under way, and let none start."""
    with locked(home_folder()):
        yield


def start_time(entry: Entry) -> float:
    return datetime.fromisoformat(entry["started"]).timestamp()


def save(entry: Entry) -> None:
    write_atomically(_path(entry, "json"), json.dumps(entry, default=str).encode())


def close(entry: Entry) -> None:
    _path(entry, "lock").unlink(missing_ok=True)


def remove(entry: Entry) -> None:
    close(entry)
    _path(entry, "json").unlink(missing_ok=True)


def entries(pattern: str = _ANY_ID) -> list[Entry]:
    """The oldest first."""
    found = []
    for path in _folder().glob(f"{pattern}.json"):
        with suppress(FileNotFoundError, ValueError):
            found.append(json.loads(path.read_bytes()))
    return sorted(found, key=lambda entry: entry["started"])


def cut_off() -> list[Entry]:
    """Runs that did not end well, and whose tasks Prefect may still show as running."""
    found = []
    for path in _folder().glob(f"{_ANY_ID}.lock"):
        with suppress(BlockingIOError), locked(path, wait=False):
            if (entry := entries(path.stem)) and entry[0].get("flow_run"):
                found += entry
            else:
                path.unlink(missing_ok=True)
    return found


def find_entry(name: str) -> Entry:
    """By its id, its Prefect run's id or name, or its output folder."""
    folder = str(absolute(name))
    for entry in reversed(entries()):
        names = entry["id"], entry.get("flow_run"), entry.get("flow_run_name")
        if name in names or folder == entry["request"]["out"]:
            return entry
    raise InputError(f"there is no run {name!r}: give a run's id, its name or its output folder")


def _folder() -> Path:
    return home_subfolder("runs")


def _path(entry: Entry, extension: str) -> Path:
    return _folder() / f"{entry['id']}.{extension}"
