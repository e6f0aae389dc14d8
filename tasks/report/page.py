"""The page that a reviewer works in."""

from typing import Any

from .templates import render


def render_report(content: dict[str, Any], facts: dict[str, Any], dataset: str) -> bytes:
    """Render the report.

    The browser keeps verdicts under `dataset`, so they outlast a reload and a new run.
    """
    about = {name: value for name, value in content.items() if name != "json"}
    scripts = ["verdicts.js", "account.js", "queue.js", "views.js"]
    return render("report.html", scripts, content["json"], dataset=dataset, **about, **facts)
