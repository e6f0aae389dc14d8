"""The detectors' stages beside their peers.

A contest gives the sides, ours first, and a function that describes a side's result.
"""

import os
import tempfile
from functools import cache, partial

import numpy as np

from riskweave.tasks.numerics.perceptron import TrainingParams
from riskweave.tasks.numerics.scaling import fit_scaler, scale
from riskweave.tasks.spatial.graph import SpatialParams, build_spatial_graph
from riskweave.tasks.spatial.places import EARTH_RADIUS_KM, locate_users
from riskweave.tasks.text.stems import TextParams, stem_tokens
from riskweave.tasks.text.tokenise import tokenise_posts
from riskweave.tasks.text.user_vectors import sum_word_vectors
from riskweave.tasks.text.word2vec import Word2VecParams, train_word2vec
from riskweave.tasks.topology.neighbourhoods import Neighbourhoods
from riskweave.tasks.topology.node2vec import Node2VecParams, embed_walks
from riskweave.tasks.views.autoencoders import AutoencoderClassifier
from riskweave.tasks.views.sage import SageParams, embed_users

CORES = os.cpu_count()
# PecanPy's typing library asks for names that NumPy 2 has dropped.
_OLD_NAMES = """bool8:bool_ object0:object_ int0:intp uint0:uintp void0:void bytes0:bytes_ str0:str_
string_:bytes_ unicode_:str_ float_:float64 complex_:complex128 longfloat:longdouble
singlecomplex:complex64 cfloat:complex128 longcomplex:clongdouble clongfloat:clongdouble"""


def preprocessing(data):
    from gensim.parsing.preprocessing import preprocess_string

    posts = data.tables["posts"]
    texts = posts["text"].to_list()
    sides = {
        "riskweave": lambda: len(stem_tokens(tokenise_posts(posts), TextParams()).ids),
        "gensim": lambda: sum(map(len, [preprocess_string(text) for text in texts])),
    }
    return sides, lambda stems: f"{stems:,} stems"


def user_vectors(data):
    from gensim.models import Word2Vec

    stems = data.stems
    first = stems.authors.is_first_distinct()
    texts = np.split(stems.words.to_numpy()[stems.ids], stems.offsets[:-1][first.to_numpy()][1:])
    texts = dict(zip(stems.authors.filter(first), map(list, texts), strict=True))

    def own():
        words = train_word2vec(stems, Word2VecParams(epochs=5), 0)
        return sum_word_vectors(stems, words, data.users).values

    def gensim():
        same = {"vector_size": 128, "window": 10, "min_count": 2, "sg": 1, "epochs": 5}
        words = Word2Vec(list(texts.values()), workers=CORES, **same).wv
        sums = (
            sum((words[w] for w in texts.get(u, []) if w in words), np.zeros(128))
            for u in data.users
        )
        return np.array(list(sums))

    return {"riskweave": own, "gensim": gensim}, data.auc_of_vectors


def node2vec(data):
    pairs = np.column_stack(data.graph.weights.nonzero())
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]

    def spread(users, vectors):
        placed = np.zeros((len(data.users), 128))
        placed[np.array(users, int)] = vectors
        return placed

    def fastnode2vec():
        from fastnode2vec import Graph, Node2Vec

        graph = Graph(pairs.tolist(), directed=False, weighted=False, verbose=False)
        model = Node2Vec(graph, dim=128, walk_length=10, window=5, p=1, q=4, workers=CORES)
        model.train(epochs=10, verbose=False)
        return spread(model.wv.index_to_key, model.wv.vectors)

    def pecanpy():
        for pair in _OLD_NAMES.split():
            old, new = pair.split(":")
            setattr(np, old, getattr(np, new))
        from pecanpy.pecanpy import SparseOTF

        graph = SparseOTF(p=1, q=4, workers=CORES)
        with tempfile.NamedTemporaryFile("w") as file:
            np.savetxt(file.name, pairs, "%d", "\t")
            graph.read_edg(file.name, weighted=False, directed=False)
        return spread(graph.nodes, graph.embed(128, num_walks=10, walk_length=9, window_size=5))

    sides = {
        name: partial(embed_walks, data.graph, 128, Node2VecParams(epochs=epochs), 0)
        for name, epochs in (("riskweave", 1), ("riskweave, two epochs", 2))
    }
    return sides | {"fastnode2vec": fastnode2vec, "PecanPy": pecanpy}, data.auc_of_vectors


def _content(data):
    words = train_word2vec(data.stems, Word2VecParams(epochs=5), 0)
    return sum_word_vectors(data.stems, words, data.users)


def autoencoders(data):
    import torch
    from torch import nn

    content = _content(data)
    train, test = data.split(content.present)

    def own():
        view = AutoencoderClassifier(content, TrainingParams())
        return view.predict(view.fit(train, data.labels, np.random.default_rng(0)), test)[:, 0]

    def plain():
        torch.manual_seed(0)
        x, errors = torch.tensor(scale(fit_scaler(content.values[train]), content.values)), []
        for label in (0, 1):
            layers = [nn.Linear(128, 64), nn.Linear(64, 32), nn.Linear(32, 64)]
            network = nn.Sequential(
                *(part for layer in layers for part in (layer, nn.Sigmoid())), nn.Linear(64, 128)
            )
            optimiser, own = (
                torch.optim.Adam(network.parameters(), 1e-4),
                x[train[data.labels[train] == label]],
            )
            for _ in range(500):
                for batch in own[torch.randperm(len(own))].split(32):
                    optimiser.zero_grad()
                    nn.functional.mse_loss(network(batch), batch).backward()
                    optimiser.step()
            errors.append((network(x[test]) - x[test]).square().mean(1).detach().numpy())
        return errors[0] / sum(errors)

    return {"riskweave": own, "plain torch": plain}, lambda scores: data.auc(test, scores)


def graphsage(data):
    import torch
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.metrics import roc_auc_score
    from torch_geometric.nn import SAGEConv

    from riskweave.tasks.topology.sage_training import train_sage

    content, near = _content(data), Neighbourhoods(data.graph)

    @cache
    def draw(seed):
        train, test = data.split(near.present, seed)
        return (
            train,
            test,
            scale(fit_scaler(content.values[train]), content.values),
            data.labels[train],
        )

    def own(seed):
        train, _, x, y = draw(seed)
        mean = near.mean(x)
        rng = np.random.default_rng(seed)
        layers = train_sage(x, mean, near, train, y, rng, **vars(SageParams()))
        return embed_users(layers, x, mean, near, np.arange(len(x)))

    def plain(seed):
        train, _, x, y = draw(seed)
        torch.manual_seed(seed)
        inputs, edges = torch.tensor(x), torch.tensor(np.array(data.graph.weights.nonzero())).long()
        first, second, head = network = torch.nn.ModuleList(
            [SAGEConv(128, 128), SAGEConv(128, 128), torch.nn.Linear(128, 2)]
        )
        optimiser, balance = (
            torch.optim.Adam(network.parameters(), 0.01),
            torch.tensor(len(y) / 2 / np.bincount(y)).float(),
        )
        for _ in range(25):
            optimiser.zero_grad()
            hidden = second(first(inputs, edges).relu(), edges).relu()
            torch.nn.functional.cross_entropy(
                head(hidden[train]), torch.tensor(y), balance
            ).backward()
            optimiser.step()
        return second(first(inputs, edges).relu(), edges).relu().detach().numpy()

    def auc(side, seed):
        (train, test, _, y), embedding = draw(seed), side(seed)
        forest = RandomForestClassifier(max_depth=5, random_state=0, n_jobs=CORES)
        scores = forest.fit(embedding[train], y).predict_proba(embedding[test])[:, 1]
        return roc_auc_score(data.labels[test], scores)

    def timed(side):
        side(0)
        return side

    sides = {"riskweave": partial(timed, own), "plain torch-geometric": partial(timed, plain)}
    return sides, lambda side: f"AUC {np.mean([auc(side, seed) for seed in range(5)]):.3f}"


def spatial(data):
    """The graph, and each user's weighted mean of 128 numbers over it."""
    if "interactions" in data.tables:
        places = locate_users(None, data.tables["interactions"], None, data.users)
        places = places[~np.isnan(places[:, 0])]
    else:
        places = np.random.default_rng(0).uniform([-50, -170], [60, 170], (len(data.users), 2))
    x = np.random.default_rng(0).random((len(places), 128), np.float32)

    def all_pairs():
        from sklearn.metrics.pairwise import haversine_distances

        distance, others = (
            EARTH_RADIUS_KM * haversine_distances(np.radians(places)),
            ~np.eye(len(x), dtype=bool),
        )
        z = (distance - distance[others].mean()) / distance[others].std()
        weights = np.where(others & (z < 0), z / z[others].min(), 0)
        return weights @ x / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)

    sides = {
        "riskweave": lambda: Neighbourhoods(build_spatial_graph(places, SpatialParams(), 0)).mean(x)
    }
    if len(places) > 10_000:
        return sides, lambda means: f"{len(means):,} places"
    return sides | {
        "all pairs": all_pairs
    }, lambda means: f"off by {np.abs(means - all_pairs()).max():.0e}"


CONTESTS = {
    "text preprocessing": (preprocessing, ["pheme", "100k"]),
    "Word2Vec and user vectors": (user_vectors, ["reddit_misogyny", "pheme"]),
    "Node2Vec": (node2vec, ["twitch_engb", "20k"]),
    "autoencoders": (autoencoders, ["stormfront", "reddit_misogyny"]),
    "GraphSAGE": (graphsage, ["reddit_misogyny", "pheme", "20k"]),
    "spatial view": (spatial, ["gowalla", "100k"]),
}
