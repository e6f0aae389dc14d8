"""Files as other tools write them, each against what its clean twin gives."""

import gzip
import io
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import networkx as nx
import pandas as pd
import polars as pl
import pytest

from riskweave import InputError
from riskweave.artifacts.manifest import write_files
from riskweave.tasks.ingest.discover import find_sources
from riskweave.tasks.ingest.schema import DataParams
from riskweave.tasks.ingest.tables import read_exports, read_table

RING = [("ada", "bo"), ("bo", "cy"), ("cy", "ada")]
NUMBERS = [("11", "12"), ("12", "13"), ("13", "11")]
POSTS = [("ada", "one"), ("bo", "two"), ("cy", "three")]
CSV = "user_id,text\nada,one\nbo,two\ncy,three\n"
RECORDS = [{"user_id": user, "text": text} for user, text in POSTS]
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)
COMMENT = '{"id": "a", "author": "di", "body": "so", "created_utc": 1600000000, "subreddit": "s"}'


@pytest.fixture
def save(tmp_path):
    def save(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return save


@pytest.fixture
def read(save):
    """The first two columns of the table that the files hold, and the notes."""

    def read(files, table, **settings):
        params = DataParams(**settings)
        found = read_table(find_sources(save(files), params).tables[table], table, params)
        return [row[:2] for row in found.value.rows()], " ".join(found.notes)

    return read


def parquet(records):
    pl.DataFrame(records).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "texts",
    [
        ['"never again', "fine", 'the screen is 27"'],
        ['"never again', "fine", "never closed"],
        ['"so" he said', '"all in quotes"', "x"],
        ["a\rb", 'c"', "d"],
    ],
)
@pytest.mark.parametrize("before", [0, 1500])
def test_a_tsv_without_quoting_keeps_every_post(read, texts, before):
    rows = [(f"a{n:04}", "plain") for n in range(before)] + list(zip("bcd", texts, strict=True))
    content = "".join(f"{user}\t{text}\n" for user, text in [("user_id", "text"), *rows])
    assert read({"posts.tsv": content}, "posts") == (
        [(u, t.replace("\r", "\n")) for u, t in rows],
        "",
    )


@pytest.mark.parametrize("separator", ",;\t")
def test_what_pandas_writes_comes_back(read, separator):
    texts = ['say "hi"', "two\nlines", "lone\rreturn\ragain", f"a{separator}b\rc", '"', "end"]
    frame = pd.DataFrame({"user_id": list("abcdef"), "text": texts, "likes": 1})
    content = frame.to_csv(sep=separator, lineterminator="\n").replace('"lone', "lone")
    found, notes = read({"posts.csv": content.replace('again"', "again")}, "posts")
    assert [text for _, text in found] == [text.replace("\r", "\n") for text in texts] and not notes


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ('"ada","bo"\n"bo","cy"\n"cy","ada"\n"cy",NA\n', RING),
        ('"ada" "bo"\n"bo" "cy"\n"cy" "ada"\n', RING),
        (pd.DataFrame(RING).to_csv(), RING),
        (pd.DataFrame(RING).to_csv(index=False), RING),
        (pd.DataFrame(RING).to_csv(header=False), RING),
        (pd.DataFrame(NUMBERS).to_csv(sep="\t"), NUMBERS),
        (pd.DataFrame(NUMBERS).to_csv(index=False), NUMBERS),
        (pd.DataFrame(NUMBERS).to_csv(header=False), NUMBERS),
        ("0,1\n2,3\n", [("0", "1"), ("2", "3")]),
        ("0,1,1\n1,2,2\n2,3,3\n", [("0", "1"), ("1", "2"), ("2", "3")]),
        ('"","V1","V2"\n"1","ada","bo"\n"2","bo","cy"\n"3","cy","ada"\n"4",NA,"bo"\n', RING),
        ('"V1" "V2"\n"1" "ada" "bo"\n"2" "bo" "cy"\n"3" "cy" "ada"\n', RING),
        ('"from"\t"to"\n"1"\t"NA"\t"bo"\n"2"\tNA\t"cy"\n', [("NA", "bo")]),
        ("source,target\nNA,bo\n", [("NA", "bo")]),
        ("source,target\n11,12.0\n12.0,13\n13,11\n", NUMBERS),
        ("source,target\n1.0,1e+05\n1.5,7\n", [("1.0", "100000"), ("1.5", "7")]),
        ("#my network\n# a b\n#a b\nb #c\n#c #a\n", [("#a", "b"), ("#c", "#a"), ("b", "#c")]),
        ("#a\t#b\n#b\t#c\n", [("#a", "#b"), ("#b", "#c")]),
        ("#nodes 3\n11 12\n#12 14\n12 13\n13 11\n", NUMBERS),
        (
            "Source,Target,Type,Kind\na,b,Directed,x\nb,c,Undirected,x\n",
            [("a", "b"), ("b", "c"), ("c", "b")],
        ),
    ],
)
def test_edge_lists_of_pandas_r_and_gephi(read, content, edges):
    assert read({"edges.csv": content}, "edges")[0] == edges


@pytest.mark.parametrize(
    "spelt",
    [
        "Mon Mar 04 2024 10:00:00 GMT+0100",
        "Mon Mar 04 2024 04:00:00 GMT-0500 (Eastern Standard Time)",
        "Mon Mar 04 2024 14:30:00 GMT+0530 (भारतीय मानक समय)",
        "Mon, 04 Mar 2024 09:00:00 GMT",
        "March 4, 2024, 10:00:00\u202fAM GMT+1",
        "2024-03-04 10:00:00 UTC+01:00",
        "2024-03-04 10:00:00 +0100 CET",
        "2024-03-04T10:00:00+01:00[Europe/Paris]",
    ],
)
@pytest.mark.parametrize("other", ["", "b,ho,2024-05-01\n"])
def test_a_zone_is_read_with_its_own_sign(save, spelt, other):
    folder = save({"posts.csv": f'user,text,date\na,hi,"{spelt}"\n{other}'})
    times = read_table(folder / "posts.csv", "posts", DataParams()).value["created_at"]
    assert times[0] == datetime(2024, 3, 4, 9, tzinfo=UTC)


NESTED = [
    {"id": at, "author": {"name": u}, "content": {"text": t}} for at, (u, t) in enumerate(POSTS)
]


@pytest.mark.parametrize(
    "files",
    [
        {"posts_2024-01.csv": CSV[:21], "posts_feb.jsonl": JSONL.split("\n", 1)[1]},
        {"posts.csv": CSV, "posts (1).csv": CSV, "posts_backup.csv": CSV + "di,four"},
        {"posts/month=1/part-0-ab12.snappy.parquet": parquet(RECORDS), "posts/_SUCCESS": ""},
        {"part-0.parquet": parquet(RECORDS[:1]), "part-1.parquet": parquet(RECORDS[1:])},
        {
            "comments.csv": CSV.replace("user_id,text", "AuthorName,Comment Body"),
            "edges.csv": "1,2",
        },
        {"posts.csv": "\ufeff" + CSV[:21] + "\ufeffuser_id,text\n" + CSV[21:]},
        {"posts.json": json.dumps(NESTED)},
        {"posts.parquet": parquet(NESTED)},
        {"posts.json": json.dumps([{"data": record} for record in RECORDS])},
        {"posts.json": json.dumps({"count": 3, "items": NESTED})},
        {"posts.json": pd.DataFrame(RECORDS).to_json()},
        {"posts.json": pd.DataFrame(RECORDS).to_json(orient="split")},
    ],
)
def test_a_table_is_found_in_parts_under_other_names_and_nested(read, files):
    assert read(files, "posts")[0] == POSTS


def test_settings_name_several_files_and_nested_fields(read):
    files = {
        f"{at}.jsonl": json.dumps({"a": {"b": {"c": user}}, "text": text, "time": "noon"})
        for at, (user, text) in enumerate(POSTS)
    }
    columns = {"posts": {"user_id": "a.b.c", "created_at": ""}}
    assert read(files, "posts", columns=columns)[0] == POSTS


@pytest.mark.parametrize(
    "name", ["Post Labels.csv", "post-labels.csv", "post_labels (1).csv", "Post labels/may.csv"]
)
def test_a_table_of_two_words_is_found_however_its_file_is_spelt(save, name):
    folder = save({"posts.csv": CSV, name: "post_id,label\np1,risky"})
    assert find_sources(folder, DataParams()).tables["post_labels"] == [folder / name]


def test_a_faulty_part_is_not_passed_over(read, save):
    with pytest.raises(InputError, match=r"posts_2\.csv: it has no column text"):
        read({"posts_1.csv": CSV, "posts_2.csv": "user_id,words\na,b"}, "posts")
    folder = save({"labels.csv": "user_id,label\na,1"})
    sources = find_sources(folder, DataParams(files={"posts": "posts_*.csv"}))
    assert [path.name for path in sources.data_files()] == ["posts_1.csv", "posts_2.csv"]


@pytest.mark.parametrize(
    ("sound", "faulty", "content"),
    [
        ("posts.csv", "posts_2.csv", "user_id,words\na,b"),
        ("posts.csv", "posts_2.parquet", parquet(RECORDS)[:-20]),
        ("posts_1.csv", "posts_2.jsonl", '{"user_id": "a", "words": "b"}'),
        ("posts/day-1.csv", "posts/day-2.jsonl", '{"user_id": "a", "words": "b"}'),
        ("posts.csv", "labels_1.parquet", b""),
        ("posts_1.csv", "posts_2.csv", CSV + "\0" * 4096),
        ("posts_1.jsonl", "posts_2.jsonl", JSONL + "\0" * 4096 + JSONL),
        ("posts.csv", "RC_2.jsonl.gz", gzip.compress(COMMENT.encode())[:-12]),
        ("posts.csv", "chat.csv.gz", gzip.compress(CSV.encode())[:-12]),
        ("posts.csv", "RC_2.jsonl", COMMENT.encode("utf-16")),
        ("posts.csv", "RC_2.jsonl", bytes(4096)),
        ("posts.csv", "RC.log", COMMENT.encode("utf-16")),
        ("posts.csv", "RC.2020.01.gz", gzip.compress(COMMENT.encode())[:-12]),
        ("posts.csv", "posts_2.csv", bytes(300)),
        ("posts.csv", "labels_may.xlsx", b"PK"),
        ("posts.csv", "follows.parquet", parquet(RECORDS)[:-20]),
    ],
)
def test_a_faulty_file_beside_a_sound_one_stops_the_run(read, sound, faulty, content):
    with pytest.raises(InputError, match=faulty.rpartition("/")[2]):
        read({sound: JSONL if sound.endswith("l") else CSV, faulty: content}, "posts")


@pytest.mark.parametrize(
    "name",
    ["RC_2020-01", "RC.jsonl.1", "RC.jsonl.2.gz", "RC.2020.01.gz", "RC.log", "RC.txt", "posts"],
)
def test_an_export_in_json_is_found_under_any_name(save, name):
    pack = gzip.compress if name.endswith("gz") else bytes
    folder = save({"edges.csv": "source,target\na,b", name: pack(COMMENT.encode())})
    for dataset in folder, folder / name:
        found = find_sources(dataset, DataParams())
        assert (found.exports, found.unread) == ([folder / name], [])
    assert read_exports(found.exports, DataParams()).value["exported_posts"]["text"].item() == "so"


@pytest.mark.parametrize("name", ["RC.jsonl", "RC.jsonl.1", "RC_2020-01", "nohup.out"])
@pytest.mark.parametrize("start", ['dy": "cut"}\n', "[Errno 104]\n", '{"error": 429}\n' * 50])
def test_an_export_is_known_after_a_bad_start(save, name, start):
    folder = save({name: start + COMMENT})
    assert find_sources(folder, DataParams()).exports == [folder / name]


def test_a_subfolder_is_named_unless_it_is_read_or_holds_no_data(save):
    folders = ["2024/01/RC.jsonl", "posts/a.csv", "net/links.csv", "images/a.jpg", ".git/a.json"]
    folder = save(dict.fromkeys(folders, CSV))
    write_files(folder / "results", {"scores.csv": b"user_id"})
    [unread] = find_sources(folder, DataParams(files={"edges": "net/links.csv"})).unread
    assert unread.startswith("2024/ ")


def test_backups_and_drafts_are_named_but_not_read(save):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table posts (text)")
        backup = gzip.compress(database.serialize())
    named = {"RC.jsonl.bak": COMMENT, "RC.jsonl.part": COMMENT[:-9], "RC.jsonl~": COMMENT}
    named |= {"posts.csv.1": CSV, "backup.gz": backup, "RC_2020-01": bytes(4096)}
    named |= {"RC.jsonl.bak-20240131": COMMENT, "all.tar.gz": b"cut"}
    named |= {"README.txt": f"A record:\n{COMMENT}"}
    unrelated = {"a.ipynb": '{"cells": []}', "riskweave.toml": "[data]", "a.md": f"As:\n{COMMENT}"}
    found = find_sources(save({"posts.csv": CSV} | named | unrelated), DataParams())
    assert [path.name for path in found.data_files()] == ["posts.csv"]
    assert sorted(found.unread) == sorted(named)


def test_one_zero_byte_in_a_post_is_no_damage(read):
    assert ("di", "a\0b") in read({"posts.csv": CSV + "di,a\0b"}, "posts")[0]


def test_notes_and_unrelated_tables_beside_the_parts_are_only_named(save):
    others = {"posts/README.txt": "See the wiki.", "prices.parquet": parquet([{"price": 1}])}
    folder = save({"posts/day-1.csv": CSV, **others})
    assert find_sources(folder, DataParams()).unread == list(others)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("posts.csv", CSV + "1.23457E+18,lost"),
        ("posts.csv", CSV + "9007199254740994.0,lost"),
        ("posts.csv", CSV + "di"),
        ("posts.csv", CSV + "di,too,many"),
        ("posts.csv", CSV + 'di,"cut\nwell, I thi'),
        ("posts.csv", CSV.replace("ada", 'di,"open\nada')),
        ("posts.csv", CSV.replace("\n", ",\n").replace("text,", "text,date") + "di,x,soon"),
        ("posts.jsonl", JSONL + '{"user_id": "di", "te'),
        ("posts.jsonl", (JSONL + '{"user_id": "di", "text": "🌱').encode()[:-2]),
        ("posts.jsonl", JSONL.replace("\n", '\n{"user_id": "di", "text":\n', 1)),
        ("posts.jsonl", '{"user_id": "di", "text": "🌱'.encode()[:-2] + b"\n" + JSONL.encode()),
        ("posts.jsonl", 'xt": "begun late"}\n' + JSONL),
        ("posts.jsonl", JSONL + "null\n"),
        ("posts.json", json.dumps([*RECORDS, RECORDS[0]])[:-9]),
        ("posts.json", json.dumps([{"bad": 0}, *RECORDS], indent=2).replace("0", "")),
    ],
)
def test_one_bad_record_is_set_aside_and_counted(read, name, content):
    found, notes = read({name: content}, "posts")
    assert found == POSTS and notes.count("set aside") == 1 and "1 row(s) set aside" in notes


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize(
    "first", ["Traceback:", "[Errno 104]", "[2024-01-31] x", "2024-01-31 9:00"]
)
def test_a_collectors_error_is_set_aside_wherever_it_stands(read, place, first):
    lines = JSONL.splitlines(keepends=True)
    lines.insert(place, f"{first}\n\nConnectionError: reset\n")
    found, notes = read({"posts.jsonl": "".join(lines)}, "posts")
    assert found == POSTS and "2 row(s) set aside: not valid JSON" in notes
    lines[place] *= 2
    with pytest.raises(InputError, match="4 of 7 records"):
        read({"posts.jsonl": "".join(lines)}, "posts")


def test_many_bad_records_refuse_the_file(read):
    content = CSV + "di,fine\n" * 20 + "1.23457E+18,lost\n" * 4
    with pytest.raises(InputError, match=r"line 25.*rounded.*4 of 27"):
        read({"posts.csv": content}, "posts")


def test_backslashes_may_escape_quotation_marks(read):
    found, notes = read({"posts.csv": 'user_id,text\nada,"say \\"hi\\", now"\n'}, "posts")
    assert (found, notes) == ([("ada", 'say "hi", now')], "")


def test_files_in_another_encoding_are_named_with_the_setting(save):
    files = {name: (CSV + "zoë,x").encode("utf-16") for name in ("one.csv", "other.csv")}
    with pytest.raises(InputError, match=r"one\.csv.*data\.encoding"):
        find_sources(save(files), DataParams())


@pytest.fixture
def edges_of(save):
    def edges_of(name, content):
        found = find_sources(save({name: content}), DataParams())
        edges = read_exports(found.exports, DataParams()).value["exported_edges"]
        return edges.select("source", "target", "weight").rows()

    return edges_of


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("net.gml", nx.generate_gml),
        ("net.net", nx.generate_pajek),
        ("net.json", lambda graph: [json.dumps(nx.node_link_data(graph, edges="links"))]),
        ("edges.json", lambda graph: [json.dumps(nx.node_link_data(graph, edges="edges"))]),
        (
            "net.gexf",
            lambda g: nx.generate_gexf(
                nx.convert_node_labels_to_integers(g, 0, "default", "label")
            ),
        ),
    ],
)
def test_graphs_written_by_networkx_come_back(edges_of, kind, name, write):
    graph = kind()
    graph.add_weighted_edges_from([("007", "zoë b", 2), ("zoë b", "NA", 0.5), ("NA", "#x", 1)])
    expected = sorted(graph.to_directed().edges(data="weight"))
    assert edges_of(name, "\r\n".join(write(graph))) == expected


GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight"><default>3</default></key>
<key id="d" for="node" attr.name="name"/><graph edgedefault="undirected">
<edge source="n0" target="n1" directed="1"/>
<node id="n0"><data key="d">a</data></node><node id="n1"><data key="d">b</data></node>
<node id="n2"><data key="d">c</data></node>
<edge source="n1" target="n2"><data key="w">2</data></edge></graph></graphml>"""
GEXF = """<gexf><graph defaultedgetype="directed">
<attributes class="edge">
<attribute id="0" title="weight"><default>3</default></attribute></attributes>
<attributes class="node"><attribute id="0" title="age"/></attributes>
<nodes><node id="a"><attvalues><attvalue for="0" value="40"/></attvalues></node></nodes>
<edges><edge id="0" source="a" target="b"/><edge id="1" source="b" target="c" type="undirected">
<attvalues><attvalue for="0" value="2"/></attvalues></edge></edges></graph></gexf>"""
PAJEK = '% made by hand\n*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcs\n1 2 3\n*Edges\n2 3 2\n'
GML = """graph [ directed 1 node [ id 5 label "x" ] node [ id 9 label "y" ]
edge [ source 5 target 9 ] edge [ source 5 target 9 value 2 ] ]"""


@pytest.mark.parametrize(
    ("name", "content"), [("g.graphml", GRAPHML), ("g.gexf", GEXF), ("g.net", PAJEK)]
)
def test_defaults_directions_and_names_in_graph_files(edges_of, name, content):
    assert edges_of(name, content) == [("a", "b", 3), ("b", "c", 2), ("c", "b", 2)]


@pytest.mark.parametrize(
    ("name", "content", "edges"),
    [
        ("g.net", "*Vertices 3\n*Arcslist\n1 2 3\n", [("1", "2", 1), ("1", "3", 1)]),
        ("g.net", '*Vertices 2\n1 "a"\n2 "b"\n*Matrix\n0 4\n0 0\n', [("a", "b", 4)]),
        ("g.gml", GML, [("5", "9", 1), ("5", "9", 2)]),
        (
            "g.json",
            '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 0, "target": 1}]}',
            [("a", "b", 1), ("b", "a", 1)],
        ),
    ],
)
def test_forms_that_networkx_alone_would_misread(edges_of, name, content, edges):
    assert edges_of(name, content) == edges


@pytest.mark.parametrize(
    ("name", "content"), [("g.gml", GML[:-9]), ("g.net", "hello"), ("g.json", '{"nodes": [1]}')]
)
def test_a_broken_graph_is_named(edges_of, name, content):
    with pytest.raises(InputError, match=f"{name}: it is not"):
        edges_of(name, content)
