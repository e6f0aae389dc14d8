"""HURI's six representations of the adjacency matrix (section 4.1), none of them n x n dense."""

import hashlib
import warnings
from typing import Literal

import numpy as np
import polars as pl
from pydantic import PositiveInt
from scipy import sparse

from ...artifacts.data import Graph, Vectors
from ...artifacts.models import Embedding
from ...artifacts.outcomes import InputError
from ...artifacts.params import Params
from ..caching import cached_task
from .neighbourhoods import Neighbourhoods
from .node2vec import Node2VecParams, embed_walks


class ReductionParams(Params):
    method: Literal["adjacency", "svd", "pca", "nmf", "autoencoder", "node2vec"] = "svd"
    """How the adjacency matrix is reduced."""
    size: PositiveInt = 128
    """Length of a user's representation: the paper's kt."""
    epochs: PositiveInt = 60
    """Passes of NMF or the autoencoder."""
    node2vec: Node2VecParams = Node2VecParams()
    """The random walks of Node2Vec."""


@cached_task
def reduce_graph(graph: Graph, users: pl.Series, params: ReductionParams, seed: int) -> Embedding:
    """Learn a vector for each user from the graph.

    Only Node2Vec suits a spatial graph: the others read `weights` as users x users.
    """
    if params.method == "node2vec":
        values = embed_walks(graph, params.size, params.node2vec, seed)
    elif params.method == "adjacency":
        values = graph.weights
    else:
        values = _factorise(graph.weights, params, seed).astype(np.float32)
    return Embedding(_identify(graph, users), values)


@cached_task
def place_users(embedding: Embedding, graph: Graph, users: pl.Series) -> Vectors:
    """Look the users up in an embedding.

    An embedding holds for its own graph only, even if another one has the same user ids.
    """
    if embedding.graph != _identify(graph, users):
        raise InputError(
            "this model is transductive: it cannot score unseen users or a changed network. "
            "Train an inductive one with --method weave or --method immense"
        )
    return Vectors(embedding.values, Neighbourhoods(graph).present)


def _identify(graph: Graph, users: pl.Series) -> str:
    parts = graph.group, graph.weights.indptr, graph.weights.indices
    digest = hashlib.sha256("\n".join(users).encode())
    for part in parts:
        digest.update(part.astype("<i8").tobytes())
    return digest.hexdigest()


def _factorise(adjacency: sparse.csr_array, params: ReductionParams, seed: int) -> np.ndarray:
    size = min(params.size, adjacency.shape[0] - 1)
    if params.method == "autoencoder":
        from .bottleneck import encode_rows

        return encode_rows(adjacency, size, params.epochs, seed)

    from sklearn.decomposition import NMF, PCA, TruncatedSVD

    model = {
        "svd": TruncatedSVD(size),
        "pca": PCA(size, svd_solver="arpack"),  # centres the sparse matrix implicitly
        "nmf": NMF(size, init="nndsvdar", solver="mu", max_iter=params.epochs),
    }[params.method]
    with warnings.catch_warnings(action="ignore"):  # NMF's passes are a budget, not a failure
        return model.set_params(random_state=seed).fit_transform(adjacency)
