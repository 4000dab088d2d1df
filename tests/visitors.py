"""Visitors to the page: one with a browser, and one that speaks bare HTTP."""

import http.client
import json
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from playwright.sync_api import expect

TABLET, PHONE = {"width": 1180, "height": 820}, {"width": 390, "height": 844}
PATIENCE_MS = 120_000
HOSTILE_ID = "=1+1</script><img src=x onerror=alert(1)>"

expect.set_options(timeout=PATIENCE_MS)


class Tablet:
    """A browser with its own cookies. It notes each script error, and each request that leaves the page."""

    def __init__(self, browser, address, pictures):
        self.page = browser.new_context(viewport=TABLET, has_touch=True).new_page()
        self.faults = []
        self._pictures = pictures
        own = ("data:", "blob:", "file:", address.partition("/enter")[0])
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        self.page.on(
            "console", lambda said: re.search("Policy|TypeError", said.text) and self.faults.append(said.text)
        )
        self.page.on("request", lambda sent: sent.url.startswith(own) or self.faults.append(sent.url))
        self.page.goto(address)

    def button(self, name):
        within = self.page.locator("dialog[open]")
        return (within if within.count() else self.page).get_by_role("button", name=name, exact=True)

    def tap(self, *names):
        for name in names:
            self.button(name).first.tap()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.tap()

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def choose_file(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self.tap(button)
        chooser.value.set_files(path)

    def log_in(self, name, password):
        self.page.get_by_label("Name").fill(name)
        self.page.get_by_label("Password").fill(password)
        self.tap("Log in")

    def video_is_at(self, seconds=0):
        """Its time, once it can play from there or later."""
        ready = self.page.locator("video")
        while (
            now := ready.evaluate("v => v.error?.message ?? (v.readyState > 1 ? v.currentTime : -1)")
        ) < seconds:
            self.page.wait_for_timeout(50)
        return now

    def fits(self, name):
        """Checks that nothing is too wide, and leaves a picture at each size for a person to look at."""
        for size in (PHONE, TABLET):
            self.page.set_viewport_size(size)
            self.page.screenshot(path=self._pictures / f"{name}-{size['width']}.png", full_page=True)
            assert self.page.evaluate("document.documentElement.scrollWidth") <= size["width"], name


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    def __init__(self, address, tls=None):
        self._parts, self._tls, self.cookie = urlsplit(address), tls, ""
        if self._parts.query:
            self.get(f"{self._parts.path}?{self._parts.query}")

    def send(self, method, path, body=None, headers=()):
        where = self._parts.hostname, self._parts.port
        if self._tls:
            connection = http.client.HTTPSConnection(*where, context=self._tls, timeout=120)
        else:
            connection = http.client.HTTPConnection(*where, timeout=120)
        sent = {"X-Halsted": "1", "Cookie": self.cookie} | dict(headers)
        try:
            connection.request(method, path, body, {name: text for name, text in sent.items() if text})
            response = connection.getresponse()
            self.cookie = response.headers.get("Set-Cookie", self.cookie).partition(";")[0]
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, **headers):
        return self.send("GET", path, headers=headers)

    def post(self, path, **body):
        return self.send("POST", path, json.dumps(body))

    def log_in(self, name, password):
        return self.post("/api/login", name=name, password=password)
