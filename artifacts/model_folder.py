"""A saved model: ``model.safetensors``, and ``model.json`` to tell a reader what it is."""

import json
from dataclasses import replace
from pathlib import Path

from .codec import FORMAT_VERSION, decode, encode
from .models import Model
from .outcomes import InputError
from .params import upgrade_settings

MODEL_FILE = "model.safetensors"


def model_files(model: Model) -> dict[str, bytes]:
    about = {
        "format": FORMAT_VERSION,
        "views": list(model.views),
        "threshold": model.settings["decision"]["threshold"] or model.fusion.threshold,
        "settings": model.settings,
    }
    return {MODEL_FILE: encode(model), "model.json": json.dumps(about, indent=2).encode()}


def find_model(folder: Path) -> Path:
    """`folder` may be a run's output folder, its ``model`` folder or the file itself."""
    for path in (folder / MODEL_FILE, folder / "model" / MODEL_FILE, folder):
        if path.is_file():
            return path
    raise InputError(f"{folder} holds no model: give the model folder that `riskweave run` wrote")


def read_model(path: Path) -> Model:
    try:
        model = decode(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if not isinstance(model, Model):
        raise InputError(f"{path} is not a riskweave model")
    return replace(model, settings=upgrade_settings(model.settings))
