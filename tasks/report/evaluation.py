"""An evaluation as tables shaped like the papers'."""

from typing import Any

import polars as pl

from .charts import Chart, curve_chart, group_charts, risk_charts
from .exports import write_safe_csv
from .publication import Rows, draw_curve, draw_methods, write_latex
from .templates import render, to_json

_PROTOCOLS = {
    "kfold": "Stratified folds. Test users' labels are hidden; their posts and edges are not.",
    "inductive": "Stratified folds. Test users are absent from all that a model is trained on.",
    "time": "A split by time. The users who began to post last are the test users.",
    "transfer": "Trained on one network and tested on another.",
}
_DETAILS = {
    "comparisons": "Against the best baseline, with paired 95% intervals",
    "label_curve": "weave by number of labels, with 95% intervals",
    "post_metrics": "Single posts",
    "errors": "Errors by volume, language and community",
}
_GROUP_FIGURES = {
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "micro_f1_untold": "Micro-F1 untold",
    "macro_f1_untold": "Macro-F1 untold",
}


def _per_class(suffix: str, title: str) -> dict[str, str]:
    names = {"precision": "Prec", "recall": "Rec", "f1": "F1"}
    return {f"{figure}_{suffix}": f"{title} {short}" for figure, short in names.items()}


_TABLES = {
    "Ranking": {
        "roc_auc": "ROC AUC",
        "average_precision": "Average precision",
        "precision_at_k": "Precision at k",
        "calibration_error": "Calibration error",
    },
    "All and borderline users": _per_class("risky", "Risky")
    | {"accuracy": "Accuracy", "borderline_accuracy": "Borderline accuracy"},
    "By class": _per_class("macro", "Macro")
    | {"f1_micro": "Micro F1"}
    | _per_class("safe", "Safe"),
}


def paper_tables(metrics: pl.DataFrame) -> dict[str, Rows]:
    """Format the metrics as the papers' tables.

    Each cell is the mean over folds ± the standard deviation. The best ROC AUC comes first.
    """
    ranked = metrics.sort("roc_auc", descending=True, maintain_order=True).to_dicts()
    mixed = metrics["setting"].n_unique() > 1

    def name(row: dict[str, Any]) -> str:
        mark = "(transductive)" if mixed and row["setting"] == "transductive" else ""
        return " ".join(filter(None, [row["method"], row["configuration"], mark]))

    return {
        title: [
            {"Method": name(row)}
            | {head: _cell(row[f], row[f"{f}_std"]) for f, head in columns.items()}
            for row in ranked
        ]
        for title, columns in _TABLES.items()
    }


def group_tables(metrics: pl.DataFrame) -> dict[str, Rows]:
    rows = [
        {
            "Method": row["method"],
            "Labelled": f"{row['labelled_share']:.0%}",
            "Edges removed": f"{row['edges_removed']:.0%}",
        }
        | {head: _cell(row[f], row[f"{f}_std"]) for f, head in _GROUP_FIGURES.items()}
        for row in metrics.to_dicts()
    ]
    return {"Groups": rows}


def detail_tables(details: dict[str, pl.DataFrame], best: dict[str, str]) -> dict[str, Rows]:
    """Format the details. Errors are shown for the `best` configuration only."""

    def cell(value: Any) -> str:
        return f"{value:.3f}" if isinstance(value, float) else "–" if value is None else str(value)

    tables = {}
    for name, table in details.items():
        table = table.filter(**best) if name == "errors" else table
        table = table.drop(c.name for c in table if c.name == "configuration" and (c == "").all())
        heads = [
            c.replace("_", " ").capitalize().replace("Roc auc", "ROC AUC") for c in table.columns
        ]
        tables[_DETAILS[name]] = [
            dict(zip(heads, map(cell, row), strict=True)) for row in table.rows()
        ]
    return {title: rows for title, rows in tables.items() if rows}


def evaluation_files(
    metrics: pl.DataFrame, details: dict[str, pl.DataFrame], k: int, facts: dict[str, Any]
) -> dict[str, bytes]:
    """The page, the details as CSV, all tables as LaTeX, and the figures as SVG."""
    best = metrics.select("method", "configuration").row(
        metrics["roc_auc"].arg_max() or 0, named=True
    )
    methods = [
        {"Method": name, "What it is": what}
        for name, what in facts["methods"].items()
        if name in metrics["method"]
    ]
    tables = paper_tables(metrics) | detail_tables(details, best) | {"Methods": methods}
    method = (
        f"{facts['about']} {_PROTOCOLS[facts['protocol']]} Chance gives a ROC AUC of 0.5 and an "
        f"average precision of {metrics['risky_share'][0]:.3f}; k is {k}."
    )
    files = {f"{name}.csv": write_safe_csv(table) for name, table in details.items()}
    files |= {
        "tables.tex": write_latex(tables, facts["about"]),
        "roc_auc.svg": draw_methods(metrics),
    }
    charts = risk_charts(metrics)
    if (curve := details.get("label_curve")) is not None:
        files["label_curve.svg"], charts = draw_curve(curve), [*charts, curve_chart(curve)]
    return files | {"report.html": _render(charts, tables, method, facts)}


def render_group_evaluation(metrics: pl.DataFrame, facts: dict[str, Any]) -> bytes:
    method = (
        "A random share of users have their groups given, and the rest are tested. As is usual, a "
        "method is told how many groups each has, except under 'untold'."
    )
    return _render(group_charts(metrics), group_tables(metrics), method, facts)


def _render(
    charts: list[Chart], tables: dict[str, Rows], method: str, facts: dict[str, Any]
) -> bytes:
    return render(
        "evaluation.html",
        ["common.js", "evaluation.js"],
        to_json(charts),
        tables=tables,
        method=method,
        **facts,
    )


def _cell(mean: float | None, deviation: float | None) -> str:
    if mean is None:
        return "–"
    return f"{mean:.3f}" if deviation is None else f"{mean:.3f} ± {deviation:.3f}"
