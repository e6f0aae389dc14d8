"""One TOML file per dataset: where it is, its schedule and its settings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from ..artifacts.files import absolute
from ..artifacts.outcomes import InputError
from ..artifacts.params import Params
from ..flows.jobs.overrides import (
    SETTINGS_FILE,
    anchor_paths,
    change_settings,
    read_settings,
    settle_settings,
)
from ..flows.settings import Settings
from ..tasks.fusion.methods import DETECTORS


@dataclass(frozen=True)
class Deployed:
    entrypoint: str
    job: str
    folder: str
    """Where its results go, within the dataset's output folder."""


FLOWS = {
    "run": Deployed("full_run", "retrain", "run"),
    "score": Deployed("score_new_data", "rescore", "score"),
    "evaluate": Deployed("evaluate", "evaluate", "evaluation"),
    "crawl": Deployed("crawl_then_score", "recrawl", "score"),
}


class Schedule(Params):
    cron: str | None = None
    every: int | None = Field(None, ge=10)
    """Seconds."""
    timezone: str = "UTC"

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.cron is None) == (self.every is None):
            raise ValueError("give either cron or every")
        return self


class _File(Params):
    source: str
    out: str | None = None
    dask: str | None = None
    schedule: dict[str, Schedule] = {}


@dataclass(frozen=True)
class Definition:
    path: Path
    source: Path
    out: Path
    dask: str | None
    changes: list[dict[str, Any]]
    """The file's settings, with absolute paths."""
    schedules: dict[str, Schedule]
    """By the names in `FLOWS`."""
    crawls: bool

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def flows(self) -> list[str]:
        return [name for name in FLOWS if name != "crawl" or self.crawls]


def find_definitions(folder: Path) -> list[Path]:
    """`folder` may also be a single definition."""
    if folder.is_file():
        return [folder]
    found = sorted(folder.glob("*.toml"))
    return [path for path in found if path.name != SETTINGS_FILE and path.name[0] != "."]


def read_definitions(folder: Path) -> list[Definition]:
    definitions: list[Definition] = []
    for path in find_definitions(folder):
        definitions.append(read_definition(path, definitions))
    if not definitions:
        raise InputError(
            f'{folder} holds no dataset definition, such as forum.toml with source = "FOLDER"'
        )
    return definitions


def read_definition(path: Path, others: Iterable[Definition] = ()) -> Definition:
    """Keys other than those of `_File` are settings. Paths are relative to the file."""
    values = read_settings(path)
    try:
        if not re.fullmatch(r"[\w.-]+", path.stem):
            raise InputError("name it with letters, digits, dots and hyphens")
        own = _File(**{key: values.pop(key) for key in _File.model_fields if key in values})
        changes = [values, anchor_paths(change_settings(Settings(), values), path.parent)]
        source = absolute(own.source, path.parent)
        out = absolute(own.out or f"results/{path.stem}", path.parent)
        settings = settle_settings(source, changes, path.parent)
        crawls = bool(settings.crawl.platform)
        if not crawls and not source.exists():
            raise InputError(f"its source {source} does not exist")
        if settings.method not in DETECTORS:
            raise InputError(f"method: choose from {', '.join(DETECTORS)}")
        if rivals := [other.path.name for other in others if other.out == out]:
            raise InputError(f"{rivals[0]} has the same out: give each its own")
        definition = Definition(path, source, out, own.dask, changes, own.schedule, crawls)
        if unknown := own.schedule.keys() - definition.flows:
            raise InputError(f"schedule.{min(unknown)}: choose from {', '.join(definition.flows)}")
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{path.name}: {'.'.join(map(str, first['loc']))}: {first['msg']}"
        ) from None
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    return definition
