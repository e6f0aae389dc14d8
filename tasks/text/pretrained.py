"""Pretrained networks, by Hugging Face name or folder (the ``encoder`` extra).

No code from a model's repository runs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from ...artifacts.outcomes import InputError


def load_pretrained(source: Path | str, reader: str) -> tuple[Any, Any]:
    """Load the `reader` that prepares inputs, and the network."""
    with _loading(source, download=True) as safely:
        import transformers

        prepare = getattr(transformers, reader).from_pretrained(source, **safely)
        network = transformers.AutoModel.from_pretrained(source, use_safetensors=True, **safely)
    return prepare, _ready(network)


def load_sentence_encoder(source: Path | str, download: bool, mean_only: bool) -> Any:
    """Load a SentenceTransformer as its authors set it up, or only its network and mean pooling."""
    with _loading(source, download) as safely:
        from sentence_transformers import SentenceTransformer
        from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

        weights = {"use_safetensors": True}
        if not mean_only:
            return _ready(SentenceTransformer(str(source), model_kwargs=weights, **safely))
        network = Transformer(
            str(source),
            model_kwargs=weights | safely,
            processor_kwargs=dict(safely),
            config_kwargs=dict(safely),
            modality_config={
                "text": {"method": "forward", "method_output_name": "last_hidden_state"}
            },
            module_output_name="token_embeddings",
        )
        pooling = Pooling(network.get_embedding_dimension(), "mean")
        return _ready(SentenceTransformer(modules=[network, pooling], **safely))


@contextmanager
def _loading(source: Path | str, download: bool) -> Iterator[dict[str, Any]]:
    """Give the arguments for loading safely, and turn a failure into a message."""
    try:
        import transformers

        transformers.logging.disable_progress_bar()
        # Of a folder, not even the name may be sent to the hub.
        local = isinstance(source, Path) or not download
        yield {"trust_remote_code": False, "local_files_only": local}
    except ModuleNotFoundError:
        raise InputError("an encoder needs an extra: pip install '.[encoder]'") from None
    except (OSError, ValueError, ImportError, RuntimeError, TypeError, SafetensorError) as error:
        why = str(error).strip().partition("\n")[0]
        if not download and not isinstance(source, Path):
            why = "name it with --encoder to fetch it"
        raise InputError(f"the encoder {source} cannot be loaded: {why}") from error


def _ready(network: Any) -> Any:
    from ..numerics.tensors import pick_device

    return network.to(pick_device()).eval()
