"""An evaluation as tables shaped like the papers'."""

from typing import Any

import polars as pl

from .charts import Chart, group_charts, risk_charts
from .templates import render, to_json

Rows = list[dict[str, str]]
_PROTOCOLS = {
    "kfold": "Stratified folds. Test users' labels are hidden; their posts and edges are not.",
    "inductive": "Stratified folds. Test users are absent from all that a model is trained on.",
    "time": "A split by time. The users who began to post last are the test users.",
    "transfer": "Trained on one network and tested on another.",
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


def render_evaluation(metrics: pl.DataFrame, k: int, facts: dict[str, Any]) -> bytes:
    chance = (
        f"Chance gives a ROC AUC of 0.5 and an average precision of {metrics['risky_share'][0]:.3f}"
    )
    return _render(
        risk_charts(metrics),
        paper_tables(metrics),
        f"{_PROTOCOLS[facts['protocol']]} {chance}; k is {k}.",
        facts,
    )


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
        "evaluation.html", ["evaluation.js"], to_json(charts), tables=tables, method=method, **facts
    )


def _cell(mean: float | None, deviation: float | None) -> str:
    if mean is None:
        return "–"
    return f"{mean:.3f}" if deviation is None else f"{mean:.3f} ± {deviation:.3f}"
