"""The progress bar and the tables on a run's page in Prefect's UI."""

import re
import threading
import time
from typing import Any

from prefect.artifacts import (
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)

from .run import Record

_SECONDS_BETWEEN_UPDATES = 2
# Some of Prefect's UIs read a cell as Markdown and others as text. An invisible space at these
# places makes it the same text in both.
_MARKUP = re.compile(r"(?i)(?<=<)|(?<=\])(?=[(\[:])|(?<=:)(?=//)|(?<=www)(?=\.)")


class RunPage:
    def __init__(self) -> None:
        self._bar: Any = create_progress_artifact(0.0, description="Stages done")
        self._updated, self._lock = time.monotonic(), threading.Lock()

    def show_progress(self, records: list[Record]) -> None:
        with self._lock:
            if time.monotonic() < self._updated + _SECONDS_BETWEEN_UPDATES:
                return
            self._updated = time.monotonic()
        done = [record.state not in ("waiting", "running") for record in records]
        update_progress_artifact(self._bar, 95 * sum(done) / len(done))

    def finish(self) -> None:
        update_progress_artifact(self._bar, 100.0)

    def show_table(self, title: str, rows: list[dict[str, str]]) -> None:
        if rows:
            cells = [{k: _MARKUP.sub("\u200b", v) for k, v in row.items()} for row in rows]
            create_table_artifact(cells, key=re.sub(r"\W+", "-", title.lower()), description=title)
