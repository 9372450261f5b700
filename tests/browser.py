"""Chromium with the network off."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

_CUT_OFF = """() => [...document.querySelectorAll("body *")]
  .filter((node) => node.checkVisibility() && !node.closest("select option"))
  .filter((node) => {
    const box = node.getBoundingClientRect();
    const isField = node.matches("select, input");
    const spills = !isField && node.clientWidth && node.scrollWidth > node.clientWidth + 1;
    return box.left < 0 || box.right > document.documentElement.clientWidth || spills;
  })
  .map((node) => node.outerHTML.slice(0, 120))"""


@contextlib.contextmanager
def open_page(require_resource, loopback=False):
    """It fails if a script raises, or the page asks for anything but a file or, if allowed, this machine."""
    program = require_resource(
        shutil.which("chromium") or shutil.which("google-chrome"), "Chromium is not installed"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page, faults = browser.new_context(offline=not loopback).new_page(), []
        page.set_default_timeout(20_000)
        page.on("pageerror", faults.append)
        allowed = ("file:", "data:", *["http://127.0.0.1:", "blob:"] * loopback)
        page.on("request", lambda request: request.url.startswith(allowed) or faults.append(request.url))
        yield page
        browser.close()
    assert not faults


def find_clipped_elements(page):
    """The elements that reach past the window, or whose content reaches past them."""
    return page.evaluate(_CUT_OFF)
