"""The flows that deployments run. Their parameters are the forms in Prefect's UI."""

import re
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, NoReturn

from prefect import Flow, flow, get_run_logger
from prefect.context import get_run_context
from prefect.exceptions import Pause
from prefect.states import Completed, Failed, Scheduled, State
from pydantic import NonNegativeInt, WithJsonSchema

from ..artifacts import ledger
from ..artifacts.run_record import FAILURE_RECORD, read_record
from ..flows.catalog import MODULES, load_flow
from ..flows.jobs.decorator import Session, TaskRunner, public_text, wiring_of
from ..flows.jobs.requests import prepare
from ..tasks.caching.logs import drop_repeated_errors
from ..tasks.caching.redaction import redact
from ..tasks.fusion.methods import DETECTORS
from .cluster import Cluster
from .definitions import FLOWS
from .forms import Busy, Form, taking_turn
from .history import recorded
from .housekeeping import keep_house
from .ticks import merge_into

_JOBS = {name: load_flow(name) for name in MODULES}  # before a run is due
_WAIT_FOR_DATASET = timedelta(seconds=30)
# Notes that hold no user's text.
_WORTH_LOGGING = ("since the earlier run", "this model", "this is the first model", "no drift")
_Method = Annotated[str, WithJsonSchema({"type": "string", "enum": list(DETECTORS)})] | None
_Count = NonNegativeInt | None


def _deployable(kind: str, purpose: str) -> Flow[..., State]:
    def body(
        definition: str,
        dataset: str = "",
        out: str = "",
        method: _Method = None,
        seed: _Count = None,
        review_budget: _Count = None,
        force: list[str] = [],  # noqa: B006
        settings: str = "",
        dask: str = "",
    ) -> State:
        """One of a dataset's jobs.

        Args:
            definition: The dataset's TOML file, which decides whatever is empty or None here.
                With other data or settings the run is a one-off, with a folder of its own.
            dataset: Another dataset, as an absolute path on the machine that runs this.
            out: Another folder for the results and the current model, as an absolute path.
            method: The detector, where one is trained.
            seed: The same seed gives the same results.
            review_budget: Flag this many accounts. With 0, the model's threshold decides.
            force: Stages to run again although cached, with all that depends on them; or all.
            settings: Further settings, written as in riskweave.toml.
            dask: The address of a Dask scheduler.
        """
        drop_repeated_errors()
        context: Any = get_run_context()
        run = context.flow_run
        merge_into(run)
        name = re.sub(r"\W+", "-", f"{run.name[:40]}-{run.id.hex[-8:]}")
        form = Form(
            kind, name, definition, dataset, out, method, seed, review_budget, settings, dask
        )
        return _perform(form, force)

    name = body.__name__ = body.__qualname__ = FLOWS[kind].entrypoint
    return flow(
        name=f"riskweave-{name.replace('_', '-')}",
        description=purpose,
        task_runner=TaskRunner(),
        persist_result=False,
    )(body)


def _perform(form: Form, force: list[str]) -> State:
    parameters: dict[str, Any] = {}
    try:
        with taking_turn(form, force, wait=False) as request:
            parameters, entry = prepare(request), ledger.new_entry(request=asdict(request))
            session = Session(request, parameters, entry, Cluster(request.dask))
            with recorded(session):
                session.perform(wiring_of(_JOBS[request.job]))
            notes = read_record(Path(request.out))["notes"]
    except Busy:  # a work pool's worker starts a run without asking whose turn it is
        _try_again_later()
    except Exception as error:  # if it were raised, Prefect would store its text and traceback
        message = redact(error, public_text(parameters.get("settings")))
        if parameters and message != str(error):
            message += f"; the whole message is in {Path(parameters['out']) / FAILURE_RECORD}"
        return Failed(message=message)
    keep_house()
    if news := [note for note in notes if note.startswith(_WORTH_LOGGING)]:
        get_run_logger().info("; ".join(news))
    return Completed(message=f"Results: {Path(request.out) / 'report.html'}")


def _try_again_later() -> NoReturn:
    """Schedule this run again, and end its process without a failure, so that its slot is free."""
    context: Any = get_run_context()
    due = datetime.now(UTC) + _WAIT_FOR_DATASET
    later: State = Scheduled(scheduled_time=due, name="AwaitingDataset")
    raise Pause(state=context.client.set_flow_run_state(context.flow_run.id, later).state)


full_run = _deployable(
    "run", "Train, score and report. The model becomes the current one if it is no worse."
)
score_new_data = _deployable("score", "Score with the current model, and report what changed.")
evaluate = _deployable("evaluate", "Compare methods and baselines on held-out users.")
crawl_then_score = _deployable("crawl", "Fetch what is new, score it, and report what changed.")
