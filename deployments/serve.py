"""Serving datasets: Prefect's server and UI, their deployments, and a runner."""

import asyncio
import json
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from riskweave.artifacts.home import home_folder, home_secret
from riskweave.artifacts.outcomes import InputError
from riskweave.deployments.child import Child, tell, when_orphaned
from riskweave.deployments.definitions import FLOWS, Definition, Schedule, read_definitions
from riskweave.deployments.server import Server
from riskweave.deployments.session import connected, uses_own_history

_ENTRYPOINTS = "riskweave.deployments.entrypoints"
_POLL_SECONDS, _TIDY_SECONDS = 2, 10


def serve(folder: Path, port: int, limit: int, say: Callable[[str], None]) -> None:
    """Until interrupted. With PREFECT_API_URL set, that server is used."""
    definitions = read_definitions(folder)
    with ExitStack() as stack:
        server = (
            None
            if os.environ.get("PREFECT_API_URL")
            else stack.enter_context(Server(home_folder(), port))
        )
        stack.enter_context(connected(server))
        from riskweave.deployments.history import close_cut_off_runs

        _deployments(definitions)  # a mistake in a schedule is reported here, in one line
        runner = Child(__name__, {"RISKWEAVE_SERVE": json.dumps([str(folder), limit])})
        stack.callback(close_cut_off_runs, uses_own_history())
        stack.callback(runner.stop)
        runner.listen()
        for definition in definitions:
            say(
                f"{definition.name}: {', '.join(definition.flows)}; results in "
                f"{definition.parameters['out']}"
            )
        if server:
            say(f"Open {server.address} and log in with the text in {home_secret('login')}")
        say("Serving. Ctrl-C stops.")
        while runner.is_alive(_TIDY_SECONDS):
            close_cut_off_runs(uses_own_history())
        raise runner.failure()


def write_prefect_yaml(folder: Path, pool: str) -> str:
    """The same deployments for `prefect deploy`. JSON is YAML too."""
    deployments = [
        {
            "name": definition.name,
            "entrypoint": f"{_ENTRYPOINTS}.{FLOWS[name]}",
            "parameters": definition.parameters,
            "work_pool": {"name": pool},
            "schedules": [
                _timing(schedule) for schedule in filter(None, [definition.schedules.get(name)])
            ],
        }
        for definition in read_definitions(folder)
        for name in definition.flows
    ]
    pull = [{"prefect.deployments.steps.set_working_directory": {"directory": "/"}}]
    return json.dumps({"name": "riskweave", "pull": pull, "deployments": deployments}, indent=2)


def _timing(schedule: Schedule) -> dict[str, Any]:
    return ({"cron": schedule.cron} if schedule.cron else {"interval": schedule.every}) | {
        "timezone": schedule.timezone
    }


def _deployments(definitions: list[Definition]) -> list[Any]:
    from prefect.client.schemas.schedules import construct_schedule
    from prefect.types.entrypoint import EntrypointType

    from riskweave.deployments import entrypoints

    found = []
    for definition in definitions:
        for name in definition.flows:
            try:
                timed = [
                    construct_schedule(**_timing(s))
                    for s in filter(None, [definition.schedules.get(name)])
                ]
            except ValueError as error:
                raise InputError(
                    f"{definition.name}.toml: schedule.{name} has no valid cron or time zone"
                ) from error
            found.append(
                getattr(entrypoints, FLOWS[name]).to_deployment(
                    definition.name,
                    parameters=definition.parameters,
                    schedules=timed,
                    paused=False,
                    entrypoint_type=EntrypointType.MODULE_PATH,
                )
            )
    return found


def _run_deployments() -> None:
    """In a process group of its own, which ends with the command, runs and all."""
    import signal

    from prefect.runner import Runner

    folder, limit = json.loads(os.environ["RISKWEAVE_SERVE"])
    runner = Runner(name="riskweave", query_seconds=_POLL_SECONDS, limit=limit)
    for deployment in _deployments(read_definitions(Path(folder))):
        runner.add_deployment(deployment)
    when_orphaned(lambda: os.killpg(0, signal.SIGTERM))
    tell("ready")
    os.dup2(2, 1)  # nobody reads on
    asyncio.run(runner.start())


if __name__ == "__main__":
    _run_deployments()
