"""The report as one file. The review app shows the same templates and scripts."""

import json
from typing import Any

from .templates import render, to_json

SHARED_SCRIPTS = [
    "common.js",
    "address.js",
    "account.js",
    "list.js",
    "queue.js",
    "rings.js",
    "views.js",
]
_FACTS = ["description", "basis", "notes", "method"]


def describe_page(content: dict[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
    """All that the page shows besides its accounts, as plain values."""
    about = {name: value for name, value in content.items() if name not in ("json", "accounts")}
    return about | {name: facts[name] for name in _FACTS} | {"data": json.loads(content["json"])}


def render_report(page: dict[str, Any], accounts: str, dataset: str) -> bytes:
    """The browser keeps verdicts under `dataset`, so they outlast a reload and a new run."""
    scripts = [*SHARED_SCRIPTS[:2], "verdicts.js", "embedded.js", *SHARED_SCRIPTS[2:], "start.js"]
    values = page | {"data": to_json(page["data"]), "accounts": accounts, "dataset": dataset}
    return render("report.html", scripts, **values)
