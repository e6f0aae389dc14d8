"""Compiled shortcuts against the NumPy and SciPy calls that they stand for."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from riskweave import tasks
from riskweave.tasks.numerics.boosted_trees import sum_trees
from riskweave.tasks.numerics.neighbour_sums import gather_sums
from riskweave.tasks.numerics.scaling import fit_scaler, scale, weigh_scaled
from riskweave.tasks.topology.position import find_positions
from riskweave.tasks.topology.surroundings import neighbour_mean


@pytest.mark.parametrize(("users", "edges"), [(5, 0), (30, 200), (70_000, 100_000)])
def test_sums_and_means_over_neighbours(users, edges, rng):
    graph = sparse.random_array((users, users), density=edges / users**2, format="csr", rng=rng)
    x = rng.normal(size=(users, 19))
    assert np.allclose(gather_sums(graph, x), graph @ x, atol=1e-5)
    assert np.array_equal(gather_sums(graph, x[:, :2]), gather_sums(graph, x)[:, :2])
    x[rng.random(x.shape) < 0.3] = np.nan
    with np.errstate(invalid="ignore"):
        expected = (graph @ np.nan_to_num(x)) / (graph @ np.isfinite(x))
    assert np.allclose(neighbour_mean(graph, x), expected, atol=1e-5, equal_nan=True)


@pytest.mark.parametrize(("leaves", "fewest"), [(2, 20), (31, 20), (300, 1), (31, 2000)])
def test_trees_score_as_in_lightgbm(leaves, fewest, rng):
    """With `fewest` users in a leaf, the last model has no split."""
    import lightgbm

    x, new = rng.normal(size=(2, 1000, 6)).round(1).astype(np.float32)
    y = (x[:, 0] * x[:, 1] + x[:, 2] > rng.normal(size=1000)).astype(int)
    x[::5, 0], x[(y == 1) & (x[:, 3] > 0), 1] = np.nan, np.nan
    new[rng.random(new.shape) < 0.2], new[:2] = np.nan, [[np.inf], [-np.inf]]
    options = {"num_leaves": leaves, "min_data_in_leaf": fewest, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(options | {"objective": "binary"}, lightgbm.Dataset(x, y), 20)
    model = booster.model_to_string()
    assert np.allclose(sum_trees(model, new), booster.predict(new, raw_score=True), atol=1e-12)
    if fewest < 1000:
        for damaged, table in (model.replace("left_child=", "left_child=0 "), x), (model, x[:, :1]):
            with pytest.raises(ValueError):
                sum_trees(damaged, table)


def test_positions_are_those_of_subspace_iteration_with_qr(rng):
    ties = np.triu(rng.random((200, 200)) < 0.05, 1)
    ties = (ties | ties.T).astype(np.float32)
    expected = np.random.default_rng(3).standard_normal((200, 32), np.float32)
    for _ in range(4):
        expected = np.linalg.qr(ties / np.sqrt(np.outer(*[ties.sum(axis=1)] * 2)) @ expected)[0]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    blocks = find_positions(sparse.csr_array(ties), 3, [0, 50])
    found = np.vstack([block.values for block in blocks])
    assert np.allclose(np.abs(found), np.abs(expected), atol=1e-3)


def test_scaling_skips_missing_values_and_tames_outliers(rng):
    x = rng.normal(5, 3, (400, 3)).astype(np.float32)
    x[::7, 0], x[3, 1], x[:, 2] = np.nan, 1e4, 8
    expected = (x[:, :2] - np.nanmean(x[:, :2], axis=0)) / np.nanstd(x[:, :2], axis=0)
    scaled = scale(fit_scaler(x), x)
    assert np.allclose(scaled[:, :2], np.nan_to_num(expected).clip(-6, 6), atol=1e-4)
    assert scaled[3, 1] == 6 and not scaled[:, 2].any()


def test_a_rows_weighted_sum_is_the_same_whichever_rows_come_with_it(rng):
    x, weights = rng.normal(5, 3, (99, 158)), rng.normal(size=158)
    x[rng.random(x.shape) < 0.1], x[:, 2] = np.nan, 8
    sums = weigh_scaled(scaler := fit_scaler(x), x, weights)
    assert np.allclose(sums, scale(scaler, x) @ weights, atol=1e-4)
    assert np.array_equal(sums[3:8], weigh_scaled(scaler, x[3:8], weights))
    with pytest.raises(ValueError, match="not trained on 157 columns"):
        weigh_scaled(scaler, x[:, 1:], weights)


def test_a_kernel_is_compiled_again_only_if_code_that_it_uses_has_changed(tmp_path):
    (package := tmp_path / "kit").mkdir()
    header = "from riskweave.tasks.numerics.kernels import kernel\n"
    (package / "__init__.py").touch()
    (package / "outer.py").write_text(
        f"{header}from kit.inner import inner\n@kernel()\ndef outer(): return inner()"
    )
    code = "from kit.outer import outer; print(outer(), len(outer.stats.cache_hits))"

    def result_and_cache_hits(value):
        inner = f"{header}@kernel(inline='always')\ndef inner(): return {value}"
        (package / "inner.py").write_text(inner)
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True)

    assert list(map(result_and_cache_hits, (1, 1, 2))) == ["1 0\n", "1 1\n", "2 0\n"]


def test_every_kernel_is_compiled_by_the_one_decorator():
    sources = Path(tasks.__file__).parent.rglob("*.py")
    compilers = re.compile(r"(?<!torch\.)\b(n?jit|(gu)?vectorize|cfunc)\b")
    assert [path.name for path in sources if compilers.search(path.read_text())] == ["kernels.py"]
