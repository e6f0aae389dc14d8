"""From what a user asks for to a running job."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from riskweave.artifacts.files import absolute
from riskweave.artifacts.home import home_folder
from riskweave.artifacts.outcomes import InputError
from riskweave.deployments.server import Server


def launch(
    job: str,
    data: Any,
    out: Any,
    changes: list[Mapping[str, Any]],
    model: Any = None,
    dask: str | None = None,
    direct: bool = False,
    force: Sequence[str] = (),
    progress: Callable[[Any], None] | None = None,
    folder: str | None = None,
) -> Path:
    """Run the job, and return its output folder."""
    if direct and dask:
        raise InputError("a direct run uses no Dask scheduler: drop one of the two options")
    with ExitStack() as stack:
        server = None
        if not direct and not os.environ.get("PREFECT_API_URL"):
            # First of all, since it takes longer to start than everything below.
            server = stack.enter_context(Server(home_folder()))

        from riskweave.artifacts import ledger
        from riskweave.artifacts.store import Store
        from riskweave.flows.engine.jobs import perform
        from riskweave.flows.engine.replay import Miss, Replay
        from riskweave.flows.engine.stages import Run
        from riskweave.flows.requests import Request, prepare
        from riskweave.tasks.ingest.frames import as_path

        request = Request(
            job,
            str(absolute(stack.enter_context(as_path(data)))),
            str(absolute(out)),
            list(map(dict, changes)),
            folder or str(Path.cwd()),
            model and str(absolute(model)),
            dask,
            [force] if isinstance(force, str) else list(force),
        )
        parameters, entry = prepare(request), ledger.new_entry(request=asdict(request))
        progress = progress or (lambda record: None)
        if direct:
            perform(request.wiring(), parameters, Run(progress), entry)
            return Path(request.out)
        # The user's own server shows every run. Nobody would see a private one's cached run.
        if server and not force and not any(e["own_history"] for e in ledger.cut_off()):
            with suppress(Miss):
                perform(request.wiring(), parameters, replay := Replay(Store.chosen()), entry)
                for record in replay.records:
                    progress(record)
                return Path(request.out)

        from riskweave.deployments.session import run_as_flow

        run_as_flow(request, parameters, entry, server, progress)
    return Path(request.out)


def relaunch(run: str, stages: Sequence[str], dask: str | None = None, **how: Any) -> Path:
    """What was asked for in `run`, once more. All that is cached stays so, except for `stages`."""
    from riskweave.artifacts.ledger import find_entry

    asked = find_entry(run)["request"]
    given = (asked[name] for name in ("job", "dataset", "out", "changes", "model"))
    return launch(*given, dask=dask or asked["dask"], force=stages, folder=asked["folder"], **how)  # type: ignore[misc]
