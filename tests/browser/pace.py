"""Makes Playwright's hands a person's. Its own clicks take no time, and so hide a redraw in the middle of one."""

from functools import partialmethod
from time import monotonic

from playwright.sync_api import Keyboard, Locator, Mouse

HOLD_MS, KEY_MS, DOUBLE_CLICK_MS = 100, 35, 500


def slow_down(monkeypatch):
    """A button is held for a while, and two clicks on one spot are never close enough to be a double click."""
    quick_click, last = Locator.click, {"box": None, "at": 0}

    def click(self, **options):
        self.wait_for()
        box = self.bounding_box()
        spot = box and (round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2))
        if spot and last["box"] and abs(spot[0] - last["box"][0]) + abs(spot[1] - last["box"][1]) < 12:
            self.page.wait_for_timeout(max(0, DOUBLE_CLICK_MS - 1000 * (monotonic() - last["at"])))
        quick_click(self, delay=HOLD_MS, **options)
        last.update(box=spot, at=monotonic())

    monkeypatch.setattr(Locator, "click", click)
    for owner, name, delay in [
        *[(Locator, "dblclick", HOLD_MS), (Mouse, "click", HOLD_MS), (Mouse, "dblclick", HOLD_MS)],
        *[(Keyboard, "type", KEY_MS), (Keyboard, "press", KEY_MS), (Locator, "press", KEY_MS)],
        (Locator, "press_sequentially", KEY_MS),
    ]:
        monkeypatch.setattr(owner, name, partialmethod(getattr(owner, name), delay=delay))
