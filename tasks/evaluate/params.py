"""What an evaluation compares, and how it splits the users."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ...artifacts.params import Params


class EvaluationParams(Params):
    task: Literal["risk", "communities"] | None = None
    """By default communities if the methods are theirs, or if there are groups and no labels."""
    methods: list[str] = []
    """By default weave and the three published methods."""
    baselines: Literal["all", "quick", "none"] | None = None
    """Quick leaves out Doc2Vec. By default quick if methods are named, and otherwise all."""
    protocol: Literal["kfold", "inductive", "time", "transfer"] = "kfold"
    """How the users are split into training and test users."""
    test: str | None = None
    """The other network of the transfer protocol."""
    test_share: float = Field(0.2, gt=0, lt=1)
    """The share of labelled users that a split by time tests on."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Values to try, by the dotted name of their setting."""
    ablate: bool = False
    """Try content, relations and space alone and combined."""
    k: PositiveInt = 50
    """For precision at k."""
    label_counts: list[PositiveInt] = [10, 30, 100, 600]
    """The numbers of labels on the curve of weave's quality. Empty leaves the curve out."""
    draws: PositiveInt = 1
    """How often the labels of that curve are drawn."""
    shares: list[Annotated[float, Field(gt=0, lt=1)]] = Field([0.1, 0.3, 0.6, 0.9], min_length=1)
    """For communities: the shares of users whose groups are given."""
    edges_removed: list[Annotated[float, Field(gt=0, lt=1)]] = [0.25, 0.5]
    """For communities: the shares of ties to remove."""
    repeats: PositiveInt = 3
    """For communities: how often each share is drawn."""

    @model_validator(mode="after")
    def _test_goes_with_transfer(self) -> Self:
        if (self.protocol == "transfer") != bool(self.test):
            raise ValueError("the transfer protocol needs --test DATA, and no other takes it")
        return self
