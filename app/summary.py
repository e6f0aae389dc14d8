"""A job's summary: as plain values for scripts, as text for a terminal, as HTML for a notebook."""

import json
from collections import Counter
from html import escape
from pathlib import Path
from typing import Any

Summary = dict[str, Any]
_ROWS, _NOTES = 10, 10
_TOPS = {
    "scores": ("Top accounts for human review", ["risk", "user_id", "known_label"]),
    "influencers": ("Top influencers, and the spread up to each", ["spread", "user_id"]),
    "community_summary": ("Largest communities", ["size", "community", "terms", "central"]),
    "ring_summary": ("Rings", ["ring", "size", "kinds", "occasions", "strength"]),
}


def summarise(out: Path, record: dict[str, Any]) -> Summary:
    """`record` is the folder's run.json. Tables that earlier jobs left there are not shown."""
    import polars as pl

    files, notes, tables = record["files"], record.get("notes", []), {}
    if "scores.parquet" in record["earlier_files"] and "report.html" in files:
        notes = ["scores.parquet in this folder is from an earlier run", *notes]
    for name, (_, columns) in _TOPS.items():
        if f"{name}.parquet" in files:
            content = (out / f"{name}.parquet").read_bytes()
            tables[name] = pl.read_parquet(content, columns=columns, n_rows=_ROWS)
    if "metrics.csv" in files:
        tables["metrics"] = pl.read_csv((out / "metrics.csv").read_bytes())
    return {
        **{key: record[key] for key in ("job", "id", "state", "task") if key in record},
        "description": record.get("description", ""),
        "basis": record.get("basis", ""),
        "out": str(out),
        "files": files,
        "stages": dict(Counter(stage["state"] for stage in record["stages"])),
        "notes": notes,
        "held_out": record.get("held_out") or None,
        # Through Polars' writer, which turns NaN into null.
        **{name: json.loads(table.write_json()) for name, table in tables.items()},
    }


def format_text(summary: Summary, all_notes: bool = False) -> str:
    lines, (title, rows) = _remarks(summary, all_notes), _main_table(summary)
    if rows:
        cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines += ["", f"{title}:"]
        lines += [
            "  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells
        ]
    return "\n".join([*lines, "", *_next_steps(summary)]).strip("\n")


def format_html(summary: Summary) -> str:
    def tags(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

    title, rows = _main_table(summary)
    body = "".join(f"<tr>{tags('td' if at else 'th', row)}</tr>" for at, row in enumerate(rows))
    table = f"<table>{tags('caption', [title])}{body}</table>" if rows else ""
    content = tags("p", _remarks(summary, False)) + table + tags("p", _next_steps(summary))
    # These classes keep Jupyter from typesetting users' text between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def printable(text: str) -> str:
    """Spell out control characters, so that users' text carries no escape sequence."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def _remarks(summary: Summary, all_notes: bool) -> list[str]:
    notes = summary["notes"]
    if len(notes) > _NOTES + 1 and not all_notes:
        notes = [*notes[:_NOTES], f"{len(notes) - _NOTES} more notes are in run.json"]
    lines = [summary["description"], *notes, summary["basis"]]
    if held_out := summary["held_out"]:
        lines.append(
            f"Held out: ROC AUC {held_out['roc_auc']:.3f}, average precision "
            f"{held_out['average_precision']:.3f} (chance: 0.500, {held_out['risky_share']:.3f})"
        )
    return list(filter(None, lines))


def _main_table(summary: Summary) -> tuple[str, list[list[str]]]:
    """The title and the cells, header first, of the table that says most about the job."""
    title, rows = next(((_TOPS[n][0], summary[n]) for n in _TOPS if summary.get(n)), ("", []))
    if "metrics" in summary:
        import polars as pl

        from ..tasks.report.evaluation import group_tables, paper_tables

        tables = paper_tables if summary["task"] == "risk" else group_tables
        metrics = pl.read_csv(Path(summary["out"], "metrics.csv").read_bytes())
        title, rows = next(iter(tables(metrics).items()))
    elif rows and "terms" in rows[0]:
        rows = [
            {"size": r["size"], "community": r["community"], "about": r["terms"] or r["central"]}
            for r in rows
        ]
    cells = [[_format_cell(*item) for item in row.items()] for row in rows]
    return title, [list(rows[0]), *cells] if rows else []


def _format_cell(column: str, value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.1f}" if column in ("spread", "strength") else f"{value:.3f}"
    if isinstance(value, list):
        return ", ".join(value)
    return "" if value is None else str(value)


def _next_steps(summary: Summary) -> list[str]:
    out, files = Path(summary["out"]), summary["files"]
    return [
        f"Results: {out}",
        *[f"Open {out / 'report.html'}"] * ("report.html" in files),
        *[f"Next: riskweave run DATA --labels {out / 'labels.parquet'}"]
        * ("labels.parquet" in files),
    ]
