"""Image files as vectors."""

from pathlib import Path
from typing import Any

import numpy as np

from ...artifacts.outcomes import InputError, Skip
from ..caching import cached_task
from ..numerics.matrices import unit_rows
from ..numerics.threads import map_threads
from ..text.pretrained import load_pretrained

IMAGE_FORMATS = {"jpg": "JPEG", "jpeg": "JPEG", "png": "PNG", "gif": "GIF", "webp": "WEBP"}
_BATCH, _SIDE, _LEVELS = 16, 12, 4


@cached_task
def describe_images(files: dict[str, Path], encoder: Path | str | None) -> dict[str, Any]:
    """Compute a vector for each image.

    `files` are by object id. Without an `encoder`, only copies and look-alikes come close.
    """
    if not files:
        raise Skip("no object has an image file")
    paths = list(files.values())
    if encoder is None:
        return {"ids": list(files), "vectors": np.array(map_threads(_describe_looks, paths))}
    prepare, network = load_pretrained(encoder, "AutoImageProcessor")
    import torch

    from ..numerics.tensors import to_array

    def encode(at: int) -> np.ndarray:
        inputs = prepare([_open(path) for path in paths[at : at + _BATCH]], return_tensors="pt")
        with torch.inference_mode():
            hidden = network(**inputs.to(network.device)).last_hidden_state
        # A transformer's class token, or the mean of a convolutional network's last maps.
        return to_array(hidden[:, 0] if hidden.ndim == 3 else hidden.mean((2, 3)))

    return {
        "ids": list(files),
        "vectors": np.vstack(map_threads(encode, range(0, len(paths), _BATCH))),
    }


def _describe_looks(path: Path) -> np.ndarray:
    """The layout of light and dark, and the mix of colours."""
    pixels = np.asarray(_open(path).resize((_SIDE, _SIDE))).reshape(-1, 3).astype(int)
    light = pixels.sum(axis=1)
    colours = np.bincount(pixels * _LEVELS // 256 @ _LEVELS ** np.arange(3), minlength=_LEVELS**3)
    return np.hstack([unit_rows(v[None])[0] for v in (light - light.mean(), colours**0.5)])


def _open(path: Path) -> Any:
    from PIL import Image

    try:
        with Image.open(path, formats=list(IMAGE_FORMATS.values())) as image:
            image.draft("RGB", (512, 512))
            return image.convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path.name} cannot be read as an image: {error}") from error
