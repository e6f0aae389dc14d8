"""A run's results for other tools. The dataset is read again for its edges and verdicts."""

from pathlib import Path

import polars as pl

from riskweave.artifacts.manifest import check_files, listed_files, own_files, write_files
from riskweave.artifacts.outcomes import InputError
from riskweave.artifacts.run_record import RUN_RECORD, encode_record, read_record
from riskweave.artifacts.unlisted import UNKNOWN_DATA
from riskweave.flows.engine.stages import Run, fetch, skipped
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.outputs import identify_data, is_result, refuse_inputs
from riskweave.flows.settings import Settings, change_settings
from riskweave.tasks.report.exports import (
    describe_nodes,
    find_confirmed_accounts,
    merge_edges,
    write_label_records,
    write_safe_csv,
    write_subject_list,
)
from riskweave.tasks.report.graphs import write_gexf, write_graphml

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
    """Writes beside the results, and gives a line about each file."""
    if not (record := read_record(out)):
        raise InputError(f"{out} has no {RUN_RECORD}: give the output folder of a run")
    if unknown := set(formats) - {"csv", "ozone", *_GRAPHS}:
        raise InputError(
            f"there is no format {min(unknown)!r}: choose from csv, gexf, graphml, ozone"
        )
    data, tables, notes = _read_results(out)
    files = _spreadsheets(tables) if "csv" in formats else {}
    graphs = [f"network.{name}" for name in _GRAPHS if name in formats]
    check_files(out, [*files, *graphs, RUN_RECORD])
    if set(formats) - {"csv"}:
        given = record["parameters"]
        if not Path(dataset := dataset or given["dataset"]).exists():
            raise InputError(
                f"graphs and Ozone's files need the run's dataset, and {dataset} does not exist: "
                "give it with --data (from Python, as data=), or export only csv"
            )
        settings = change_settings(
            Settings(), given["settings"], {"verdicts": verdicts} if verdicts else {}
        )
        refuse_inputs(out, [*files, *graphs], Path(dataset), settings)
        if graphs and data and identify_data(Path(dataset), settings) != data:
            raise InputError(
                f"{dataset} is not the data that the results in {out} were computed from, so a "
                "graph would mix the two: run again, give that data with --data, or export only csv"
            )
        with Run().active():
            inputs = open_dataset(dataset, settings)
            files |= _graphs(inputs, tables, _GRAPHS.keys() & formats)
            if "ozone" in formats:
                confirmed = find_confirmed_accounts(fetch(inputs.tables["labels"]))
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


def _spreadsheets(tables: dict[str, pl.DataFrame]) -> dict[str, bytes]:
    lists = pl.col(pl.List(pl.String)).list.join(", ")
    return {
        f"{name}.csv": write_safe_csv(table.with_columns(lists).select(~pl.selectors.nested()))
        for name, table in tables.items()
    }


def _graphs(i: Inputs, tables: dict[str, pl.DataFrame], formats: set[str]) -> dict[str, bytes]:
    if not formats:
        return {}
    edges = _NO_EDGES if skipped(i.tables["edges"]) else merge_edges(fetch(i.tables["edges"]))
    nodes = describe_nodes(fetch(i.users()), tables)
    return {f"network.{name}": _GRAPHS[name](nodes, edges) for name in formats}
