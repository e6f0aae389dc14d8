"""From a dataset's tables to what the views read. None of these tasks reads a label."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Grams, Graph, Tokens, Vectors
from ...artifacts.files import check_exists
from ...artifacts.models import Model, WordVectors
from ...artifacts.outcomes import Skip
from ...artifacts.store import Store
from ..caching import Future, cached_task, current_run, gather
from ..coordination.pairs import find_unexplained_pairs
from ..coordination.rings import find_rings, share_rings
from ..coordination.times import check_times
from ..ingest.activity import (
    choose_profile,
    describe_accounts,
    describe_activity,
    join_profile,
)
from ..ingest.features import align_features, name_features
from ..spatial.graph import SpatialParams, build_spatial_graph
from ..spatial.places import locate_users
from ..starter.model import fingerprint_model
from ..starter.posts import check_starter, look_up_scores, predict_posts
from ..text.grams import hash_grams
from ..text.keyed_vectors import load_word_vectors
from ..text.stems import stem_tokens
from ..text.tokenise import check_words, tokenise_part, tokenise_posts
from ..text.user_vectors import sum_word_vectors
from ..text.word2vec import train_word2vec
from ..topology.channels import choose_channels, stack_kinds
from ..topology.position import find_positions
from ..topology.reduction import place_users, reduce_graph
from ..topology.social import build_social_graph, count_edges, weigh_ties
from ..topology.surroundings import describe_surroundings, mark_exact_overlap
from .parts import Parts


@cached_task
def load_learned(model: Model, name: str) -> Any:
    if name not in model.learned:
        raise Skip(f"the model was trained without {name}")
    return model.learned[name]


def model_source(name: str | None) -> Path | str | None:
    """A pretrained model's folder, whose files then count as a task's inputs, or else its name."""
    return Path(name) if name and Path(name).is_absolute() else name


@dataclass
class Inputs(Parts):
    """Each method submits its tasks when it is called, so nothing unused is computed.

    With a `model`, what would be learned from the data is taken from the model instead.
    The feature columns named in `label_copies` are left out.
    """

    model: Future[Model] | None = None
    learned: dict[str, Future[Any]] = field(default_factory=dict)
    label_copies: list[str] = field(default_factory=list)

    def learn[T](self, name: str, submit: Callable[[], Future[T]]) -> Future[T]:
        """Learn something from the data and keep it for the saved model, or load it from one."""
        if self.model:
            return load_learned.submit(self.model, name, name=f"load_{name}")
        self.learned[name] = submit()
        return self.learned[name]

    def tokens(self) -> Future[Tokens]:
        if self.is_large:
            return self.by_user(lambda part: part.tokens(), name="join_tokens")
        tokenise = tokenise_part if self.is_part else tokenise_posts
        return tokenise.submit(self.tables["posts"], heavy=self.is_part)

    def why_no_text(self) -> str:
        """The reason if no post has a word."""
        return check_words.submit(self.tables["posts"]).skipped()

    def stems(self) -> Future[Tokens]:
        if self.is_large:
            return self.by_user(lambda part: part.stems(), name="join_stems")
        return stem_tokens.submit(self.tokens(), self.settings.text, heavy=self.is_part)

    def post_grams(self) -> Future[Grams]:
        """Each post's hashed word and character n-grams."""
        return hash_grams.submit(self.tokens(), self.users(), heavy=self.is_part)

    def starter(self) -> tuple[Path | None, Future[str]]:
        """The starter model's folder, unless it is the shipped one, and its fingerprint."""
        params = self.settings.starter
        folder = Path(params.model) if params.model else None
        present = fingerprint_model(folder) if params.enabled else ""
        saved = (
            load_learned.submit(self.model, "starter", name="load_starter") if self.model else None
        )
        checked = check_starter.submit(params.enabled, present, saved)
        if not self.model:
            self.learned["starter"] = checked
        return folder, checked

    def post_scores(self) -> Future[pl.DataFrame]:
        """The starter model's scores, in a row for each post."""
        if self.whole and self.sample_weight:
            all_posts = self.whole.tables["posts"], self.whole.post_scores()
            return look_up_scores.submit(self.tables["posts"], *all_posts)
        how = self.settings.starter.harmless_below, isinstance(current_run().store, Store)
        return self.by_user(
            lambda p: predict_posts.submit(p.tables["posts"], *p.starter(), *how, heavy=True)
        )

    def word_vectors(self) -> Future[WordVectors]:
        if self.whole:
            return self.whole.word_vectors()
        params, seed = self.settings.word2vec, self.settings.seed

        def submit() -> Future[WordVectors]:
            if params.pretrained:
                path = check_exists(params.pretrained)
                return load_word_vectors.submit(path, self.stems(), self.settings.text)
            return train_word2vec.submit(
                self.stems(), params, seed, name="learn_word2vec", heavy=True
            )

        return self.learn("word2vec", submit)

    def user_vectors(self) -> Future[Vectors]:
        """The sum of the vectors of each user's words."""
        return self.by_user(
            lambda p: sum_word_vectors.submit(
                p.stems(), p.word_vectors(), p.users(), heavy=p.is_part
            )
        )

    def content(self) -> Future[Vectors]:
        """User vectors, or numeric features where there is no text."""
        textless = self.word_vectors().skipped() if self.model else self.why_no_text()
        return self.features() if textless else self.user_vectors()

    def features(self) -> Future[Vectors]:
        table = self.tables["features"]
        names = self.learn(
            "features",
            lambda: name_features.submit(table, self.label_copies, name="learn_features"),
        )
        return align_features.submit(table, names, self.users())

    def activity(self) -> Future[Vectors]:
        return self.by_user(
            lambda p: describe_activity.submit(p.tables["posts"], p.users(), heavy=p.is_part)
        )

    def profile(self) -> Future[Vectors]:
        """Each user's activity, account figures and features, side by side."""
        accounts = describe_accounts.submit(self.tables["users"], self.users())
        sides = gather(
            {"activity": self.activity(), "accounts": accounts, "features": self.features()}
        )
        chosen = self.learn("profile", lambda: choose_profile.submit(sides, name="learn_profile"))
        return join_profile.submit(sides, chosen, self.users())

    def directed(self) -> Future[sparse.csr_array]:
        """The edges as a weighted adjacency matrix."""
        return count_edges.submit(self.tables["edges"], self.users())

    def ties(self, weighted: bool = False) -> Future[sparse.csr_array]:
        """Two users are neighbours if an edge joins them either way."""
        return weigh_ties.submit(self.directed(), weighted)

    def social_graph(self) -> Future[Graph]:
        return build_social_graph.submit(self.ties())

    def edges_by_kind(self) -> Future[sparse.csr_array]:
        """The adjacency matrices of the commonest kinds of edge, one below the other."""
        edges, directed = self.tables["edges"], self.directed()
        kinds = self.learn(
            "channels", lambda: choose_channels.submit(edges, directed, name="learn_channels")
        )
        return stack_kinds.submit(edges, directed, kinds, self.users())

    def surroundings(self) -> Future[Vectors]:
        """Each user's profile, beside summaries of their neighbours' profiles."""
        whole = self.whole or self
        exact = whole.learn(
            "exact_overlap", lambda: mark_exact_overlap.submit(name="learn_exact_overlap")
        )
        given = whole.profile(), whole.ties(), whole.edges_by_kind(), exact, self.starts()
        return self.own_block(describe_surroundings.submit(*given))

    def positions(self) -> Future[Vectors]:
        """Where in this network each user sits."""
        ties = (self.whole or self).ties()
        return self.own_block(find_positions.submit(ties, self.settings.seed, self.starts()))

    def timed_tables(self) -> tuple[Future[pl.DataFrame], Future[Tokens], Future[pl.DataFrame]]:
        """What coordination reads. Posts that have no times need not be tokenised for it."""
        posts = self.tables["posts"]
        timed = check_times.submit(posts)
        return (
            posts,
            timed.skip() if timed.skipped() else self.tokens(),
            self.tables["interactions"],
        )

    def coordination(self) -> list[Future[pl.DataFrame]]:
        """The pairs that chance does not explain, their strengths, and the actions behind them."""
        params = self.settings.coordination.model_copy(update={"all_pairs": False})
        given = *self.timed_tables(), self.users(), params, self.settings.seed
        return find_unexplained_pairs.submit(*given).pieces(3)

    def rings(self) -> Future[pl.DataFrame]:
        return find_rings.submit(self.coordination()[1], self.users(), self.settings.seed)

    def ring_members(self) -> Future[sparse.csr_array]:
        return share_rings.submit(self.rings(), self.users())

    def places(self) -> Future[np.ndarray]:
        t = self.tables
        return locate_users.submit(t["posts"], t["interactions"], t["users"], self.users())

    def spatial_graph(self, params: SpatialParams | None = None) -> Future[Graph]:
        params = params or self.settings.spatial
        return build_spatial_graph.submit(self.places(), params, self.settings.seed)

    def embedding(self, name: str, graph: Future[Graph], method: str) -> Future[Vectors]:
        """A vector per user from their place in `graph`. A saved model keeps it under `name`."""
        params = self.settings.reduction.model_copy(update={"method": method})
        learned = self.learn(
            name,
            lambda: reduce_graph.submit(
                graph, self.users(), params, self.settings.seed, name=f"learn_{name}", heavy=True
            ),
        )
        return place_users.submit(learned, graph, self.users(), name=f"place_{name}")

    def social_walks(self) -> Future[Vectors]:
        return self.embedding("social_walks", self.social_graph(), "node2vec")
