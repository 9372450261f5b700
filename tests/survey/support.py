"""A small survey, and a script that plays a participant. Its ratings are no person's."""

import json
import sys
import zlib
from unittest import mock
from urllib.parse import urlsplit

import pandas as pd

from objectlore.survey.command import main

CONDITIONS = ("afforded", "nonafforded", "related")


def write_scenarios(directory, items=6):
    rows = [
        {
            "item": f"i{item}",
            "condition": condition,
            "setting": f"Room {item} was wet.",
            "critical": f"She took thing {item}{'xyz'[index]}.",
            "given": (item * 7 + index * 3) % 5 + index % 2,
        }
        for item in range(items)
        for index, condition in enumerate(CONDITIONS)
    ]
    pd.DataFrame(rows).to_csv(directory / "scenarios.csv", index=False)
    return directory / "scenarios.csv"


def write_survey(directory, source, *more, settings=None):
    """The page's path."""
    if settings is not None:
        (directory / "settings.yaml").write_text(settings)
        more = (*more, "--settings", directory / "settings.yaml")
    with mock.patch.object(
        sys, "argv", list(map(str, ["survey", source, "--out", directory / "site", *more]))
    ):
        main()
    return directory / "site/index.html"


def start_survey(page, address):
    page.goto(address)
    page.locator("button").click()
    page.locator("h1").wait_for(state="detached")
    page.locator("button").click()


def submit_ratings(page, count, careless=False, by_key=False):
    """Gives each screen's text, with the rating that it got."""
    seen = []
    for _ in range(count):
        text = page.locator(".scenario").text_content()
        if "Please choose" in text:
            rating = int(text[-2]) % 7 + 1 if careless else int(text[-2])
        else:
            # The screens' order is random, so the noise comes from the participant and the text alone.
            noise = zlib.crc32(f"{urlsplit(page.url).query} {text}".encode()) % 3
            rating = (1 if text.endswith("y.") else 5) + noise
        if by_key:
            page.keyboard.press(str(rating))
        else:
            page.locator(f".point[value='{rating}']").click()
        seen.append((text, rating))
    return seen


def finish_survey(page, native="Yes"):
    page.get_by_role("button", name=native, exact=True).click()


def read_download(page, directory):
    with page.expect_download() as download:
        finish_survey(page)
    download.value.save_as(path := directory / download.value.suggested_filename)
    return json.loads(path.read_text("ascii"))
