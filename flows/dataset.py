"""A dataset as the flows see it: its tables, and all that can be computed from them."""

from dataclasses import dataclass, replace

from ..artifacts.models import Model
from ..artifacts.store import Store
from ..tasks.caching import Future, current_run
from ..tasks.inputs.inputs import Inputs
from .ingest import ingest
from .settings import Settings


@dataclass
class Dataset(Inputs):
    settings: Settings
    path: str = ""


def open_dataset(
    path: str, settings: Settings, labels: bool = True, model: Future[Model] | None = None
) -> Dataset:
    """Without `labels`, no label is read. With a `model`, nothing is learned from the data."""
    return Dataset(ingest(path, settings, labels), settings, model=model, path=path)


def as_series(data: Dataset) -> Dataset:
    """The dataset, to be worked on only where it has changed since this was last done."""
    return replace(data, series=data.path) if isinstance(current_run().store, Store) else data
