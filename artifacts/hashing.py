"""Hashes of files' contents."""

import hashlib
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from .remote import RemoteFile

# File systems keep times coarsely, so a younger file could change without its time changing.
_SETTLED_SECONDS = 3

Algorithm = Callable[..., Any]
"""A constructor like those of hashlib."""


def hash_file(path: Path, algorithm: Algorithm = hashlib.sha256) -> str:
    """The hash of a file, which is read only once while it stays unchanged.

    A remote file is not read. Its hash is that of the version which its server gives.
    """
    if isinstance(path, RemoteFile):
        return hash_bytes(path.version.encode())
    status = path.stat()
    if time.time() - status.st_ctime < _SETTLED_SECONDS:
        return _hash.__wrapped__(path, (), algorithm)
    version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _hash(path, version, algorithm)


@lru_cache(maxsize=4096)
def _hash(path: Path, version: tuple[int, ...], algorithm: Algorithm) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def hash_bytes(content: bytes, algorithm: Algorithm = hashlib.sha256) -> str:
    return algorithm(content).hexdigest()
