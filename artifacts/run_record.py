"""run.json: what a job was asked, what it read, and how each stage ended."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

RUN_RECORD = "run.json"
FAILURE_RECORD = "failed.json"
"""The same for a job that failed. The next job to succeed in the folder deletes it."""


def read_record(out: Path, name: str = RUN_RECORD) -> dict[str, Any]:
    """The record in an output folder, or an empty one if riskweave wrote none."""
    try:
        record = json.loads((out / name).read_bytes())
    except OSError, ValueError:
        return {}
    return record if isinstance(record, dict) and "riskweave" in record else {}


def encode_record(record: Mapping[str, Any]) -> bytes:
    text = json.dumps(record, indent=2, default=lambda model: model.model_dump(mode="json"))
    return text.encode()


def fingerprint_data(hashes: Iterable[str], settings: Mapping[str, Any]) -> str:
    """Identify a dataset by its files' hashes, and by the `data` settings that decide its ids."""
    identity = [sorted(hashes), settings.get("pseudonymise"), settings.get("columns")]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
