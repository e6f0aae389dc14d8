"""Ingest:  files, exports, verdicts ─ one table each ─ the edges that posts imply."""

from pathlib import Path

from riskweave.flows.engine.stages import Pending, optional, stage
from riskweave.flows.settings import Settings
from riskweave.tasks.ingest.discover import check_file, find_sources
from riskweave.tasks.ingest.forgotten import find_secrets
from riskweave.tasks.ingest.schema import TABLES
from riskweave.tasks.ingest.tables import join_tables, read_exports, read_table, take_table
from riskweave.tasks.ingest.ties import add_ties

Tables = dict[str, Pending]
_EXPORTED = ("posts", "edges", "users", "labels")


def ingest(dataset: str, settings: Settings, labels: bool) -> Tables:
    """Without `labels`, no label is read."""
    params = settings.data
    found, secrets = find_sources(Path(dataset), params), find_secrets(params.pseudonymise)
    if settings.labels:
        found.tables["labels"] = check_file(Path(settings.labels))
    if settings.verdicts:
        found.verdicts.append(check_file(Path(settings.verdicts)))

    def read(name: str) -> Pending:
        files = [
            path for path in [found.tables.get(name), *found.verdicts * (name == "labels")] if path
        ]
        parts = [
            stage(read_table, path, name, params, secrets, name=f"read_{name}") for path in files
        ]
        if found.exports and name in _EXPORTED and not (name == "labels" and settings.labels):
            exported = stage(read_exports, found.exports, params, secrets)
            parts.append(stage(take_table, exported, name, name=f"take_{name}"))
        if len(parts) == 1:
            return parts[0]
        return stage(
            join_tables,
            list(map(optional, parts)),
            name,
            name=f"{'join' if parts else 'read'}_{name}",
        )

    tables = {name: read(name) for name in TABLES if labels or name != "labels"}
    if params.derive_edges:
        tables["edges"] = stage(add_ties, tables["edges"], tables["posts"], tables["users"])
    return tables
