import http.server
import json
from functools import partial

import pandas as pd
import pytest

from objectlore import run
from tests.browser import find_clipped_elements, open_page
from tests.support import start_server
from tests.survey.support import (
    finish_survey,
    read_download,
    start_survey,
    submit_ratings,
    write_scenarios,
    write_survey,
)

# From JATOS's documentation. Like the real one, it has no parameters until it has loaded.
JATOS = """window.calls = [];
window.jatos = {
  studyResultId: 5,
  onLoad(start) { setTimeout(() => { this.urlQueryParameters = {PROLIFIC_PID: "a&b"}; start(); }, 50); },
  submitResultData: (data) => fetch("STATUS", {method: "POST", body: data}).then((reply) => {
    if (!reply.ok) throw new Error("refused");
    calls.push("saved");
  }),
  endStudyAndRedirect: (link) => calls.push(link),
};"""
NO_GAPS = """const wait = setTimeout;
window.setTimeout = (then, ms, ...more) => wait(then, ms === 350 ? 0 : ms, ...more);"""


@pytest.fixture
def page(require_resource):
    with open_page(require_resource, loopback=True) as browser:
        browser.add_init_script(NO_GAPS)
        yield browser


def serve_directory(directory):
    """It serves the directory, and answers a POST to /200 with 200, and so on."""

    class Host(http.server.SimpleHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(int(self.path[1:]))
            self.send_header("Location", "/index.html")
            self.end_headers()

        def log_message(self, *args):
            pass

    posted = []
    return start_server(partial(Host, directory=directory)), posted


def test_from_participants_in_a_browser_to_study_2(page, tmp_path):
    table = write_scenarios(tmp_path)
    address, rows = write_survey(tmp_path, table).as_uri(), []
    rows_by_text = {f"{row.setting} {row.critical}": row for row in pd.read_csv(table).itertuples()}
    for number, name in enumerate(["first", "reloads", "keys", "careless", "last"]):
        start_survey(page, f"{address}?PROLIFIC_PID={name}&list={number + 1}&SESSION_ID=private")
        seen = submit_ratings(page, 4, name == "careless", name == "keys")
        assert "afforded" not in page.content()
        if name == "reloads":
            page.reload()
        seen += submit_ratings(page, 5, name == "careless", name == "keys")
        result = read_download(page, tmp_path / "results")
        rated = [
            (name, rows_by_text[text].item, rows_by_text[text].condition, rating)
            for text, rating in seen
            if text in rows_by_text
        ]
        assert rated == [
            (name, trial["item"], trial["condition"], trial["rating"]) for trial in result["trials"]
        ]
        assert sorted(row[1] for row in rated) == [f"i{item}" for item in range(6)]
        assert (result["list"], len(result["checks"])) == (number % 3 + 1, 3)
        assert set(result) == {
            *("objectlore_survey", "participant", "list", "started", "seconds", "native", "scale"),
            *("question", "labels", "trials", "checks"),
        }
        assert "private" not in str(result)
        rows += rated * (name != "careless")

    def compute_metrics(ratings):
        settings = {"dataset.path": table, "dataset.ratings": ratings, "measure.column": "given"}
        return run(measure="column", dataset="scenarios", settings=settings).metrics

    actual = compute_metrics(tmp_path / "results")
    assert (actual["ratings/participants"], actual["ratings/excluded_inattentive"]) == (4, 1)
    assert actual["ratings/nonafforded/p_condition"] < 0.05
    expected = compute_metrics(pd.DataFrame(rows, columns=["participant", "item", "condition", "rating"]))
    assert {key: actual[key] for key in expected} == pytest.approx(expected, nan_ok=True)


def test_every_text_is_shown_as_typed_and_fits_a_phone(page, tmp_path):
    odd = """<script>alert("x")</script><img src=x onerror='boom()'> &amp; $& ${seed} 猫"""
    rows = {"item": "1", "condition": ["a", "b"], "setting": odd, "critical": [f"{odd} {'w' * 90}", odd]}
    pd.DataFrame(rows | {"item": ["1", "2"]}).to_csv(tmp_path / "odd.csv", index=False)
    texts = "".join(
        f"{key}: {json.dumps(odd)}\n" for key in ("title", "consent", "consent_button", "question")
    )
    settings = f"{texts}checks: 0\nanswer_no: No\nscale: {{0: {json.dumps(odd)}, 10: high}}"
    page.set_viewport_size({"width": 320, "height": 600})
    page.goto(write_survey(tmp_path, tmp_path / "odd.csv", settings=settings).as_uri())
    page.locator("h1").wait_for()
    assert [page.title(), *page.locator("h1, p, button").all_text_contents()] == [odd] * 4
    assert not find_clipped_elements(page)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Start").click()
    shown = set()
    for _ in range(2):
        shown.add(page.locator(".scenario").text_content())
        assert page.locator(".legend span").first.text_content() == f"0 = {odd}"
        assert not find_clipped_elements(page)
        page.keyboard.press("1")  # which may be the start of 10
        page.locator(".point").last.click()
    assert shown == {f"{odd} {critical}" for critical in rows["critical"]}
    assert page.get_by_role("button", name="No", exact=True).text_content() == "No"
    trials = read_download(page, tmp_path)["trials"]
    assert {(trial["critical"], trial["rating"]) for trial in trials} == {
        (critical, 10) for critical in rows["critical"]
    }


def write_short_survey(directory, settings):
    table = write_scenarios(directory)
    return write_survey(
        directory, table, "dataset.conditions=[related]", "--items", 1, settings=f"checks: 0\n{settings}"
    )


@pytest.mark.parametrize("status", [500, 302])
def test_failed_post_ends_in_a_download_and_a_reload_sends_it_again(page, tmp_path, status):
    url, posted = serve_directory(write_short_survey(tmp_path, f"post_to: /{status}").parent)
    start_survey(page, f"{url}/?id=%SURVEY_CODE%")
    submit_ratings(page, 1)
    assert [read_download(page, tmp_path)] == posted
    assert posted[0]["participant"].startswith("anonymous-")
    write_short_survey(tmp_path, "post_to: /200\ncompletion_link: https://example.org/done")
    page.route("**/survey-data.js", lambda route: route.continue_())  # which turns the browser's cache off
    for _ in range(2):
        page.reload()
        assert page.get_by_role("link", name="Finish").get_attribute("href") == "https://example.org/done"
        page.get_by_text("have been saved").wait_for()
    assert posted == [posted[0]] * 2


def test_second_tab_resumes_the_session_without_data_loss(page, tmp_path):
    url, _ = serve_directory(write_short_survey(tmp_path, "").parent)
    other = page.context.new_page()
    other.goto(f"{url}/?list=1?prolific_pid=p1")
    other.locator("h1").wait_for()
    start_survey(page, f"{url}/?PROLIFIC_PID=p1")
    submit_ratings(page, 1)
    result = read_download(page, tmp_path)
    other.locator("button").click()
    assert json.loads(other.locator("textarea").input_value()) == result


@pytest.mark.parametrize("status", [200, 500])
def test_survey_runs_under_a_jatos_mock(page, tmp_path, status):
    site = write_short_survey(tmp_path, "completion_link: https://example.org/?code={id}").parent
    (site / "jatos.js").write_text(JATOS.replace("STATUS", f"/{status}"))
    url, posted = serve_directory(site)
    start_survey(page, url)
    submit_ratings(page, 1)
    if status == 200:
        finish_survey(page, "No")
        page.get_by_text("have been saved").wait_for()
        assert page.evaluate("calls") == ["saved", "https://example.org/?code=a%26b"]
    else:
        assert [read_download(page, tmp_path)] == posted
        assert page.evaluate("calls") == []
    assert [(result["participant"], result["list"], result["native"]) for result in posted] == [
        ("a&b", 5, status != 200)
    ]
