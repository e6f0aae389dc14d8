"""A user's own view, around any scikit-learn classifier.

Settings name the estimator by a key, and the estimator itself stays in the process that was given
it. A fitted one is saved with skops, and only if all its types can be loaded without running code.
"""

import hashlib
import pickle
import uuid
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy.special import expit

from ...artifacts.data import Vectors
from ...artifacts.outcomes import InputError
from ...artifacts.params import Params
from ..caching import Future, cached_task
from ..inputs.inputs import Inputs
from .base import ClassifierView, View
from .classifier import Classifier, Unfitted, unfitted

# Beyond skops' own list. Each holds only numbers, and is only read when predicting.
_TRUSTED = [
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
]
_ESTIMATORS: dict[str, Any] = {}


class EstimatorParams(Params):
    key: str
    """Identifies the estimator."""
    reads: Literal["text", "vectors", "features", "profile", "network"]
    """What the estimator is given for each user."""
    description: str
    """The view's name in reports."""


def register_estimator(estimator: Any) -> str:
    """Keep a copy of the estimator for this process's runs, and return its key."""
    from sklearn.base import clone

    if not any(hasattr(estimator, name) for name in ("predict_proba", "decision_function")):
        raise InputError(
            f"a view needs a scikit-learn classifier with predict_proba or decision_function, "
            f"and {type(estimator).__name__} has neither"
        )
    unused = clone(estimator)
    # The user's own code may change unnoticed, so results that depend on it are never reused.
    known = EstimatorClassifier.export(unused) is not None
    key = hashlib.sha256(pickle.dumps(unused)).hexdigest() if known else uuid.uuid4().hex
    _ESTIMATORS[key] = unused
    return key


@cached_task
def join_texts(posts: pl.DataFrame, users: pl.Series) -> pl.Series:
    """Each user's posts as one text, a line for each, or null if they have none."""
    texts = posts.group_by("user_id").agg(pl.col("text").str.join("\n"))
    return users.to_frame("user_id").join(texts, "user_id", "left", maintain_order="left")["text"]


class EstimatorClassifier(Classifier):
    local = True

    def __init__(self, inputs: Vectors | pl.Series, key: str) -> None:
        self.key = key
        if isinstance(inputs, pl.Series):
            self.x, self.present = inputs.to_numpy(), inputs.is_not_null().to_numpy()
        else:
            self.x, self.present = inputs.values, inputs.present

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Any:
        from sklearn.base import clone
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline

        if self.key not in _ESTIMATORS:
            raise InputError("this run has a view that a script gave it: run that script again")
        estimator, seed = clone(_ESTIMATORS[self.key]), int(rng.integers(2**31))
        unseeded = (name for name, value in estimator.get_params().items() if value is None)
        estimator.set_params(**{name: seed for name in unseeded if name.endswith("random_state")})
        if self.x.dtype != object:
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            estimator = make_pipeline(imputer, estimator)
        return estimator.fit(self.x[rows], labels[rows])

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray:
        if hasattr(model, "predict_proba"):
            return model.predict_proba(self.x[rows])[:, 1]
        return expit(model.decision_function(self.x[rows]))

    @staticmethod
    def export(model: Any) -> np.ndarray | None:
        import skops.io

        try:
            saved = skops.io.dumps(model)
        except TypeError, ValueError, AttributeError:  # a type that skops cannot take apart
            return None
        safe = set(skops.io.get_untrusted_types(data=saved)) <= set(_TRUSTED)
        return np.frombuffer(saved, np.uint8) if safe else None

    @staticmethod
    def restore(exported: np.ndarray) -> Any:
        import skops.io

        try:
            return skops.io.loads(exported.tobytes(), trusted=_TRUSTED)
        except TypeError as error:
            raise InputError(f"the model holds an estimator that is unsafe: {error}") from error


_READERS: dict[str, Callable[[Inputs], Future[Vectors | pl.Series]]] = {
    "text": lambda data: join_texts.submit(data.tables["posts"], data.users()),
    "vectors": Inputs.user_vectors,
    "features": Inputs.features,
    "profile": Inputs.profile,
    "network": Inputs.surroundings,
}


def estimator_view(name: str, params: EstimatorParams) -> View:
    def build(data: Inputs) -> Unfitted:
        return unfitted(EstimatorClassifier, _READERS[params.reads](data), params.key)

    return ClassifierView(
        name, "R" if params.reads == "network" else "C", params.description, build=build
    )
