"""The configurations that an evaluation compares: methods x grid, then the baselines."""

from itertools import product
from math import prod
from typing import Any

from ..artifacts.outcomes import InputError
from ..tasks.fusion.methods import BASELINES, DETECTORS, QUICK_BASELINES
from .jobs.overrides import change_settings
from .settings import Settings

MOST_CONFIGURATIONS = 500
_ABLATIONS = ["C", "R", "S", "CR", "CS", "RS", "CRS"]


def list_configurations(settings: Settings) -> list[tuple[str, Settings]]:
    """Each configuration's name and settings."""
    params = settings.evaluation
    methods = list(dict.fromkeys(params.methods or DETECTORS))
    grid = params.grid | ({"aspects": _ABLATIONS} if params.ablate else {})
    if prod(map(len, grid.values())) * len(methods) > MOST_CONFIGURATIONS:
        raise InputError(f"the grid has more than {MOST_CONFIGURATIONS} configurations")
    axes = [[_assign(key, value) for value in values] for key, values in grid.items()]
    points = [{k: v for part in point for k, v in part.items()} for point in product(*axes)]

    configurations = []
    for method, point in product(methods, points):
        configuration = change_settings(settings, {"method": method}, point)
        # Ablating an aspect that the method never had would repeat another row.
        if {view.aspect for view in configuration.chosen_views().values()} == set(
            configuration.aspects
        ) or not params.ablate:
            configurations.append((" ".join(f"{k}={v}" for k, v in point.items()), configuration))
    wanted = params.baselines or ("quick" if params.methods else "all")
    plain = {"views": [], "more_views": [], "aspects": "CRS"}
    baselines = {"all": BASELINES, "quick": QUICK_BASELINES, "none": []}[wanted]
    for method in dict.fromkeys([*settings.more_views, *baselines]):
        if method not in methods:
            configurations.append(("", change_settings(settings, {"method": method}, plain)))
    return configurations


def _assign(key: str, value: Any) -> dict[str, Any]:
    """``a+b`` takes a pair of values, so that settings can vary together."""
    keys = key.split("+")
    if {k.partition(".")[0] for k in keys} & {"method", "evaluation"}:
        raise InputError(f"a grid cannot vary {key}: repeat --method, or evaluate again")
    if len(keys) > 1 and (not isinstance(value, list) or len(value) != len(keys)):
        raise InputError(f"the grid over {key} needs {len(keys)} values at each point, not {value}")
    return dict(zip(keys, value if len(keys) > 1 else [value], strict=True))
