"""Pages from templates. Users' text always stays text, and a page loads nothing from anywhere."""

import base64
import hashlib
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

ASSETS = Path(__file__).with_name("assets")


def render(template: str, scripts: list[str], data: str, **values: Any) -> bytes:
    """Render a page that stands alone. `data` is from `to_json`. Only `scripts` and Plotly run."""
    code = [find_plotly().read_text("utf-8"), join_scripts([ASSETS / name for name in scripts])]
    hashes = [base64.b64encode(hashlib.sha256(part.encode()).digest()).decode() for part in code]
    page = render_template([], template, code=code, hashes=hashes, data=data, **values)
    return page.encode(errors="replace")


def render_template(folders: list[Path], template: str, /, **values: Any) -> str:
    """The template may be in `folders` or among the report's."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader([*folders, ASSETS])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template(template).render(values)


def join_scripts(paths: list[Path]) -> str:
    return "\n".join(path.read_text("utf-8") for path in paths)


def find_plotly() -> Path:
    """Plotly's JavaScript. The package itself is not imported."""
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    return Path(plotly.origin).parent / "package_data" / "plotly.min.js"


def to_json(value: Any) -> str:
    """Write JSON that is safe inside a script element."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str).replace(
        "<", "\\u003c"
    )
