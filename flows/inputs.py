"""From a dataset's tables to what the views read. None of these stages reads a label."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from riskweave.flows.engine.stages import Pending, fetch, skipped, stage
from riskweave.flows.ingest import ingest
from riskweave.flows.parts import Dataset
from riskweave.flows.settings import Settings
from riskweave.tasks.detect.bundle import take_part
from riskweave.tasks.detect.peers import share_threads
from riskweave.tasks.evaluate.embedding_baselines import train_doc2vec
from riskweave.tasks.evaluate.text_baselines import count_ngrams
from riskweave.tasks.ingest.activity import (
    choose_profile,
    describe_accounts,
    describe_activity,
    join_profile,
)
from riskweave.tasks.ingest.features import align_features, name_features
from riskweave.tasks.spatial.graph import SpatialParams, build_spatial_graph
from riskweave.tasks.spatial.places import locate_users
from riskweave.tasks.text.encoder import encode_posts
from riskweave.tasks.text.grams import hash_grams, hash_objects, join_posts
from riskweave.tasks.text.stems import stem_tokens
from riskweave.tasks.text.tokenise import join_tokens, tokenise_part, tokenise_posts
from riskweave.tasks.text.user_vectors import sum_post_vectors, sum_word_vectors
from riskweave.tasks.text.word2vec import train_word2vec
from riskweave.tasks.topology.channels import choose_channels, split_channels
from riskweave.tasks.topology.position import add_position
from riskweave.tasks.topology.reduction import place_users, reduce_graph
from riskweave.tasks.topology.social import build_social_graph, count_edges
from riskweave.tasks.topology.surroundings import describe_surroundings, mark_exact_overlap


def open_dataset(
    dataset: str, settings: Settings, labels: bool = True, model: Pending | None = None
) -> "Inputs":
    return Inputs(ingest(dataset, settings, labels), settings, model=model, dataset=dataset)


@dataclass
class Inputs(Dataset):
    """Each method wires a stage when a view asks for it, so nothing unused is computed.

    With a `model`, what would be learned from the data is taken from the model instead.
    The feature columns named in `label_copies` are left out.
    """

    model: Pending | None = None
    learned: dict[str, Pending] = field(default_factory=dict)
    label_copies: list[str] = field(default_factory=list)

    def learn(
        self, name: str, function: Callable[..., Any], *arguments: Any, heavy: bool = False
    ) -> Pending:
        if self.model:
            return stage(take_part, self.model, "learned", name, name=f"load_{name}")
        self.learned[name] = stage(function, *arguments, name=f"learn_{name}", heavy=heavy)
        return self.learned[name]

    def tokens(self) -> Pending:
        if self.parts:
            return stage(join_tokens, [part.tokens() for part in self.parts])
        return self.stage(tokenise_part if self.whole else tokenise_posts, self.tables["posts"])

    def wordless(self) -> str:
        """Why there are no tokens, if there are none. A large dataset's first part mostly tells."""
        for part in self.parts:
            if reason := skipped(part.tokens()):
                return reason
            if len(fetch(part.tokens()).words):
                return ""
        return skipped(self.tokens())

    def features(self) -> Pending:
        names = self.learn("features", name_features, self.tables["features"], self.label_copies)
        return stage(align_features, self.tables["features"], names, self.users())

    def stems(self) -> Pending:
        if self.parts:
            return stage(join_tokens, [part.stems() for part in self.parts], name="join_stems")
        return self.stage(stem_tokens, self.tokens(), self.settings.text)

    def word_vectors(self) -> Pending:
        if self.whole:
            return self.whole.word_vectors()
        stems = None if self.model else self.stems()
        params, seed = self.settings.word2vec, self.settings.seed
        return self.learn("word2vec", train_word2vec, stems, params, seed, heavy=True)

    def user_vectors(self) -> Pending:
        return self.by_user(sum_word_vectors, lambda p: [p.stems(), p.word_vectors(), p.users()])

    def content(self) -> Pending:
        """User vectors, or numeric features where there is no text."""
        textless = skipped(self.word_vectors()) if self.model else self.wordless()
        return self.features() if textless else self.user_vectors()

    def doc2vec(self) -> Pending:
        size, seed = self.settings.word2vec.size, self.settings.seed
        return stage(train_doc2vec, self.stems(), self.users(), size, seed, heavy=True)

    def ngram_counts(self) -> Pending:
        return stage(count_ngrams, self.tables["posts"], self.users(), heavy=True)

    def directed(self) -> Pending:
        return stage(count_edges, self.tables["edges"], self.users())

    def social_graph(self) -> Pending:
        return stage(build_social_graph, self.directed())

    def places(self) -> Pending:
        t = self.tables
        return stage(locate_users, t["posts"], t["interactions"], t["users"], self.users())

    def spatial_graph(self, params: SpatialParams | None = None) -> Pending:
        return stage(
            build_spatial_graph, self.places(), params or self.settings.spatial, self.settings.seed
        )

    def reduction(self) -> Pending:
        return self._embed("reduction", self.social_graph(), self.settings.reduction.method)

    def social_walks(self) -> Pending:
        return self._embed("social_walks", self.social_graph(), "node2vec")

    def spatial_walks(self) -> Pending:
        return self._embed("spatial_walks", self.spatial_graph(), "node2vec")

    def post_grams(self) -> Pending:
        return self.stage(hash_grams, self.tokens(), self.users())

    def user_grams(self) -> Pending:
        return self.stage(join_posts, self.post_grams(), self.stands_for)

    def post_vectors(self) -> Pending:
        return self.stage(sum_post_vectors, self.stems(), self.word_vectors(), self.users())

    def encoded_posts(self) -> Pending:
        params = self.settings.encoder
        source = self.model_source(params.model)
        return self.by_user(
            encode_posts, lambda p: [p.tables["posts"], p.users(), source, params], heavy=True
        )

    def model_source(self, name: str | None) -> Path | str | None:
        """A pretrained model's folder, whose files then count as inputs, or its name."""
        return Path(name) if name and Path(name).is_absolute() else name

    def objects(self) -> Pending:
        return stage(hash_objects, self.tables["interactions"], self.users())

    def activity(self) -> Pending:
        return self.by_user(describe_activity, lambda p: [p.tables["posts"], p.users()])

    def profile(self) -> Pending:
        accounts = stage(describe_accounts, self.tables["users"], self.users())
        sides = {"activity": self.activity(), "accounts": accounts, "features": self.features()}
        return stage(
            join_profile, sides, self.learn("profile", choose_profile, sides), self.users()
        )

    def channels(self) -> Pending:
        given = self.tables["edges"], self.directed()
        kinds = self.learn("channels", choose_channels, *given)
        return stage(split_channels, *given, kinds, self.users())

    def surroundings(self) -> Pending:
        exact = self.learn("exact_overlap", mark_exact_overlap)
        return stage(describe_surroundings, self.profile(), self.channels(), exact)

    def position(self) -> Pending:
        return stage(add_position, self.surroundings(), self.channels(), self.settings.seed)

    def threads(self) -> Pending:
        return stage(share_threads, self.tables["posts"], self.users())

    def nearest_places(self) -> Pending:
        return self.spatial_graph(self.settings.spatial.model_copy(update={"exact_places": 1}))

    def _embed(self, name: str, graph: Pending, method: str) -> Pending:
        params = self.settings.reduction.model_copy(update={"method": method})
        embedding = self.learn(
            name, reduce_graph, graph, self.users(), params, self.settings.seed, heavy=True
        )
        return stage(place_users, embedding, graph, self.users(), name=f"place_{name}")
