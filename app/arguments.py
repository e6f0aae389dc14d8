"""The command line's parser, built from the signatures of the Python functions."""

import argparse
import tomllib
from collections.abc import Callable, Sequence
from inspect import Parameter
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from . import api, reviewing, upkeep
from .options import Option, accepts, option_of, parameters_of

COMMANDS: dict[str, Callable[..., Any]] = {
    name.replace("_", "-"): function
    for module in (api, reviewing, upkeep)
    for name, function in vars(module).items()
    if not name.startswith("_") and getattr(function, "__module__", "") == module.__name__
}
"""Every public function of those modules is a command."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="riskweave", description="Rank a network's accounts for human review.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, function in COMMANDS.items():
        does = (function.__doc__ or name).partition("\n")[0]
        command = commands.add_parser(name, help=does[0].lower() + does[1:-1], description=does)
        add_arguments(command, function)
    return parser


def add_arguments(parser: argparse.ArgumentParser, command: Callable[..., Any]) -> None:
    parameters, add = parameters_of(command), parser.add_argument
    for parameter in parameters.values():
        if option := option_of(parameter):
            _add_option(parser, parameter, option)
    if "settings" in parameters:
        over = "TOML settings, over those in DATA/riskweave.toml"
        add("--settings", type=Path, metavar="FILE", help=over)
        one = "one setting, such as fusion.hidden=5; may be repeated"
        add("--set", action="append", type=_assignment, metavar="KEY=VALUE", help=one)
    if "progress" in parameters:
        shown = parser.add_mutually_exclusive_group().add_argument
        shown("--quiet", action="store_true", help="show no progress")
        shown("--verbose", action="store_true", help="show a line as each stage starts and ends")
    add("--json", action="store_true", help="print the summary as one JSON object")


def _add_option(parser: argparse.ArgumentParser, parameter: Parameter, option: Option) -> None:
    name, default, help = parameter.name, parameter.default, option.help.replace("%", "%%")
    required = default is Parameter.empty
    if required and not option.flag:
        parser.add_argument(name, help=help, metavar=name.upper())
        return
    details: dict[str, Any] = {"metavar": "FILE" if accepts(parameter, PathLike) else "NAME"}
    if accepts(parameter, bool):
        details = {"action": "store_const", "const": True}
    elif accepts(parameter, int):
        details = {"type": int, "metavar": "N"}
    elif accepts(parameter, float):
        details = {"type": float, "metavar": "X"}
    elif "choices" in option.details:
        details = {}
    if name == "grid":
        details |= {"action": "append", "type": _axis}
    elif accepts(parameter, Sequence):
        details["action"] = "append"
    help += f" ({default})" * (type(default) in (str, int))
    help += "; may be repeated" * (details.get("action") == "append")
    flag = option.flag or f"--{name.replace('_', '-')}"
    parser.add_argument(flag, dest=name, required=required, help=help, **details | option.details)


def _assignment(text: str) -> tuple[str, Any]:
    key, value = _split(text)
    return key, _value(value)


def _axis(text: str) -> tuple[str, list[Any]]:
    key, points = _split(text)
    return key, [
        [*map(_value, p.split("+"))] if "+" in key else _value(p) for p in points.split(",")
    ]


def _split(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as KEY=VALUE")
    return key.strip(), value


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()
