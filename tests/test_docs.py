"""The manual says what the code does: its reference is current, and its examples run."""

import re
import runpy
from pathlib import Path

import pytest
from pydantic import BaseModel

from riskweave.flows.settings import DEFAULTS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def test_the_reference_is_current():
    generated = runpy.run_path(DOCS / "make_reference.py")["reference"]()
    assert (DOCS / "reference.md").read_text() == generated, "run `make reference`"


def test_every_setting_has_a_description():
    def undescribed(group):
        for name, field in type(group).model_fields.items():
            yield from [] if field.description else [name]
            if isinstance(value := getattr(group, name), BaseModel):
                yield from undescribed(value)

    assert not list(undescribed(DEFAULTS))


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *DOCS.glob("*.md")], ids=lambda p: p.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], anchor


@pytest.mark.slow
def test_the_notebook_runs(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(DOCS / "example.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "Top accounts" in notebook.cells[1].outputs[-1].data["text/html"]
