"""Files at fsspec URLs, such as ``s3://bucket/posts.parquet``, which are read and never written."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from .outcomes import InputError

# The names under which fsspec's file systems give a file's version, and the time of its writing.
_TAGS = ("ETag", "etag")
_TIMES = ("LastModified", "last_modified", "mtime", "modification_time")


class RemoteFile(Path):
    """A file at a URL, as it was when it was listed. Its `version` changes with its content.

    It has a name, can be opened, and answers `stat`. The operating system refuses it as a path.
    """

    def __init__(self, url: str, version: str, size: int, written: float) -> None:
        super().__init__(url)
        self.url, self.version, self._size, self._written = url, version, size, written

    def __str__(self) -> str:
        return self.url

    def __fspath__(self) -> str:
        raise TypeError(f"{self.url} is not a local file")

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFile, (self.url, self.version, self._size, self._written)

    def with_segments(self, *segments: Any) -> Any:
        return Path(*segments)

    def resolve(self, strict: bool = False) -> RemoteFile:
        return self

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return True

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return False

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        """The size and the time. The version gives the inode and the time's last digits."""
        number, time = zlib.crc32(self.version.encode()), self._written
        fields = (0, number, 0, 1, 0, 0, self._size, time, time, time)
        return os.stat_result(fields, {"st_mtime_ns": int(time * 1e9) + number % 10**9})

    def open(self, mode: str = "rb", *arguments: Any, **options: Any) -> Any:
        """Open the file to read its bytes."""
        if mode != "rb":
            raise ValueError(f"{self.url} can be opened only to read bytes")
        with _reaching(self.url) as (files, path):
            return files.open(path, mode)

    def refreshed(self) -> RemoteFile:
        """The file as it is now."""
        with _reaching(self.url) as (files, path):
            return _describe(self.url, files.info(path), files)


def is_url(name: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+]+://", name))


def list_remote(url: str) -> tuple[list[RemoteFile], bool]:
    """The file at `url`, the matches of a pattern with ``*``, or all the files below a folder.

    Also says whether it is a folder.
    """
    with _reaching(url) as (files, path):
        if "*" in path:
            found, start = files.glob(path, detail=True), path[: path.index("*")].rpartition("/")[0]
        elif (about := files.info(path))["type"] == "file":
            return [_describe(url, about, files)], False
        else:
            found, start = files.find(path, detail=True), path.rstrip("/")
    base = url[: url.index("*")].rpartition("/")[0] if "*" in path else url.rstrip("/")
    return [
        _describe(base + name.removeprefix(start), about, files)
        for name, about in sorted(found.items(), key=lambda item: item[0].split("/"))
        if about["type"] == "file" and not name.endswith("/")
    ], "*" not in path


@contextmanager
def _reaching(url: str) -> Iterator[tuple[Any, str]]:
    """The URL's file system, and its path there. Any failure becomes an InputError."""
    import fsspec

    try:
        yield fsspec.url_to_fs(url, use_listings_cache=False)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{url} does not exist") from error
    except Exception as error:  # each file system has errors of its own
        raise InputError(f"{url} cannot be reached: {error}") from error


def _describe(url: str, about: dict[str, Any], files: Any) -> RemoteFile:
    tag, time = (next(filter(None, map(about.get, names)), None) for names in (_TAGS, _TIMES))
    with suppress(NotImplementedError):
        time = time if tag or time else files.modified(about["name"])
    if not (tag or time) or about.get("size") is None:
        raise InputError(f"{url} does not say when it changes: copy it to the dataset's folder")
    written = time.timestamp() if isinstance(time, datetime) else time
    # Only on S3 do equal tags mean equal content, whichever files have them.
    place = "" if tag and url.startswith(("s3://", "s3a://")) else url
    version = f"{place} {about['size']} {tag or written}"
    return RemoteFile(url, version, about["size"], written if isinstance(written, float) else 0.0)
