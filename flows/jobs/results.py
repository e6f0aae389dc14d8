"""What the jobs have in common when they end."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from ...tasks.caching import Future, current_run
from ...tasks.ingest.discover import find_sources
from ..settings import Settings

Results = dict[str, Future[pl.DataFrame]]
"""Tables, by the name of their file."""


def as_files(results: Results) -> dict[str, Any]:
    return {f"{name}.parquet": table for name, table in results.items() if not table.skipped()}


def gather_facts(
    dataset: str, settings: Settings, parts: Mapping[str, Future[object]] | None = None
) -> dict[str, Any]:
    """Wait for every task, and collect their notes. The first say which of `parts` were skipped."""
    current_run().wait_for_all()
    lacking: dict[str, list[str]] = {}
    for name, part in (parts or {}).items():
        if reason := part.skipped():
            lacking.setdefault(reason, []).append(name)
    notes = [f"skipped {', '.join(names)}: {reason}" for reason, names in lacking.items()]
    if unread := find_sources(Path(dataset), settings.data).unread:
        names = unread[:20] + [f"and {len(unread) - 20:,} more"] * (len(unread) > 20)
        notes.append(f"not read, being no known table or export: {', '.join(names)}")
    return {"description": settings.description, "notes": notes + current_run().notes()}
