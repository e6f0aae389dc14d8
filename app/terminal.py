"""What the command prints."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from riskweave.api import Result

if TYPE_CHECKING:
    from riskweave.flows.engine.stages import Record

_SHOWN = 10
_TOPS: dict[str, tuple[str, Callable[[dict[str, Any]], str]]] = {
    "scores": (
        "Top accounts for human review",
        lambda r: (
            f"{r['risk']:.3f}  {r['user_id']}"
            + f"  (labelled {r['known_label']})" * bool(r["known_label"])
        ),
    ),
    "influencers": (
        "Top influencers, and the spread up to each",
        lambda r: f"{r['spread']:9,.1f}  {r['user_id']}",
    ),
    "community_summary": (
        "Largest communities",
        lambda r: f"{r['size']:7,} in {r['community']}: {', '.join(r['terms'] or r['central'])}",
    ),
}


def printable(text: str) -> str:
    """Users' text must not carry escape sequences to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def show_progress(record: "Record") -> None:
    if record.state != "skipped":
        took = f"  {record.seconds:.1f} s" if record.state == "completed" else ""
        sys.stderr.write(f"{record.state:>10}  {record.name}{took}\n")
    if record.name in ("crawl_plan", "crawl_search"):  # the rest of a crawl may take hours
        sys.stderr.writelines(f"{printable(note)}\n" for note in record.notes)


def say(text: str) -> None:
    print(printable(text), flush=True)


def show(result: Result | dict[str, Any] | list[str] | None) -> None:
    if isinstance(result, Result):
        _summarise(result)
    elif isinstance(result, dict):
        stages = (
            f"  {name}: {f'no, {why}' if why else 'yes'}" for name, why in result["stages"].items()
        )
        say(
            "\n".join(
                [
                    *result["files"],
                    "",
                    f"{result['users']:,} users",
                    *result["notes"],
                    "",
                    "Can run:",
                    *stages,
                ]
            )
        )
    elif result:
        say("\n".join(result))


def _summarise(result: Result) -> None:
    manifest = result.manifest
    lines, files = ["", manifest["description"], *manifest["notes"]], manifest["files"]
    if held_out := manifest.get("held_out"):
        lines.append(
            f"Held out: ROC AUC {held_out['roc_auc']:.3f}, average precision "
            f"{held_out['average_precision']:.3f} (chance: 0.500, {held_out['risky_share']:.3f})"
        )
    if "scores.parquet" in manifest["earlier_files"] and "report.html" in files:
        lines.append("scores.parquet in this folder is from an earlier run")
    say("\n".join(filter(None, lines)))
    if "metrics.csv" in files:
        _show_metrics(result)
    elif table := next((name for name in _TOPS if f"{name}.parquet" in files), None):
        _show_top(result, table)
    say(f"\nResults: {result.out}")
    if "report.html" in files:
        say(f"Open {result.report}")
    if "labels.parquet" in files:
        say(f"Next: riskweave run DATA --labels {result.out / 'labels.parquet'}")


def _show_metrics(result: Result) -> None:
    import polars as pl

    from riskweave.tasks.report.evaluation import group_tables, paper_tables

    tables = paper_tables if result.manifest["task"] == "risk" else group_tables
    rows = next(iter(tables(pl.read_csv((result.out / "metrics.csv").read_bytes())).values()))
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        print(printable("  ".join(map(str.ljust, line, widths)).rstrip()))


def _show_top(result: Result, table: str) -> None:
    import polars as pl

    title, line = _TOPS[table]
    say(f"\n{title}:")
    for row in pl.read_parquet(
        (result.out / f"{table}.parquet").read_bytes(), n_rows=_SHOWN
    ).to_dicts():
        say("  " + line(row).replace("\n", " "))
