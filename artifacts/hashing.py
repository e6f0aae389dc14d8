"""Hashes of files' contents."""

import hashlib
import time
from functools import lru_cache
from pathlib import Path

from .remote import RemoteFile

# File systems keep times coarsely, so a younger file could change without its time changing.
_SETTLED_SECONDS = 3


def hash_file(path: Path) -> str:
    """The SHA-256 of a file, which is read only once while it stays unchanged.

    A remote file is not read. Its hash is that of the version which its server gives.
    """
    if isinstance(path, RemoteFile):
        return hash_bytes(path.version.encode())
    status = path.stat()
    if time.time() - status.st_ctime < _SETTLED_SECONDS:
        return _hash.__wrapped__(path, ())
    return _hash(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=4096)
def _hash(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
