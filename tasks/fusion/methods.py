"""Methods as presets: some views, and a fusion."""

from dataclasses import dataclass

from .additive import Additive
from .base import Fusion
from .neural import HuriFusion, ImmenseFusion


@dataclass(frozen=True)
class Method:
    views: list[str]
    fusion: type[Fusion]
    inductive: bool
    """Whether it can score users of a network that it was not trained on."""
    description: str


_WEAVE = """starter posts words vectors meaning objects profile network position peers location
company rings"""
DETECTORS = {
    "weave": Method(
        _WEAVE.split(),
        Additive,
        inductive=True,
        description="The starter model and all our views, in a weighted sum of log-odds",
    ),
    "huri": Method(
        ["content", "topology"],
        HuriFusion,
        inductive=False,
        description="Autoencoders on word vectors and a tree on the graph, under a small network",
    ),
    "sairus": Method(
        ["content", "social_walks", "spatial_walks"],
        ImmenseFusion,
        inductive=False,
        description="Autoencoders, and forests on Node2Vec of the social and the spatial graph",
    ),
    "immense": Method(
        ["content", "social", "spatial"],
        ImmenseFusion,
        inductive=True,
        description="Autoencoders, and GraphSAGE on the social and the spatial graph",
    ),
}
QUICK_BASELINES = ["starter", "post_count", "tfidf", "xgbgraph", "gnetmine", "naive_bayes"]
BASELINES = QUICK_BASELINES + [
    f"{vectors}_{classifier}"
    for vectors in ("doc2vec", "doc2vec_node2vec")
    for classifier in ("svm", "forest", "mlp")
]
