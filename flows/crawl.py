"""A crawl:  search ─ the authors' followers ─ the well connected ─ their recent posts ─ tables."""

import uuid
from pathlib import Path
from typing import Any

from riskweave.artifacts.files import make_folder
from riskweave.artifacts.outcomes import InputError
from riskweave.flows.engine.jobs import Outcome
from riskweave.flows.engine.stages import current_run, stage
from riskweave.flows.settings import Settings
from riskweave.tasks.crawl.journal import open_journal
from riskweave.tasks.crawl.procedure import STEPS, begin_crawl, crawl_step
from riskweave.tasks.ingest.forgotten import find_secrets, load_forgotten


def crawl(dataset: str, out: str, settings: Settings) -> Outcome:
    folder = make_folder(Path(dataset))
    params, secrets = begin_crawl(folder, settings.crawl), find_secrets(folder)
    after: Any = uuid.uuid4().hex
    for step in STEPS:
        after = stage(
            crawl_step, dataset, step, params, read_secret, secrets, after, name=f"crawl_{step}"
        )
    current_run().settle()
    with open_journal(folder) as journal:
        if secrets:
            journal.forget(load_forgotten(secrets))
        tables = journal.tables()
    sizes = [f"{name}: {len(rows):,} row(s)" for name, rows in tables.items()]
    return Outcome(
        {"description": settings.description, "notes": current_run().notes() + sizes}, dict(tables)
    )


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
