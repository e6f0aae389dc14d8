"""The process that starts served runs, and keeps the deployments in step with their definitions.

One Prefect runner for all datasets would start a run whose dataset is busy, and give it a slot. So
each dataset has its own, which is asked for one run when the dataset and a slot are free.
"""

import asyncio
import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.events.clients import get_events_subscriber
from prefect.events.filters import EventFilter, EventNameFilter
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner

from ..artifacts.outcomes import InputError
from . import entrypoints
from .child import when_orphaned
from .definitions import Definition, find_definitions, read_definition
from .forms import is_busy
from .registry import add_deployments, served_deployments
from .standby import Standby
from .ticks import due_time, merge_ticks, waiting_runs

_POLL_SECONDS, _RECONNECT_SECONDS = 1, 60


@dataclass
class _Served:
    definition: Definition
    runner: Runner
    deployments: list[UUID]


class Dispatcher:
    def __init__(
        self,
        client: SyncPrefectClient,
        standby: Standby,
        folder: Path,
        limit: int,
        say: Callable[[str], None],
    ) -> None:
        self._client, self._folder, self._limit, self._say = client, folder, limit, say
        self._standby, self._news = standby, asyncio.Event()
        self._served: dict[Path, _Served] = {}
        self._texts: dict[Path, bytes] = {}
        self._mistakes: dict[Path, str] = {}
        self._active: dict[Path, tuple[Runner, asyncio.Task[None]]] = {}

    def follow_definitions(self) -> None:
        """Serve the datasets that are defined now. A file with a mistake is served as it was."""
        texts = {
            path: path.read_bytes() for path in find_definitions(self._folder) if path.is_file()
        }
        if texts == self._texts and not self._mistakes:
            return
        before, mistakes = self._deployments(), {}
        for path in self._served.keys() - texts.keys():
            self._say(f"{self._served.pop(path).definition.name}: no longer served")
        for path in texts:
            others = [served.definition for at, served in self._served.items() if at != path]
            try:
                self._serve(read_definition(path, others))
            except InputError as error:
                mistakes[path] = str(error)
                if mistakes[path] != self._mistakes.get(path):
                    self._say(mistakes[path])
        self._texts, self._mistakes = texts, mistakes
        self._delete(before - self._deployments())

    def remove_others(self, everywhere: bool) -> None:
        """Delete what was served from this folder before, or from any, and is not served now."""
        found = served_deployments(self._client, None if everywhere else self._folder)
        self._delete({deployment.id for deployment in found} - self._deployments())

    async def run(self, stop: threading.Event) -> None:
        listening = asyncio.create_task(self._listen())
        while not stop.is_set():
            self._news.clear()
            # The server, or a file that is being saved, may be back at the next poll.
            with suppress(httpx.HTTPError, OSError):
                await asyncio.to_thread(self.follow_definitions)
                self._start(await asyncio.to_thread(self._datasets_with_work))
                self._standby.refill(idle=not self._active)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), _POLL_SECONDS)
        listening.cancel()
        for deployment in self._deployments():
            with suppress(httpx.HTTPError, ObjectNotFound):
                self._client.pause_deployment(deployment)
        for runner, task in self._active.values():
            await runner.astop() if runner.started else task.cancel()
        await asyncio.gather(*(task for _, task in self._active.values()), return_exceptions=True)

    async def _listen(self) -> None:
        """Poll as soon as a run is created or retried. Without events, the timed polls do."""
        names = ["prefect.flow-run.Scheduled", "prefect.flow-run.AwaitingRetry"]
        while True:
            with suppress(Exception):  # Prefect raises a bare one if the server refuses
                scheduled = EventFilter(event=EventNameFilter(name=names))
                async with get_events_subscriber(scheduled) as events:
                    async for event in events:
                        related = {resource.id.rpartition(".")[2] for resource in event.related}
                        if related & set(map(str, self._deployments())):
                            self._news.set()
            await asyncio.sleep(_RECONNECT_SECONDS)

    def _serve(self, definition: Definition) -> None:
        served = self._served.get(definition.path)
        was = served and (served.definition.flows, served.definition.schedules)
        if served and was == (definition.flows, definition.schedules):
            served.definition = definition
            return
        runner = Runner("riskweave", prefetch_seconds=0, limit=1, pause_on_shutdown=False)
        deployments = add_deployments(runner, definition)
        self._served[definition.path] = _Served(definition, runner, deployments)
        self._say(f"{definition.name}: {', '.join(definition.flows)}; results in {definition.out}")

    def _deployments(self) -> set[UUID]:
        return {d for served in list(self._served.values()) for d in served.deployments}

    def _delete(self, deployments: set[UUID]) -> None:
        for deployment in deployments:
            with suppress(ObjectNotFound):
                self._client.delete_deployment(deployment)

    def _datasets_with_work(self) -> list[Path]:
        """The one that has waited longest comes first."""
        owners = {d: path for path, served in self._served.items() for d in served.deployments}
        # This request also makes the UI show the deployments as ready.
        if not owners or not self._client.get_scheduled_flow_runs_for_deployments(
            list(owners), scheduled_before=datetime.now(UTC), limit=1
        ):
            return []
        waiting = merge_ticks(self._client, waiting_runs(self._client, owners))
        due = (run.deployment_id for run in waiting if due_time(run) <= datetime.now(UTC))
        return list(dict.fromkeys(owners[deployment] for deployment in due if deployment))

    def _start(self, datasets: list[Path]) -> None:
        for path, (_, task) in list(self._active.items()):
            if task.done():
                del self._active[path]
                if error := task.exception():
                    self._say(f"{path.stem}: Prefect's runner failed, and is restarted: {error}")
        for path in datasets:
            served = self._served[path]
            has_slot = len(self._active) < self._limit and path not in self._active
            if has_slot and not is_busy(served.definition):  # as it is during `riskweave rerun`
                task = asyncio.create_task(self._run_one(served.runner))
                self._active[path] = served.runner, task

    async def _run_one(self, runner: Runner) -> None:
        started = time.monotonic()
        await runner.start(run_once=True)
        # The next run gets the slot at once. A runner that started nothing is not asked in a loop.
        if time.monotonic() > started + _POLL_SECONDS:
            self._news.set()


def _dispatch() -> None:
    """In a process group of its own, which ends with the command, runs and all."""
    folder, limit, alone = json.loads(os.environ["RISKWEAVE_SERVE"])
    when_orphaned((stop := threading.Event()).set)
    # The runs' own output goes to the log, and the parent hears only what is said here.
    with os.fdopen(os.dup(1), "w") as parent, get_client(sync_client=True) as client:
        os.dup2(2, 1)
        say = partial(print, file=parent, flush=True)
        with (standby := Standby(entrypoints.__name__)).installed():
            standby.refill(idle=True)
            dispatcher = Dispatcher(client, standby, Path(folder), limit, say)
            dispatcher.follow_definitions()
            dispatcher.remove_others(everywhere=alone)
            say("ready")
            asyncio.run(dispatcher.run(stop))


if __name__ == "__main__":
    _dispatch()
