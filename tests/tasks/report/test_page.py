"""The report in Chromium, with the network off."""

import csv
import json

import networkx as nx
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import riskweave
from riskweave.flows.ingest import ingest
from riskweave.flows.settings import Settings
from riskweave.tasks.caching import Run
from riskweave.tasks.ingest.synthetic import generate_network, write_network
from riskweave.tasks.report import accounts

pytestmark = pytest.mark.slow
MARKUP = "</script><script>window.ran=1</script><img src=x onerror='window.ran=1'>[a](http://127.0.0.1:9)<b>%{x}"


@pytest.fixture
def open_page(browser):
    context, errors = browser.new_context(offline=True, viewport={"width": 1366, "height": 800}), []

    def open_page(result, view="overview"):
        page = context.new_page()
        page.on(
            "console",
            lambda message: message.type in ("error", "warning") and errors.append(message.text),
        )
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:", "blob:")) or errors.append(request.url)
            ),
        )
        page.goto(f"{result.report.as_uri()}#{view}")
        return page

    yield open_page
    context.close()
    assert not errors


def visit_every_view(page):
    for width in (390, 1366):
        page.set_viewport_size({"width": width, "height": 800})
        page.reload()
        for tab in page.locator("nav a").all():
            tab.click()
            expect(tab).to_have_attribute("aria-current", "page")
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def download(page, folder):
    with page.expect_download() as saved:
        page.click("#download")
    saved.value.save_as(folder / saved.value.suggested_filename)


def listed(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.locator("#accounts tbody bdi").all_inner_texts()


def test_review_mark_reload_download_and_run_again(open_page, quick, tmp_path):
    data = write_network(tmp_path / "data", 900, 0)
    result = riskweave.run(data, tmp_path / "out", settings=quick, direct=True)
    page, scores = open_page(result), result.scores
    expect(page.locator("#cut-effect")).to_contain_text(
        f"flags {(scores.label == 'risky').sum()} accounts"
    )
    page.locator("#threshold").fill("9")
    low = scores[scores.risk >= 0.1]
    wrong = (low.known_label == "safe").sum() + (1 - low.risk[low.known_label.isna()]).sum()
    expect(page.locator("#cut-effect")).to_contain_text(
        f"flags {len(low):,} accounts. Expect about {wrong:.0f} of"
    )
    expect(page.locator("#flagged")).to_have_text(f"{len(low):,}")
    expect(page.locator("#ranking .scatterlayer .trace")).to_have_count(7)
    page.click("nav a[data-view=communities]")
    page.get_by_role("button", name="Flagged").click()
    most = result.table("communities").merge(low).community.value_counts()
    expect(page.locator("#community-table tbody td:nth-child(5)").first).to_have_text(
        str(most.max())
    )
    page.click("nav a[data-view=overview]")
    visit_every_view(page)

    page.click("nav a[data-view=queue]")
    expect(page.locator("#shown")).to_have_text("900 accounts")
    assert listed(page) == scores.user_id[:100].tolist()
    page.select_option("#order", "reach_risk")
    both = scores.merge(result.table("reach"))
    assert listed(page)[0] == both.user_id[(both.risk * both.reach).idxmax()]
    page.select_option("#order", "useful")
    useful = scores.set_index("user_id").loc[listed(page)[:3]]
    assert useful.known_label.isna().all() and useful.risk.between(0.15, 0.85).all()
    page.select_option("#order", "risk")
    page.select_option("#community", "2")
    page.select_option("#show", "open")
    members = result.table("communities").query("community == '2'").user_id
    first, second, third, fourth, *_ = wanted = scores.user_id[
        scores.user_id.isin(members) & scores.known_label.isna()
    ].tolist()
    assert listed(page) == wanted[:100]

    page.get_by_role("link", name=first).click()
    expect(page.locator("#account h2")).to_have_text(first)
    assert (
        page.locator("#account .bars, #account .activity").count() == 2
        and page.locator("#account mark").count()
    )
    page.get_by_role("button", name="Mark safe").click()
    for key in "jxjxrjrju":
        page.keyboard.press(key)
    page.keyboard.press("k")
    page.keyboard.press("u")
    expect(page.locator("#said")).to_have_text("Undone.")  # keys take turns, and a reload does not
    page.reload()
    expect(page.locator("#download")).to_have_text("Download verdicts (3)")
    expect(page.locator("#community")).to_have_value("2")
    page.select_option("#show", "judged")
    page.fill("#search", third)
    expect(page.locator("#accounts tbody td.risky")).to_have_text("risky")
    download(page, data)
    known = (
        riskweave.run(data, tmp_path / "out", settings=quick, direct=True)
        .scores.set_index("user_id")
        .known_label
    )
    assert (
        known[[first, second, third]].tolist() == ["safe", "risky", "risky"]
        and known.isna()[fourth]
    )


def test_markup_and_formulas_stay_text_everywhere_and_no_export_holds_coordinates(
    open_page, tables, quick, tmp_path
):
    ids = pl.col("^(user_id|source|target)$")
    tables = {
        n: t.with_columns(ids.str.replace("^", "=1+") + MARKUP + '";=2') for n, t in tables.items()
    }
    tables["posts"] = tables["posts"].with_columns(
        lat=pl.col("lat") + 0.001234, text=pl.col("text") + f" {MARKUP} kill them all\x07"
    )
    tables["groups"] = tables["labels"].select("user_id", group=pl.col("label") + MARKUP)
    (data := tmp_path / "data").mkdir()
    for name, table in tables.items():
        table.write_parquet(data / f"{name}.parquet")
    result = riskweave.run(
        data, tmp_path / "out", settings=quick | {"description": MARKUP}, direct=True
    )
    page, top = open_page(result), result.scores.dropna(subset="score_posts").user_id.iloc[0]
    visit_every_view(page)
    page.click("nav a[data-view=queue]")
    page.locator("#accounts tbody a").get_by_text(top, exact=True).click()
    expect(page.locator("#account h2")).to_have_text(top)
    expect(page.locator("#account")).to_contain_text("violence")
    assert MARKUP in page.locator("#account blockquote").first.inner_text()
    assert (
        page.evaluate("window.ran") is None
        and not page.locator("main img, main script, svg a").count()
    )
    page.keyboard.press("s")
    download(page, data)
    assert (
        riskweave.run(data, tmp_path / "again", settings=quick, direct=True)
        .scores.set_index("user_id")
        .known_label[top]
        == "safe"
    )

    riskweave.export(result.out)
    for path in [*result.out.glob("*.csv"), *data.glob("*.csv")]:
        cells = [cell for row in csv.reader(path.open(encoding="utf-8-sig")) for cell in row]
        assert cells and not [cell for cell in cells if cell.startswith(("=", "+", "@"))], path
    for graph in (
        nx.read_gexf(result.out / "network.gexf"),
        nx.read_graphml(result.out / "network.graphml"),
    ):
        assert set(graph.edges) == set(tables["edges"].rows()) and len(graph) == 600
        assert (
            graph.nodes[top]["risk"] == pytest.approx(result.scores.set_index("user_id").risk[top])
            and MARKUP in graph.nodes[top]["community"]
        )
    assert nx.read_graphml(result.out / "personality.graphml")
    card = (result.model / "README.md").read_text()
    assert "<" not in card and "](" not in card and "Errors by community" in card
    place = tables["posts"]["lat"].drop_nulls()[0]
    for path in result.out.rglob("*.*"):
        assert (
            f"{place:.6f}".encode() not in path.read_bytes()
            and np.float64(place).tobytes() not in path.read_bytes()
        )
        assert path.suffix != ".parquet" or not {"lat", "lon"} & set(pl.read_parquet(path).columns)
    shown = json.loads(page.locator("#data").text_content())["map"]
    assert min(shown["counts"]) >= 10 and shown["size"] >= 1


def test_without_labels_and_with_too_many_accounts(open_page, quick, tmp_path, monkeypatch):
    monkeypatch.setattr(accounts, "MOST_BYTES", 30_000)
    tables = generate_network(400, seed=0)
    result = riskweave.run(
        {n: tables[n] for n in ("posts", "edges")}, tmp_path, settings=quick, direct=True
    )
    page = open_page(result)
    expect(page.locator("#basis")).to_contain_text("the starter model alone")
    expect(page.locator("#cut-effect")).not_to_contain_text("Expect about")
    visit_every_view(page)
    page.locator("#influencer-table a").first.click()
    expect(page.locator("#account")).to_contain_text("influencer 1")
    expect(page.get_by_text("of 400 accounts: those")).to_be_visible()
    page = open_page(
        riskweave.run({"edges": tables["edges"]}, tmp_path / "e", settings=quick, direct=True)
    )
    expect(page.get_by_text("No risk scores yet")).to_be_visible()


def test_the_pages_of_a_scoring_and_of_evaluations(open_page, tables, quick, tmp_path):
    model = riskweave.run(
        tables, tmp_path / "run", settings=quick | {"views": ["words"]}, direct=True
    ).model
    earlier = (
        tables["posts"].head(1500).with_columns(pl.col("user_id").replace("synthetic-001", "left"))
    )
    riskweave.score(earlier, model, tmp_path / "a", direct=True)
    page = open_page(
        riskweave.score(
            {name: tables[name] for name in ("posts", "labels")},
            model,
            tmp_path / "b",
            settings={"since": str(tmp_path / "a")},
            direct=True,
        ),
        "changes",
    )
    assert page.locator("#newly tr").count() > 10
    expect(page.locator("#gone bdi")).to_have_text("left")
    page.click("nav a[data-view=queue]")
    page.select_option("#show", "open")
    assert listed(page) and not set(listed(page)) & set(tables["labels"]["user_id"])
    visit_every_view(page)
    settings = quick | {"views": ["words", "peers"]}
    evaluated = riskweave.evaluate(
        tables,
        tmp_path / "c",
        methods="weave",
        ablate=True,
        grid={"words.C": [1, 4]},
        settings=settings,
        direct=True,
    )
    page = open_page(evaluated)
    expect(page.locator(".js-plotly-plot")).to_have_count(6)
    expect(page.get_by_text("Grid: words.C")).to_be_visible()
    groups = {"edges": tables["edges"], "groups": tables["labels"].rename({"label": "group"})}
    page = open_page(
        riskweave.evaluate(
            groups, tmp_path / "d", methods="stack", settings={"evaluation.repeats": 1}, direct=True
        )
    )
    expect(page.locator(".js-plotly-plot")).to_have_count(4)


def test_only_reviewers_risky_verdicts_become_label_records(command, tmp_path):
    from atproto_client.models.com.atproto.label.defs import Label

    (data := tmp_path / "data").mkdir()
    (data / "edges.csv").write_text("source,target\ndid:plc:a,did:plc:b\ndid:plc:c,plain")
    (data / "labels.csv").write_text("user_id,label\ndid:plc:a,risky\ndid:plc:c,risky")
    riskweave.influence(data, tmp_path / "out", direct=True)
    rows = ["did:plc:b,risky", "did:plc:c,safe", "plain,risky"]
    (data / "verdicts.csv").write_text(
        "user_id,label,reviewed_at\n" + "".join(f"{r},2024-05-01T10:00:00Z\n" for r in rows)
    )
    with pytest.raises(riskweave.InputError, match="--labeler"):
        riskweave.export(tmp_path / "out", "ozone", labeler="mod.example")
    command(
        "export", "out", "--format", "ozone", "--labeler", "did:web:mod.example", "--value", "spam"
    )
    (line,) = (tmp_path / "out" / "ozone_labels.jsonl").read_text().splitlines()
    label = Label.model_validate(json.loads(line), context={"strict_string_format": True})
    assert (label.src, label.uri, label.val, label.cts) == (
        "did:web:mod.example",
        "did:plc:b",
        "spam",
        "2024-05-01T10:00:00.000Z",
    )
    riskweave.export(tmp_path / "out", "ozone")
    (subjects,) = (tmp_path / "out").glob("ozone_*")
    # Ozone's workspace splits a CSV at commas and line ends, and reads the column "did".
    assert (subjects.name, subjects.read_bytes()) == ("ozone_subjects.csv", b"did\ndid:plc:b\n")


@pytest.fixture(scope="module")
def small_report(tmp_path_factory):
    """Twelve accounts, of which u2 has a label. u10 is the best connected, and mentions u1."""
    data = tmp_path_factory.mktemp("small")
    (data / "edges.csv").write_text("source,target\n" + "".join(f"u10,u{n}\n" for n in range(12)))
    (data / "posts.csv").write_text("user_id,text\nu10,hello u1 and u99\nu3,hello there")
    out = tmp_path_factory.mktemp("out")
    result = riskweave.run(data, out, settings={"influence.k": 1}, direct=True)
    page = result.report.read_text()
    result.report.write_text(
        page.replace('{"user_id":"u2",', '{"user_id":"u2","known_label":"risky",')
    )
    return result


def marks(page):
    cells = page.locator("#accounts tbody td:last-child").all_inner_texts()
    return {user: verdict for user, verdict in zip(listed(page), cells, strict=True) if verdict}


def type_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key) if key in ("Enter", "Escape") else page.keyboard.type(key)


def labels_read_from(folder):
    (folder / "edges.csv").write_text("source,target\nu0,u1")
    with Run().active():
        labels = ingest(str(folder), Settings(), True)["labels"]
        return {} if labels.skipped() else dict(labels.result()["user_id", "label"].rows())


def test_undoing_a_downloaded_verdict_withdraws_it(open_page, small_report, tmp_path):
    page = open_page(small_report, "queue")
    type_keys(page, "/u4", "Enter", "su")
    expect(page.locator("#download")).to_be_disabled()
    type_keys(page, "r")
    download(page, tmp_path)
    type_keys(page, "s")
    download(page, tmp_path)
    assert labels_read_from(tmp_path) == {"u4": False}
    for standing in ({"u4": True}, {}):
        page.reload()
        type_keys(page, "/u4", "Enter", "u")
        expect(page.locator("#withdrawn")).to_be_visible()
        download(page, tmp_path)
        expect(page.locator("#withdrawn")).to_be_hidden()
        assert labels_read_from(tmp_path) == standing


def test_a_verdict_stored_by_the_first_release_can_be_withdrawn(open_page, small_report, tmp_path):
    page, time = open_page(small_report, "queue"), "2024-05-06T10:00:00.123Z"
    (tmp_path / "verdicts.csv").write_text(f"user_id,label,reviewed_at\nu4,risky,{time}")
    key = "riskweave-verdicts-1-" + page.locator("header").get_attribute("data-dataset")
    stored = json.dumps([[user, {"label": "risky", "time": time}] for user in ("u4", "u5")])
    page.evaluate("([key, value]) => localStorage.setItem(key, value)", [key, stored])
    page.reload()
    type_keys(page, "/u4", "Enter", "u")
    download(page, tmp_path)
    assert labels_read_from(tmp_path) == {"u5": True}


def test_a_key_marks_the_account_searched_for_and_no_other(open_page, small_report):
    page = open_page(small_report, "queue")
    type_keys(page, "/u10", "Enter", "/U1", "Enter", "s")
    expect(page.locator("#account h2")).to_have_text("u1")
    # Only a post of u10's holds u99, and after Escape the open account is out of sight.
    type_keys(page, "/u99", "Enter", "r", "/u5", "Enter", "/u6", "Escape", "r")
    page.fill("#search", "")
    assert marks(page) == {"u1": "safe"}


def test_a_bulk_verdict_and_its_undo_leave_earlier_verdicts_alone(open_page, small_report):
    page = open_page(small_report, "queue")
    type_keys(page, "/u4", "Enter", "r")
    page.fill("#search", "")
    others = {f"u{n}": "safe" for n in range(12) if n not in (2, 4)}
    for way in ("key", "button", "after a reload"):
        page.get_by_label("Select all shown").check()
        page.click("#bulk-safe")
        expect(page.locator("#shown")).to_contain_text("Marked 10 as safe. 2 kept")
        assert marks(page) == others | {"u4": "risky"}
        if way == "after a reload":
            page.reload()
            page.get_by_label("Select all shown").check()
        type_keys(page, "u") if way == "key" else page.click("#bulk-clear")
        assert marks(page) == {"u4": "risky"}
