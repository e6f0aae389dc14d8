import polars as pl
import pytest

from riskweave.flows.ingest import ingest
from riskweave.flows.jobs.overrides import change_settings
from riskweave.flows.settings import Settings
from riskweave.tasks.caching.run import Run
from riskweave.tasks.ingest.spellings import find_spellings


def join(accounts=None, **ids):
    parts = {name: pl.DataFrame({"user_id": names.split()}) for name, names in ids.items()}
    if accounts:
        parts["users"] = pl.DataFrame({"user_id": accounts.keys(), "username": accounts.values()})
    found = find_spellings(parts)
    return dict(found.value["spelling", "user_id"].rows()), " ".join(found.notes)


@pytest.mark.parametrize(
    ("ids", "changes"),
    [
        ({"posts": "ada bo", "groups": "@Ada BO"}, {"@Ada": "ada", "BO": "bo"}),
        ({"posts": "@Ada u/bo", "groups": "ada bo"}, {"@Ada": "ada", "u/bo": "bo"}),
        ({"posts": "ada @ada @Ada"}, {"@ada": "ada", "@Ada": "ada"}),
        ({"posts": "aB Ab", "groups": "@aB AB"}, {"@aB": "aB"}),
        ({"posts": "007 7 @", "groups": "07 7"}, {}),
        # Labels take the data's spelling, and never change it.
        ({"posts": "@Ada", "labels": "ada"}, {"ada": "@Ada"}),
        ({"posts": "ada", "groups": "Ada", "verdicts": "ADA ada"}, {"Ada": "ada", "ADA": "ada"}),
    ],
)
def test_spellings_are_joined_only_where_that_is_unambiguous(ids, changes):
    found, notes = join(**ids)
    assert found == changes and ("joined" in notes) == bool(changes)


def test_a_table_may_go_by_user_names():
    accounts = {"1": "ada", "2": "bo", "3": "twin", "4": "Twin"}
    assert join(accounts, posts="1 2", labels="@Ada twin")[0] == {"@Ada": "1"}
    assert join(accounts, posts="ada bo", groups="1 2")[0] == {"1": "ada", "2": "bo"}
    assert join({"1": "2", "2": "x"}, posts="1 2")[0] == {}


def test_tables_that_share_no_ids_are_named():
    assert (
        "groups and posts share almost no ids (0 of 2 and 3)"
        in join(posts="a b c", groups="1 2")[1]
    )
    assert "labels and the other tables share" in join(posts="a b c", labels="1 2")[1]
    assert not join(posts="a b c", groups="a 2", labels="p_" + "0" * 20)[1]


@pytest.mark.parametrize("pseudonymise", [False, True])
def test_a_dataset_reads_as_if_it_had_one_spelling(tmp_path, pseudonymise):
    def read(name, edges, labels):
        (folder := tmp_path / name).mkdir()
        (folder / "posts.csv").write_text("user_id,text\nada,hi\nbo,ho")
        (folder / "edges.csv").write_text(f"source,target\n{edges}")
        (folder / "labels.csv").write_text(f"user_id,label\n{labels}")
        settings = change_settings(Settings(), {"data": {"pseudonymise": pseudonymise}})
        with Run().active():
            tables = ingest(str(folder), settings, True)
            return [tables[name].result().rows() for name in ("posts", "edges", "labels")]

    given = read("given", "@Ada,@Bo\nada,bo\n@bo,bo\nbo,@ADA", "Bo,1\n@ada,0")
    assert given == read("clean", "ada,bo\nbo,ada", "ada,0\nbo,1")
