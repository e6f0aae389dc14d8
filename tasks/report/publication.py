"""An evaluation's tables as LaTeX and its figures as SVG, for a paper."""

import re
from html import escape

import polars as pl

Rows = list[dict[str, str]]
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"±": r"$\pm$", "–": "--", "<": "$<$", ">": "$>$", "[": "{[}", "*": "{*}"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
_WIDTH, _INK = 560, "#2457a6"


def write_latex(tables: dict[str, Rows], caption: str) -> bytes:
    """Write tables for the package booktabs."""

    def text(cell: str) -> str:
        return re.sub(r"\s+", " ", cell).translate(str.maketrans(_LATEX))

    lines = []
    for title, rows in tables.items():
        head, *body = (
            " & ".join(map(text, r)) + r" \\" for r in [rows[0], *map(dict.values, rows)]
        )
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{text(f'{title}. {caption}')}}}"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\toprule", head]
        lines += [r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines).encode()


def draw_methods(metrics: pl.DataFrame) -> bytes:
    """Each method's best ROC AUC, with the standard deviation over folds."""
    ranked = metrics.sort("roc_auc", descending=True, maintain_order=True)
    rows = ranked.unique("method", keep="first", maintain_order=True)
    least, bottom = (
        _round_down(rows["roc_auc"] - rows["roc_auc_std"].fill_null(0)),
        20 + 22 * len(rows),
    )

    def x(auc: float) -> float:
        return 190 + 350 * (min(auc, 1) - least) / (1 - least)

    parts = [_label(365, bottom + 36, "ROC AUC")]
    for tick in _ticks(least):
        parts += [
            _line(x(tick), 10, x(tick), bottom, "#ddd"),
            _label(x(tick), bottom + 16, f"{tick:.1f}"),
        ]
    for at, (method, auc, deviation) in enumerate(rows["method", "roc_auc", "roc_auc_std"].rows()):
        y, spread = 26 + 22 * at, deviation or 0
        parts += [
            _label(180, y + 4, method, "end"),
            _line(x(auc - spread), y, x(auc + spread), y),
            _dot(x(auc), y),
        ]
    return _picture(parts, bottom + 46)


def draw_curve(curve: pl.DataFrame) -> bytes:
    """ROC AUC against the number of labels, with its 95% interval."""
    least, step = _round_down(curve["roc_auc_low"]), 480 / len(curve)

    def y(auc: float) -> float:
        return 270 - 255 * (auc - least) / (1 - least)

    parts = [
        _label(300, 310, "Labelled accounts"),
        f'<g transform="rotate(-90)">{_label(-142, 16, "ROC AUC")}</g>',
    ]
    for tick in _ticks(least):
        parts += [
            _line(60, y(tick), 540, y(tick), "#ddd"),
            _label(52, y(tick) + 4, f"{tick:.1f}", "end"),
        ]
    for at, row in enumerate(curve.to_dicts()):
        x = 60 + step * (at + 0.5)
        parts += [_line(x - step, y(curve["roc_auc"][at - 1]), x, y(row["roc_auc"]))] * bool(at)
        parts += [
            _line(x, y(row["roc_auc_low"]), x, y(row["roc_auc_high"])),
            _dot(x, y(row["roc_auc"])),
        ]
        parts.append(_label(x, 288, f"{row['labels']:,}"))
    return _picture(parts, 320)


def _round_down(values: pl.Series) -> float:
    return max(int(10 * min(0.5, *values)), 0) / 10


def _ticks(least: float) -> list[float]:
    return [tenth / 10 for tenth in range(round(10 * least), 11)]


def _line(x1: float, y1: float, x2: float, y2: float, colour: str = _INK) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{colour}"/>'


def _dot(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{_INK}"/>'


def _label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _picture(parts: list[str], height: int) -> bytes:
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([start, *parts, "</svg>"]).encode()
