"""The command line."""

import json
import os
import signal
import sys
from contextlib import ExitStack, suppress
from typing import Any, NoReturn

from ..artifacts.outcomes import InputError, RiskweaveError
from ..tasks.numerics.memory import PROMPT_RETURN
from .arguments import COMMANDS, build_parser
from .options import parameters_of
from .progress import show_progress
from .result import Result
from .summary import format_text, printable


def main() -> NoReturn:
    options = {k: v for k, v in vars(build_parser().parse_args()).items() if v is not None}
    os.environ.update(PROMPT_RETURN | os.environ)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    command, as_json = options.pop("command"), options.pop("json")
    bar = ExitStack()
    status, message, resumes = 0, "", "quiet" in options
    summary: dict[str, Any] = {"command": command, "state": "completed"}

    def say(text: str) -> None:
        """Servers speak while they run. With --json, standard output is for the summary alone."""
        bar.close()
        summary.setdefault("lines", []).append(text)
        print(printable(text), file=sys.stderr if as_json else sys.stdout, flush=True)

    try:
        speaks = "say" in parameters_of(COMMANDS[command])
        facts, text = _execute(command, options | ({"say": say} if speaks else {}), bar)
        if as_json or text:
            print(json.dumps(summary | facts) if as_json else printable(text), flush=True)
    except KeyboardInterrupt:
        status, message = 130, "stopped" + "; the same command resumes from the cache" * resumes
    except (RiskweaveError, OSError) as error:
        if os.environ.get("RISKWEAVE_DEBUG"):
            raise
        status, message = 2 if isinstance(error, InputError) else 1, str(error)
    with suppress(OSError):
        if status:
            print(f"riskweave: {printable(message)}", file=sys.stderr)
        if status and as_json:
            state = "stopped" if status == 130 else "failed"
            print(json.dumps(summary | {"state": state, "error": message}))
        sys.stdout.flush()
    # All is saved and stopped. A normal exit would spend a second tearing libraries down.
    os._exit(status)


def _execute(command: str, options: dict[str, Any], bar: ExitStack) -> tuple[dict[str, Any], str]:
    """Run the command, and return its summary as values and as text."""
    if "settings" in options:
        from ..flows.jobs.overrides import read_settings

        options["settings"] = read_settings(options["settings"])
    if "set" in options:
        options["settings"] = options.get("settings", {}) | dict(options.pop("set"))
    if "grid" in options:
        options["grid"] = dict(options["grid"])
    verbose = options.pop("verbose", False)
    with bar:
        if not options.pop("quiet", True):
            options["progress"] = bar.enter_context(show_progress(verbose))
        returned = COMMANDS[command](**options)
    if isinstance(returned, Result):
        summary = returned.summary
        return summary, format_text(summary, all_notes=verbose)
    if isinstance(returned, dict):
        lines = [*returned["files"], "", f"{returned['users']:,} users", *returned["notes"]]
        lines += ["", "Can run:"]
        lines += [
            f"  {n}: {f'no, {why}' if why else 'yes'}" for n, why in returned["stages"].items()
        ]
        return returned, "\n".join(lines)
    return ({}, "") if returned is None else ({"lines": returned}, "\n".join(returned))
