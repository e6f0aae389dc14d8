"""Ranks a social network's accounts for human review, and says why."""

from .app.api import (
    communities,
    context,
    coordination,
    crawl,
    demo,
    evaluate,
    influence,
    label,
    rerun,
    run,
    score,
    train_starter,
)
from .app.result import Result
from .app.reviewing import review, reviewer
from .app.texts import score_texts
from .app.upkeep import check, export, forget, prune, serve
from .app.views import View
from .artifacts.outcomes import InputError, RiskweaveError

__all__ = [
    "InputError",
    "Result",
    "RiskweaveError",
    "View",
    "check",
    "communities",
    "context",
    "coordination",
    "crawl",
    "demo",
    "evaluate",
    "export",
    "forget",
    "influence",
    "label",
    "prune",
    "rerun",
    "review",
    "reviewer",
    "run",
    "score",
    "score_texts",
    "serve",
    "train_starter",
]
