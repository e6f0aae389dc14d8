"""What training learns, as plain arrays that outlive any version of the training library."""

from typing import Any

import numpy as np
import polars as pl

from .codec import artifact


@artifact("word-vectors")
class WordVectors:
    words: pl.Series
    vectors: np.ndarray


@artifact("scaler")
class Scaler:
    mean: np.ndarray
    deviation: np.ndarray


@artifact("perceptron")
class Perceptron:
    """Layer i is ``x @ weights[i].T + biases[i]``; `activation` follows all but the last."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    activation: str


@artifact("autoencoders")
class Autoencoders:
    scaler: Scaler
    safe: Perceptron
    risky: Perceptron


@artifact("forest")
class Forest:
    """The nodes of all trees end to end. A leaf has ``left == -1``; `risky` is its risky share."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    risky: np.ndarray


@artifact("sage-layer")
class SageLayer:
    own: np.ndarray
    neighbours: np.ndarray
    bias: np.ndarray


@artifact("sage-forest")
class SageForest:
    scaler: Scaler
    layers: list[SageLayer]
    forest: Forest


@artifact("embedding")
class Embedding:
    """Vectors for the users of one graph, which `graph` identifies."""

    graph: str
    values: Any


@artifact("neural-fusion")
class NeuralFusion:
    """`widths` gives the number of inputs that each view supplies, in order."""

    widths: dict[str, int]
    scaler: Scaler
    network: Perceptron


@artifact("judge", fusion="fitted")
class FusionModel:
    """A fitted fusion, and the risk from which it flags an account.

    For a flag, the account's log-odds are first lowered by `volume` times its log post count.
    """

    fitted: Any
    threshold: float
    volume: float = 0.0


@artifact("model", judge="fusion")
class Model:
    """All that scoring needs: the settings, what was learned without labels, views and fusion."""

    settings: dict[str, Any]
    learned: dict[str, Any]
    views: dict[str, Any]
    fusion: FusionModel
    basis: str = ""
    """The sentence on what its scores rest on, and how good they are known to be."""


@artifact("pooling")
class Pooling:
    """The weights of a post's log length, of a constant, and of its author's log post count."""

    length: float
    bias: float
    volume: float


@artifact("term-model")
class TermModel:
    """A weight and an idf for each of `hashes`. Any other hash has no weight and `unseen_idf`."""

    hashes: np.ndarray
    weights: np.ndarray
    idf: np.ndarray
    unseen_idf: float
    pooling: Pooling
    starter: np.ndarray | None = None
    """The weights of the starter model's log-odds, if the model builds on them."""


@artifact("meaning-model")
class VectorModel:
    scaler: Scaler
    weights: np.ndarray
    pooling: Pooling


@artifact("linear")
class Linear:
    scaler: Scaler
    weights: np.ndarray
    bias: float


@artifact("boosted")
class Boosted:
    """Trees in LightGBM's text format, whose sum is added to the linear model's log-odds."""

    linear: Linear
    trees: str


@artifact("additive-fusion")
class AdditiveFusion:
    """Row ``s`` of `weights` serves users who have the views whose bits are set in ``s``.

    It holds a weight for each view's log-odds less its centre, then the intercept.
    """

    views: list[str]
    centres: np.ndarray
    weights: np.ndarray
