import bz2
import csv
import gzip
import io
import json
import lzma
from compression import zstd
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import assume, given
from hypothesis import strategies as st

from riskweave import InputError
from riskweave.artifacts.outcomes import Skip
from riskweave.tasks.ingest.discover import find_sources
from riskweave.tasks.ingest.schema import DataParams
from riskweave.tasks.ingest.streams import MAX_LINE
from riskweave.tasks.ingest.tables import read_table

WHEN = datetime(2024, 1, 31, 14, 30, tzinfo=UTC)
CLEAN = "user_id,text,created_at,lat,lon\n007,hi,2024-01-31 14:30,45.5,-9.25\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(name, content, **params):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(folder / name, name.split(".")[0].lower(), DataParams(**params))

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("posts.csv", CLEAN),
        ("Posts.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("posts.csv", "My export, May\n\n" + CLEAN + ",,,,\n\n"),
        ("posts.csv", "Author;Body;Timestamp;Latitude;LNG\n007;hi;31.01.2024 14:30;45,5;-9,25"),
        ("posts.csv", 'User ID, Text, Date, Lat, Lon\n007, "hi", 1/31/24 2:30 PM, 45.5, -9.25'),
        ("posts.tsv", CLEAN.replace(",", "\t")),
        ("posts.csv", CLEAN.replace("2024-01-31 14:30", "1706711400")),
        ("posts.csv", CLEAN.replace("2024-01-31 14:30", "1706711400000")),
        ("posts.csv", CLEAN.replace("2024-01-31 14:30", "2024-01-31T16:30:00+02:00")),
        ("posts.csv", CLEAN.replace("2024-01-31 14:30", "Wed Jan 31 14:30:00 +0000 2024")),
        ("posts.csv", CLEAN.replace("2024-01-31 14:30", "31 January 2024 14:30")),
        ("posts.csv.gz", gzip.compress(CLEAN.encode())),
        ("posts.csv.bz2", bz2.compress(CLEAN.encode())),
        ("posts.csv.xz", lzma.compress(CLEAN.encode())),
        ("posts.csv.zst", zstd.compress(CLEAN.encode())),
        ("posts.json", ' [{"user":"007","text":"hi","date":1706711400,"lat":45.5,"lon":-9.25}]'),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, name, content):
    assert read(name, content).value.rows() == [("007", "hi", None, WHEN, 45.5, -9.25, None, None)]


def workbook(rows):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("About").write(0, 0, "notes")
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    return buffer.getvalue()


def test_a_workbook_with_a_title_and_another_sheet(read):
    rows = [["Export"], [], ["user_id", "text", "date"], [12, "NA", WHEN.replace(tzinfo=None)]]
    assert read("posts.xlsx", workbook(rows)).value.row(0)[:4] == ("12", "NA", None, WHEN)


ids = st.from_regex(r"[0-9]{1,19}|NA|null|[a-zé]{1,5}", fullmatch=True)
texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\0"), max_size=20)


@given(st.lists(st.tuples(ids, texts), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_ids_and_text_survive_every_text_format(read, rows, separator):
    # Such a text is, letter for letter, also two rows of a file without quoting.
    assume(separator != "\t" or not any("\t" in text and "\n" in text for _, text in rows))
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows([("user_id", "text"), *rows])
    lines = "\n".join(json.dumps({"user_id": user, "text": text}) for user, text in rows)
    for name, content in (("posts.csv", buffer.getvalue()), ("posts.jsonl", lines)):
        assert sorted(read(name, content).value.select("user_id", "text").rows()) == sorted(rows)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("posts.csv", "user_id,words\na,hi", "posts.csv: it has no column text"),
        ("posts.csv", "user_id,text,date\na,hi,01/02/2024", "line 2.*data.day_first"),
        ("posts.csv", "user_id,text,date\na,hi,13/02/2024\nb,ho,02/13/2024", "line 3.*order"),
        ("posts.csv", "user_id,text,date\na,hi,14:30", "is not a date"),
        ("posts.csv", "user_id,text,lat,lon\na,hi,120,4", "outside -90 to 90"),
        ("posts.csv", 'user_id,text\na,"open\nb,lost', "line 2.*quotation"),
        ("posts.csv", "user_id,text\na,one, two", "line 2 has 3"),
        ("posts.csv", "user_id,text\n1.23457E+18,hi", "rounded"),
        ("posts.xlsx", workbook([["user_id", "text"], [1234567890123456789, "hi"]]), "rounded"),
        ("posts.csv", "user_id,text\na,é".encode("cp1252"), "not UTF-8.*data.encoding"),
        ("posts.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
        ("posts.parquet", "user_id,text", "cannot be read"),
        ("posts.jsonl", '\n{"user', "line 2"),
        ("posts.json", "[" * 100_000, "nested deeper"),
        ("posts.csv", "x" * (MAX_LINE + 1), "limit"),
        ("edges.csv", "source;target;weight\na;b;1.234", "data.decimal"),
        ("edges.csv", "source,target,weight\na,b,-1", "negative"),
        ("labels.csv", "user_id,label\na,risky\nb,maybe", "line 3.*'maybe'"),
        ("labels.csv", "user_id,label\na,risky\na,safe", "'a' has rows that disagree"),
        ("edges.csv", "source,target,weight\na,b,1\nb,c,few\nc,d,many", "line 3.*not a number"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_settings_settle_what_the_file_leaves_open(read):
    columns = {"posts": {"text": "Inhalt"}}
    posts = read("posts.csv", "user,inhalt,date\na,hi,01/02/2024", day_first=True, columns=columns)
    assert posts.value["created_at"][0].month == 2
    assert read("edges.csv", "src;dst;weight\na;b;1.234", decimal=",").value["weight"][0] == 1234
    labels = read("labels.csv", "id,label\na,Troll\nb,0\nc,TRUE", risky=["troll"])
    assert labels.value["label"].to_list() == [True, False, True]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "UTF8"])
def test_the_setting_names_the_encoding(read, encoding):
    files = {"posts.csv": "user_id,text\nzoë,café", "posts.json": '{"user": "zoë", "text": "café"}'}
    for name, content in files.items():
        posts = read(name, content.encode(encoding), encoding=encoding).value
        assert posts.row(0)[:2] == ("zoë", "café")
    with pytest.raises(ValueError, match="no encoding 'rot13'"):
        DataParams(encoding="rot13")


def test_every_row_set_aside_is_counted(read):
    edges = read("edges.csv", "source,target,weight\na,b,\n,b,1\n[deleted],b,1\nb,b,1\nb,c,0")
    assert edges.value.rows() == [("a", "b", 1.0, "")]
    assert len(edges.notes) == 4 and all("1 row(s) set aside" in note for note in edges.notes)


def test_features_leave_out_labels_places_and_sensitive_columns(read):
    header = "user_id,Followers,trace,label,lat,religion_code,bio"
    features = read("features.csv", f"{header}\na,1,2,1,3,4,hello\nTotal,1,2,1,3,4,")
    assert features.value.columns == ["user_id", "followers", "trace"]
    assert len(features.notes) == 5 and len(features.value) == 1


@pytest.mark.parametrize("content", ["", "source,target\n"])
def test_an_empty_table_is_skipped(read, content):
    with pytest.raises(Skip, match="no usable rows"):
        read("edges.csv", content)


def test_row_order_does_not_matter(clean, tables):
    posts = tables["posts"]
    shuffled = posts.sample(fraction=1, shuffle=True, seed=0)
    assert clean("posts", **posts.to_dict()).equals(clean("posts", **shuffled.to_dict()))


def test_tables_are_found_by_name(tmp_path):
    def tables(path):
        return set(find_sources(path, DataParams()).tables)

    for name in ("Edges.CSV", "tweets.parquet", "posts.csv", "posts.md"):
        pl.DataFrame({"a": [1]}).write_csv(tmp_path / name)
    assert tables(tmp_path) == {"edges", "posts"} and tables(tmp_path / "tweets.parquet") == {
        "posts"
    }
    (tmp_path / "posts.jsonl").touch()
    with pytest.raises(InputError, match="both hold posts"):
        tables(tmp_path)
    (tmp_path / "Edges.CSV").rename(tmp_path / "edges.xls")
    with pytest.raises(InputError, match="save it as"):
        tables(tmp_path)
