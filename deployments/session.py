"""Connecting this process to a Prefect server for as long as a command lasts."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from ..artifacts.outcomes import InputError
from .server import NO_TELEMETRY, Server


@contextmanager
def client_environment(server: Server | None) -> Iterator[None]:
    """The variables that Prefect should find when it is imported."""
    values = NO_TELEMETRY
    if server:
        bypass = ",".join(
            filter(None, [os.environ.get("no_proxy"), os.environ.get("NO_PROXY"), "127.0.0.1"])
        )
        values = server.client_environment | {"NO_PROXY": bypass, "no_proxy": bypass}
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def connected(server: Server | None) -> Iterator[None]:
    """Prefect's client talks to `server`, or else to the one at PREFECT_API_URL."""
    with ExitStack() as stack:
        stack.enter_context(client_environment(server))
        from prefect.settings import (
            PREFECT_API_AUTH_STRING,
            PREFECT_API_KEY,
            PREFECT_API_URL,
            temporary_settings,
        )

        import_module("prefect.flow_engine")  # while the server is still starting
        # Prefect may have been imported, and have read its settings, before this call.
        named = (PREFECT_API_URL, PREFECT_API_AUTH_STRING, PREFECT_API_KEY)
        stack.enter_context(
            temporary_settings({s: os.environ[s.name] for s in named if s.name in os.environ})
        )
        stack.enter_context(_quiet_console())
        if server:
            server.wait_until_ready()
        else:
            _check_server()
        stack.callback(drain_prefect)
        yield


def drain_prefect() -> None:
    """Wait until this process has sent its logs and events to the server."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # In a thread of its own, since on a notebook's event loop these would return coroutines.
    def drain() -> None:
        APILogWorker.drain_all(timeout=10)
        EventsWorker.drain_all(timeout=10)

    thread = threading.Thread(target=drain)
    thread.start()
    thread.join()


def _check_server() -> None:
    import httpx
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, RuntimeError) as error:
        why = str(error).partition("\n")[0]
        raise InputError(
            f"the Prefect server at PREFECT_API_URL does not answer ({why}): "
            "start it, check PREFECT_API_AUTH_STRING, or unset the variable to use a private one"
        ) from error


@contextmanager
def _quiet_console() -> Iterator[None]:
    """Prefect's logs still reach its server. The terminal shows progress and one message."""
    from prefect.logging.handlers import PrefectConsoleHandler

    def drop(record: logging.LogRecord) -> bool:
        return False

    handlers = [h for h in logging.getLogger().handlers if isinstance(h, PrefectConsoleHandler)]
    for handler in handlers:
        handler.addFilter(drop)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(drop)
