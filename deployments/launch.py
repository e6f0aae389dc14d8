"""From what a user asks for to a running job."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..artifacts.files import absolute
from ..artifacts.home import home_folder
from ..artifacts.outcomes import InputError
from .server import Server
from .session import client_environment, connected

# With their default methods and on small data, these have no stage that runs on Dask.
_LIGHT_JOBS = ("influence", "communities", "coordination", "crawl")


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
    form: dict[str, Any] | None = None,
) -> Path:
    """Run the job, and return its output folder."""
    if direct and dask:
        raise InputError("a direct run uses no Dask scheduler: drop one of the two options")
    with ExitStack() as stack:
        server = None
        if not direct and not os.environ.get("PREFECT_API_URL"):
            # First of all, since it takes longer to start than everything below.
            server = stack.enter_context(Server(home_folder()))

        stack.enter_context(client_environment(server))

        from ..artifacts import ledger
        from ..artifacts.store import Store
        from ..flows.jobs.first_look import check_files_first
        from ..flows.jobs.perform import perform
        from ..flows.jobs.requests import Request, prepare
        from ..tasks.caching import Run
        from ..tasks.caching.replay import Miss, Replay
        from ..tasks.ingest.frames import as_path
        from .housekeeping import keep_house

        request = Request(
            job,
            str(absolute(stack.enter_context(as_path(data)))),
            str(absolute(out)),
            list(map(dict, changes)),
            folder or str(Path.cwd()),
            model and str(absolute(model)),
            dask,
            [force] if isinstance(force, str) else list(force),
            form,
        )
        parameters, entry = prepare(request), ledger.new_entry(request=asdict(request))
        progress = progress or (lambda record: None)

        if server:
            check_files_first(parameters, entry)

        # Only now, so that a mistake in an option or a file is told without waiting for Prefect.
        from ..flows.catalog import load_flow
        from ..flows.jobs.decorator import Session, wiring_of

        flow = load_flow(job)
        if direct:
            perform(wiring_of(flow), parameters, Run(progress), entry)
            return Path(request.out)
        # The user's own server shows every run. Nobody would see a private one's cached run.
        if server and not force and not any(e["own_history"] for e in ledger.cut_off()):
            with suppress(Miss):
                perform(wiring_of(flow), parameters, replay := Replay(Store.chosen()), entry)
                for record in replay.records:
                    progress(record)
                keep_house()
                return Path(request.out)

        from ..tasks.caching.redaction import result_of
        from .cluster import Cluster
        from .history import recorded

        cluster = stack.enter_context(closing(Cluster(dask, expected=job not in _LIGHT_JOBS)))
        if server:  # it is used only after a miss, so workers will be needed
            cluster.warm_up()
        session = Session(request, parameters, entry, cluster, progress, shown=not server)
        with connected(server), recorded(session), session.active():
            state: Any = flow(**parameters, return_state=True)
            result_of(state)
    keep_house()
    return Path(request.out)


def relaunch(run: str, stages: Sequence[str], dask: str | None = None, **how: Any) -> Path:
    """What was asked for in `run`, once more. All that is cached stays so, except for `stages`."""
    from ..artifacts.ledger import find_entry
    from ..artifacts.params import upgrade_settings

    asked = find_entry(run)["request"]
    with ExitStack() as stack:
        if asked.get("form"):  # a served run, whose definition may have been mended
            from .forms import Form, taking_turn

            asked = asdict(stack.enter_context(taking_turn(Form(**asked["form"]))))
        asked = asked | {"changes": list(map(upgrade_settings, asked["changes"]))}
        given = (asked[name] for name in ("job", "dataset", "out", "changes", "model"))
        how |= {"dask": dask or asked["dask"], "folder": asked["folder"], "form": asked.get("form")}
        return launch(*given, force=stages, **how)  # type: ignore[misc]
