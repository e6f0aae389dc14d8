"""A range of a file's bytes, which a task reads, and is cached by, as if it were a file."""

import io
import os
from pathlib import Path
from typing import Any

from .outcomes import InputError


def file_version(file: Path) -> tuple[int, int]:
    """The size, and the time of the last writing."""
    return (status := file.stat()).st_size, status.st_mtime_ns


class FileSection(Path):
    """It has its file's name, can be opened and answers `stat`, but is no path for the system.

    `version` is the file's when it was cut, so that sections of two versions are never joined.
    """

    def __init__(self, file: Path, version: tuple[int, int], start: int, end: int) -> None:
        super().__init__(file)
        self.file, self.version, self.start, self.end = file, version, start, end

    def __str__(self) -> str:
        return f"{self.file} (bytes {self.start} to {self.end})"

    def __fspath__(self) -> str:
        raise TypeError(f"{self} is not a whole file")

    def __reduce__(self) -> tuple[Any, ...]:
        return FileSection, (self.file, self.version, self.start, self.end)

    def with_segments(self, *segments: Any) -> Any:
        return Path(*segments)

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return False

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        """The file's, with this section's size."""
        if file_version(self.file) != self.version:
            raise InputError(f"{self.name} changed while it was being read: run again")
        whole = self.file.stat()
        times = {name: getattr(whole, name) for name in ("st_mtime_ns", "st_ctime_ns", "st_ctime")}
        return os.stat_result((*whole[:6], self.end - self.start, *whole[7:]), times)

    def open(self, mode: str = "rb", *arguments: Any, **options: Any) -> Any:
        """Open the section to read its bytes."""
        with self.file.open("rb") as file:
            file.seek(self.start)
            return io.BytesIO(file.read(self.end - self.start))
