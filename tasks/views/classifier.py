"""What a view's model must implement in order to be cross-fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, overload

import numpy as np

from ..caching.decorator import Arg
from ..caching.futures import Gathered


class Classifier:
    """A subclass is constructed from inputs that hold no label, and is then fitted many times."""

    width: ClassVar[int] = 1
    """The columns of output: the score, then the inputs of a paper's fusion."""
    keeps_fold_models: ClassVar[bool] = False
    """Whether each fold's model is kept, for later tasks."""
    scores_everyone: ClassVar[bool] = False
    """Whether the models score every user whose label they did not see, for later tasks."""
    reads_other_labels: bool = True
    """Whether `fit` reads labels outside its `rows`. If not, large folds share their models."""
    local: ClassVar[bool] = False
    """Whether it must run in the flow's own process."""
    present: np.ndarray
    """For each user, whether they have what this classifier reads."""

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Any:
        """Return a model of the users in `rows`. `labels` has one per user, or UNKNOWN."""
        raise NotImplementedError

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray:
        """Return a score from 0 to 1 for each of `rows`, or `width` outputs for each."""
        raise NotImplementedError

    @staticmethod
    def export(model: Any) -> Any:
        """The model as arrays, plain values and artifacts, if `fit` returns anything else."""
        return model

    @staticmethod
    def restore(exported: Any) -> Any:
        return exported


@dataclass(frozen=True)
class Unfitted:
    """A classifier's class, and the values or futures that it will be constructed from."""

    kind: type[Classifier]
    arguments: Any


# fmt: off
@overload
def unfitted[A](kind: Callable[[A], Classifier], a: Arg[A], /) -> Unfitted: ...
@overload
def unfitted[A, B](kind: Callable[[A, B], Classifier], a: Arg[A], b: Arg[B], /) -> Unfitted: ...
@overload
def unfitted[A, B, C](kind: Callable[[A, B, C], Classifier], a: Arg[A], b: Arg[B], c: Arg[C], /) -> Unfitted: ...  # noqa: E501
@overload
def unfitted[A, B, C, D](kind: Callable[[A, B, C, D], Classifier], a: Arg[A], b: Arg[B], c: Arg[C], d: Arg[D], /) -> Unfitted: ...  # noqa: E501
# fmt: on
def unfitted(kind: Any, /, *arguments: Any) -> Unfitted:
    """Like ``kind(*arguments)``, except that an argument may be a future."""
    return Unfitted(kind, [a.futures if isinstance(a, Gathered) else a for a in arguments])
