import hashlib
import json
import pickle

import fsspec
import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from riskweave import InputError, RiskweaveError
from riskweave.artifacts.codec import decode, encode
from riskweave.artifacts.data import Graph
from riskweave.artifacts.model_folder import read_model
from riskweave.artifacts.store import Ref, Store

leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
keys = st.sampled_from(["array", "kind", "dict", "x"])


@given(st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner)))
def test_plain_values_come_back(value):
    assert decode(encode(value)) == value


def test_arrays_tables_and_artifacts_come_back(rng):
    matrix = sparse.random_array((5, 7), density=0.3, format="csr", rng=rng)
    strided, table = rng.random((4, 6)).T[::2], pl.DataFrame({"id": ["007", "é"], "n": [1, None]})
    graph, array, rows, ids = decode(
        encode([Graph(np.arange(5), matrix), strided, table, table["id"]])
    )
    assert isinstance(graph, Graph) and (graph.weights != matrix).nnz == 0
    assert np.array_equal(array, strided) and rows.equals(table) and ids.to_list() == ["007", "é"]


@pytest.mark.parametrize("kind", ["int32", "int64", "float32", "float64"])
@pytest.mark.parametrize("last", [1, 0, 255, 256, 65_536, 2**31 - 128, -1, 0.5, np.nan, np.inf])
def test_long_rows_of_small_numbers_take_less_room_and_come_back_exactly(kind, last):
    array = np.ones(70_000, kind)
    array[-1] = last if "float" in kind or isinstance(last, int) else 2
    back = decode(content := encode(array))
    assert back.dtype == kind and back.flags.writeable
    assert np.array_equal(back, array, equal_nan=True)
    if last in (1, 255):
        assert len(content) < {1: 500, 255: 70_500}[last]


@pytest.mark.parametrize("kind", ["int64", "float32", "bool"])
@pytest.mark.parametrize("shape", [(1_200_000,), (200_000, 6), (8192, 150)])
def test_repetitive_arrays_are_compressed_and_come_back_exactly(kind, shape, rng):
    array = rng.choice([-0.0, 3, 300], shape).astype(kind)
    back = decode(content := encode(array))
    assert back.tobytes() == array.tobytes() and back.shape == shape and back.flags.writeable
    assert len(content) < array.size
    with pytest.raises(ValueError, match="not a riskweave artifact"):
        decode(content.replace(b"\x28\xb5\x2f\xfd", b"torn"))


def test_equal_tables_share_an_address_however_they_are_chunked(tmp_path):
    table, store = pl.DataFrame({"n": range(100)}), Store(str(tmp_path))
    assert store.put(table) == store.put(pl.concat([table[:30], table[30:]], rechunk=False))
    assert store.put(table) != store.put(table.reverse())


@pytest.mark.parametrize(
    "harm", [lambda p: p.unlink(), lambda p: p.write_bytes(p.read_bytes()[:9])]
)
def test_a_lost_or_truncated_artifact_is_a_miss_and_is_written_again(tmp_path, harm):
    store = Store(str(tmp_path))
    store.remember("key", ref := store.put(np.arange(9)))
    assert store.recall("key") == ref
    harm(tmp_path / "objects" / ref.digest)
    assert store.recall("key") is None
    assert store.get(store.put(np.arange(9))).tolist() == list(range(9))


def test_a_flipped_bit_is_never_returned_as_data(tmp_path):
    store = Store(str(tmp_path))
    store.remember("key", ref := store.put(np.arange(9)))
    path = tmp_path / "objects" / ref.digest
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    with pytest.raises(RiskweaveError, match="damaged"):
        store.get(ref)
    assert store.recall("key") is None


def forged(version, value):
    layout = json.dumps({"format": version, "value": value}).encode()
    return safetensors.numpy.save({"layout": np.frombuffer(layout, np.uint8)})


@pytest.mark.parametrize("protocol", ["file", "memory"])
def test_an_artifact_that_an_earlier_format_named_by_sha256_opens(tmp_path, protocol):
    content, store = forged(4, [1, "two"]), Store(f"{protocol}://{tmp_path}")
    ref = Ref(hashlib.sha256(content).hexdigest(), len(content))
    with fsspec.open(f"{store.url}/objects/{ref.digest}", "wb", auto_mkdir=True) as file:
        file.write(content)
    assert store.get(ref) == [1, "two"]
    assert list(store.listing("objects")) == [ref.digest]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({"a": 1}), "damaged"),
        (forged(1, {"kind": "pathlib.Path", "fields": {"dict": {}}}), "damaged"),
        (forged(99, None), "format version 99"),
        (encode([1]), "not a riskweave model"),
    ],
)
def test_only_a_model_of_a_known_format_loads(tmp_path, content, message):
    (path := tmp_path / "model.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_model(path)


def test_a_result_in_pieces_is_a_hit_only_while_every_piece_is_there(tmp_path):
    store = Store(str(tmp_path))
    store.remember("key", whole := Ref(pieces=[store.put("one"), store.put("two")]))
    assert store.recall("key") == whole
    assert store.digests("key") == store.listing("objects").keys()
    store.remove("objects", [whole.pieces[1].digest])
    assert store.recall("key") is None
