"""Keeping an output folder's results current, by running the flows when they are not."""

import json
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...artifacts import ledger
from ...artifacts.model_folder import find_model
from ...artifacts.outcomes import InputError
from ...artifacts.params import upgrade_settings
from ...artifacts.run_record import RUN_RECORD, read_record
from ...deployments.background import BackgroundJob
from ...deployments.launch import launch
from ...flows.ingest import find_files
from ...flows.jobs.outputs import OVERVIEW, identify_data
from ...flows.jobs.overrides import anchor_paths, settle_settings, with_log_among_results
from ...flows.jobs.saved_model import for_scoring
from ...flows.settings import Settings
from ...tasks.ingest.discover import find_sources
from ...tasks.ingest.schema import LABEL_TABLES

_SCHEDULED = ("retrain", "rescore", "recrawl")


@dataclass
class Results:
    """The job that makes the results in `out`: the one that made them before, or else `run`."""

    dataset: Path
    out: Path
    changes: list[Mapping[str, Any]]
    how: dict[str, Any] = field(default_factory=dict)
    """The options `direct` and `dask`."""
    job: str = "run"
    model: str | None = None
    running: BackgroundJob | None = None

    def __post_init__(self) -> None:
        self._starting = threading.Lock()
        record = read_record(self.out)
        given = record.get("parameters", {})
        if given.get("dataset") != str(self.dataset) or "report.html" not in record["files"]:
            return
        if record["job"] in ("run", "score", *_SCHEDULED):
            self.job, self.model = record["job"], given.get("model")
            self.changes = [*_earlier_changes(record, self.dataset), *self.changes]

    @property
    def scheduled(self) -> bool:
        """Then only the schedule writes to the folder."""
        return self.job in _SCHEDULED

    def settings(self) -> Settings:
        changes = [{k: v for k, v in change.items() if v is not None} for change in self.changes]
        settings = settle_settings(self.dataset, changes, Path.cwd())
        settings = with_log_among_results(settings, self.dataset, self.out)
        return for_scoring(find_model(Path(self.model)), settings) if self.model else settings

    def exist(self) -> bool:
        record = read_record(self.out)
        there = all((self.out / name).is_file() for name in record.get("files", []))
        return record.get("state") == "completed" and OVERVIEW in record["files"] and there

    def are_current(self) -> bool:
        """New labels and verdicts outdate no results, since the queue learns from them itself."""
        if not self.exist() or self.scheduled:
            return self.exist()
        record, settings = read_record(self.out), self.settings()
        used, asked = record["parameters"]["settings"], settings.model_dump(mode="json")
        return (
            record["data"] == identify_data(self.dataset, settings)
            and record["parameters"]["dataset"] == str(self.dataset)
            and used | {"verdict_log": None} == asked | {"verdict_log": None}
        )

    def version(self) -> int:
        """Changes whenever the results do. It is 0 while there are none."""
        with suppress(OSError):
            return (self.out / RUN_RECORD).stat().st_mtime_ns
        return 0

    def data_version(self, settings: Settings) -> list[tuple[Path, int]]:
        files = find_sources(self.dataset, settings.data).data_files()
        return [(path, path.stat().st_mtime_ns) for path in files]

    def label_version(self, settings: Settings) -> list[tuple[Path, int]]:
        files = find_files(find_sources(self.dataset, settings.data), settings)
        paths = (path for name in (*LABEL_TABLES, "verdicts") for path in files.get(name, []))
        return [(path, path.stat().st_mtime_ns) for path in paths]

    def make(self, progress: Any) -> None:
        if self.scheduled:
            raise InputError(f"{self.out} is a served dataset's and has no results: run it first")
        launch(**self._request(), progress=progress)

    def make_in_background(self) -> None:
        with self._starting:
            if not self.scheduled and not (self.running and self.running.is_alive()):
                self.running = BackgroundJob(json.dumps(self._request(), default=os.fspath))

    def _request(self) -> dict[str, Any]:
        asked = {"job": self.job, "data": self.dataset, "out": self.out, "model": self.model}
        return asked | {"changes": list(map(dict, self.changes))} | self.how


def _earlier_changes(record: dict[str, Any], dataset: Path) -> list[dict[str, Any]]:
    """What the earlier job was asked for, so that a review does not drop its pseudonyms, say."""
    if not (entries := ledger.entries(record["id"])):
        used = upgrade_settings(record["parameters"]["settings"])
        free = ("data", "decision", "since")
        return [{name: used[name] for name in free} if record["parameters"].get("model") else used]
    asked = entries[0]["request"]
    changes = [
        upgrade_settings({k: v for k, v in c.items() if v is not None}) for c in asked["changes"]
    ]
    settings = settle_settings(dataset, changes, Path(asked["folder"]))
    return [*changes, anchor_paths(settings, dataset)]
