"""Running a job as a Prefect flow, with all that this needs started first and stopped after."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any

from riskweave.artifacts.home import home_folder
from riskweave.artifacts.ledger import Entry
from riskweave.artifacts.outcomes import InputError
from riskweave.artifacts.store import Store
from riskweave.deployments.cluster import Cluster, drain_prefect
from riskweave.deployments.server import NO_TELEMETRY, Server, named_database
from riskweave.flows.engine.jobs import fingerprint, perform
from riskweave.flows.engine.redaction import failed_state, result_of
from riskweave.flows.engine.stages import Record
from riskweave.flows.requests import Request
from riskweave.flows.settings import Settings

_PATIENCE = 1.5
# Not a closure of the flow, which is pickled for every Dask task.
_BODY: ContextVar[Callable[[], None]] = ContextVar("riskweave_flow_body")


def run_as_flow(
    request: Request,
    parameters: dict[str, Any],
    entry: Entry,
    server: Server | None,
    progress: Callable[[Record], None],
) -> None:
    """Without `server`, uses the one at PREFECT_API_URL."""
    cluster = Cluster(request.dask)
    # A private server is used only after a miss, so the cluster will be needed.
    with closing(cluster), connected(server, cluster.warm_up if server else None):
        from prefect import flow

        _BODY.set(
            lambda: orchestrate(request, parameters, entry, cluster, progress, server is None)
        )
        named = flow(name=f"riskweave-{request.job}", persist_result=False)(_job)
        result_of(named(**parameters, return_state=True))


def _job(dataset: str, out: str, settings: Settings, model: str | None = None) -> Any:
    """One riskweave command."""
    try:
        return _BODY.get()()
    except Exception as error:
        return failed_state(error, settings)


def orchestrate(
    request: Request,
    parameters: dict[str, Any],
    entry: Entry,
    cluster: Cluster,
    progress: Callable[[Record], None],
    shown: bool,
) -> None:
    """The body of a flow. However it ends, it leaves no task running."""
    from prefect.context import get_run_context

    from riskweave.deployments.history import await_tasks, close_cut_off_runs, close_tasks
    from riskweave.flows.engine.orchestration import OrchestratedRun

    context: Any = get_run_context()
    about, own = context.flow_run, uses_own_history()
    entry |= {"flow_run": str(about.id), "flow_run_name": about.name, "attempt": about.run_count}
    entry |= {"own_history": own, "history": history_address(own)}
    close_cut_off_runs(own)
    run = OrchestratedRun(Store.chosen(), cluster, progress, request.force, shown)

    def catch_up(disturbed: bool) -> None:
        drain_prefect()
        await_tasks(about.id, run.ended)
        if disturbed:
            time.sleep(_PATIENCE)  # for the news that a task began
            close_tasks(about.id)

    try:
        with closing(run):
            perform(request.wiring(), parameters, run, entry)
    except BaseException as error:
        cluster.drain() if isinstance(error, Exception) else cluster.close()
        catch_up(disturbed=True)
        raise
    cluster.drain()
    if (disturbed := cluster.lost_workers()) or not shown:  # a private server stops next
        catch_up(disturbed)


def uses_own_history() -> bool:
    return os.environ.get("RISKWEAVE_HISTORY") == str(home_folder())


def history_address(own: bool) -> str:
    """A hash of where runs are recorded now. The address itself may hold a password."""
    address = named_database() if own else os.environ.get("PREFECT_API_URL", "").rstrip("/")
    return fingerprint(address.encode())


@contextmanager
def connected(server: Server | None, meanwhile: Callable[[], None] | None = None) -> Iterator[None]:
    """Prefect's client talks to `server`, or else to the one at PREFECT_API_URL."""
    with ExitStack() as stack:
        environment = NO_TELEMETRY
        if server:
            bypass = ",".join(
                filter(None, [os.environ.get("no_proxy"), os.environ.get("NO_PROXY"), "127.0.0.1"])
            )
            environment = server.client_environment | {"NO_PROXY": bypass, "no_proxy": bypass}
        stack.enter_context(_environment(environment))
        if meanwhile:
            meanwhile()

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
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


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
