"""A job: a wiring function whose results are published together, with a run.json."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...artifacts import ledger
from ...artifacts.code import code_fingerprint
from ...artifacts.codec import FORMAT_VERSION
from ...artifacts.hashing import hash_file
from ...artifacts.manifest import listed_files, own_files, write_files
from ...artifacts.outcomes import InputError, RiskweaveError
from ...artifacts.run_record import FAILURE_RECORD, RUN_RECORD, encode_record, read_record
from ...artifacts.store import Damaged
from ...tasks.caching import Future, Run
from ...tasks.caching.replay import Miss
from .outputs import CRAWLS, OUTPUTS, identify_data, is_result, outdated_results

_WHEN_STOPPED = {"waiting": "skipped", "running": "failed"}
_RETRIES_FOR_FILES = 3


@dataclass
class Outcome:
    """What run.json should add, and the files to write, by their path from the output folder.

    A file is given as for `write_files`, or as the future of a table.
    """

    facts: dict[str, Any]
    files: dict[str, Any] = field(default_factory=dict)


Wiring = Callable[..., Outcome]
"""Takes keyword arguments, `out` among them."""


def perform(wiring: Wiring, parameters: dict[str, Any], run: Run, entry: ledger.Entry) -> None:
    out, job = Path(parameters["out"]), entry["request"]["job"]
    identify = partial(identify_data, Path(parameters["dataset"]), parameters["settings"])

    def attempt() -> None:
        # A crawl's dataset is known only afterwards.
        data = "" if job in (*CRAWLS, "train_starter") else identify()
        outcome = wiring(**parameters)
        run.wait_for_all()
        run.finish()
        outcome.facts["data"] = data or (identify() if job == "recrawl" else "")
        _write_results(job, out, describe({"state": "completed"} | outcome.facts), outcome.files)

    def describe(facts: dict[str, Any]) -> dict[str, Any]:
        entry["keys"], entry["state"] = sorted(run.keys), facts["state"]
        entry.update({name: facts.get(name) for name in ("data", "model", "trained")})
        about = _describe(wiring, run, entry) | {"parameters": parameters}
        return about | facts | {"stages": _stages(run)}

    with ledger.running(entry), run.active():
        try:
            _retry(attempt, run)
        except Miss:
            raise
        except BaseException as error:
            if isinstance(error, RiskweaveError) and run.resumable:
                _say_how_to_resume(error, run, entry)
            with suppress(OSError, InputError):
                _write_failure(out, describe({"state": "failed", "error": str(error) or "stopped"}))
            raise


def _write_results(job: str, out: Path, record: dict[str, Any], files: dict[str, Any]) -> None:
    data = record["data"]
    outdated = outdated_results(job, out, data) if data else []
    written = sorted(name for name in files if not name.startswith(".."))
    # These would pass for a part of this job's results.
    optional = OUTPUTS[job] if job == "evaluate" else {"post_scores.parquet"} & {*OUTPUTS[job]}
    outdated += own_files(out).keys() & {*optional} - {*written}
    earlier = _result_files(out) - {*written, *outdated}
    record |= {"files": written, "earlier_files": sorted(earlier)}
    contents = {n: c.parquet() if isinstance(c, Future) else c for n, c in files.items()}
    write_files(
        out,
        contents | {RUN_RECORD: encode_record(record)},
        dict.fromkeys(filter(is_result, files), data),
        remove=[*outdated, FAILURE_RECORD],
    )


def _write_failure(out: Path, record: dict[str, Any]) -> None:
    """The record of the folder's results stays, if there is one."""
    text = encode_record(record | {"files": [], "earlier_files": sorted(_result_files(out))})
    keeps_results = read_record(out).get("state") == "completed"
    write_files(out, {FAILURE_RECORD: text} | ({} if keeps_results else {RUN_RECORD: text}))


def _result_files(out: Path) -> set[str]:
    model = (f"model/{name}" for name in listed_files(out / "model"))
    return {*listed_files(out), *model} - {RUN_RECORD, FAILURE_RECORD}


def _retry(attempt: Callable[[], None], run: Run) -> None:
    """Start again after each damaged artifact, and after a failure while an input was changing."""
    damaged, retries = set(), _RETRIES_FOR_FILES if run.resumable else 0
    while True:
        try:
            return attempt()
        except BaseException as error:
            run.failure = run.failure or error
            if not isinstance(error, Exception):
                raise
            with suppress(Exception):
                run.wait_for_all()  # stages under way finish and are cached; no other starts
            if isinstance(error, Damaged) and str(error) not in damaged:
                damaged.add(str(error))
            elif retries and run.files.await_change():
                retries -= 1
            else:
                raise
        run.restart()


def _say_how_to_resume(error: RiskweaveError, run: Run, entry: ledger.Entry) -> None:
    if failed := [record.name for record in run.records if record.state == "failed"]:
        where = "" if failed[0] in str(error) else f"in stage {failed[0]}; "
        error.args = (f"{error} ({where}to resume: riskweave rerun {entry['id']})",)


def _describe(wiring: Wiring, run: Run, entry: ledger.Entry) -> dict[str, Any]:
    read = (path for path in sorted(run.files.paths()) if path.is_file())
    return {
        "format": FORMAT_VERSION,
        "riskweave": version("riskweave"),
        "code": code_fingerprint(wiring.__module__),
        "job": wiring.__name__,
        "id": entry["id"],
        "started": entry["started"],
        "inputs": {str(path): hash_file(path) for path in read},
    }


def _stages(run: Run) -> list[dict[str, Any]]:
    return [asdict(r) | {"state": _WHEN_STOPPED.get(r.state, r.state)} for r in run.records]
