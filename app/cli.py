"""The command line."""

import os
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

import riskweave
from riskweave import terminal
from riskweave.arguments import build_parser
from riskweave.artifacts.outcomes import InputError, RiskweaveError
from riskweave.tasks.memory import PROMPT_RETURN


def main() -> NoReturn:
    options = {k: v for k, v in vars(build_parser().parse_args()).items() if v is not None}
    os.environ.update(PROMPT_RETURN | os.environ)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status, message, resumes = 0, "", "quiet" in options
    try:
        _execute(options)
    except KeyboardInterrupt:
        status, message = 130, "stopped" + "; the same command resumes from the cache" * resumes
    except (RiskweaveError, OSError) as error:
        if os.environ.get("RISKWEAVE_DEBUG"):
            raise
        status, message = 2 if isinstance(error, InputError) else 1, str(error)
    with suppress(OSError):
        if message:
            print(f"riskweave: {terminal.printable(message)}", file=sys.stderr)
        sys.stdout.flush()
    # All is saved and stopped. A normal exit would spend a second tearing libraries down.
    os._exit(status)


def _execute(options: dict[str, Any]) -> None:
    command = options.pop("command")
    settings = {}
    if "settings" in options:
        from riskweave.flows.settings import read_settings

        settings = read_settings(options.pop("settings"))
    settings |= dict(options.pop("set", []))
    settings |= {key.lstrip("."): options.pop(key) for key in list(options) if "." in key}
    if settings:
        options["settings"] = settings
    if "grid" in options:
        options["grid"] = dict(options["grid"])
    if options.pop("quiet", None) is False:
        options["progress"] = terminal.show_progress
    if command == "serve":
        options["say"] = terminal.say
    terminal.show(getattr(riskweave, command)(**options))
