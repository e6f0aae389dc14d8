"""The files that a run reads, and whether someone has written to them since."""

import time
from collections.abc import Iterable
from pathlib import Path

from ...artifacts.home import home_folder
from ...artifacts.outcomes import InputError
from ...artifacts.remote import RemoteFile
from ...artifacts.sections import FileSection

_QUIET_SECONDS, _LONGEST_WAIT = 2, 120


class ReadFiles:
    def __init__(self) -> None:
        self._versions: dict[Path, tuple[float, ...]] = {}

    def add(self, paths: Iterable[Path]) -> None:
        """Riskweave's own keys, lists and temporary files are left out."""
        for given in paths:
            path = given.file if isinstance(given, FileSection) else given
            if path not in self._versions and not path.is_relative_to(home_folder()):
                self._versions[path] = _version(path)

    def paths(self) -> list[Path]:
        return list(self._versions)

    def is_changing(self) -> bool:
        return any(_version(path) != version for path, version in self._versions.items())

    def await_change(self) -> bool:
        """Wait until nobody is writing to the files, and say whether any has changed."""
        deadline, before = time.monotonic() + _LONGEST_WAIT, self._versions
        while time.monotonic() < deadline:
            now = {path: _version(path) for path in before}
            ages = (time.time() - version[0] for version in now.values() if version)
            if now == before and not any(0 <= age < _QUIET_SECONDS for age in ages):
                break
            time.sleep(_QUIET_SECONDS if now != before else 0.2)
            before = now
        return before != self._versions


def _version(path: Path) -> tuple[float, ...]:
    try:
        status = (path.refreshed() if isinstance(path, RemoteFile) else path).stat()
    except OSError, InputError:
        return ()
    return status.st_ctime, status.st_mtime_ns, status.st_size, status.st_ino
