"""A view of the user's own, for `run` and `evaluate`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..artifacts.outcomes import InputError


@dataclass(frozen=True)
class View:
    """A scikit-learn classifier that is cross-fitted, fused and evaluated like any other view."""

    name: str
    """Lower-case letters, digits and underscores. The scores get a column `score_NAME`."""
    estimator: Any
    """An unfitted classifier or pipeline with `predict_proba` or `decision_function`."""
    reads: Literal["text", "vectors", "features", "profile", "network"] = "text"
    """What it is given for each user: all their posts as one text, or a row of numbers."""
    description: str = ""
    """What reports call it."""


def view_settings(views: Sequence[str | View] | str | View) -> dict[str, Any]:
    """The settings that add `views` to a method."""
    from ..tasks.views.estimator import register_estimator

    listed = [views] if isinstance(views, str | View) else list(views)
    names = [view.name if isinstance(view, View) else view for view in listed]
    for name in names:
        if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise InputError(f"{name!r} is no view: give View('lower_case_name', estimator)")
        if names.count(name) > 1:
            raise InputError(f"two views are called {name}")
    estimators = {
        view.name: {
            "key": register_estimator(view.estimator),
            "reads": view.reads,
            "description": view.description or view.name,
        }
        for view in listed
        if isinstance(view, View)
    }
    return {"more_views": names, "estimators": estimators}
