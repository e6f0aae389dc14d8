import polars as pl
import pytest

import riskweave
from riskweave import InputError


@pytest.fixture
def label(tmp_path):
    def label(data, text="", option=None, **options):
        if option:
            options[option] = tmp_path / "words.txt"
            options[option].write_text(text, "utf-8")
        return riskweave.label(data, tmp_path / "out", direct=True, **options).table("labels")

    return label


def posts(**texts):
    rows = [(user, text) for user, own in texts.items() for text in own]
    return pl.DataFrame(rows, ["user_id", "text"], orient="row")


def test_keywords_match_whole_stems_phrases_and_hashtags_in_own_posts(label):
    data = posts(
        a=["Stealing again", "#steal", "tea"],
        b=["stealth", "RT @a: steal", "rubber", "duck"],
        c=["my rubber ducks", "tea"],
        d=["RT @a: steal"],
    )
    table = label(data, "steal\r\n\r\nRubber duck, unused words\n", "keywords")
    assert table.user_id.tolist() == ["a", "b", "c"] and set(table.rule) == {"keywords"}
    assert table.score.tolist() == pytest.approx([2 / 3, 0, 0.5])
    assert table.label.tolist() == ["risky", "safe", "safe"]


def test_sentiment_sums_over_posts_and_a_gap_leaves_the_middle_unlabelled(label):
    data = posts(a=["awful", "horrible", "bad"], b=["bad"], c=["lovely"], d=["lovely", "great"])
    table = label(data, rule="sentiment", settings={"label.share": 0.25, "label.gap": 0.3})
    assert dict(zip(table.user_id, table.label, strict=True)) == {
        "a": "risky",
        "c": "safe",
        "d": "safe",
    }


def test_similarity_finds_those_who_write_like_the_reference(label, network):
    table = label(
        network[0], "circle deposit tier idiot moron stupid hurt free prizes gift earn", "reference"
    )
    found = network[1].filter(
        pl.col("user_id").is_in(table[table.label == "risky"].user_id.tolist())
    )
    assert len(found) == pytest.approx(0.07 * len(table), abs=1)
    assert ((found["label"] == "risky") | found["borderline"]).mean() > 0.6  # 0.2 by chance


def test_the_network_corrects_labels_in_one_step(label):
    safe = [f"s{n}" for n in range(10)]
    edges = [("reporter", "s0"), ("s1", "reporter2"), ("r1", "r2"), ("r1", "s2"), ("s3", "fan")]
    edges += [("fan", other) for other in ["r1", *safe[:9]]] + [("far", o) for o in ["r2", *safe]]
    labels = dict.fromkeys(["reporter", "r1", "r2"], 1) | dict.fromkeys([*safe, "fan", "far"], 0)
    data = {
        "edges": pl.DataFrame(edges, ["source", "target"], orient="row"),
        "labels": pl.DataFrame({"user_id": labels.keys(), "label": labels.values()}),
    }
    table = label(data, borderline=True, neighbours=True)
    assert table[table.rule != "given"].iloc[:, :4].values.tolist() == [
        ["fan", "risky", False, "neighbours"],
        ["r1", "safe", True, "borderline"],
        ["reporter", "safe", True, "borderline"],
    ]


def test_reports_on_rule_labels_say_what_their_figures_mean(label, tables, quick, tmp_path):
    label(tables, "circle\nidiot\nhurt\nprizes", "keywords", settings={"label.threshold": 0.1})
    settings = quick | {"labels": str(tmp_path / "out" / "labels.parquet"), "views": ["words"]}
    run = riskweave.run(tables, tmp_path / "a", settings=settings, direct=True)
    evaluation = riskweave.evaluate(
        tables, tmp_path / "b", methods="weave", baselines="none", settings=settings, direct=True
    )
    for result in (run, evaluation):
        assert "(keywords): every figure here measures agreement" in result.report.read_text()


def test_peoples_own_labels_are_never_replaced(dataset):
    before = (dataset / "labels.parquet").read_bytes()
    with pytest.raises(InputError, match="not written by riskweave"):
        riskweave.label(dataset, dataset, rule="sentiment", direct=True)
    assert (dataset / "labels.parquet").read_bytes() == before
