"""Where Prefect's history of a run is kept, as the ledger records it."""

import hashlib
import os

from .home import home_folder


def named_database() -> str:
    """The URL of the database that the environment names for the private server, if any."""
    names = (f"PREFECT_{part}_DATABASE_CONNECTION_URL" for part in ("SERVER", "API"))
    return next(filter(None, map(os.environ.get, names)), "")


def uses_own_history() -> bool:
    """Whether this process talks to the private server of its home."""
    return os.environ.get("RISKWEAVE_HISTORY") == str(home_folder())


def history_address(own: bool) -> str:
    """A hash of where runs are recorded now. The address itself may hold a password."""
    address = named_database() if own else os.environ.get("PREFECT_API_URL", "").rstrip("/")
    return hashlib.sha256(address.encode()).hexdigest()
