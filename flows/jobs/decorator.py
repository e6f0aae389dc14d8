"""`flow`, which makes a function that wires tasks a Prefect flow that publishes its results."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import prefect
from prefect.context import get_run_context
from prefect.task_runners import ThreadPoolTaskRunner

from ...artifacts import ledger
from ...artifacts.files import absolute
from ...artifacts.history import history_address, uses_own_history
from ...artifacts.outcomes import InputError
from ...artifacts.store import Store
from ...tasks.caching.logs import drop_repeated_errors
from ...tasks.caching.page import RunPage
from ...tasks.caching.prefect_run import PrefectRun, Workers
from ...tasks.caching.redaction import failed_state
from ...tasks.caching.run import Progress
from ...tasks.ingest.schema import TABLES
from ..settings import Settings
from .perform import Outcome, Wiring, perform
from .requests import Request, prepare

_SESSION: ContextVar[Session | None] = ContextVar("riskweave_session", default=None)


class TaskRunner(ThreadPoolTaskRunner[Any]):
    """Prefect's thread pool, except that a flow which is stopped does not wait for its tasks."""

    def __init__(self, max_workers: int | None = 64) -> None:
        super().__init__(max_workers)

    def cancel_all(self) -> None:
        if self._executor:
            self._executor.shutdown(wait=False, cancel_futures=True)
            self._executor = None


@dataclass
class Session:
    """A checked request, and what its flow runs with. The command line and deployments make one."""

    request: Request
    parameters: dict[str, Any]
    entry: ledger.Entry
    workers: Workers | None = None
    progress: Progress = lambda record: None
    shown: bool = True
    """Whether anyone can open the run's page."""
    run: PrefectRun | None = None

    @contextmanager
    def active(self) -> Iterator[None]:
        """The next riskweave flow to be called runs in this session."""
        token = _SESSION.set(self)
        try:
            yield
        finally:
            _SESSION.reset(token)

    def perform(self, wiring: Wiring) -> None:
        """Run the job within the current Prefect flow."""
        context: Any = get_run_context()
        if not isinstance(context.task_runner, ThreadPoolTaskRunner):
            raise InputError(
                "a riskweave flow needs a thread pool as its task runner: "
                "to compute on your own Dask cluster, use the option dask of riskweave.run"
            )
        about, own = context.flow_run, uses_own_history()
        self.entry |= {"flow_run": str(about.id), "flow_run_name": about.name}
        self.entry |= {
            "attempt": about.run_count,
            "own_history": own,
            "history": history_address(own),
            "process": os.getpid(),
        }
        page, public = RunPage() if self.shown else None, public_text(self.parameters["settings"])
        run = PrefectRun(
            Store.chosen(), self.workers, self.progress, self.request.force, page, public
        )
        self.run = run
        try:
            perform(wiring, self.parameters, run, self.entry)
        finally:
            run.stop()


def flow[**P](wiring: Callable[P, Outcome]) -> prefect.Flow[P, Path]:
    """Make a Prefect flow that writes what `wiring` returns to `out`, and returns that folder.

    Called on its own, the flow applies the dataset's riskweave.toml under the settings that were
    given, and runs its tasks in this process.
    """

    @wraps(wiring)
    def run_job(*arguments: P.args, **named: P.kwargs) -> Any:
        # Prefect's runner pickles this function by value, so the work is in one that has a name.
        return _run_job(wiring, inspect.signature(wiring).bind(*arguments, **named).arguments)

    name = f"riskweave-{wiring.__name__}"
    options: dict[str, Any] = {"persist_result": False, "validate_parameters": False}
    return prefect.Flow(run_job, name=name, task_runner=TaskRunner(), **options)


def wiring_of[**P](job: prefect.Flow[P, Path]) -> Callable[P, Outcome]:
    """The function under a flow, to run it in place or as part of another."""
    return inspect.unwrap(job.fn)


def public_text(settings: Settings | None) -> str:
    """The names that may be quoted in Prefect's history, since they do not come from the data."""
    return repr(TABLES) + (repr(settings.model_dump()) if settings else "")


def _run_job(wiring: Wiring, given: dict[str, Any]) -> Any:
    session = _SESSION.get()
    drop_repeated_errors()
    try:
        session = session or _open_session(wiring.__name__, **given)
        session.perform(wiring)
    except Exception as error:
        return failed_state(error, public_text(session.parameters["settings"] if session else None))
    return Path(session.request.out)


def _open_session(
    job: str, dataset: str, out: str, model: str | None = None, settings: Any = None
) -> Session:
    """`settings` may be a dict, as it is when a deployment gives it."""
    if isinstance(settings, Settings):
        settings = settings.model_dump(mode="json", exclude_unset=True)
    paths, saved = (str(absolute(dataset)), str(absolute(out))), model and str(absolute(model))
    request = Request(job, *paths, [dict(settings or {})], str(Path.cwd()), saved)
    return Session(request, prepare(request), ledger.new_entry(request=asdict(request)))
