import io
import json
from datetime import UTC, datetime

import lookalikes as like
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskweave.tasks.ingest import streams
from riskweave.tasks.ingest.bad_records import BadRecords
from riskweave.tasks.ingest.cells import tabulate_records
from riskweave.tasks.ingest.exports import documents, reader

WHEN = datetime(2024, 1, 31, 14, 30, tzinfo=UTC)
texts = st.lists(st.text('a,]"\n🌱', max_size=40), min_size=1, max_size=6)


def first_lines(text):
    """The lines on which the objects in a text begin."""
    return [text.count("\n", 0, at) + 1 for at, mark in enumerate(text) if mark == "{"]


@given(texts, st.integers(1, 60), st.sampled_from([None, 2]), st.booleans())
def test_records_and_their_lines_are_the_same_wherever_a_read_ends(texts, chunk, indent, array):
    records = [{"text": text} for text in texts]
    values = [records] if array else records
    text, bad = "\n\n".join(json.dumps(value, indent=indent) for value in values), BadRecords()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "_CHUNK", chunk)
        found = list(streams.read_json(io.StringIO(text), bad))
    assert found == list(zip(first_lines(text), records, strict=True)) and not bad.counts


@given(texts, st.integers(1, 200), st.sampled_from([None, 2]))
def test_a_whole_chat_has_its_lines_and_is_not_cut_off(texts, chunk, indent):
    chat = {"name": "tea" * 50, "messages": [{"text": text} for text in texts]}
    text, bad = json.dumps(chat, indent=indent), BadRecords()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "_CHUNK", chunk)
        lines = [line for line, _ in documents.read_messages(io.StringIO(text), "", bad)]
    assert lines == first_lines(text)[1:] and not bad.counts


@pytest.mark.parametrize("count", [5, 6, 7])
def test_an_export_keeps_every_row_and_line_across_batches(tmp_path, monkeypatch, count):
    monkeypatch.setattr(reader, "RECORD_BATCH", 3)
    statuses = [like.x_status(like.Post(str(n), "11", "tea", WHEN)) for n in range(count)]
    statuses[-1]["coordinates"] = {"coordinates": [13.4, 52.5]}
    (path := tmp_path / "stream.jsonl").write_text("\n".join(map(json.dumps, statuses)))
    posts = reader.read_export(path)[0]["posts"]
    assert posts.rows["post_id"].to_list() == list(map(str, range(count)))
    assert posts.rows["lat"].to_list() == [None] * (count - 1) + ["52.5"]
    assert posts.lines.to_list() == list(range(1, count + 1))


def test_rare_inner_fields_are_read_and_a_map_of_ids_gives_few_columns(monkeypatch):
    monkeypatch.setattr(streams, "RECORD_BATCH", 300)
    records = [{"user": {"id": "7"}, "likes": {f"u{n}": "1"}} for n in range(900)]
    records[550]["user"]["name"] = "ann"
    rows = tabulate_records(enumerate(records), lambda names: {"user.name"} & {*names}).rows
    assert rows["user.name"].to_list() == [None] * 550 + ["ann"] + [None] * 349
    assert rows.width == 202
