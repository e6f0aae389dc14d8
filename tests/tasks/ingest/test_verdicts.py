import polars as pl
import pytest

from riskweave.flows.ingest import ingest
from riskweave.flows.settings import Settings
from riskweave.tasks.caching import Run

MONDAY, TUESDAY = "2024-05-06T10:00:00.123Z", "2024-05-07T10:00:00.456Z"


@pytest.mark.parametrize(
    ("labels", "files", "expected"),
    [
        ("", [[f"a,risky,{MONDAY}"], [f"a,,{MONDAY}"]], {}),
        ("", [[f"a,,{MONDAY}", f"b,safe,{MONDAY}"]], {"b": False}),
        ("a,safe", [[f"a,risky,{MONDAY}"], [f"a,,{MONDAY}"]], {"a": False}),
        # Another reviewer's verdict, or an earlier one of one's own, stands again.
        ("", [[f"a,safe,{MONDAY}"], [f"a,risky,{TUESDAY}"], [f"a,,{TUESDAY}"]], {"a": False}),
        ("", [[f"a,safe,{MONDAY}", f"a,risky,{TUESDAY}"], [f"a,,{TUESDAY}"]], {"a": False}),
        ("", [[f"a,safe,{MONDAY}"], [f"a,,{MONDAY}", f"a,risky,{TUESDAY}"]], {"a": True}),
    ],
)
def test_an_empty_label_withdraws_the_verdict_of_that_time_only(tmp_path, labels, files, expected):
    pl.DataFrame({"source": ["a"], "target": ["b"]}).write_csv(tmp_path / "edges.csv")
    if labels:
        (tmp_path / "labels.csv").write_text(f"user_id,label\n{labels}\n")
    for number, rows in enumerate(files):
        text = "\n".join(["user_id,label,reviewed_at", *rows])
        (tmp_path / f"verdicts-{number}.csv").write_text(text)
    with Run().active():
        table = ingest(str(tmp_path), Settings(), True)["labels"]
        assert (
            {} if table.skipped() else dict(table.result()["user_id", "label"].rows())
        ) == expected
