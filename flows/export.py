"""A run's results for other tools. The dataset is read again for its edges and verdicts."""

from pathlib import Path

import polars as pl

from ..artifacts.decisions import decide
from ..artifacts.manifest import check_files, listed_files, own_files, write_files
from ..artifacts.outcomes import InputError
from ..artifacts.params import upgrade_settings
from ..artifacts.run_record import RUN_RECORD, encode_record, read_record
from ..artifacts.unlisted import UNKNOWN_DATA
from ..artifacts.verdict_log import VerdictLog
from ..tasks.caching import Run
from ..tasks.ingest.forgotten import find_secrets, load_forgotten
from ..tasks.ingest.logged import find_key, hide_entry
from ..tasks.ingest.traces import without_person
from ..tasks.report.exports import (
    describe_nodes,
    find_confirmed_accounts,
    merge_edges,
    write_label_records,
    write_safe_csv,
    write_subject_list,
)
from ..tasks.report.graphs import write_gexf, write_graphml
from ..tasks.review.tables import tabulate_log
from .dataset import Dataset, open_dataset
from .ingest import list_logs
from .jobs.outputs import identify_data, is_result, refuse_inputs
from .jobs.overrides import change_settings, with_log_among_results
from .settings import Settings

_GRAPHS = {"gexf": write_gexf, "graphml": write_graphml}
_LABEL_RECORDS = "ozone_labels.jsonl"
_NO_EDGES = pl.DataFrame(schema={"source": pl.String, "target": pl.String, "weight": pl.Float64})


def export(
    out: Path,
    formats: list[str],
    dataset: str | None,
    labeler: str | None,
    value: str,
    verdicts: str | None,
) -> list[str]:
    """Write the exports beside the results, and return a line about each file."""
    if not (record := read_record(out)):
        raise InputError(f"{out} has no {RUN_RECORD}: give the output folder of a run")
    if unknown := set(formats) - {"csv", "ozone", "log", *_GRAPHS}:
        raise InputError(
            f"there is no format {min(unknown)!r}: choose from csv, gexf, graphml, ozone, log"
        )
    data, tables, notes = _read_results(out)
    files = _spreadsheets(tables) if "csv" in formats else {}
    graphs = [f"network.{name}" for name in _GRAPHS if name in formats]
    check_files(out, [*files, *graphs, RUN_RECORD])
    if set(formats) - {"csv"}:
        dataset, settings = _find_dataset(out, dataset, data if graphs else "", verdicts)
        refuse_inputs(out, [*files, *graphs], Path(dataset), settings)
        if "log" in formats:
            files["review_log.csv"] = _tabulate_logs(Path(dataset), settings)
    if set(formats) - {"csv", "log"}:
        assert dataset
        with Run().active():
            opened = open_dataset(dataset, settings)
            if graphs:
                network = _network(opened, tables)
                files |= {name: _GRAPHS[name.removeprefix("network.")](*network) for name in graphs}
            if "ozone" in formats:
                confirmed = find_confirmed_accounts(opened.tables["labels"].result())
                files["ozone_subjects.csv"] = write_subject_list(confirmed.value)
                if labeler:
                    files[_LABEL_RECORDS] = write_label_records(confirmed.value, labeler, value)
                notes += confirmed.notes
    # Label records from an earlier export may name an account that has since been cleared.
    outdated = {_LABEL_RECORDS} if "ozone" in formats and not labeler else set()
    record["files"] = sorted({*record["files"], *files} - outdated)
    written = files | {RUN_RECORD: encode_record(record)}
    write_files(out, written, dict.fromkeys(files, data), remove=outdated)
    return [*(str(out / name) for name in sorted(files)), *notes]


def read_network(out: Path, dataset: str | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The nodes with their results, and the edges."""
    data, tables, _ = _read_results(out)
    with Run().active():
        return _network(open_dataset(*_find_dataset(out, dataset, data, None)), tables)


def _find_dataset(
    out: Path, dataset: str | None, fingerprint: str, verdicts: str | None
) -> tuple[str, Settings]:
    """The run's dataset and settings. If a `fingerprint` is given, the data must still have it."""
    given = read_record(out)["parameters"]
    if not Path(dataset := dataset or given["dataset"]).exists():
        raise InputError(
            f"graphs and Ozone's files need the run's dataset, and {dataset} does not exist: "
            "give it with --data (from Python, as data=), or export only csv"
        )
    more = {"verdicts": verdicts} if verdicts else {}
    settings = change_settings(Settings(), upgrade_settings(given["settings"]), more)
    settings = with_log_among_results(settings, Path(dataset), out)
    if fingerprint and identify_data(Path(dataset), settings) != fingerprint:
        raise InputError(
            f"{dataset} is not the data that the results in {out} were computed from, so a "
            "graph would mix the two: run again, give that data with --data, or export only csv"
        )
    return dataset, settings


def _read_results(out: Path) -> tuple[str, dict[str, pl.DataFrame], list[str]]:
    """The fingerprint of the results' dataset, their tables, and a note on each one left out."""
    own, record = own_files(out), read_record(out)
    names = [name for name in listed_files(out) if name.endswith(".parquet") and is_result(name)]
    # Only a folder that release 0.2.0 wrote can hold results of several datasets.
    data = next((own[name] for name in [*record["files"], *names] if own.get(name)), "")
    tables, notes = {}, []
    for name in names:
        if name not in own:
            notes.append(f"left out: {name}, which was changed after riskweave wrote it")
        elif own[name] != data or data == UNKNOWN_DATA:
            notes.append(f"left out: {name}, which an earlier run may have made from other data")
        else:
            tables[name.removesuffix(".parquet")] = pl.read_parquet((out / name).read_bytes())
    return data, tables, notes


def _tabulate_logs(dataset: Path, settings: Settings) -> bytes:
    if not (logs := list_logs(dataset, settings)):
        raise InputError(f"{dataset} has no verdict log: `riskweave review` keeps one")
    key = find_key(dataset, settings.data.pseudonymise)
    entries = ((hide_entry(entry, key) for entry in VerdictLog(path).read()) for path in logs)
    table = pl.concat(tabulate_log(decide(own)) for own in entries).unique(maintain_order=True)
    secrets = find_secrets(dataset)
    return write_safe_csv(without_person(table, load_forgotten(secrets)) if secrets else table)


def _spreadsheets(tables: dict[str, pl.DataFrame]) -> dict[str, bytes]:
    lists = pl.col(pl.List(pl.String)).list.join(", ")
    return {
        f"{name}.csv": write_safe_csv(table.with_columns(lists).select(~pl.selectors.nested()))
        for name, table in tables.items()
    }


def _network(data: Dataset, tables: dict[str, pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
    edges = data.tables["edges"]
    nodes = describe_nodes(data.users().result(), tables)
    ties = [] if edges.skipped() else [edges.result()]
    # A run's graph keeps its own ties. Without any, or for coordination alone, the pairs are shown.
    if "coordinated_pairs" in tables and (not ties or "communities" not in tables):
        pairs = tables["coordinated_pairs"]
        ties = [pairs.select("source", "target", "kind", weight=pl.col("count").cast(pl.Float64))]
    return nodes, merge_edges(ties[0]) if ties else _NO_EDGES
