"""Ingest:  files, exports, verdicts ─ one spelling per user ─ one table each ─ implied edges."""

from pathlib import Path

import polars as pl

from ..tasks.caching import Future, gather
from ..tasks.ingest.discover import check_file, find_sources
from ..tasks.ingest.forgotten import find_secrets
from ..tasks.ingest.schema import LABEL_TABLES, TABLES
from ..tasks.ingest.spellings import find_spellings, table_of
from ..tasks.ingest.tables import (
    join_spellings,
    join_tables,
    read_exports,
    read_protected,
    read_table,
    sum_exported_edges,
    take_part,
)
from ..tasks.ingest.ties import add_ties
from ..tasks.inputs.parts import Tables
from ..tasks.label.posts import add_implied_labels, find_labelled_posts
from ..tasks.text.stems import LANGUAGES
from .settings import Settings


def ingest(
    dataset: str, settings: Settings, labels: bool, posts: Future[pl.DataFrame] | None = None
) -> Tables:
    """Without `labels`, no label is read.

    `posts` are some of the dataset's posts. If given, no edge comes from any other post.
    """
    parts = _read_parts(Path(dataset), settings, labels)
    if edges := parts.get("exported_edges"):
        exported_posts = parts["exported_posts"] if posts else None
        parts["exported_edges"] = sum_exported_edges.submit(edges, exported_posts, posts)
    tables = {
        name: _join_parts(parts, name) for name in TABLES if labels or name not in LABEL_TABLES
    }
    tables["posts"] = posts or tables["posts"]
    if "post_labels" in parts:
        given = tables["post_labels"], tables["posts"], tables["labels"]
        tables["post_labels"] = find_labelled_posts.submit(*given)
        if not tables["post_labels"].skipped():
            tables["labels"] = add_implied_labels.submit(tables["labels"], tables["post_labels"])
    if settings.data.derive_edges:
        tables["edges"] = add_ties.submit(tables["edges"], tables["posts"], tables["users"])
    return tables


def _read_parts(dataset: Path, settings: Settings, labels: bool) -> Tables:
    """Read each table's own files, what exports add to it, and the verdicts."""
    params = settings.data
    found, secrets = find_sources(dataset, params), find_secrets(dataset, params.pseudonymise)
    files = found.tables | {"verdicts": found.verdicts}
    exported = ["posts", "edges", "users"] + ["labels"] * (labels and not settings.labels)
    if settings.labels:
        files |= {"labels": [check_file(Path(settings.labels))], "post_labels": []}
    if settings.verdicts:
        files["verdicts"].append(check_file(Path(settings.verdicts)))
    files = {
        n: paths
        for n, paths in files.items()
        if paths and (labels or table_of(n) not in LABEL_TABLES)
    }
    from_exports = [f"exported_{name}" for name in exported] if found.exports else []

    def take(whole: Future[dict[str, pl.DataFrame]], names: list[str]) -> Tables:
        return {name: take_part.submit(whole, name, name=f"take_{name}") for name in names}

    if secrets:
        language = LANGUAGES.get(settings.text.language, "en")
        whole = read_protected.submit(files, found.exports, params, language, secrets)
        return take(whole, [*files, *from_exports])
    parts = {n: read_table.submit(paths, n, params, name=f"read_{n}") for n, paths in files.items()}
    if from_exports:
        parts |= take(read_exports.submit(found.exports, params), from_exports)
    spellings = find_spellings.submit(gather(parts))
    for name in spellings.result()["part"].unique(maintain_order=True):
        parts[name] = join_spellings.submit(parts[name], name, spellings, name=f"respell_{name}")
    return parts


def _join_parts(parts: Tables, table: str) -> Future[pl.DataFrame]:
    own = {name: part for name, part in parts.items() if table_of(name) == table}
    # Verdicts are yet to be weighed against each other, and exported users to lose their numbers.
    if len(own) == 1 and not own.keys() & {"verdicts", "exported_users"}:
        return next(iter(own.values()))
    pieces, verb = gather([part.optional() for part in own.values()]), "join" if own else "read"
    return join_tables.submit(pieces, table, name=f"{verb}_{table}")
