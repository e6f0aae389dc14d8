"""An evaluation's figures, as Plotly's traces and layouts."""

from html import escape
from typing import Any

import polars as pl

Chart = dict[str, Any]
_FIGURES = {
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "f1_risky": "F1 of the risky class",
}


def risk_charts(metrics: pl.DataFrame) -> list[Chart]:
    """Chart each method at its best, then each setting of a grid or ablation."""
    best = metrics.sort("roc_auc", maintain_order=True).unique(
        "method", keep="last", maintain_order=True
    )
    varied = metrics.filter(pl.col("configuration") != "")
    suffix = ", best configuration" * (len(best) < len(metrics))
    charts = []
    for figure, title in _FIGURES.items():
        trace = {
            "type": "bar",
            "orientation": "h",
            "y": _text(best["method"]),
            "x": best[figure].to_list(),
        }
        layout = {"xaxis": {"range": [0, 1]}, "height": 90 + 26 * len(best)}
        charts.append(
            {
                "title": title + suffix,
                "traces": [trace | {"error_x": _spread(best, figure)}],
                "layout": layout,
            }
        )
    axes = (
        varied["configuration"]
        .str.extract_all(r"[\w.]+=")
        .explode()
        .drop_nulls()
        .unique(maintain_order=True)
    )
    for axis in axes:
        value = pl.col("configuration").str.extract(rf"(?:^| ){axis}(.*?)(?: [\w.]+=|$)")
        by_value = varied.with_columns(value=value).drop_nulls("value")
        traces = [
            {
                "type": "scatter",
                "mode": "markers",
                "name": escape(method),
                "x": _text(rows["value"]),
                "y": rows["roc_auc"].to_list(),
            }
            | {
                "error_y": _spread(rows, "roc_auc"),
                "text": _text(rows["configuration"]),
                "marker": {"size": 9},
            }
            for (method,), rows in by_value.group_by("method", maintain_order=True)
        ]
        title = (
            "Ablation: Content, Relations, Space" if axis == "aspects=" else f"Grid: {axis[:-1]}"
        )
        layout = {
            "xaxis": {"type": "category"},
            "yaxis": {"title": {"text": "ROC AUC"}},
            "scattermode": "group",
            "showlegend": True,
        }
        charts.append({"title": title, "traces": traces, "layout": layout})
    return charts


def curve_chart(curve: pl.DataFrame) -> Chart:
    auc = curve["roc_auc"]
    above, below = (curve["roc_auc_high"] - auc).to_list(), (auc - curve["roc_auc_low"]).to_list()
    trace = {"x": curve["labels"].to_list(), "y": auc.to_list()}
    return {
        "title": "weave's ROC AUC by number of labels",
        "traces": [trace | {"error_y": {"array": above, "arrayminus": below, "thickness": 1}}],
        "layout": {"xaxis": {"type": "category"}},
    }


def group_charts(metrics: pl.DataFrame) -> list[Chart]:
    thinned = metrics.filter(pl.col("edges_removed").max().over("labelled_share") > 0).sort(
        "edges_removed"
    )
    charts = []
    for axis, table in (
        ("labelled_share", metrics.filter(edges_removed=0)),
        ("edges_removed", thinned),
    ):
        for figure, title in (("micro_f1", "Micro-F1"), ("macro_f1", "Macro-F1"))[
            : 2 * bool(len(table))
        ]:
            traces = [
                {
                    "name": method,
                    "x": rows[axis].to_list(),
                    "y": rows[figure].to_list(),
                    "error_y": _spread(rows, figure),
                }
                for (method,), rows in table.group_by("method", maintain_order=True)
            ]
            layout = {"xaxis": {"tickformat": ".0%"}, "showlegend": True}
            charts.append(
                {
                    "title": f"{title} by {axis.replace('_', ' ')}",
                    "traces": traces,
                    "layout": layout,
                }
            )
    return charts


def _spread(rows: pl.DataFrame, figure: str) -> dict[str, Any]:
    return {"array": rows[f"{figure}_std"].fill_null(0).to_list(), "thickness": 1}


def _text(values: pl.Series) -> list[str]:
    """Escape labels, in which Plotly would read tags."""
    return [escape(value, quote=False) for value in values]
