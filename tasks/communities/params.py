"""How communities are found."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from ...artifacts.params import Params

GROUP_METHODS = ("stack", "cnn")
"""The methods that learn from the groups table."""


class CommunityParams(Params):
    method: Literal["louvain", "leiden", "stack", "cnn"] | None = None
    """By default stack where there is a groups table, else louvain."""
    graph: Literal["social", "words", "paths"] | None = None
    """Use this graph alone. By default they are combined, so as to cover the most users."""
    resolution: PositiveFloat = 1.0
    """Higher gives more and smaller communities."""


class CnnParams(Params):
    kernels: PositiveInt = 10
    """The number of convolution kernels."""
    kernel_size: int = Field(3, ge=1, le=7)
    """The side of a kernel."""
    pool_size: int = Field(2, ge=1, le=7)
    """The side of a max-pooling cell."""
    epochs: PositiveInt = 4
    """Passes over the known users."""
    learning_rate: PositiveFloat = 0.003
    """Adam's first learning rate, which falls to 0."""
