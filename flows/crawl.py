"""A crawl:  search ─ the authors' followers ─ the well connected ─ their recent posts ─ tables."""

import uuid
from pathlib import Path
from typing import Any

import polars as pl

from ..artifacts.files import make_folder
from ..artifacts.manifest import write_files
from ..artifacts.outcomes import InputError, RiskweaveError
from ..tasks.caching import current_run
from ..tasks.crawl.budget import describe_budget
from ..tasks.crawl.journal import open_journal
from ..tasks.crawl.procedure import STEPS, begin_crawl, crawl_plan, crawl_step
from ..tasks.ingest.forgotten import Secrets, find_secrets, load_forgotten
from .jobs.decorator import flow
from .jobs.perform import Outcome
from .settings import DEFAULTS, Settings


@flow
def crawl(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    folder = make_folder(Path(dataset))
    params, secrets = begin_crawl(folder, settings.crawl), find_secrets(folder)
    run_id, plan = uuid.uuid4().hex, describe_budget(params)
    current_run().show_table("Crawl plan", [{"plan": plan}])
    try:
        left = crawl_plan.submit(params)
        for step in STEPS:
            arguments = dataset, step, params, read_secret, secrets, left, run_id
            left = crawl_step.submit(*arguments, name=f"crawl_{step}")
        current_run().wait_for_all()
    except RiskweaveError:
        # What was paid for is usable meanwhile, and whoever opted out leaves the tables.
        tables = _tables(folder, secrets)
        if any(len(rows) or (folder / name).exists() for name, rows in tables.items()):
            write_files(folder, tables)
        raise
    tables = _tables(folder, secrets)
    notes = [note for note in current_run().notes() if note != plan]
    notes += [f"{name}: {len(rows):,} row(s)" for name, rows in tables.items()]
    return Outcome({"description": settings.description, "notes": notes}, dict(tables))


def _tables(folder: Path, secrets: Secrets) -> dict[str, pl.DataFrame]:
    with open_journal(folder) as journal:
        if secrets:
            journal.forget(load_forgotten(secrets))
        return journal.tables()


def read_secret(name: str) -> str:
    """Called inside the stage, so that the secret is in no parameter and no artifact."""
    if not current_run().resumable:
        raise InputError("a direct run has no Prefect server to read a secret from")
    from prefect.blocks.system import Secret

    try:
        block: Any = Secret.load(name)
    except ValueError:
        raise InputError(f"Prefect has no Secret block {name!r}") from None
    return str(block.get())
