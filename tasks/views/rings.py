"""The view of coordination. It counts only as far as the labels say that rings are risky."""

from ..coordination.rings import describe_members
from ..inputs.inputs import Inputs
from .base import view
from .boosting import BoostedClassifier, BoostingParams
from .classifier import Unfitted, unfitted


@view("R", reads="rows")
def rings(data: Inputs) -> Unfitted:
    """Acting together."""
    table = describe_members.submit(data.ring_members(), data.coordination()[1])
    return unfitted(BoostedClassifier, table, BoostingParams(rounds=0, penalty=10))
