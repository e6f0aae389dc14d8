"""Scoring a plain list of texts."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from .options import Location

if TYPE_CHECKING:
    import pandas as pd


def score_texts(texts: Iterable[str | None], model: Location | None = None) -> pd.DataFrame:
    """Score texts with the starter model, or with the one in the folder `model`.

    Returns a row for each text, in their order, with `risk`, `hate`, `harassment`, `threat` and
    `spam` from 0 to 1. A missing text scores 0.
    """
    from ..tasks.starter import scoring
    from ..tasks.starter.params import StarterParams

    folder = Path(model).expanduser() if model else None
    scores = scoring.score_texts(texts, folder, StarterParams().harmless_below)
    table = scores.select(scoring.COLUMNS).to_pandas()
    return table.set_axis(texts.index) if hasattr(texts, "iloc") else table  # type: ignore[attr-defined]
