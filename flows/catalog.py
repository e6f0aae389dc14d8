"""Every flow, by the name that the ledger records."""

from pathlib import Path

from prefect import Flow

from .communities import communities
from .context import context
from .coordination import coordination
from .crawl import crawl
from .detect import run, score
from .evaluate import evaluate
from .influence import influence
from .label import label
from .train_starter import train_starter
from .watch import recrawl, rescore, retrain

_COMMANDS: list[Flow[..., Path]] = [
    run,
    score,
    evaluate,
    label,
    communities,
    influence,
    context,
    coordination,
    crawl,
    train_starter,
]
FLOWS: dict[str, Flow[..., Path]] = {
    flow.fn.__name__: flow for flow in [*_COMMANDS, retrain, rescore, recrawl]
}
