import subprocess
import sys
from pathlib import Path

import pytest

from riskweave import RiskweaveError
from riskweave.artifacts.outcomes import Skip
from riskweave.artifacts.store import Store
from riskweave.tasks.caching import Run, cached_task, gather
from riskweave.tasks.caching.calls import Call
from riskweave.tasks.caching.compute import compute
from riskweave.tasks.caching.keys import cache_key


@cached_task
def lacking():
    raise Skip("nothing there")


@cached_task
def add(a: int, b: int | None) -> int:
    return a + (b or 0)


@cached_task
def same(value):
    return value


def test_a_skip_passes_on_unless_the_input_is_optional():
    with Run().active():
        none, three = lacking.submit(), add.submit(1, 2)
        assert add.submit(none, three).skipped() == "nothing there"
        assert add.submit(three, none).result() == add(1, 2) == 3
        assert same.submit(gather({"a": none, "b": three})).result() == {"b": 3}
        assert same.submit(gather([none.optional(), three])).result() == [None, 3]
        assert add.submit(1, 2) is three


def test_a_failure_names_its_stage():
    with (
        (run := Run()).active(),
        pytest.raises(RiskweaveError, match="stage add failed: TypeError"),
    ):
        add.submit("x", 1)
    assert [record.state for record in run.records] == ["failed"]


def test_a_file_that_changes_while_it_is_read_is_not_cached(tmp_path):
    (path := tmp_path / "posts.csv").write_text("old")
    call = Call("read", Path.read_text, [path, "utf-8", "strict", None], False)
    store, key = Store(str(tmp_path)), cache_key(call.function, call.arguments)
    path.write_text("new")
    with pytest.raises(RiskweaveError, match="changed while"):
        compute(call, key, store)
    assert store.recall(key) is None


def test_a_key_follows_helpers_however_they_are_imported_and_nothing_else(tmp_path):
    (package := tmp_path / "kit").mkdir()
    sources = {"work": "def f():\n    from kit.near import x", "near": "from . import far\nx = 1"}
    for name in ("__init__", "work", "near", "far", "stranger"):
        (package / f"{name}.py").write_text(sources.get(name, ""))
    code = "import kit.work, riskweave.tasks.caching.keys as k; print(k.cache_key(kit.work.f, []))"

    def key_after_editing(name):
        with (package / f"{name}.py").open("a") as file:
            file.write("\ny = 2\n")
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)

    keys = [key_after_editing(name) for name in ("work", "stranger", "near", "far", "work")]
    assert keys[0] == keys[1] and len(set(keys)) == 4
