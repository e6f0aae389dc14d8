"""Ingest:  files, exports, verdicts ─ one table each ─ the edges that posts imply."""

from pathlib import Path

from riskweave.flows.engine.stages import Pending, optional, stage
from riskweave.flows.settings import Settings
from riskweave.tasks.ingest.discover import check_file, find_sources
from riskweave.tasks.ingest.forgotten import find_secrets
from riskweave.tasks.ingest.schema import TABLES
from riskweave.tasks.ingest.tables import (
    join_tables,
    read_exports,
    read_table,
    read_verdicts,
    take_table,
)
from riskweave.tasks.ingest.ties import add_ties

Tables = dict[str, Pending]
_EXPORTED = ("posts", "edges", "users", "labels")


def ingest(dataset: str, settings: Settings, labels: bool, posts: Pending | None = None) -> Tables:
    """Without `labels`, no label is read.

    `posts` are some of the dataset's posts. If given, no edge comes from any other post.
    """
    params = settings.data
    found, secrets = (
        find_sources(Path(dataset), params),
        find_secrets(Path(dataset), params.pseudonymise),
    )
    if settings.labels:
        found.tables["labels"] = check_file(Path(settings.labels))
    if settings.verdicts:
        found.verdicts.append(check_file(Path(settings.verdicts)))

    def read(name: str) -> Pending:
        parts = []
        if path := found.tables.get(name):
            parts.append(stage(read_table, path, name, params, secrets, name=f"read_{name}"))
        verdicts = found.verdicts if name == "labels" else []
        parts += [stage(read_verdicts, path, params, secrets) for path in verdicts]
        if found.exports and name in _EXPORTED and not (name == "labels" and settings.labels):
            kept = posts if name == "edges" else None
            exported = stage(read_exports, found.exports, params, secrets, kept)
            parts.append(stage(take_table, exported, name, name=f"take_{name}"))
        if len(parts) == 1 and not verdicts:
            return parts[0]
        return stage(
            join_tables,
            list(map(optional, parts)),
            name,
            name=f"{'join' if parts else 'read'}_{name}",
        )

    tables = {name: read(name) for name in TABLES if labels or name != "labels"}
    tables["posts"] = posts or tables["posts"]
    if params.derive_edges:
        tables["edges"] = stage(add_ties, tables["edges"], tables["posts"], tables["users"])
    return tables
