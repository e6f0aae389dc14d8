"""Merging the ticks of a schedule, so that one run does the work of all those that are due."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, State

from .history import read_all


def waiting_runs(client: SyncPrefectClient, deployments: Collection[UUID]) -> list[FlowRun]:
    """The runs whose time has come and which have not started, in the order of their turns."""
    waiting = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": list(deployments)},
            "state": {"type": {"any_": ["SCHEDULED"]}},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
    )
    runs = read_all(client.read_flow_runs, FlowRunSort.ID_DESC, flow_run_filter=waiting)
    return sorted({run.id: run for run in runs}.values(), key=due_time)


def due_time(run: FlowRun) -> datetime:
    return run.next_scheduled_start_time or run.expected_start_time or datetime.now(UTC)


def merge_ticks(client: SyncPrefectClient, runs: Sequence[FlowRun]) -> list[FlowRun]:
    """Cancel each tick that an earlier one of `runs` stands for, and return the other runs."""
    first: dict[object, FlowRun] = {}
    for run in runs:
        is_tick = run.auto_scheduled and run.state_name != "AwaitingRetry"
        work = (
            (run.deployment_id, json.dumps(run.parameters, sort_keys=True)) if is_tick else run.id
        )
        if (kept := first.setdefault(work, run)).id != run.id:
            merged: State = Cancelled(
                name="Merged", message=f"{kept.name} does this run's work too."
            )
            with suppress(ObjectNotFound):
                client.set_flow_run_state(run.id, merged)
    return list(first.values())


def merge_into(run: FlowRun) -> None:
    """Let a tick that has started stand for those that are waiting."""
    if run.auto_scheduled and run.deployment_id:
        with get_client(sync_client=True) as client:
            started = client.read_flow_run(run.id)
            merge_ticks(client, [started, *waiting_runs(client, [run.deployment_id])])
