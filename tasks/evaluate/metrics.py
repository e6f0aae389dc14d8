"""How good scores are, against labels that the model did not see."""

import numpy as np
import polars as pl

from ...artifacts.data import Folds
from ...artifacts.outcomes import InputError
from ..caching import cached_task

_CALIBRATION_BINS = 10
KEYS = ["method", "configuration", "setting"]


def measure_ranking(risk: np.ndarray, folds: Folds) -> dict[str, float]:
    """The mean over folds of each figure of `ranking_metrics`."""
    rows = (folds.fold == fold for fold in range(folds.count))
    figures = [ranking_metrics(folds.label[r], risk[r]) for r in rows]
    return {name: float(np.mean([f[name] for f in figures])) for name in figures[0]}


@cached_task
def measure_folds(predictions: pl.DataFrame, k: int) -> pl.DataFrame:
    """Compute every metric, in a row for each configuration and fold."""
    rows = []
    for key, fold in predictions.group_by(*KEYS, "fold", maintain_order=True):
        y, flagged = ((fold[name] == "risky").to_numpy() for name in ("label", "predicted"))
        risk, borderline = fold["risk"].to_numpy(), fold["borderline"].to_numpy()
        if y.all() or not y.any():
            raise InputError(
                "the test users all have one label, so nothing can be measured on them"
            )
        rows.append(
            dict(zip([*KEYS, "fold"], key, strict=True))
            | ranking_metrics(y, risk)
            | {
                "precision_at_k": precision_at(y, risk, k),
                "calibration_error": calibration_error(y, risk),
            }
            | class_metrics(y, flagged)
            | {
                "borderline_accuracy": (flagged == y)[borderline].mean()
                if borderline.any()
                else None
            }
        )
    return pl.DataFrame(rows, infer_schema_length=None).cast({"borderline_accuracy": pl.Float64})


@cached_task
def summarise_folds(by_fold: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Each figure's mean over folds, and its standard deviation under the suffix ``_std``."""
    figures = [pl.col(name) for name in by_fold.columns if name not in (*keys, "fold")]
    summary = (e for f in figures for e in (f.mean(), f.std().name.suffix("_std")))
    return by_fold.group_by(keys, maintain_order=True).agg(pl.len().alias("folds"), *summary)


def ranking_metrics(y: np.ndarray, risk: np.ndarray) -> dict[str, float]:
    """ROC AUC and average precision, with tied users counted together."""
    risky, users = count_by_risk(y, risk)
    safe, above = users - risky, risky.cumsum()
    return {
        "roc_auc": float(safe @ (above - risky / 2) / (risky.sum() * safe.sum())),
        "average_precision": float(risky @ (above / users.cumsum()) / risky.sum()),
        "risky_share": float(y.mean()),
    }


def count_by_risk(y: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The risky users and all users at each distinct risk, from the highest down."""
    level = np.unique(risk, return_inverse=True)[1]
    return np.bincount(level, y)[::-1], np.bincount(level)[::-1]


def precision_at(y: np.ndarray, risk: np.ndarray, k: int) -> float:
    """Precision among the k highest risks. Users tied at the cut share the places left."""
    k = min(k, len(y))
    last = np.sort(risk)[-k]
    return float((y[risk > last].sum() + y[risk == last].mean() * (k - (risk > last).sum())) / k)


def calibration_error(y: np.ndarray, risk: np.ndarray) -> float:
    """The mean gap between risk and risky share, over ten bins of equal width."""
    bins = np.minimum((risk * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, risk - y)).sum() / len(y))


def class_metrics(y: np.ndarray, flagged: np.ndarray) -> dict[str, float]:
    """Precision, recall, F1 and accuracy, for each class and averaged.

    A class's accuracy is its recall, and every micro average equals the overall accuracy.
    """
    accuracy = float((y == flagged).mean())
    figures = {"accuracy": accuracy}
    for name, true, said in (("risky", y, flagged), ("safe", ~y, ~flagged)):
        hits = (true & said).sum()
        figures[f"precision_{name}"] = hits / max(said.sum(), 1)
        figures[f"recall_{name}"] = figures[f"accuracy_{name}"] = hits / true.sum()
        figures[f"f1_{name}"] = 2 * hits / (true.sum() + said.sum())
    for figure in ("precision", "recall", "f1", "accuracy"):
        figures[f"{figure}_macro"] = (figures[f"{figure}_risky"] + figures[f"{figure}_safe"]) / 2
        figures[f"{figure}_micro"] = accuracy
    return figures
