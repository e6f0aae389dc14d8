"""Writes docs/reference.md from the code: python docs/make_reference.py"""

import ast
import inspect
import json
import textwrap
from annotationlib import Format
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from pydantic import BaseModel

import riskweave
from riskweave.app.arguments import COMMANDS, add_arguments
from riskweave.app.options import parameters_of
from riskweave.flows.settings import DEFAULTS

PAGE = Path(__file__).with_name("reference.md")
_INTRODUCTION = """# Reference

This page is generated from the code by `make reference`. It lists the [commands](#commands), the
[settings](#settings) and the [Python classes](#python).

## Commands

Every command is also a Python function of the same name. A job's function returns a `Result`, and
takes `settings` as a dict and `progress` as a function that is called with each stage's record.
"""


def table(head: list[str], rows: Iterator[list[str]]) -> str:
    lines = [head, ["---"] * len(head), *([c.replace("|", "\\|") for c in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def one_line(text: str | None) -> str:
    return " ".join((text or "").replace("``", "`").split())


def options(command) -> Iterator[list[str]]:
    add_arguments(parser := ArgumentParser(add_help=False), command)
    keywords = parameters_of(command)
    for action in parser._actions:
        value = "|".join(action.choices or ()) or action.metavar or ""
        spelt = " ".join(filter(None, [*action.option_strings, value]))
        keyword = f"`{action.dest}`" if action.dest in keywords else ""
        yield [f"`{spelt}`", keyword, action.help.replace("%%", "%")]


def commands() -> Iterator[str]:
    """An option that most commands share is listed once."""
    rows = {name: list(options(command)) for name, command in COMMANDS.items()}
    shared = [row for row in rows["run"] if row in rows["crawl"] and row in rows["score"]]
    head = ["option", "in Python", "meaning"]
    yield "These options are common to the jobs, which are the commands that write a `run.json`:\n"
    yield table(head, iter(shared))
    for name, command in COMMANDS.items():
        yield f"### {name}\n\n{inspect.getdoc(command)}\n"
        is_job = all(row in rows[name] for row in shared)
        yield table(head, (row for row in rows[name] if not (is_job and row in shared)))


def settings(group: BaseModel, prefix: str = "") -> Iterator[str]:
    own = {
        name: (getattr(group, name), f.description) for name, f in type(group).model_fields.items()
    }
    plain = {name: pair for name, pair in own.items() if not isinstance(pair[0], BaseModel)}
    yield table(
        ["setting", "default", "meaning"],
        (
            [
                f"`{prefix}{name}`",
                "" if value is None else f"`{json.dumps(value)}`",
                one_line(about),
            ]
            for name, (value, about) in plain.items()
        ),
    )
    for name, (value, about) in own.items():
        if name not in plain:
            yield f"### [{prefix}{name}]\n\n{one_line(about)}\n"
            yield from settings(value, f"{prefix}{name}.")


def members(cls: type) -> Iterator[list[str]]:
    body = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0].body
    after = {ast.unparse(a.target): b for a, b in zip(body, body[1:]) if hasattr(a, "target")}  # noqa: B905, RUF007
    for field in fields(cls):
        yield [f"`{field.name}`", one_line(after[field.name].value.value)]
    for name, member in vars(cls).items():
        if not name.startswith("_") and (inspect.isfunction(member) or type(member) is property):
            given = (
                list(inspect.signature(member, annotation_format=Format.STRING).parameters)[1:]
                if callable(member)
                else None
            )
            call = "" if given is None else f"({', '.join(given)})"
            yield [f"`{name}{call}`", one_line(inspect.getdoc(member))]


def reference() -> str:
    parts = [_INTRODUCTION, *commands(), "## Settings\n"]
    parts += ["[Data and results](data.md#settings) says where to put them.\n", *settings(DEFAULTS)]
    parts += ["## Python\n"]
    for name in sorted(
        set(riskweave.__all__) - {command.__name__ for command in COMMANDS.values()}
    ):
        thing = getattr(riskweave, name)
        parts += [f"### riskweave.{name}\n\n{inspect.getdoc(thing)}\n"]
        if hasattr(thing, "__dataclass_fields__"):
            parts += [table(["member", "is"], members(thing))]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference())
