"""A job's results, as the objects that Python programs work with."""

import json
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..artifacts.outcomes import InputError
from .summary import format_html, summarise

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from gensim.models import KeyedVectors


@dataclass(frozen=True)
class Result:
    """The output folder of a job."""

    out: Path
    """The folder."""
    data: Any = field(default=None, repr=False, compare=False)
    """The dataset, where it was in memory or has moved since the job."""

    @property
    def manifest(self) -> dict[str, Any]:
        """run.json: the parameters, each stage's state and time, and the notes."""
        return json.loads((self.out / "run.json").read_bytes())

    @property
    def summary(self) -> dict[str, Any]:
        """What the command prints with ``--json``."""
        return summarise(self.out, self.manifest)

    @property
    def scores(self) -> pd.DataFrame:
        """A row per user, riskiest first."""
        return self.table("scores")

    @property
    def metrics(self) -> pd.DataFrame:
        """An evaluation's metrics, with a row per method and configuration."""
        import pandas as pd

        return pd.read_csv(self.out / "metrics.csv", converters={"configuration": str})

    @property
    def model(self) -> Path:
        """The saved model's folder, to give to `score`."""
        return self.out / "model"

    @property
    def report(self) -> Path:
        """The page to open in a browser."""
        return self.out / "report.html"

    def table(self, name: str) -> pd.DataFrame:
        """Any Parquet file in the folder, such as evidence, communities or influencers."""
        import pandas as pd

        return pd.read_parquet(self.out / f"{name}.parquet")

    def graph(self) -> nx.DiGraph:
        """The network, with each user's risk, community, reach and rank as node attributes."""
        from ..artifacts.files import absolute
        from ..flows.export import read_network
        from ..tasks.ingest.frames import as_path
        from ..tasks.ingest.networkx_graphs import build_graph, find_graph

        with nullcontext() if self.data is None else as_path(self.data) as path:
            network = read_network(self.out, path and str(absolute(path)))
        return build_graph(*network, like=find_graph(self.data) or ())

    def word_vectors(self) -> KeyedVectors:
        """The saved model's word vectors, by stem, for gensim."""
        from ..artifacts.model_folder import find_model, read_model
        from ..tasks.text.keyed_vectors import to_keyed_vectors

        if (words := read_model(find_model(self.model)).learned.get("word2vec")) is None:
            raise InputError("this model has no word vectors: it was not trained on labelled text")
        return to_keyed_vectors(words.words.to_list(), words.vectors)

    def _repr_html_(self) -> str:
        return format_html(self.summary)
