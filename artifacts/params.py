"""The base of every stage's settings, and the names that settings had in earlier formats."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

RENAMED = {
    **{f"{group}.freedom": "C" for group in ("terms", "words")},
    **{f"{group}.leaning": "nb_weighting" for group in ("terms", "words")},
    **{
        f"{group}.rate": "learning_rate"
        for group in ("autoencoder", "boosting", "cnn", "fusion", "sage")
    },
}
"""Settings of format 1, with their present name within the same group."""


class Params(BaseModel):
    """Immutable, and strict about names so that a misspelt setting cannot pass unnoticed."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def upgrade_settings(stored: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Stored settings, nested or dotted, under their present names."""
    upgraded = {}
    for key, value in stored.items():
        if isinstance(value, Mapping):
            value = upgrade_settings(value, "" if key.endswith("grid") else f"{prefix}{key}.")
        if new := RENAMED.get(prefix + key):
            key = key.removesuffix(key.rpartition(".")[2]) + new
        upgraded[key] = value
    return upgraded
