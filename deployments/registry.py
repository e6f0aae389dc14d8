"""A dataset's deployments in Prefect: making them, and finding those that have no dataset."""

from pathlib import Path
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import construct_schedule
from prefect.client.schemas.sorting import DeploymentSort
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from ..artifacts.outcomes import InputError
from . import entrypoints
from .definitions import FLOWS, Definition
from .history import read_all


def add_deployments(runner: Runner, definition: Definition) -> list[UUID]:
    """Create the dataset's deployments, or update them, for `runner` to serve."""
    added: list[Any] = [
        runner.add_flow(
            getattr(entrypoints, FLOWS[kind].entrypoint),
            definition.name,
            parameters={"definition": str(definition.path)},
            schedules=schedules,
            paused=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for kind, schedules in make_schedules(definition).items()
    ]
    return added


def make_schedules(definition: Definition) -> dict[str, list[Any]]:
    """Prefect's schedules for each of the dataset's flows."""
    schedules = {}
    for kind in definition.flows:
        try:
            schedules[kind] = [construct_schedule(**when) for when in _timings(definition, kind)]
        except ValueError as error:
            raise InputError(
                f"{definition.path.name}: schedule.{kind} has no valid cron or time zone"
            ) from error
    return schedules


def describe_for_pool(definition: Definition, pool: str) -> list[dict[str, Any]]:
    """The same deployments, as entries of a prefect.yaml."""
    make_schedules(definition)  # checks them
    return [
        {
            "name": definition.name,
            "entrypoint": f"{entrypoints.__name__}.{FLOWS[kind].entrypoint}",
            "parameters": {"definition": str(definition.path)},
            "work_pool": {"name": pool},
            # Or a worker that comes back would start every missed tick before any could be merged.
            "concurrency_limit": 1,
            "schedules": _timings(definition, kind),
        }
        for kind in definition.flows
    ]


def served_deployments(client: SyncPrefectClient, folder: Path | None) -> list[DeploymentResponse]:
    """Those that `serve` made from the definitions in `folder`, or from any if that is None."""

    def is_served(deployment: DeploymentResponse) -> bool:
        path = Path(deployment.parameters.get("definition", ""))
        return (
            (deployment.entrypoint or "").startswith(f"{entrypoints.__name__}.")
            and not deployment.work_pool_name
            and folder in (None, path, path.parent)
        )

    return list(filter(is_served, read_all(client.read_deployments, DeploymentSort.ID_DESC)))


def _timings(definition: Definition, kind: str) -> list[dict[str, Any]]:
    if not (schedule := definition.schedules.get(kind)):
        return []
    when = {"cron": schedule.cron} if schedule.cron else {"interval": schedule.every}
    return [when | {"timezone": schedule.timezone}]
