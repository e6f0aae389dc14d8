"""Every flow, by the name that the ledger records."""

from importlib import import_module
from pathlib import Path

from prefect import Flow

MODULES = {
    "run": "detect",
    "score": "detect",
    "evaluate": "evaluate",
    "label": "label",
    "communities": "communities",
    "influence": "influence",
    "context": "context",
    "coordination": "coordination",
    "crawl": "crawl",
    "train_starter": "train_starter",
    "retrain": "watch",
    "rescore": "watch",
    "recrawl": "watch",
}


def load_flow(name: str) -> Flow[..., Path]:
    """Import only this flow, since Prefect takes a while to describe each one's parameters."""
    return getattr(import_module(f".{MODULES[name]}", __package__), name)
