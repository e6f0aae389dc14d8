"""What stages hand to each other. Per-user arrays follow the dataset's sorted user ids."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from .codec import artifact
from .models import FusionModel

UNKNOWN, SAFE, RISKY = -1, 0, 1

Scan = pl.DataFrame | pl.LazyFrame
"""A stage's parameter of this type gets a stored table unread, and reads only what it needs."""


@artifact("tokens")
class Tokens:
    """Post ``i`` by ``authors[i]`` is ``words[ids[offsets[i]:offsets[i + 1]]]``.

    Posts keep the order of the posts table: by author, then by time. Where `words` are stems,
    `spellings` has the commonest word for each.
    """

    words: pl.Series
    ids: np.ndarray
    offsets: np.ndarray
    authors: pl.Series
    retweet: np.ndarray
    spellings: pl.Series

    def uses(self) -> np.ndarray:
        """How often each word occurs. `np.bincount` would first widen every id to 64 bits."""
        uses = np.zeros(len(self.words), np.int64)
        np.add.at(uses, self.ids, 1)
        return uses


@artifact("vectors")
class Vectors:
    """One row of `values` per user, of which only those in `present` mean anything."""

    values: np.ndarray | sparse.csr_array
    present: np.ndarray

    @classmethod
    def with_gaps(cls, values: np.ndarray) -> Vectors:
        """NaN marks a missing value, and a user with any other is present."""
        return cls(values, np.isnan(values).sum(axis=1) < values.shape[1])


@artifact("graph")
class Graph:
    """Two different users u and v are joined with ``weights[group[u], group[v]]``.

    In a social graph everyone is their own group. In a spatial graph a group is a place, so a
    crowd at one place costs no more than one user. Group -1 has no edges.
    """

    group: np.ndarray
    weights: sparse.csr_array


@artifact("folds")
class Folds:
    """Each user's label and, if they have one, their fold (else -1).

    If labels are very many, the fusions of the other folds learn only from those `sampled`.
    """

    label: np.ndarray
    fold: np.ndarray
    borderline: np.ndarray
    sampled: np.ndarray | None = None

    def examples(self) -> np.ndarray:
        """Whether the fusions of the other folds learn from each user."""
        return self.fold >= 0 if self.sampled is None else (self.fold >= 0) & self.sampled

    def among(self, hidden: Sequence[int]) -> np.ndarray:
        """Whether each user is in one of the `hidden` folds."""
        return reduce(
            np.logical_or, (self.fold == k for k in hidden), np.zeros(len(self.fold), bool)
        )

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of safe and of risky users."""
        return int((self.label == SAFE).sum()), int((self.label == RISKY).sum())


@artifact("opinions", blind="nested_oof")
class ViewScores:
    """A view's outputs: a score from 0 to 1, then any inputs of a paper's fusion; NaN if missing.

    ``outputs[u]`` is out of fold: it comes from a model that did not see u's label.
    ``nested_oof[k, u]`` comes from one that saw neither u's label nor any in fold k; it may be
    missing unless u is in fold k or among the folds' `examples`. `model` saw every label, and
    ``fold_models[k]`` all but those of fold k.
    """

    model: Any
    outputs: np.ndarray
    nested_oof: np.ndarray | None = None
    fold_models: list[Any] | None = None


@artifact("verdicts", unplaced="lower_risk", without_location="lower_risk", judge="model")
class FusedScores:
    """Each user's risk, their risk without location and volume, and each view's log-odds."""

    risk: np.ndarray
    lower_risk: np.ndarray
    contributions: dict[str, np.ndarray]
    model: FusionModel


@artifact("grams")
class Grams:
    """Posts as hashed n-grams, in two factors: ``counts`` is posts x terms, ``spelling`` is
    terms x hashes. The terms are the words of the `Tokens`, then word pairs.
    """

    counts: sparse.csr_array
    spelling: sparse.csr_array
    author: np.ndarray
    length: np.ndarray
    users: int


@artifact("post-labels")
class PostLabels:
    """Each post's label or UNKNOWN. A post is `alone` if its author has no label."""

    label: np.ndarray
    alone: np.ndarray


@artifact("post-vectors")
class PostVectors:
    """A post's vector is its row of `values`, times `basis` if there is one."""

    values: np.ndarray | sparse.csr_array
    author: np.ndarray
    length: np.ndarray
    users: int
    basis: np.ndarray | None = None

    def take(self, posts: np.ndarray) -> np.ndarray:
        return self.values[posts] if self.basis is None else self.values[posts] @ self.basis


@artifact("cascades")
class Cascades:
    """``chance[v, u]`` is the probability that u passes a message to v, or with `threshold`
    (the linear threshold model) u's share of the pressure on v.
    """

    chance: sparse.csr_array
    threshold: bool

    @property
    def users(self) -> int:
        return self.chance.shape[0]


@artifact("seeds")
class Seeds:
    """Chosen users, best first, and for a search its best fitness in each generation."""

    users: np.ndarray
    curve: np.ndarray


@artifact("hypergraph")
class Hypergraph:
    """Vertices are the users, then `objects`. Row i of `arcs` describes the hyperarc that leads
    from the vertices in row i of `tails` to those in row i of `heads`.
    """

    objects: pl.Series
    arcs: pl.DataFrame
    tails: sparse.csr_array
    heads: sparse.csr_array


@artifact("communities")
class Communities:
    """`shares` is users x `names`: 1 for a sure member, a probability for an inferred one.

    `main` is each user's first community, or -1. `known` marks users whose groups were given.
    """

    names: pl.Series
    shares: sparse.csr_array
    main: np.ndarray
    known: np.ndarray
