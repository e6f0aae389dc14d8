"""A dataset as the flows see it: its tables, and all that can be computed from them."""

from dataclasses import dataclass

from ..artifacts.models import Model
from ..tasks.caching import Future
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
