"""Searching every byte that riskweave left on the disk."""

from contextlib import suppress

import polars as pl

from riskweave.artifacts.codec import decode


def holding(text, *folders):
    """The files in which `text` can be read, also inside compressed tables."""

    def spell(value):
        if isinstance(value, pl.DataFrame | pl.Series):
            return pl.DataFrame(value).write_json()
        value = vars(value) if hasattr(value, "__dataclass_fields__") else value
        value = list(value.values()) if isinstance(value, dict) else value
        return " ".join(map(spell, value)) if isinstance(value, list) else str(value)

    found = []
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        with suppress(ValueError):
            content = spell(
                pl.read_parquet(content) if path.suffix == ".parquet" else decode(content)
            ).encode()
        found += [path] * (text.encode() in content)
    return found
