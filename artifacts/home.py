"""The home folder, which holds the store, the ledger, secrets and Prefect's history."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .files import absolute, make_folder, write_atomically
from .locks import locked

_TEMPORARY = re.compile(r"riskweave-[a-z0-9_]{8}")


def home_folder() -> Path:
    """The home. Others cannot enter its folders, even if they can enter the home itself."""
    home = make_folder(absolute(os.environ.get("RISKWEAVE_HOME") or "~/.riskweave"))
    with suppress(FileNotFoundError):  # release 0.2.0 let Prefect make this one
        if (home / "prefect").stat().st_mode & 0o077:
            (home / "prefect").chmod(0o700)
    return home


def home_subfolder(name: str) -> Path:
    folder = make_folder(home_folder() / name)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def memo_path() -> Path:
    """The starter model's results by a hash of each text. It may be deleted at any time."""
    return home_folder() / "starter-memo.sqlite"


def clear_memo() -> None:
    for path in home_folder().glob(f"{memo_path().name}*"):
        path.unlink(missing_ok=True)


def home_secret(name: str, prefix: str = "") -> Path:
    """A file of random text in the home folder, made on first use."""
    path = home_folder() / name
    if not path.exists():
        with locked(path.with_name(".secrets.lock")):
            if not path.exists():
                write_atomically(path, (prefix + os.urandom(24).hex()).encode())
    return path


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A folder for users' data. If the process is killed, `clear_temporary` deletes it later."""
    clear_temporary()
    with ExitStack() as stack:
        with locked(parent := home_subfolder("temporary")):
            folder = Path(tempfile.mkdtemp(prefix="riskweave-", dir=parent))
            stack.enter_context(locked(folder))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def is_temporary(folder: Path) -> bool:
    """Whether `temporary_folder` made this, or release 0.2.0 did in the system's own."""
    parents = home_folder() / "temporary", absolute(tempfile.gettempdir())
    return folder.parent in parents and bool(_TEMPORARY.fullmatch(folder.name))


def clear_system_temporary(datasets: Iterable[Path]) -> None:
    """Delete what killed runs of release 0.2.0 left in the system's temporary folder."""
    system = absolute(tempfile.gettempdir())
    drafts = (path.parent for path in system.glob(".????????.draft/artifact.draft"))
    for folder in [*drafts, *(d for d in datasets if is_temporary(d) and d.parent == system)]:
        shutil.rmtree(folder, ignore_errors=True)


def clear_temporary() -> None:
    """Delete the temporary folders whose process is gone."""
    with locked(parent := home_subfolder("temporary")):
        for folder in filter(is_temporary, parent.iterdir()):
            with suppress(BlockingIOError, FileNotFoundError), locked(folder, wait=False):
                shutil.rmtree(folder)
