"""Training the two small encoders, and storing them in 8 bits."""

import lzma
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ...caching import cached_task
from ...text.pretrained import load_pretrained
from ..encoder import Encoder, Layer
from ..quantise import Embeddings, Linear
from ..windows import WINDOW_BYTES
from .augment import disguise
from .params import StarterTrainingParams
from .vocabulary import prune_vocabulary

if TYPE_CHECKING:
    from .classifier import Classifier


_DISGUISED_SHARE = 0.08
_TRAINED_LAYERS = 5


@cached_task
def train_english(
    posts: pl.DataFrame, params: StarterTrainingParams, source: Path | str, seed: int
) -> Encoder:
    reader, network = load_pretrained(source, "AutoTokenizer")
    return _fine_tune(network, reader.backend_tokenizer, slice(None), posts, params, seed)


@cached_task
def train_multilingual(
    posts: pl.DataFrame, params: StarterTrainingParams, source: Path | str, seed: int
) -> Encoder:
    """The lowest layers stay as they are, so that languages without a corpus stay aligned."""
    reader, network = load_pretrained(source, "AutoTokenizer")
    network.encoder.layer = network.encoder.layer[: params.multilingual_layers]
    for frozen in (network.embeddings, *network.encoder.layer[:-_TRAINED_LAYERS]):
        frozen.requires_grad_(False)
    tokenizer, kept = prune_vocabulary(
        reader.backend_tokenizer, posts["text"], params.multilingual_tokens
    )
    return _fine_tune(network, tokenizer, kept, posts, params, seed)


def _fine_tune(
    network: Any,
    tokenizer: Any,
    kept: np.ndarray | slice,
    posts: pl.DataFrame,
    params: StarterTrainingParams,
    seed: int,
) -> Encoder:
    """The token embeddings are rounded first, so that the layers learn the stored values."""
    import torch

    from .classifier import Classifier

    vectors = network.get_input_embeddings().weight.numpy(force=True)[kept]
    embeddings = Embeddings.quantise(vectors)
    rounded = torch.from_numpy(embeddings.look_up(np.arange(len(vectors))))
    network.set_input_embeddings(torch.nn.Embedding.from_pretrained(rounded))
    classifier = Classifier(network, tokenizer, params.batch_tokens, seed)
    classifier.fit(disguise(posts, _DISGUISED_SHARE, seed), params.epochs, 1.5e-4)
    return export_encoder(classifier, embeddings)


def export_encoder(classifier: Classifier, embeddings: Embeddings) -> Encoder:
    """Convert a classifier on a BERT network to the form that scoring runs."""

    def array(tensor: Any) -> np.ndarray:
        return tensor.numpy(force=True)

    def linear(*parts: Any) -> Linear:
        weights = np.concatenate([array(part.weight) for part in parts])
        return Linear.quantise(weights, np.concatenate([array(part.bias) for part in parts]))

    def norm(part: Any) -> np.ndarray:
        return np.stack([array(part.LayerNorm.weight), array(part.LayerNorm.bias)])

    network, inputs = classifier.network, classifier.network.embeddings
    layers = [
        Layer(
            linear(
                layer.attention.self.query, layer.attention.self.key, layer.attention.self.value
            ),
            linear(layer.attention.output.dense),
            norm(layer.attention.output),
            linear(layer.intermediate.dense),
            linear(layer.output.dense),
            norm(layer.output),
        )
        for layer in network.encoder.layer
    ]
    positions = inputs.position_embeddings.weight + inputs.token_type_embeddings.weight[0]
    return Encoder(
        np.frombuffer(lzma.compress(classifier.tokenizer.to_str().encode()), np.uint8),
        embeddings,
        array(positions[: WINDOW_BYTES + 64]).astype(np.float16),
        norm(inputs),
        network.config.num_attention_heads,
        layers,
        np.vstack([array(classifier.head.weight).T, array(classifier.head.bias)]),
    )
