"""The sentences that say what scores rest on, and how good they are known to be."""

from pathlib import Path
from typing import Any

from ...artifacts.data import Folds
from ...artifacts.models import Model
from ..starter.model import describe_quality
from ..starter.params import StarterParams

_FEW_LABELS = 20


def describe_starter(params: StarterParams) -> str:
    return (
        "These scores rest on the starter model alone, which looks for hate, harassment, threats "
        f"and spam. No labels have measured it on this data. {_known_quality(params)}"
    ).strip()


def describe_basis(
    known: Folds, trust: dict[str, Any] | None, starter: StarterParams | None
) -> str:
    """`starter` is None if the model does not build on it, and `trust` if labels are too few."""
    safe, risky = known.sizes
    if starter and not safe + risky:
        return describe_starter(starter)
    source = f"{'the starter model and ' * bool(starter)}{risky:,} risky and {safe:,} safe labels"
    if not trust:
        quality = _known_quality(starter) if starter else ""
        return (
            f"These scores rest on {source}, too few of one kind to measure them. {quality}".strip()
        )
    low, high = trust["interval"]
    measured = (
        f"ROC AUC of {trust['held_out']['roc_auc']:.2f} (95% interval {low:.2f} to {high:.2f})"
    )
    if alone := trust["methods"].get("starter"):
        measured += f", against {alone['roc_auc']:.2f} for the starter model alone"
    sentences = [f"These scores rest on {source}.", f"On held-out accounts they have a {measured}."]
    if low <= 0.5:
        sentences.append(
            "So they have not been shown to be better than chance on your labels"
            + (
                ": label more accounts."
                if min(safe, risky) < _FEW_LABELS
                else ": do not rely on them."
            )
        )
    return " ".join(sentences)


def describe_saved_model(model: Model) -> str:
    earlier = (
        f"Its own run said: {model.basis}"
        if model.basis
        else "Its model card says how good it was."
    )
    return f"These scores come from a saved model, and were not measured on this data. {earlier}"


def add_caveat(text: str, notes: list[str]) -> str:
    """Add that the figures are against labels made by rule, if a note says so."""
    rules = [f"The {note}." for note in notes if note.startswith("labels were made by rule")]
    return " ".join([text, *rules[:1]])


def _known_quality(params: StarterParams) -> str:
    return describe_quality(Path(params.model) if params.model else None)
