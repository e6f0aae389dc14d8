"""A job: a wiring function whose results are published together, with a run.json."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from riskweave.artifacts import ledger
from riskweave.artifacts.codec import FORMAT_VERSION
from riskweave.artifacts.files import hash_file, home_folder, locked, publish
from riskweave.artifacts.outcomes import RiskweaveError
from riskweave.artifacts.store import Damaged
from riskweave.flows.engine.keys import code_fingerprint
from riskweave.flows.engine.replay import Miss
from riskweave.flows.engine.stages import Run

MANIFEST = "run.json"
_WHEN_STOPPED = {"waiting": "skipped", "running": "failed"}


@dataclass
class Outcome:
    """What run.json should add, and the files to write, by their path from the output folder."""

    facts: dict[str, Any]
    files: dict[str, Any] = field(default_factory=dict)


Wiring = Callable[..., Outcome]
"""Takes keyword arguments, `out` among them."""


def perform(wiring: Wiring, parameters: dict[str, Any], run: Run, entry: ledger.Entry) -> None:
    out = Path(parameters["out"])

    def conclude(outcome: Outcome) -> None:
        entry["keys"], entry["state"] = sorted(run.keys), outcome.facts["state"]
        entry.update({name: outcome.facts.get(name) for name in ("model", "trained")})
        manifest = _describe(wiring, run, entry) | outcome.facts | {"parameters": parameters}
        with locked(out):
            for draft in out.glob(".*.draft"):
                draft.unlink()
            written = sorted(name for name in outcome.files if not name.startswith(".."))
            earlier = sorted(name for name in set(listed_files(out)) - set(written))
            manifest |= {"files": written, "earlier_files": earlier, "stages": _stages(run)}
            text = json.dumps(
                manifest, indent=2, default=lambda model: model.model_dump(mode="json")
            )
            publish(out, outcome.files | {MANIFEST: text.encode()})

    with ledger.running(entry), run.active():
        try:
            outcome = _wire(wiring, parameters, run)
            conclude(Outcome({"state": "completed"} | outcome.facts, outcome.files))
        except Miss:
            raise
        except BaseException as error:
            if isinstance(error, RiskweaveError) and run.resumable:
                _say_how_to_resume(error, run, entry)
            with suppress(OSError):
                conclude(Outcome({"state": "failed", "error": str(error) or "stopped"}))
            raise


def read_manifest(out: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) and "riskweave" in manifest else {}


def listed_files(out: Path) -> list[str]:
    """The files in `out` that runs wrote."""
    manifest = read_manifest(out)
    names = manifest.get("files", []) + manifest.get("earlier_files", [])
    return [n for n in names if (out / n).resolve().is_relative_to(out) and (out / n).is_file()]


def note_files(manifest: dict[str, Any], names: list[str]) -> dict[str, bytes]:
    """run.json with further files listed."""
    files = sorted({*manifest["files"], *names})
    return {MANIFEST: json.dumps(manifest | {"files": files}, indent=2).encode()}


def _wire(
    wiring: Wiring, parameters: dict[str, Any], run: Run, met: tuple[str, ...] = ()
) -> Outcome:
    """Starts again after each damaged artifact, unless that one was `met` before."""
    try:
        outcome = wiring(**parameters)
        run.settle()
        run.finish()
        return outcome
    except BaseException as error:
        run.failure = run.failure or error
        if isinstance(error, Exception):
            with suppress(Exception):
                run.settle()  # stages under way finish and are cached; no other starts
        if not isinstance(error, Damaged) or str(error) in met:
            raise
        met = (*met, str(error))
    run.restart()
    return _wire(wiring, parameters, run, met)


def _say_how_to_resume(error: RiskweaveError, run: Run, entry: ledger.Entry) -> None:
    if failed := [record.name for record in run.records if record.state == "failed"]:
        where = "" if failed[0] in str(error) else f"in stage {failed[0]}; "
        error.args = (f"{error} ({where}to resume: riskweave rerun {entry['id']})",)


def _describe(wiring: Wiring, run: Run, entry: ledger.Entry) -> dict[str, Any]:
    own = home_folder()
    read = (path for path in sorted(run.files) if path.is_file() and path.parent != own)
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


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
