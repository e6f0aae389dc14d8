"""Model-written examples, expanded from the patterns in ``assets/examples.txt``."""

from pathlib import Path

import numpy as np
import polars as pl

from ...text.patterns import expand_patterns
from ..model import CATEGORIES

_PATTERNS = Path(__file__).parent / "assets" / "examples.txt"
_DRAWS = 60


def written_examples(rng: np.random.Generator) -> pl.DataFrame:
    """The examples, with the columns of a corpus."""
    texts = expand_patterns(_PATTERNS, _DRAWS, rng)
    rows = [(text, kind) for kind, own in texts.items() for text in own]
    kind = pl.col("kind")
    labels = {name: kind == name for name in CATEGORIES}
    labels["harassment"] = kind.is_in(["harassment", "threat"])
    return pl.DataFrame(rows, schema=["text", "kind"], orient="row").select(
        "text", language=pl.lit("en"), harmful=~kind.is_in(["harmless", "spam"]), **labels
    )
