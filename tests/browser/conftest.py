import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.lab import QUIET, Notebook, serve
from tests.browser.pace import slow_down

pytest.register_assert_rewrite("tests.browser.walk")


@pytest.fixture(autouse=True)
def at_a_persons_pace(monkeypatch):
    slow_down(monkeypatch)


@pytest.fixture(scope="module")
def browser():
    """One a module, because Playwright keeps an event loop running that other tests would meet."""
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The browser tests need Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with serve(folder) as address:
        yield folder, address


@pytest.fixture
def folder(server, tmp_path):
    """Where this test's notebook runs."""
    return server[0] / tmp_path.name


@pytest.fixture
def notebook(browser, server, folder):
    """Opens a notebook with these cells. Anything that the page throws fails the test."""
    opened = []

    def open_with(*cells, name="test"):
        Notebook.write(folder / f"{name}.ipynb", *cells)
        opened.append(Notebook(browser, server[1], f"{folder.name}/{name}.ipynb", folder))
        return opened[-1]

    yield open_with
    for each in opened:
        each.close()
        assert not each.errors
