"""The settings that decide what the views read."""

from pydantic import Field

from ...artifacts.params import Params
from ..coordination.params import CoordinationParams
from ..label.folds import FEWEST_FOLDS
from ..spatial.graph import SpatialParams
from ..starter.params import StarterParams
from ..text.encoder import EncoderParams
from ..text.stems import TextParams
from ..text.word2vec import Word2VecParams
from ..topology.reduction import ReductionParams


class InputSettings(Params):
    seed: int = Field(0, ge=0, lt=2**32)
    """The same data, settings and seed give the same results."""
    folds: int = Field(5, ge=FEWEST_FOLDS, le=20)
    """The number of folds that labelled users are split into."""
    part_mb: float = Field(64, ge=0.01)
    """A dataset of more than twice this many megabytes is worked on in parts of this size."""
    starter: StarterParams = StarterParams()
    """The pretrained model that scores posts without labels."""
    text: TextParams = TextParams()
    """How posts are turned into stems."""
    word2vec: Word2VecParams = Word2VecParams()
    """The word vectors."""
    encoder: EncoderParams = EncoderParams()
    """A pretrained sentence encoder, for the view `meaning`."""
    reduction: ReductionParams = ReductionParams()
    """How the social graph is reduced to a vector per user."""
    spatial: SpatialParams = SpatialParams()
    """How users are joined by distance."""
    coordination: CoordinationParams = CoordinationParams()
    """What counts as acting together."""
