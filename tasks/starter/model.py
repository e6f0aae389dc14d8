"""The starter model's parts, its outputs and its folder."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from ...artifacts.codec import decode, encode
from ...artifacts.hashing import hash_bytes, hash_file
from ...artifacts.outcomes import InputError
from .encoder import Encoder
from .fast import FastModel
from .lexicon import Lexicon

SHIPPED = Path(__file__).parent / "assets"
CATEGORIES = ["hate", "harassment", "threat", "spam"]
OUTPUTS = ["offensive", *CATEGORIES]
"""What each network has a logit for."""
_PARTS = {"lexicon": Lexicon, "fast": FastModel, "english": Encoder, "multilingual": Encoder}
MODEL_FILES = [f"{name}.safetensors" for name in _PARTS]


@dataclass(frozen=True)
class StarterModel:
    lexicon: Lexicon
    fast: FastModel
    english: Encoder
    multilingual: Encoder

    def files(self) -> dict[str, bytes]:
        return {f"{name}.safetensors": encode(getattr(self, name)) for name in _PARTS}


def load_model(folder: Path | None = None) -> StarterModel:
    """The model in `folder`, or the shipped one. It is read again only if its files change."""
    folder = Path(folder or SHIPPED).absolute()
    try:
        stamps = [(folder / name).stat().st_mtime_ns for name in MODEL_FILES]
        return _read(folder, *stamps)
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} does not hold a starter model: {error}") from error


def fingerprint_model(folder: Path | None) -> str:
    """A hash of the model's files, by which cached scores and saved models know their starter."""
    try:
        hashes = (hash_file(Path(folder or SHIPPED, name)) for name in MODEL_FILES)
        return hash_bytes("".join(hashes).encode())
    except OSError as error:
        raise InputError(f"{folder} does not hold a starter model: {error.strerror}") from error


def describe_quality(folder: Path | None) -> str:
    """The sentence on how good the model is known to be, if its folder has one."""
    path = Path(folder or SHIPPED, "quality.txt")
    return " ".join(path.read_text("utf-8").split()) if path.is_file() else ""


def to_scores(logits: np.ndarray) -> np.ndarray:
    """Turn logits for `OUTPUTS` into the risk, followed by the probabilities of `CATEGORIES`.

    Half of the risk is for being offensive and half for attacking someone, so that swearing
    alone ranks below an attack. Spam is a risk by itself. Odds of it below 1 are squared, since it
    has the fewest examples, and a faint trace of it says little.
    """
    probabilities = expit(logits)
    offensive, attacks, spam = probabilities[:, 0], probabilities[:, 1:-1], probabilities[:, -1]
    surely_spam = expit(logits[:, -1] + np.minimum(logits[:, -1], 0))
    risk = np.maximum((offensive + attacks.max(axis=1)) / 2, surely_spam)
    return np.column_stack([risk, attacks, spam])


@lru_cache(maxsize=2)
def _read(folder: Path, *stamps: int) -> StarterModel:
    parts = {name: decode(folder / f"{name}.safetensors") for name in _PARTS}
    for name, kind in _PARTS.items():
        if not isinstance(parts[name], kind):
            raise ValueError(f"{name}.safetensors holds something else")
    return StarterModel(**parts)
