"""The report of real runs: its page in a browser with no network, and its exports."""

import io
import json
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest
from pypdf import PdfReader

from objectlore import ObjectloreError, run
from objectlore.runs.storage import read_run
from tests.browser import find_clipped_elements, open_page
from tests.report.typesetting import compile_latex
from tests.support import ROOT, run_cli, run_report

SOURCES = [
    "=1+1",
    "<b>x</b>",
    "<script>document.title=1</script>",
    "[x](y)",
    "50% | #1",
    "a\\b ~^",
    "pen",
    "pot",
]
TARGETS = ["a_b & c", "$x$", "$\\bad{$"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory, tiny_checkpoint):
    """A real sweep, other kinds of run, and their report."""
    directory = tmp_path_factory.mktemp("report")
    run_cli(
        directory,
        "-m",
        "model=bert",
        "measure=cosine,svm,next_target",
        "model.layer=4,8,12",
        "hydra.sweep.dir=runs/sweep",
    )
    odd = directory / "a_b & $c$ <i>.csv"
    pd.DataFrame({"source": SOURCES, "target": (TARGETS * 3)[:8]}).to_csv(odd, index=False)
    model = shutil.copytree(tiny_checkpoint("gpt2"), directory / "[m]_%#{1}")
    run("hf", "cosine", "relations", {"model.name": model, "dataset.path": odd}, out=directory / "runs/odd")
    scenarios = {
        "dataset.path": ROOT / "examples/scenarios.csv",
        "dataset.ratings": ROOT / "examples/ratings.csv",
    }
    run("gpt2", "surprisal", "scenarios", scenarios, out=directory / "runs/scenarios")
    run("bert", "cosine", "parts", experiment="henlein2022", out=directory / "runs/paper")
    run("bert", "relation_word", "words_parts", out=directory / "runs/words")
    assert run_report(directory, "runs", "--out", "out").returncode == 0
    return directory


@pytest.fixture(scope="module")
def page(directory, require_resource):
    with open_page(require_resource) as page:
        page.goto((directory / "out/index.html").as_uri())
        yield page


def find_section(page, name):
    return page.locator("section", has=page.get_by_role("heading", name=name, exact=True))


def test_page_shows_the_results_and_explains_them(directory, page):
    text = " ".join(page.locator("body").text_content().split())
    metrics = read_run(directory / "runs/sweep/2").metrics
    cell = "{auc:.2f} [{auc_low:.2f}, {auc_high:.2f}] (p {p:.3f})".format_map(metrics)
    for expected in (
        cell,
        "(paper 0.20",
        "(majority 0.20, ",
        "Chance is 0.5",
        "call CONC",
        "Study 2",
        "skipped",
    ):
        assert expected in text
    assert page.locator("h2").first.text_content() == "Overview"
    for summary in page.locator("details.runs > summary").all():
        summary.click()
    page.wait_for_function("() => [...document.images].every(element => element.naturalWidth)")
    descriptions = page.locator("img").evaluate_all("all => all.map(element => element.alt)")
    assert {"auc by model.layer", "heatmap of bert (layer=4) / svm"} <= set(descriptions)


def test_reader_chooses_two_runs_and_reads_the_verdict(directory, page):
    rooms, said = find_section(page, "rooms"), set()
    for pair in pd.read_csv(directory / "out/comparisons.csv").query("dataset == 'rooms'").itertuples():
        rooms.get_by_label("One run").select_option(label=pair.b)
        rooms.get_by_label("Another run").select_option(label=pair.a)
        sentence = rooms.get_by_role("status").text_content()
        clear = pair.p_holm <= 0.05
        start = f"{pair.a} is better than {pair.b}" if clear else f"The data cannot tell whether {pair.a} or"
        assert sentence.startswith(start)
        assert f"by {pair.difference:.3f}" in sentence
        assert ("may be luck" in sentence) == (pair.p <= 0.05 < pair.p_holm)
        said.add(clear)
    assert said == {True, False}


def look_up(page, text):
    page.get_by_role("searchbox").fill(text)
    return find_section(page, "Look up an object or an item")


def test_reader_looks_up_an_object_and_an_item(directory, page):
    result = look_up(page, " Stove")
    scores = read_run(directory / "runs/sweep/0").scores.query("source == 'stove'")
    answer = scores["target"][scores["score"].idxmax()]
    assert "Gold: kitchen" in result.text_content()
    assert (
        result.locator("tr", has_text="bert (layer=4) / cosine").locator("td").first.text_content() == answer
    )

    result = look_up(page, "teapot")
    result.get_by_role("button", name="3", exact=True).click()
    ratings = pd.read_csv(ROOT / "examples/ratings.csv").query("item == 3 and condition == 'afforded'")
    shown = result.locator("tr", has_text="people's mean rating").locator("td").first.text_content()
    assert float(shown) == pytest.approx(ratings["rating"].mean(), abs=1e-3)
    assert "She put the teapot" in result.text_content()
    assert "No run has a score" in look_up(page, "zzz").text_content()


def test_most_wrong_objects_lead_to_their_answers(directory, page):
    rooms = find_section(page, "rooms")
    rooms.get_by_text("What a run gets most wrong").click()
    rooms.locator("[data-widget=mistakes] select").select_option(label="bert (layer=4) / cosine")
    rows = read_run(directory / "runs/sweep/0").scores.query("target == 'bathroom' and gold == 0")
    worst = (
        rooms.locator("[data-widget=mistakes] tr", has_text="bathroom")
        .locator("td")
        .last.locator("button")
        .first
    )
    assert worst.text_content() == rows["source"][rows["score"].idxmax()]
    worst.click()
    assert page.get_by_role("searchbox").input_value() == worst.text_content()


def test_users_text_stays_text(directory, page):
    for source in SOURCES:
        assert f"{source} in a_b & $c$ <i>" in look_up(page, source).text_content()
    assert page.title() == "objectlore report"
    assert page.locator("b, i, link, body script:not([type])").count() == 0
    (drawn,) = directory.glob("out/figures/a_b*heatmap.svg")
    assert {*TARGETS, *SOURCES[:2]} <= set(ElementTree.parse(drawn).getroot().itertext())


@pytest.mark.parametrize(("media", "width"), [("screen", 375), ("screen", 820), ("print", 718)])
def test_no_element_is_clipped(page, media, width):
    """An A4 page with margins of 1 cm is 718 pixels wide."""
    look_up(page, "stove")
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(element => element.open = true)")
    try:
        assert find_clipped_elements(page) == []
        assert page.locator("#overview td").last.is_visible()
    finally:
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 1280, "height": 800})
        page.reload()


def test_printing_opens_the_collapsed_tables(page):
    page.reload()
    text = " ".join(
        " ".join(
            pdf_page.extract_text() for pdf_page in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
        ).split()
    )
    assert "scored too low" in text
    assert "(majority 0.20" in text


def test_every_table_fits_a4_with_its_caption_and_label(directory, require_resource, tmp_path):
    paths = sorted(directory.glob("out/*.tex"))
    text = compile_latex([path.read_text() for path in paths], require_resource, tmp_path)
    assert "rooms: how well the scores order the objects (auc). auc is how often" in text
    assert "\\label{tab:rooms-auc}" in (directory / "out/rooms-auc.tex").read_text()
    assert len(paths) == 28


def test_every_figure_has_real_text_and_a_journals_width(directory):
    drawn = sorted(directory.glob("out/figures/*.pdf"))
    assert [path.with_suffix(".svg") for path in drawn] == sorted(directory.glob("out/figures/*.svg"))
    assert len(drawn) == len(list(directory.glob("out/figures/*"))) / 2 > 12
    pages = {path.stem: PdfReader(path).pages[0] for path in drawn}
    assert {round(pdf_page.mediabox.width / 72 * 25.4) for pdf_page in pages.values()} == {84, 174}
    for layer in 4, 8:
        assert (
            f"bert (layer={layer}) / svm on rooms"
            in pages[f"rooms-bert_layer_{layer}_svm-heatmap"].extract_text()
        )
    assert "People" in pages["scenarios-gpt2_surprisal-ratings"].extract_text()


def test_methods_come_from_the_records(directory):
    text = (directory / "out/methods.md").read_text()
    assert read_run(directory / "runs/sweep/0").record["model"]["revision"][:12] in text
    for expected in (
        "Silberman",
        "Holm",
        "1,000 permutations",
        "“This is a/an {source}.”",
        "[cite its source]",
    ):
        assert expected in text
    # No run read the templates of `phrase`.
    assert "is usually in the" not in text
    assert str(directory) not in text


def test_overview_has_chance_and_every_kind(directory):
    table = pd.read_csv(directory / "out/overview.csv").set_index("dataset")
    assert list(table.columns[:5]) == ["model", "measure", "auc", "auc_low", "auc_high"]
    assert set(table.loc["rooms", "auc_chance"]) == {0.5}
    scenarios = table.loc["scenarios"]
    assert (
        scenarios["expected_low"]
        < read_run(directory / "runs/scenarios").metrics["expected"]
        == pytest.approx(scenarios["expected"])
    )
    assert table.loc["words_parts", "accuracy_chance"] == 0.2
    assert table.loc[["parts"], ["dcor", "dcor_chance", "auc"]].notna().to_numpy().tolist() == [[True] * 3]


def test_csv_and_markdown(directory):
    runs = pd.read_csv(directory / "out/runs.csv").query("dataset == 'rooms'")
    assert sorted(runs["dcor"]) == pytest.approx(
        sorted(read_run(directory / f"runs/sweep/{i}").metrics["dcor"] for i in range(6))
    )
    assert sorted(runs["model.layer"]) == [4, 4, 8, 8, 12, 12]
    assert set(runs["measure.c"].dropna()) == {1}
    assert pd.read_csv(directory / "out/rooms-dcor.csv")["model"].tolist() == [
        f"bert (layer={n})" for n in (4, 8, 12)
    ]
    assert r"[m]\_%\#{1}" in next(directory.glob("out/a_b*dcor.md")).read_text()
    assert "'=1+1," in (directory / "runs/odd/scores.csv").read_text()
    assert set(read_run(directory / "runs/odd").scores["source"]) == set(SOURCES)


def test_changed_a_newer_or_an_empty_directory_is_named(directory, tmp_path):
    changed, newer = (
        shutil.copytree(directory / "runs/odd", tmp_path / name) for name in ("changed", "newer")
    )
    (changed / "scores.csv").write_text("source,target,gold,score\n")
    (newer / "run.json").write_text(
        json.dumps(json.loads((newer / "run.json").read_text()) | {"format_version": 3})
    )
    for path, message in (changed, "was changed"), (newer, "format version 3"):
        with pytest.raises(ObjectloreError, match=message):
            read_run(path)
    done = run_report(tmp_path, ".")
    assert done.returncode == 1
    assert "no complete run" in done.stderr
