import shutil
from itertools import count

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if path is None:
        pytest.skip("no Chromium is on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def tabs(browser):
    """Gives the tab for a kind of device. A new one would take far longer than a page to load."""
    made = {}

    def tab(**device):
        key = tuple(device.items())
        if key not in made:
            made[key] = browser.new_page(**device)
            made[key].set_default_timeout(20_000)
        return made[key]

    return tab


@pytest.fixture
def open_page(tabs, tmp_path):
    """Opens a page, which must need no other file, fit the screen, and never log an error.

    It takes the place of the last one that was opened on that kind of device.
    """
    numbers, requests, errors, listeners = count(), [], [], []

    def opened(html, width=1280, address="", scheme="light", **device):
        path = tmp_path / f"report-{next(numbers)}.html"
        path.write_text(html, encoding="utf-8")
        page = tabs(**device)
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        for event, listener in {
            "request": lambda request: requests.append(request.url),
            "console": lambda message: errors.append(message.text),
            "pageerror": lambda error: errors.append(error.stack),
        }.items():
            page.on(event, listener)
            listeners.append((page, event, listener))
        page.goto(path.as_uri() + address)

        assert path.as_uri() in requests
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield opened
    for page, event, listener in listeners:
        page.remove_listener(event, listener)
    assert errors == []
    assert [url for url in requests if not url.startswith(("data:", tmp_path.as_uri()))] == []
