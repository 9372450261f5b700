"""Scenario and rating tables as people keep them, and words in other languages."""

import logging

import openpyxl
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from objectlore import ObjectloreError, run
from objectlore.affordances.dataset import Scenarios
from objectlore.figures import fonts
from objectlore.figures.style import render_figure
from objectlore.word_frequency import detect_non_english_language
from tests.affordances.test_studies import COLUMN_SETTINGS, build_ratings, build_scenarios
from tests.support import ROOT
from tests.tables.test_reading import save_table


def compute_digest(path, **settings):
    return Scenarios(cache_dir=".", path=path, **settings).digest()


def compute_rated_digest(frame):
    return compute_digest(build_scenarios(), ratings=frame)


def test_merged_setting_fills_its_rows_and_is_rejected_as_csv(tmp_path):
    frame = build_scenarios()
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    for row in range(2, len(frame) + 2, 2):
        for column in "ACF":
            book.active.merge_cells(f"{column}{row}:{column}{row + 1}")
    book.save(tmp_path / "t.xlsx")
    assert compute_digest(tmp_path / "t.xlsx") == compute_digest(pd.read_excel(tmp_path / "t.xlsx").ffill())
    for cell in "", "NA", "ditto":
        frame.loc[1::2, "setting"] = cell
        with pytest.raises(ObjectloreError, match=r"row 3: item '0' has a setting in another row.*\(none\)"):
            compute_digest(frame)
    frame.loc[1::2, "setting"] = "(none)"
    assert [s.setting for s in Scenarios(cache_dir=".", path=frame).stimuli[:2]] == ["It rained.", ""]


def test_columns_under_other_names():
    context = build_scenarios().rename(columns={"setting": "context"})
    with pytest.raises(ObjectloreError, match=r"'context' may be one.*dataset\.columns\.setting"):
        compute_digest(context)
    assert compute_digest(context, columns={"setting": "context"}) == compute_digest(build_scenarios())
    assert compute_digest(context, columns={"setting": "none"}) == compute_digest(
        build_scenarios().assign(setting="")
    )
    names = {"item": "set", "critical": "sentence", "participant": "worker", "rating": "response"}
    settings = COLUMN_SETTINGS | {"dataset.columns": names}
    expected = run(
        None, "column", build_scenarios(), COLUMN_SETTINGS | {"dataset.ratings": build_ratings()}
    ).record["data_sha256"]
    for frame in (
        build_ratings().rename(columns=names),
        build_ratings().rename(columns=names | {"item": "item"}),
    ):
        result = run(
            None, "column", build_scenarios().rename(columns=names), settings | {"dataset.ratings": frame}
        )
        assert result.record["data_sha256"] == expected
    with pytest.raises(ObjectloreError, match=r"dataset\.columns"):
        run(None, "column", build_scenarios(), COLUMN_SETTINGS | {"dataset.columns": {"seting": "context"}})


def test_ids_in_scientific_notation():
    assert compute_rated_digest(
        build_ratings().assign(item=build_ratings()["item"].map("{:.1E}".format))
    ) == compute_rated_digest(build_ratings())
    with pytest.raises(ObjectloreError, match="lost digits"):
        compute_rated_digest(
            build_ratings().assign(participant=build_ratings()["participant"].map("1.2345{}E+14".format))
        )


def build_likert_ratings():
    return build_ratings().assign(rating=lambda rows: rows["rating"].round().clip(1, 7))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("participant", "P1", "in more than one way: 'P1', 'p1'"),
        *(("rating", code, f"row 2: the rating {code} is far off") for code in (-99, 99, 999, -1, 9, 55)),
        ("item", 2, "row 4: .* stands in row 2 too"),
    ],
)
def test_invalid_ratings_are_rejected(column, value, message):
    frame = build_likert_ratings().assign(participant=lambda rows: "p" + rows["participant"].astype(str))
    frame.loc[0, column] = value
    with pytest.raises(ObjectloreError, match=message):
        compute_rated_digest(frame)


@pytest.mark.parametrize(
    "scale",
    [
        range(-3, 4),
        range(1, 10),
        range(0, 101, 11),
        [0, 1],
        [-1, 0, 1],
        [0, 50, 100],
        [1, 3, 5, 7, 9],
        [-3, -1, 1, 3],
    ],
)
def test_common_scales_are_accepted(scale):
    frame = build_ratings()
    frame["rating"] = [scale[i % len(scale)] for i in range(len(frame))]
    assert compute_rated_digest(frame) != compute_rated_digest(build_ratings())
    with pytest.raises(ObjectloreError, match="stands in row"):
        compute_rated_digest(pd.concat([frame, frame]))
    frame.loc[:1, "rating"] = [-99, -77]
    with pytest.raises(ObjectloreError, match="far off"):
        compute_rated_digest(frame)


def test_blank_ratings_are_left_out_and_counted():
    frame = build_likert_ratings().astype({"rating": object})
    frame.loc[:2, "rating"] = [None, "", "NA"]
    result = run(None, "column", build_scenarios(), COLUMN_SETTINGS | {"dataset.ratings": frame})
    assert (result.metrics["ratings/excluded_blank"], result.metrics["ratings/trials"]) == (3, 93)
    assert "ratings: 3 rows have no rating, and are left out" in result.record["notes"]
    assert result.record["data_sha256"] == compute_rated_digest(build_likert_ratings()[3:])


def test_template_file_with_a_key_twice_is_rejected(tmp_path):
    file = save_table(
        tmp_path, 'template: "{source} is {target}."\ntemplate: "{source} in {target}."\n', "t.yaml"
    )
    with pytest.raises(ObjectloreError, match=r"t\.yaml, line 2: 'template' stands twice"):
        run("bert", "phrase", "rooms", {"dataset.template_file": file})


@pytest.mark.parametrize(
    ("critical", "concept"),
    [
        ("他用衬衫擦脚。", "衬衫"),
        ("彼はシャツで足を拭いた。", "シャツ"),
        ("เขาใช้เสื้อเช็ดเท้า", "เสื้อ"),
        ("他用iPad擦脚。", "iPad"),
        ("उसने कमीज़ से कमी की", "कमी"),
    ],
)
def test_concept_is_found_in_other_scripts(critical, concept):
    frame = build_scenarios(1).assign(critical=critical, distinguishing_word=concept, central_word="")
    span = Scenarios(cache_dir=".", path=frame).stimuli[0].distinguishing
    assert (span.covered, span.text) == (concept, f"It rained. {critical}")


def test_chinese_has_frequencies():
    frame = build_scenarios(1).assign(critical="他用衬衫擦脚。", distinguishing_word="衬衫", central_word="")
    assert (
        Scenarios(cache_dir=".", path=frame.drop(columns="frequency"), language="zh").rows["frequency"][0] > 3
    )


def test_foreign_words_are_not_put_into_english_sentences(tiny_checkpoint):
    settings = {"model.name": tiny_checkpoint("gpt2"), "dataset.path": ROOT / "examples/raeume.csv"}
    with pytest.raises(ObjectloreError, match=r"raeume\.csv look like 'de'.*dataset\.language=de"):
        run("hf", "cosine", "relations", settings)
    for language_settings in (
        {"dataset.language": "de"},
        {"dataset.template_file": ROOT / "examples/raeume.yaml"},
    ):
        assert run("hf", "cosine", "relations", settings | language_settings).metrics["coverage"] == 1


@pytest.mark.parametrize(
    ("words", "language"),
    [
        ("cuillère four lit douche savon serviette cuisine chambre", "fr"),
        ("ложка вилка мыло душ кухня ванная", "ru"),
        ("勺子 毛巾 肥皂 厨房 浴室", "zh"),
        ("colander loofah spatula trivet pumice ladle kitchen bathroom", None),
        ("sushi taco croissant lasagna burrito ramen japan mexico", None),
        ("wug blicket dax toma fep s1 s2", None),
    ],
)
def test_non_english_words_are_detected(words, language):
    assert detect_non_english_language(words.split()) == language


def render_text(text):
    def draw():
        figure = Figure(figsize=(1, 1))
        figure.text(0, 0.5, text)
        return figure

    fonts._find_font_families.cache_clear()
    return render_figure(draw)


def test_chinese_names_are_drawn_or_a_font_is_named(require_resource, monkeypatch, caplog):
    with monkeypatch.context() as patch, caplog.at_level(logging.WARNING):
        patch.setattr(font_manager, "findSystemFonts", list)
        boxes = render_text("厨房")
    assert [record.getMessage().count("Noto Sans CJK") for record in caplog.records] == [1]
    caplog.clear()
    words = render_text("厨房")
    require_resource(not caplog.records, "no Chinese font is installed")
    assert boxes != words != render_text("浴室")
