"""The model card."""

import re
from typing import Any

import polars as pl

_COMMUNITIES, _FEWEST = 20, 10
BASELINES = {
    "starter": "the starter model alone",
    "post_count": "number of posts",
    "words": "TF-IDF and logistic regression",
    "profile": "boosted trees on the profile",
    "peers": "neighbours' labels",
}
_LIMITS = """## Limits

- A score orders accounts for a person to review. It is no finding, and no ground for action.
- The model repeats its labels, bias included, and cannot tell a quotation from a view.
- The figures are for this network. `riskweave score` leaves out the views that need its labels or
  its graph, and does worse than shown here. `riskweave evaluate --protocol inductive` measures it.
- Risks are calibrated to the labelled users. If they are no random sample, trust only the order.
- The file holds words from the posts. Guard it as you do the data.
"""


def as_markdown(text: str) -> str:
    """Escape users' text for Markdown, by writing every sign as an entity."""
    return re.sub(
        r"(?![.:;](?: |$)|(?<=\d)\.\d)[^\w ,±%]|_", lambda sign: f"&#{ord(sign[0])};", text
    )


def write_card(
    report: dict[str, Any],
    scores: pl.DataFrame,
    members: pl.DataFrame | None,
    facts: dict[str, Any],
) -> bytes:
    views = [c.removeprefix("score_") for c in scores.columns if c.startswith("score_")]
    threshold, known = report["thresholds"]["model"], scores["known_label"]
    parts = [
        "# Model card",
        as_markdown(facts["description"]),
        facts["basis"],
        "## Data",
        ", ".join(f"{n:,} {name}" for name, n in report["counts"].items())
        + f". Labels: {(known == 'risky').sum():,} risky, {(known == 'safe').sum():,} safe.",
        "## Method",
        f"`{facts['method']}`, with the views {', '.join(views)}, flags from a "
        f"risk of {threshold:.3f}. "
        f"`model.json` has every setting. The model file's SHA-256 is `{facts['model']}`.",
    ]
    if trust := report["trust"]:
        labelled = scores.drop_nulls("known_label").with_columns(
            flagged=pl.col("risk") >= threshold
        )
        parts += [*_list_figures(trust, facts["method"]), *_list_errors(labelled, members)]
    return "\n\n".join(filter(None, [*parts, _LIMITS])).encode()


def _list_figures(trust: dict[str, Any], method: str) -> list[str]:
    figures = [
        (
            BASELINES.get(name, f"**{method}**"),
            f"{f['roc_auc']:.3f}",
            f"{f['average_precision']:.3f}",
        )
        for name, f in trust["methods"].items()
    ]
    return [
        "## Held-out figures",
        f"Means over {trust['folds']} folds. Chance gives 0.500 and "
        f"{trust['held_out']['risky_share']:.3f}.",
        _table(("method", "ROC AUC", "average precision"), figures),
    ]


def _list_errors(labelled: pl.DataFrame, members: pl.DataFrame | None) -> list[str]:
    errors = [_errors("everyone", labelled)]
    if members is not None:
        groups = labelled.join(members.drop_nulls("community"), "user_id").partition_by("community")
        groups = sorted(
            (g for g in groups if len(g) >= _FEWEST), key=lambda g: (-len(g), g["community"][0])
        )
        errors += [_errors(as_markdown(g["community"][0]), g) for g in groups[:_COMMUNITIES]]
    return [
        "## Errors by community",
        f"Of labelled users' held-out scores, in the largest communities with {_FEWEST} or more.",
        _table(("community", "safe", "of them flagged", "risky", "of them missed"), errors),
    ]


def _errors(name: str, rows: pl.DataFrame) -> tuple[str, ...]:
    cells = [name]
    for label in ("safe", "risky"):
        wrong = rows.filter(known_label=label)["flagged"] != (label == "risky")
        cells += [f"{len(wrong):,}", f"{wrong.sum() / len(wrong):.1%}" if len(wrong) else "–"]
    return tuple(cells)


def _table(head: tuple[str, ...], rows: list[Any]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])
