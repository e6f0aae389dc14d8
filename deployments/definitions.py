"""One TOML file per dataset: where it is, its schedule and its settings."""

import json
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from riskweave.artifacts.files import absolute
from riskweave.artifacts.outcomes import InputError
from riskweave.artifacts.params import Params
from riskweave.flows.methods import DETECTORS
from riskweave.flows.requests import anchor_paths, settle_settings
from riskweave.flows.settings import SETTINGS_FILE, Settings, change_settings, read_settings

FLOWS = {
    "run": "full_run",
    "score": "score_new_data",
    "evaluate": "evaluate",
    "crawl": "crawl_then_score",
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
    name: str
    schedules: dict[str, Schedule]
    """By the names in `FLOWS`."""
    parameters: dict[str, Any]
    crawls: bool

    @property
    def flows(self) -> list[str]:
        return [name for name in FLOWS if name != "crawl" or self.crawls]


def read_definitions(folder: Path) -> list[Definition]:
    paths = (
        [folder]
        if folder.is_file()
        else sorted(p for p in folder.glob("*.toml") if p.name != SETTINGS_FILE)
    )
    if not paths:
        raise InputError(
            f'{folder} holds no dataset definition, such as forum.toml with source = "FOLDER"'
        )
    definitions = [_read(path) for path in paths]
    if len({d.parameters["out"] for d in definitions}) < len(definitions):
        raise InputError("two definitions have the same out: give each its own")
    return definitions


def _read(path: Path) -> Definition:
    """Keys other than those of `_File` are settings. Paths are relative to the file."""
    values = read_settings(path)
    try:
        if not re.fullmatch(r"[\w.-]+", path.stem):
            raise InputError("name it with letters, digits, dots and hyphens")
        own = _File(**{key: values.pop(key) for key in _File.model_fields if key in values})
        anchored = anchor_paths(change_settings(Settings(), values), path.parent)
        source = absolute(own.source, path.parent)
        settings = settle_settings(source, [values], path.parent)
        if not settings.crawl.platform and not source.exists():
            raise InputError(f"its source {source} does not exist")
        parameters = {
            "dataset": str(source),
            "out": str(absolute(own.out or f"results/{path.stem}", path.parent)),
            "method": settings.method,
            "seed": settings.seed,
            "review_budget": settings.decision.review_budget or 0,
            "settings": _as_toml(_flatten(values) | anchored),
            "dask": own.dask or "",
        }
        if settings.method not in DETECTORS:
            raise InputError(f"method: choose from {', '.join(DETECTORS)}")
        definition = Definition(path.stem, own.schedule, parameters, bool(settings.crawl.platform))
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


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def _as_toml(values: dict[str, Any]) -> str:
    """Without the settings that have a field of their own in the form."""
    own = ("method", "seed", "decision.review_budget")
    spell = partial(json.dumps, ensure_ascii=False)
    keys = {
        key: key if re.fullmatch(r"[\w.]+", key) else spell(key) for key in values if key not in own
    }
    return "\n".join(f"{spelt} = {spell(values[key])}" for key, spelt in keys.items())
