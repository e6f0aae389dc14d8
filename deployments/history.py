"""Keeping Prefect's history true: a task whose process is gone is not running."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter, TaskRunFilter
from prefect.client.schemas.sorting import ArtifactSort, TaskRunSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from ..artifacts import ledger
from ..artifacts.history import uses_own_history
from .session import drain_prefect

if TYPE_CHECKING:
    from ..flows.jobs.decorator import Session


_UNFINISHED = {"type": {"any_": ["RUNNING", "PENDING", "SCHEDULED"]}}
_ENDED = ["Completed", "Cached", "Skipped", "Failed", "Cancelled", "Crashed", "NotReady"]
_LONGEST_LAG, _NEWS_OF_A_START = 15, 1.5
_WHY = "Its process ended before it did."


def read_all[T](read: Callable[..., list[T]], sort: str, **filters: Any) -> list[T]:
    """Every page of one of the client's lists. No two rows may tie in `sort`."""
    rows: list[T] = []
    while page := read(sort=sort, offset=len(rows), **filters):
        rows += page
    return rows


def close_cut_off_runs(own_history: bool) -> None:
    """`own_history` says whether this server is the one in RISKWEAVE_HOME."""
    for entry in ledger.cut_off():
        if entry["own_history"] == own_history:
            may_report = "state" in entry and "process" in entry and _is_alive(entry["process"])
            with suppress(ObjectNotFound), get_client(sync_client=True) as client:
                run = client.read_flow_run(entry["flow_run"])
                if may_report and run.state and run.state.is_running():
                    continue  # it has failed, and is about to say why
                # A retry from the UI keeps the flow run, and counts it again.
                if run.run_count <= entry["attempt"]:
                    close_tasks(run.id)
                    if run.state and run.state.is_running():
                        client.set_flow_run_state(run.id, Crashed(message=_WHY), force=True)
            ledger.close(entry)


@contextmanager
def recorded(session: Session) -> Iterator[None]:
    """Around a flow. However it ends, the history shows none of its tasks as running."""
    close_cut_off_runs(uses_own_history())
    try:
        yield
    except Exception:
        _catch_up(session, interrupted=False)
        raise
    except BaseException:
        _catch_up(session, interrupted=True)
        raise
    if not session.shown:  # a private server stops next
        _catch_up(session, interrupted=False)


def _catch_up(session: Session, interrupted: bool) -> None:
    if session.run:
        flow_run = UUID(session.entry["flow_run"])
        drain_prefect()
        _await_tasks(flow_run, session.run.count_ended())
        if interrupted:
            time.sleep(_NEWS_OF_A_START)
            close_tasks(flow_run)


def _await_tasks(flow_run: UUID, ended: int) -> None:
    """Task states reach the server late. Wait until `ended` tasks are ended there too."""
    final = {"state": {"name": {"any_": _ENDED}}}
    query = {"flow_runs": {"id": {"any_": [str(flow_run)]}}, "task_runs": final}
    deadline = time.monotonic() + _LONGEST_LAG
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        while (
            time.monotonic() < deadline
            and client.request("POST", "/task_runs/count", json=query).json() < ended
        ):
            time.sleep(0.1)


def close_tasks(flow_run: UUID) -> None:
    within = FlowRunFilter.model_validate({"id": {"any_": [flow_run]}})
    unfinished = TaskRunFilter.model_validate({"state": _UNFINISHED})
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        filters = {"flow_run_filter": within, "task_run_filter": unfinished}
        for task in read_all(client.read_task_runs, TaskRunSort.ID_DESC, **filters):
            client.set_task_run_state(task.id, Crashed(message=_WHY), force=True)


def delete_runs(flow_runs: list[str]) -> set[str]:
    """Delete runs with their tasks and artifacts, and return those that were there."""
    found = set()
    with get_client(sync_client=True) as client:
        for run in map(UUID, flow_runs):
            within = ArtifactFilter.model_validate({"flow_run_id": {"any_": [run]}})
            artifacts = read_all(
                client.read_artifacts, ArtifactSort.ID_DESC, artifact_filter=within
            )
            for artifact in artifacts:
                client.delete_artifact(artifact.id)
            with suppress(ObjectNotFound):
                client.delete_flow_run(run)
                found.add(str(run))
    return found


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True
