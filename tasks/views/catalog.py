"""Every view, and every table of settings, that a file in this folder declares."""

import pkgutil
from importlib import import_module
from pathlib import Path

from .base import SETTINGS, VIEWS

__all__ = ["SETTINGS", "VIEWS"]

for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    import_module(f".{module.name}", __package__)
