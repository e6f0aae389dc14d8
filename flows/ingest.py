"""Ingest:  files, exports, verdicts ─ one spelling per user ─ one table each ─ implied edges."""

from pathlib import Path

from riskweave.flows.engine.stages import Pending, fetch, optional, stage
from riskweave.flows.settings import Settings
from riskweave.tasks.ingest.discover import check_file, find_sources
from riskweave.tasks.ingest.forgotten import find_secrets
from riskweave.tasks.ingest.schema import TABLES
from riskweave.tasks.ingest.spellings import find_spellings, table_of
from riskweave.tasks.ingest.tables import (
    join_spellings,
    join_tables,
    read_exports,
    read_protected,
    read_table,
    sum_exported_edges,
    take_part,
)
from riskweave.tasks.ingest.ties import add_ties
from riskweave.tasks.text.stems import LANGUAGES

Tables = dict[str, Pending]


def ingest(dataset: str, settings: Settings, labels: bool, posts: Pending | None = None) -> Tables:
    """Without `labels`, no label is read.

    `posts` are some of the dataset's posts. If given, no edge comes from any other post.
    """
    parts = _read_parts(Path(dataset), settings, labels)
    if edges := parts.get("exported_edges"):
        exported_posts = parts["exported_posts"] if posts else None
        parts["exported_edges"] = stage(sum_exported_edges, edges, exported_posts, posts)
    tables = {name: _join_parts(parts, name) for name in TABLES if labels or name != "labels"}
    tables["posts"] = posts or tables["posts"]
    if settings.data.derive_edges:
        tables["edges"] = stage(add_ties, tables["edges"], tables["posts"], tables["users"])
    return tables


def _read_parts(dataset: Path, settings: Settings, labels: bool) -> dict[str, Pending]:
    """Read each table's own files, what exports add to it, and the verdicts."""
    params = settings.data
    found, secrets = find_sources(dataset, params), find_secrets(dataset, params.pseudonymise)
    files = found.tables | {"verdicts": found.verdicts}
    exported = ["posts", "edges", "users"] + ["labels"] * (labels and not settings.labels)
    if settings.labels:
        files["labels"] = [check_file(Path(settings.labels))]
    if settings.verdicts:
        files["verdicts"].append(check_file(Path(settings.verdicts)))
    files = {
        n: paths for n, paths in files.items() if paths and (labels or table_of(n) != "labels")
    }
    from_exports = [f"exported_{name}" for name in exported] if found.exports else []

    def take(whole: Pending, names: list[str]) -> dict[str, Pending]:
        return {name: stage(take_part, whole, name, name=f"take_{name}") for name in names}

    if secrets:
        language = LANGUAGES.get(settings.text.language, "en")
        whole = stage(read_protected, files, found.exports, params, language, secrets)
        return take(whole, [*files, *from_exports])
    parts = {n: stage(read_table, paths, n, params, name=f"read_{n}") for n, paths in files.items()}
    if from_exports:
        parts |= take(stage(read_exports, found.exports, params), from_exports)
    spellings = stage(find_spellings, dict(parts))
    for name in fetch(spellings)["part"].unique(maintain_order=True):
        parts[name] = stage(join_spellings, parts[name], name, spellings, name=f"respell_{name}")
    return parts


def _join_parts(parts: dict[str, Pending], table: str) -> Pending:
    own = {name: part for name, part in parts.items() if table_of(name) == table}
    # Verdicts are yet to be weighed against each other, and exported users to lose their numbers.
    if len(own) == 1 and not own.keys() & {"verdicts", "exported_users"}:
        return next(iter(own.values()))
    name = f"{'join' if own else 'read'}_{table}"
    return stage(join_tables, list(map(optional, own.values())), table, name=name)
