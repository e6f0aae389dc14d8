"""The review app and the report's stored verdicts, in Chromium and in Firefox."""

import shutil

import pytest
from browsers import Chromium, firefox
from processes import eventually
from reviewing import MARKUP, serving, write_dataset

pytestmark = pytest.mark.slow


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, tmp_path):
    if request.param == "firefox":
        if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
            pytest.skip("Firefox is not installed")
        with firefox(program, tmp_path / "profile") as tab:
            yield tab
        return
    page, errors = request.getfixturevalue("browser").new_page(), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield Chromium(page)
    page.close()
    assert not [error for error in errors if "ERR_CONNECTION" not in error]


@pytest.mark.smoke
def test_a_review_by_keyboard_keeps_its_place_and_its_verdicts(tab, tmp_path, home):
    with serving(write_dataset(tmp_path / "data"), tmp_path / "out") as app:
        first = app.listed()[0]
        tab.resize(1366)
        tab.open(str(app.base_url))
        tab.shows("#shown", "125 accounts")
        tab.press("jn", "worst of all", "Enter", "r")
        tab.shows("#shown", "124 accounts")
        assert tab.read("#state, #account h2") == ["Saved", first]
        tab.press("jsjru")
        tab.shows("#said", "Undone.")
        assert app.listed(show="risky") == [first] and len(app.listed(show="safe")) == 1
        assert app.read("team")["latest"][-1]["note"] == "worst of all"

        tab.press("/marigold", "Enter")
        tab.shows("#account blockquote", MARKUP)
        assert "idiot" in tab.read("#account mark")
        tab.click("#account button[aria-expanded]")
        eventually(lambda: tab.count("#account .thread article") == 3)
        tab.click("#account a[href*='post=b']")
        tab.shows("#post h2", "A post by Marigold")
        tab.evaluate("history.back()")
        eventually(lambda: tab.count("#view-queue:not([hidden])"))
        tab.reload()
        tab.shows("#account h2", "Marigold")
        assert tab.read("#search", "element.value") == ["marigold"]
        for control, blur in ("#blur", "blur(5px)"), ("#account .reveal", "none"):
            tab.click(control)
            assert tab.read("#account blockquote > span", "getComputedStyle(element).filter") == [
                blur
            ]
        assert not tab.count("main img")

        tab.press("Escape")
        eventually(lambda: not tab.count("#account h2"))
        tab.resize(500)
        for view in tab.read("nav a", "element.dataset.view"):
            tab.click(f"nav a[data-view={view}]")
            eventually(lambda view=view: tab.count(f"#view-{view}:not([hidden])"))
            assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        eventually(lambda: tab.count("#spread .trace"))
        tab.click("nav a[data-view=queue]")
        tab.shows("#shown", "1 account")
        tab.press("j")
        tab.shows("#account h2", "Marigold")
    tab.press("r")
    tab.shows("#alert", "Your verdict was not saved")

    tab.open((tmp_path / "out" / "report.html").as_uri() + "#queue")
    tab.press("/u1", "Enter", "r")
    tab.shows("#download", "(1)")
    tab.reload()
    tab.shows("#account [aria-pressed=true]", "Mark risky")
    tab.press("u")
    tab.shows("#download", "(0)")
