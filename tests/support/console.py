"""The console as a user has it: in Chromium, inside Airflow's frame."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from support.browser import logged_in_page

expect.set_options(timeout=60_000)


class Console:
    def __init__(self, page, url):
        self.page, self.url, self.frame = page, url, page.frame_locator("iframe")
        self.message, self.complaints, self.hosts = self.frame.locator("#message"), [], set()
        page.on("pageerror", lambda error: self.complaints.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.complaints.append(line.text))
        page.on("request", lambda asked: self.hosts.update(re.findall(r"^https?://[^/]+", asked.url)))

    def open(self, path):
        """By the address that Airflow shows, as a shared link would."""
        self.page.goto(f"{self.url}/plugin/waypost/waypost/{path}")
        return self.loaded()

    def go(self, path):
        """Within the frame, which is quicker."""
        self._leave(lambda: self.frame.locator("body").evaluate("(_, to) => location = to", f"/waypost/{path}"))
        return self.loaded()

    def tab(self, name):
        self._leave(self.frame.locator("nav").get_by_role("link", name=name, exact=True).click)
        expect(self.frame.locator("nav [aria-current]")).to_have_text(name)
        return self.loaded()

    def follow(self, link):
        self._leave(link.click)
        return self.loaded()

    def loaded(self):
        """With its scripts at work."""
        self.frame.locator("main").evaluate(
            "() => document.readyState == 'complete' || new Promise((done) => addEventListener('load', () => done()))"
        )
        return self.frame

    def button(self, name):
        return self.frame.get_by_role("button", name=name, exact=True)

    def confirm(self, name):
        self.button(name).first.click()
        self.button("Confirm").click()

    def download(self, link):
        with self.page.expect_download() as download:
            self.frame.get_by_role("link", name=link, exact=True).click()
        return download.value

    def upload(self, content, button="Upload"):
        self.frame.get_by_label("New version").set_input_files({"name": "a", "mimeType": "text/csv", "buffer": content})
        self.button(button).click()

    def _leave(self, act):
        self.frame.locator("body").evaluate("body => body.dataset.left = true")
        act()
        expect(self.frame.locator("body:not([data-left]) main")).to_be_visible()


@contextmanager
def console_of(browser, up, **options):
    page = logged_in_page(
        browser, up.url, "admin", up.password, **{"viewport": {"width": 1280, "height": 800}} | options
    )
    console = Console(page, up.url)
    page.get_by_role("link", name="Waypost").first.click()
    console.loaded()
    yield console
    assert console.complaints == []
    page.context.close()
