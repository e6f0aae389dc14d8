"""Ingest:  files, exports, verdicts ─ one spelling per user ─ one table each ─ implied edges."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from ..artifacts.files import check_exists
from ..artifacts.outcomes import InputError, Skip
from ..artifacts.verdict_log import VerdictLog, find_logs
from ..tasks.caching import Future, gather
from ..tasks.caching.calls import are_large, count_bytes
from ..tasks.ingest.discover import Sources, check_file, find_sources
from ..tasks.ingest.exports.reader import Section
from ..tasks.ingest.exports.sections import cut_sections
from ..tasks.ingest.forgotten import find_secrets
from ..tasks.ingest.logged import LOGGED, read_logs
from ..tasks.ingest.parsing import find_copies, parse_export, parse_file, parse_section
from ..tasks.ingest.schema import LABEL_TABLES, TABLES, DataParams
from ..tasks.ingest.spellings import find_spellings, table_of
from ..tasks.ingest.tables import (
    join_exports,
    join_files,
    join_spellings,
    join_tables,
    read_exports,
    read_protected,
    read_table,
    sum_exported_edges,
    take_part,
)
from ..tasks.ingest.ties import add_ties
from ..tasks.inputs.parts import Tables, reduce_to_ids
from ..tasks.label.posts import add_implied_labels, check_post_labels, find_labelled_posts
from ..tasks.text.stems import LANGUAGES
from .settings import Settings

_FEW_FILES, _BYTES_PER_TASK = 64, 500_000


def ingest(
    dataset: str, settings: Settings, labels: bool, posts: Future[pl.DataFrame] | None = None
) -> Tables:
    """Without `labels`, no label is read.

    `posts` are some of the dataset's posts. If given, no edge comes from any other post.
    """
    logs = list_logs(Path(dataset), settings) if labels else []
    return join_parts(read_parts(Path(dataset), settings, labels, logs), settings, labels, posts)


def list_logs(dataset: Path, settings: Settings) -> list[Path]:
    """The review app's verdict logs."""
    named = [check_exists(settings.verdict_log)] if settings.verdict_log else []
    return list(dict.fromkeys([*find_logs(dataset), *named]))


def find_fault_in_labels(dataset: str, settings: Settings) -> str:
    """Why the labels cannot be read, if so. A job that only shows them goes on without."""
    try:
        files = find_files(find_sources(Path(dataset), settings.data), settings)
        parts = []
        for name in filter(files.__contains__, ("labels", "verdicts")):
            with suppress(Skip):
                parts.append(read_table(files[name], name, settings.data).value)
        with suppress(Skip):
            join_tables(parts, "labels")
        with suppress(Skip, KeyError):
            check_post_labels(read_table(files["post_labels"], "post_labels", settings.data).value)
    except InputError as error:
        return str(error)
    return ""


def join_parts(
    parts: Tables, settings: Settings, labels: bool, posts: Future[pl.DataFrame] | None = None
) -> Tables:
    if edges := parts.get("exported_edges"):
        exported_posts = parts["exported_posts"] if posts else None
        parts["exported_edges"] = sum_exported_edges.submit(edges, exported_posts, posts)
    tables = {
        name: _join_table(parts, name) for name in TABLES if labels or name not in LABEL_TABLES
    }
    tables["posts"] = posts or tables["posts"]
    if parts.keys() & {"post_labels", "post_verdicts"}:
        given = tables["post_labels"], tables["posts"], tables["labels"]
        tables["post_labels"] = find_labelled_posts.submit(*given)
        if not tables["post_labels"].skipped():
            tables["labels"] = add_implied_labels.submit(tables["labels"], tables["post_labels"])
    if settings.data.derive_edges:
        tables["edges"] = add_ties.submit(tables["edges"], tables["posts"], tables["users"])
    return tables


def read_parts(dataset: Path, settings: Settings, labels: bool, logs: list[Path]) -> Tables:
    """Read each table's own files, what exports add to it, and the verdicts."""
    params = settings.data
    found, secrets = find_sources(dataset, params), find_secrets(dataset, params.pseudonymise)
    exported = ["posts", "edges", "users"] + ["labels"] * (labels and not settings.labels)
    files = find_files(found, settings)
    files = {n: paths for n, paths in files.items() if labels or table_of(n) not in LABEL_TABLES}
    from_exports = [f"exported_{name}" for name in exported] if found.exports else []
    versions = [version for path in logs if (version := VerdictLog(path).version()).last]
    logged = LOGGED * bool(versions)

    def take(whole: Future[dict[str, pl.DataFrame]], names: list[str]) -> Tables:
        return {name: take_part.submit(whole, name, name=f"take_{name}") for name in names}

    if secrets:
        language = LANGUAGES.get(settings.text.language, "en")
        whole = read_protected.submit(files, found.exports, versions, params, language, secrets)
        return take(whole, [*files, *from_exports, *logged])
    parts = {name: _read_table(paths, name, params) for name, paths in files.items()}
    if from_exports:
        parts |= take(_read_exports(found.exports, params), from_exports)
    if logged:
        parts |= take(read_logs.submit(versions, None), logged)
    spellings = find_spellings.submit(gather(reduce_to_ids(parts)))
    for name in spellings.result()["part"].unique(maintain_order=True):
        parts[name] = join_spellings.submit(parts[name], name, spellings, name=f"respell_{name}")
    return parts


def find_files(found: Sources, settings: Settings) -> dict[str, list[Path]]:
    files = found.tables | {"verdicts": list(found.verdicts)}
    if settings.labels:
        files |= {"labels": [check_file(Path(settings.labels))], "post_labels": []}
    if settings.verdicts:
        files["verdicts"].append(check_file(Path(settings.verdicts)))
    return {name: paths for name, paths in files.items() if paths}


def _read_table(paths: list[Path], table: str, params: DataParams) -> Future[pl.DataFrame]:
    # Labels stay one task, so that files which contradict each other are told of at once.
    if table_of(table) in LABEL_TABLES or not _merit_own_tasks(paths):
        return read_table.submit(paths, table, params, name=f"read_{table}")
    parsed = [
        parse_file.submit(path, table, params, copy_of, name=f"read_{table}_file")
        for path, copy_of in find_copies(paths)
    ]
    return join_files.submit(gather(parsed), table, name=f"read_{table}", heavy=are_large(paths))


def _read_exports(paths: list[Path], params: DataParams) -> Future[dict[str, pl.DataFrame]]:
    sections = [_parse_sections(path, params.encoding) for path in paths]
    if not (any(sections) or _merit_own_tasks(paths)):
        return read_exports.submit(paths, params)
    parsed = [
        parse_export.submit(path, params, gather(own), name="read_exports_file")
        for path, own in zip(paths, sections, strict=True)
    ]
    return join_exports.submit(gather(parsed), name="read_exports", heavy=are_large(paths))


def _parse_sections(path: Path, encoding: str) -> list[Future[Section]]:
    """A task for each section of a large export in JSON lines. Any other file has none."""
    return [
        parse_section.submit(section, line, name, name="read_exports_section")
        for section, line, name in cut_sections(path, encoding)
    ]


def _merit_own_tasks(paths: list[Path]) -> bool:
    """A single file would be stored twice, and many tiny ones are parsed before tasks can start."""
    worthwhile = count_bytes(paths) >= len(paths) * _BYTES_PER_TASK
    return len(paths) > 1 and (len(paths) <= _FEW_FILES or worthwhile)


def _join_table(parts: Tables, table: str) -> Future[pl.DataFrame]:
    own = {name: part for name, part in parts.items() if table_of(name) == table}
    # Verdicts are yet to be weighed against each other, and exported users to lose their numbers.
    if len(own) == 1 and not own.keys() & {"verdicts", "logged_verdicts", "exported_users"}:
        return next(iter(own.values()))
    pieces, verb = gather([part.optional() for part in own.values()]), "join" if own else "read"
    return join_tables.submit(pieces, table, name=f"{verb}_{table}")
