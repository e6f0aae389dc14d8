"""Reading settings from files and options, and laying them over the defaults."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...artifacts.outcomes import InputError
from ...artifacts.params import RENAMED
from ...artifacts.verdict_log import log_among_results
from ...tasks.context.lexicon import CRITERIA_SETS
from ...tasks.ingest.streams import read_text
from ..settings import Settings

SETTINGS_FILE = "riskweave.toml"
_PATHS = """labels verdicts since label.keywords label.reference evaluation.test influence.scores
context.liwc context.knowledge word2vec.pretrained starter.model train_starter.spam verdict_log"""
_NAMES_OR_PATHS = """encoder.model paths.image_encoder context.spacy train_starter.english
train_starter.multilingual"""


def settle_settings(dataset: Path, changes: list[dict[str, Any]], folder: Path) -> Settings:
    """The defaults, then the dataset's settings file, then each of `changes`."""
    own = read_settings(dataset / SETTINGS_FILE) if (dataset / SETTINGS_FILE).is_file() else {}
    settings = change_settings(Settings(), own)
    settings = change_settings(settings, anchor_paths(settings, dataset), *changes)
    return change_settings(settings, anchor_paths(settings, folder))


def with_log_among_results(settings: Settings, dataset: Path, out: Path) -> Settings:
    """Name the verdict log that the review app keeps in `out` for a read-only dataset, if any."""
    if settings.verdict_log or not (log := log_among_results(dataset, out)).is_file():
        return settings
    return change_settings(settings, {"verdict_log": str(log)})


def anchor_paths(settings: Settings, folder: Path) -> dict[str, str]:
    """The paths in `settings` made absolute, since workers have other working folders."""
    absolute: dict[str, str] = {}
    for key in [*_PATHS.split(), *_NAMES_OR_PATHS.split(), "context.criteria"]:
        group, _, name = key.rpartition(".")
        if value := getattr(getattr(settings, group) if group else settings, name):
            path = folder / Path(value).expanduser()
            named = (
                value in CRITERIA_SETS
                if name == "criteria"
                else key in _NAMES_OR_PATHS.split() and not path.is_dir()
            )
            absolute |= {} if named else {key: str(path)}
    return absolute


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return parse_settings(read_text(path), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_settings(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{origin}: {error}") from error


def change_settings(settings: Settings, *changes: Mapping[str, Any]) -> Settings:
    """Keys may be nested or dotted: ``{"fusion": {"hidden": 5}}`` or ``{"fusion.hidden": 5}``."""
    # A crawl inherits what is not asked for, so it must know what was, even if that is the default.
    values = settings.model_dump() | {"crawl": settings.crawl.model_dump(exclude_unset=True)}
    for change in changes:
        _merge(values, change)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        why = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        if (name := ".".join(map(str, first["loc"]))) in RENAMED:
            why = f"it is now called {first['loc'][0]}.{RENAMED[name]}"
        raise InputError(f"setting {name}: {why}") from None


def _merge(values: dict[str, Any], change: Mapping[str, Any]) -> None:
    for key, value in change.items():
        name, _, rest = key.partition(".")
        if name == "grid":  # its keys are dotted settings themselves
            values[name] = values.get(name, {}) | {rest: value} if rest else value
        elif rest or isinstance(value, Mapping):
            if not isinstance(values.get(name), dict):
                values[name] = {}
            _merge(values[name], {rest: value} if rest else value)
        else:
            values[name] = value
