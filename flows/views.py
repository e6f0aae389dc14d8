"""Every view by name, with the inputs that it is built from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from riskweave.flows.engine.stages import optional, stage
from riskweave.flows.inputs import Inputs
from riskweave.flows.settings import Settings
from riskweave.tasks.detect.autoencoders import AutoencoderView
from riskweave.tasks.detect.boosting import BoostedView, PositionView
from riskweave.tasks.detect.forest import ForestView
from riskweave.tasks.detect.meaning import MeaningView
from riskweave.tasks.detect.peers import LocationView, PeerView
from riskweave.tasks.detect.sage import SageView
from riskweave.tasks.detect.terms import TermView
from riskweave.tasks.detect.view import View
from riskweave.tasks.evaluate.embedding_baselines import ClassifierView
from riskweave.tasks.evaluate.graph_baselines import PropagationView, TreesView, add_neighbour_means
from riskweave.tasks.evaluate.text_baselines import PostCountView, RelationalBayesView, TfidfView


@dataclass(frozen=True)
class Wired:
    """A view, the aspect (Content, Relations or Space) that it stands for, and its arguments.

    A view can judge part by part if it `reads` only each user's own posts, or only their row of
    its first argument.
    """

    aspect: str
    kind: type[View]
    arguments: Callable[[Inputs, Settings], list[Any]]
    reads: Literal["posts", "rows", "everyone"] = "everyone"


def _on_embeddings(classifier: str, walks: bool) -> Wired:
    def arguments(i: Inputs, s: Settings) -> list[Any]:
        return [[i.doc2vec(), i.social_walks()] if walks else [i.doc2vec()], classifier]

    return Wired("C", ClassifierView, arguments)


WEAVE_VIEWS = {
    "posts": Wired("C", TermView, lambda i, s: [i.post_grams(), s.terms, i.stands_for], "posts"),
    "words": Wired("C", TermView, lambda i, s: [i.user_grams(), s.words], "posts"),
    "vectors": Wired("C", MeaningView, lambda i, s: [i.post_vectors(), i.stands_for], "posts"),
    "meaning": Wired("C", MeaningView, lambda i, s: [i.encoded_posts()]),
    "objects": Wired("C", TermView, lambda i, s: [i.objects(), s.terms]),
    "profile": Wired("C", BoostedView, lambda i, s: [i.profile(), s.boosting], "rows"),
    "network": Wired("R", BoostedView, lambda i, s: [i.surroundings(), s.boosting], "rows"),
    "position": Wired("R", PositionView, lambda i, s: [i.position(), s.boosting], "rows"),
    "peers": Wired("R", PeerView, lambda i, s: [optional(i.channels()), optional(i.threads())]),
    "location": Wired("S", LocationView, lambda i, s: [i.nearest_places()]),
}
PAPER_VIEWS = {
    "content": Wired("C", AutoencoderView, lambda i, s: [i.content(), s.autoencoder], "rows"),
    "topology": Wired("R", ForestView, lambda i, s: [i.reduction(), s.tree], "rows"),
    "social": Wired("R", SageView, lambda i, s: [i.content(), i.social_graph(), s.sage, s.forest]),
    "spatial": Wired(
        "S", SageView, lambda i, s: [i.content(), i.spatial_graph(), s.sage, s.forest]
    ),
    "social_walks": Wired("R", ForestView, lambda i, s: [i.social_walks(), s.forest], "rows"),
    "spatial_walks": Wired("S", ForestView, lambda i, s: [i.spatial_walks(), s.forest], "rows"),
}
QUICK_BASELINES = {
    "post_count": Wired("C", PostCountView, lambda i, s: [i.activity()]),
    "tfidf": Wired("C", TfidfView, lambda i, s: [i.ngram_counts()]),
    "xgbgraph": Wired(
        "R", TreesView, lambda i, s: [stage(add_neighbour_means, i.profile(), i.channels())]
    ),
    "gnetmine": Wired("R", PropagationView, lambda i, s: [i.channels()]),
    "naive_bayes": Wired(
        "C", RelationalBayesView, lambda i, s: [i.ngram_counts(), optional(i.channels())]
    ),
}
BASELINES = QUICK_BASELINES | {
    f"doc2vec_{'node2vec_' * walks}{classifier}": _on_embeddings(classifier, walks)
    for walks in (False, True)
    for classifier in ("svm", "forest", "mlp")
}
VIEWS = WEAVE_VIEWS | PAPER_VIEWS | BASELINES

COMPANY, COMPANY_READS = "company", "words"
"""The one view that is derived from another: the mean of its scores over a user's neighbours."""


def is_portable(name: str) -> bool:
    return name == COMPANY or VIEWS[name].kind.portable
