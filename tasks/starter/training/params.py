"""The settings of training a starter model."""

from pydantic import Field

from ....artifacts.params import Params


class StarterTrainingParams(Params):
    english: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The BERT encoder that the English one starts from."""
    multilingual: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """The BERT encoder that the one for all other languages starts from."""
    multilingual_layers: int = Field(8, ge=1)
    """How many of its layers are kept."""
    multilingual_tokens: int = Field(100_000, ge=1)
    """How many tokens of its vocabulary are kept."""
    spam: str | None = None
    """A dataset of Indonesian posts whose `post_labels` mark spam, such as judol_spam."""
    leave_out: list[str] = ["it", "surge_toxicity"]
    """Corpora and languages not to train on, so that they can be tested on."""
    english_posts: int = Field(110_000, ge=1)
    """How many posts the English encoder learns from."""
    multilingual_posts: int = Field(60_000, ge=1)
    """How many posts the multilingual encoder learns from."""
    epochs: int = Field(1, ge=1)
    """Passes of each encoder over its posts."""
    batch_tokens: int = Field(1200, ge=256)
    """The tokens in a batch."""
