"""How the private server uses SQLite."""

from contextlib import AbstractAsyncContextManager
from typing import Any

from prefect.server.database import provide_database_interface
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config


class _LockingFirst(AioSqliteConfiguration):
    def begin_transaction(  # type: ignore[override]
        self, session: Any, with_for_update: bool = False
    ) -> AbstractAsyncContextManager[Any]:
        return super().begin_transaction(session, with_for_update=True)


def queue_transactions() -> None:
    """Make each transaction take SQLite's write lock as it begins, and so wait for the others.

    Most of Prefect's own read before they write. If another commits in between, SQLite fails them
    at once, whatever its time-out, and the UI gets a 503. Plain reads still need no lock.
    """
    chosen = provide_database_interface().database_config
    if isinstance(chosen, AioSqliteConfiguration):
        set_database_config(_LockingFirst(chosen.connection_url))
