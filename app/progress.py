"""Shows a job's progress on standard error: a bar on a terminal, or a line per stage on request."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .summary import printable

if TYPE_CHECKING:
    from ..tasks.caching.run import Record


@contextmanager
def show_progress(verbose: bool) -> Iterator[Callable[[Record], None]]:
    """Yield the function to give a job as `progress`. The bar is erased at the end."""
    if verbose or not sys.stderr.isatty():
        yield _write_line if verbose else _write_plan
        return

    from rich import progress
    from rich.console import Console
    from rich.table import Column

    bar = progress.Progress(
        progress.BarColumn(24),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
        console=Console(stderr=True),
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,
    )
    task, stages = bar.add_task("starting", total=None), StageCount()

    def update(record: Record) -> None:
        _write_plan(record)
        with stages.lock:
            stages.add(record)
            # Half a stage short: more may come, and a full bar would stop its clock.
            total = stages.total and stages.total + 0.5
            bar.update(task, completed=stages.done, total=total, description=str(stages))

    with bar:
        yield update


class StageCount:
    """Counts stages by name. Their number grows as the flow submits more."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.done = 0
        self.total: int | None = None
        """Unknown until stages queue up, which they never do in a direct run."""
        self._states: dict[str, str] = {}

    def add(self, record: Record) -> None:
        self._states[record.name] = record.state
        count = Counter(self._states.values())
        self.done = len(self._states) - count["waiting"] - count["running"]
        if self.total or count["waiting"] > 1:
            self.total = len(self._states)

    def __str__(self) -> str:
        running = [name for name, state in self._states.items() if state == "running"]
        count = f"{self.done} of {self.total}" if self.total else self.done
        return printable(f"{count} stages done  {', '.join(running[:2])}".rstrip())


def _write_line(record: Record) -> None:
    if record.state not in ("waiting", "skipped"):
        took = f"  {record.seconds:.1f} s" if record.state == "completed" else ""
        sys.stderr.write(printable(f"{record.state:>10}  {record.name}{took}\n"))
    _write_plan(record)


def _write_plan(record: Record) -> None:
    """A crawl says early what it will cost, since the rest of it may take hours."""
    if record.name in ("crawl_plan", "crawl_search"):
        sys.stderr.write("".join(printable(f"{note}\n") for note in record.notes))
