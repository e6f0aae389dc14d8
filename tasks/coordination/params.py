"""What counts as acting together."""

import re

from pydantic import Field, field_validator

from ...artifacts.params import Params

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class CoordinationParams(Params):
    window: float = Field(60, ge=0, le=7 * 86400)
    """The most seconds between two shares. It may have a unit, as in "90s", "5m" or "1h"."""
    all_pairs: bool = False
    """Also list the pairs that chance explains."""
    false_discovery_rate: float = Field(0.05, gt=0, le=0.5)
    """The share of the pairs that chance may be expected to have produced."""
    similarity: float = Field(0.5, ge=0.3, le=1)
    """The Jaccard index of their words from which two texts are nearly the same."""

    @field_validator("window", mode="before")
    @classmethod
    def _read_unit(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d|)", given.strip().lower())):
            raise ValueError("write it like 60s, 5m or 1h")
        return float(found[1]) * _SECONDS[found[2]]

    @property
    def microseconds(self) -> int:
        return round(self.window * 1e6)
