"""Serving datasets: Prefect's server and UI, and the process that starts their runs."""

import json
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from ..artifacts.history import uses_own_history
from ..artifacts.home import home_folder, home_secret
from ..artifacts.locks import locked
from ..artifacts.outcomes import InputError, RiskweaveError
from .child import Child
from .definitions import read_definitions
from .server import Server
from .session import connected

_TIDY_SECONDS = 10


def serve(folder: Path, port: int, limit: int, say: Callable[[str], None]) -> None:
    """Until interrupted. With PREFECT_API_URL set, that server is used."""
    if limit < 1:
        raise InputError("limit: allow at least one run")
    definitions = read_definitions(folder)
    with ExitStack() as stack:
        server, alone = None, False
        if not os.environ.get("PREFECT_API_URL"):
            server = stack.enter_context(Server(home_folder(), port))
            alone = _register_serving(stack)
        stack.enter_context(connected(server))
        from .history import close_cut_off_runs
        from .registry import make_schedules

        for definition in definitions:
            make_schedules(definition)  # a mistake in a schedule is reported here, in one line
        orders = {
            "RISKWEAVE_SERVE": json.dumps([str(folder), limit, alone]),
            # Its console is a temporary file, read only if it fails. The UI still gets every line.
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
        }
        dispatcher = Child("riskweave.deployments.dispatch", orders)
        stack.callback(close_cut_off_runs, uses_own_history())
        stack.callback(dispatcher.stop)
        for line in iter(dispatcher.listen, "ready"):
            say(line)
        if server:
            say(f"Open {server.address} and log in with the text in {home_secret('login')}")
        say("Serving. Ctrl-C stops.")
        threading.Thread(target=_relay, args=[dispatcher, say], daemon=True).start()
        while dispatcher.is_alive(_TIDY_SECONDS):
            close_cut_off_runs(uses_own_history())
        raise dispatcher.failure()


def write_prefect_yaml(folder: Path, pool: str) -> str:
    """The same deployments for `prefect deploy`. JSON is YAML too."""
    from .registry import describe_for_pool

    deployments = [entry for d in read_definitions(folder) for entry in describe_for_pool(d, pool)]
    pull = [{"prefect.deployments.steps.set_working_directory": {"directory": "/"}}]
    return json.dumps({"name": "riskweave", "pull": pull, "deployments": deployments}, indent=2)


def _register_serving(stack: ExitStack) -> bool:
    """Whether no other command serves from this home, whose database all its servers share."""
    lock, alone = home_folder() / ".serving.lock", False
    with suppress(BlockingIOError), locked(lock, wait=False):
        alone = True
    stack.enter_context(locked(lock, shared=True))
    return alone


def _relay(child: Child, say: Callable[[str], None]) -> None:
    with suppress(RiskweaveError, ValueError):  # it has ended, or its pipe is closed
        while True:
            say(child.listen())
