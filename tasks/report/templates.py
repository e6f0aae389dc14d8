"""Pages from templates. Users' text always stays text, and a page loads nothing from anywhere."""

import base64
import hashlib
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_ASSETS = Path(__file__).with_name("assets")


def render(template: str, scripts: list[str], data: str, **values: Any) -> bytes:
    """Render a page. `data` is from `to_json`. Only Plotly and `scripts` may run in it."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    plotly = find_spec("plotly")  # not imported: only its JavaScript is wanted
    assert plotly and plotly.origin
    library = Path(plotly.origin).parent / "package_data" / "plotly.min.js"
    own = "\n".join((_ASSETS / name).read_text("utf-8") for name in ["common.js", *scripts])
    code = [library.read_text("utf-8"), own]
    hashes = [base64.b64encode(hashlib.sha256(part.encode()).digest()).decode() for part in code]
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    page = environment.get_template(template).render(values, code=code, hashes=hashes, data=data)
    return page.encode(errors="replace")


def to_json(value: Any) -> str:
    """Write JSON that is safe inside a script element."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str).replace(
        "<", "\\u003c"
    )
