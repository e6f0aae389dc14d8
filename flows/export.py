"""A run's results for other tools. The dataset is read again for its edges and verdicts."""

from pathlib import Path

import polars as pl

from riskweave.artifacts.files import locked, publish
from riskweave.artifacts.outcomes import InputError
from riskweave.flows.engine.jobs import MANIFEST, listed_files, note_files, read_manifest
from riskweave.flows.engine.stages import Run, fetch, skipped
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.settings import Settings, change_settings
from riskweave.tasks.report.exports import (
    describe_nodes,
    merge_edges,
    write_label_records,
    write_safe_csv,
)
from riskweave.tasks.report.graphs import write_gexf, write_graphml

_GRAPHS = {"gexf": write_gexf, "graphml": write_graphml}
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
    if not (manifest := read_manifest(out)):
        raise InputError(f"{out} has no {MANIFEST}: give the output folder of a run")
    if unknown := set(formats) - {"csv", "ozone", *_GRAPHS}:
        raise InputError(
            f"there is no format {min(unknown)!r}: choose from csv, gexf, graphml, ozone"
        )
    names = (name for name in listed_files(out) if name.endswith(".parquet"))
    tables = {name[:-8]: pl.read_parquet((out / name).read_bytes()) for name in names}
    files, notes = _spreadsheets(tables) if "csv" in formats else {}, []
    if set(formats) - {"csv"}:
        given = manifest["parameters"]
        if not Path(dataset := dataset or given["dataset"]).exists():
            raise InputError(
                f"graphs and label records need the run's dataset, and {dataset} does not exist: "
                "give it with --data (from Python, as data=), or export only csv"
            )
        settings = change_settings(
            Settings(), given["settings"], {"verdicts": verdicts} if verdicts else {}
        )
        with Run().active():
            inputs = open_dataset(dataset, settings)
            files |= _graphs(inputs, tables, _GRAPHS.keys() & formats)
            if "ozone" in formats:
                records = write_label_records(fetch(inputs.tables["labels"]), labeler or "", value)
                files["ozone_labels.jsonl"], notes = records.value, records.notes
    with locked(out):
        publish(out, files | note_files(manifest, list(files)))
    return [*(str(out / name) for name in sorted(files)), *notes]


def _spreadsheets(tables: dict[str, pl.DataFrame]) -> dict[str, bytes]:
    lists = pl.col(pl.List(pl.String)).list.join(", ")
    return {
        f"{name}.csv": write_safe_csv(table.with_columns(lists).select(~pl.selectors.nested()))
        for name, table in tables.items()
        # In a folder that is also a dataset, labels.csv beside labels.parquet would be ambiguous.
        if name not in ("labels", "posts", "edges", "users")
    }


def _graphs(i: Inputs, tables: dict[str, pl.DataFrame], formats: set[str]) -> dict[str, bytes]:
    if not formats:
        return {}
    edges = _NO_EDGES if skipped(i.tables["edges"]) else merge_edges(fetch(i.tables["edges"]))
    nodes = describe_nodes(fetch(i.users()), tables)
    return {f"network.{name}": _GRAPHS[name](nodes, edges) for name in formats}
