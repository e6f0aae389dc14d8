"""The few commands that a test needs of Chromium and of Firefox.

Playwright cannot drive Debian's Firefox, so that goes through Mozilla's own Marionette.
"""

import json
import subprocess
from contextlib import contextmanager

from processes import eventually, free_port, listens


class Tab:
    def count(self, selector):
        return self.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length")

    def read(self, selector, what="element.innerText"):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map((element) => {what})")

    def shows(self, selector, text):
        eventually(lambda: any(text in shown for shown in self.read(selector)), 15)


class Chromium(Tab):
    def __init__(self, page):
        self.page, self.open, self.reload = page, page.goto, page.reload

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def click(self, selector):
        self.page.locator(selector).first.click()

    def press(self, *keys):
        for key in keys:
            (self.page.keyboard.press if key in ("Enter", "Escape") else self.page.keyboard.type)(
                key
            )

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 800})


class Firefox(Tab):
    def __init__(self, driver):
        self.driver, self.open, self.reload = driver, driver.navigate, driver.refresh

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def click(self, selector):
        eventually(lambda: self.count(selector), 15)
        self.driver.find_element("css selector", selector).click()

    def press(self, *keys):
        typed = "".join({"Enter": "\ue007", "Escape": "\ue00c"}.get(key, key) for key in keys)
        self.driver.actions.sequence("key", "keyboard").send_keys(typed).perform()

    def resize(self, width):
        self.driver.set_window_rect(width=width, height=900)


@contextmanager
def firefox(program, profile):
    from marionette_driver.marionette import Marionette

    profile.mkdir()
    (profile / "user.js").write_text(f'user_pref("marionette.port", {(port := free_port())});')
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: listens(port))
            (driver := Marionette(port=port)).start_session()
            yield Firefox(driver)
            driver.delete_session()
        finally:
            process.terminate()
