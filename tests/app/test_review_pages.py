"""The review app and the report's stored verdicts, in Chromium and in Firefox."""

import shutil

import pytest
from playwright.sync_api import expect
from reviewing import MARKUP, serving, write_dataset

pytestmark = pytest.mark.slow


@pytest.fixture(params=["chromium", "firefox"])
def page(request, playwright, browser):
    if request.param == "firefox":
        if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
            pytest.skip("Firefox is not installed")
        browser = playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        request.addfinalizer(browser.close)
    # Debian's Firefox cannot emulate these.
    media = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")
    page, errors = browser.new_page(viewport={"width": 1366, "height": 800}, **media), []
    page.on(
        "console",
        lambda message: (
            message.type == "error" and "net::" not in message.text and errors.append(message.text)
        ),
    )
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    assert not errors


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key) if key in ("Enter", "Escape") else page.keyboard.type(key)


def test_a_review_by_keyboard_keeps_its_place_and_its_verdicts(page, tmp_path, home):
    with serving(write_dataset(tmp_path / "data"), tmp_path / "out") as app:
        first, title = app.listed()[0], page.locator("#account h2")
        page.goto(str(app.base_url))
        expect(page.locator("#shown")).to_have_text("125 accounts")
        press(page, "j")
        expect(title).to_have_text(first)
        press(page, "n", "worst of all", "Enter", "r")
        expect(page.locator("#shown")).to_have_text("124 accounts")
        expect(page.locator("#state")).to_have_text("Saved")
        expect(title).to_have_text(first)
        press(page, "jsjru")
        expect(page.locator("#said")).to_have_text("Undone.")
        assert app.listed(show="risky") == [first] and len(app.listed(show="safe")) == 1
        assert app.read("team")["latest"][-1]["note"] == "worst of all"

        press(page, "/marigold", "Enter")
        expect(title).to_have_text("Marigold")
        expect(page.locator("#account blockquote")).to_contain_text(MARKUP)
        expect(page.locator("#account mark").first).to_be_visible()
        page.get_by_role("button", name="Thread").click()
        expect(page.locator("#account .thread article")).to_have_count(3)
        page.get_by_role("link", name="Open", exact=True).first.click()
        expect(page.locator("#post h2")).to_contain_text("A post by Marigold")
        page.evaluate("history.back()")
        expect(page.locator("#view-queue")).to_be_visible()
        page.reload()
        expect(title).to_have_text("Marigold")
        expect(page.locator("#search")).to_have_value("marigold")
        page.check("#blur")
        text = page.locator("#account blockquote > span")
        expect(text).to_have_css("filter", "blur(5px)")
        page.get_by_role("button", name="Show text").click()
        expect(text).to_have_css("filter", "none")
        assert page.evaluate("window.ran") is None and not page.locator("main img").count()

        press(page, "Escape")
        expect(title).to_have_count(0)
        page.set_viewport_size({"width": 500, "height": 800})
        for tab in page.locator("nav a").all():
            tab.click()
            expect(tab).to_have_attribute("aria-current", "page")
            assert page.evaluate("document.documentElement.scrollWidth") <= 500
        expect(page.locator("#spread .trace").first).to_be_attached()
        page.set_viewport_size({"width": 1366, "height": 800})
        page.click("nav a[data-view=queue]")
        press(page, "j")
        expect(title).to_have_text("Marigold")
    press(page, "r")
    expect(page.get_by_role("alert")).to_contain_text("Your verdict was not saved")

    page.goto((tmp_path / "out" / "report.html").as_uri() + "#queue")
    press(page, "/u1", "Enter", "r")
    expect(page.locator("#download")).to_have_text("Download verdicts (1)")
    page.reload()
    expect(page.get_by_role("button", name="Mark risky")).to_have_attribute("aria-pressed", "true")
    press(page, "u")
    expect(page.locator("#download")).to_be_disabled()
