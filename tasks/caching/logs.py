"""Keeping a failed run's log in Prefect to the lines that say what went wrong."""

import logging

from prefect.exceptions import FailedRun

from .redaction import Redacted
from .run import in_run

_NEVER_RAN = ("Finished in state Cancelled", "Finished in state NotReady")


def drop_repeated_errors() -> None:
    """Leave out the error lines that only follow from a failure which is logged already."""
    logging.getLogger("prefect.task_runs").addFilter(_is_not_about_unstarted_task)
    logging.getLogger("prefect.flow_runs").addFilter(_is_not_traceback_of_state)


def _is_not_about_unstarted_task(record: logging.LogRecord) -> bool:
    return not (in_run() and record.getMessage().startswith(_NEVER_RAN))


def _is_not_traceback_of_state(record: logging.LogRecord) -> bool:
    """Prefect logs a traceback for every failed state that a deployed flow returns."""
    error = record.exc_info and record.exc_info[1]
    returned = isinstance(error, Redacted | FailedRun)
    return not (returned and record.getMessage().startswith("Engine execution exited"))
