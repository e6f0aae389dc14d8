"""The settings of scoring with a starter model."""

from pydantic import Field

from ...artifacts.params import Params


class StarterParams(Params):
    enabled: bool = True
    """Without it there are no post scores, and `weave` learns from labels alone."""
    model: str | None = None
    """The folder of another starter model, as `riskweave train-starter` writes it."""
    harmless_below: float = Field(0.1, ge=0, le=1)
    """The fast model has the last word under this risk. Lower is slower and a little better."""
