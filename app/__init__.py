"""Ranks a social network's accounts for human review, and says why."""

from riskweave.api import (
    communities,
    context,
    crawl,
    demo,
    evaluate,
    influence,
    label,
    rerun,
    run,
    score,
)
from riskweave.artifacts.outcomes import InputError, RiskweaveError
from riskweave.result import Result
from riskweave.upkeep import check, export, forget, prune, serve

__all__ = [
    "InputError",
    "Result",
    "RiskweaveError",
    "check",
    "communities",
    "context",
    "crawl",
    "demo",
    "evaluate",
    "export",
    "forget",
    "influence",
    "label",
    "prune",
    "rerun",
    "run",
    "score",
    "serve",
]
