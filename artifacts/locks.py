"""Locks between processes."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold a folder or ``.lock`` file until the block or process ends, or raise BlockingIOError."""
    create = os.O_CREAT if path.name.endswith(".lock") and not path.is_dir() else 0
    handle = os.open(path, os.O_RDONLY | create, 0o600)
    try:
        fcntl.flock(
            handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB * (not wait)
        )
        yield
    finally:
        os.close(handle)
