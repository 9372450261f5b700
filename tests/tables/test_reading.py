"""Tables as people really save them."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectlore import ObjectloreError, run
from objectlore.affordances.dataset import Scenarios
from objectlore.core import limits
from objectlore.core.csv_files import encode_csv, read_csv
from objectlore.relations.gold import read_gold
from objectlore.tables.numbers import NumberError, parse_numbers
from tests.support import ROOT

RELATION = [
    ["source", "target", "weight"],
    ["crème brûlée", "Küche", 0.97],
    ["pen, blue", "office", 1],
    ["null", "office", 0.5],
    ["NA", "Küche", 0.25],
    ["nan", "office", 1],
    ["None", "Küche", 2],
]
SCENARIOS = [["item", "condition", "setting", "critical", "distinguishing_word", "frequency"]] + [
    [item, name, 'It’s late; he said "hello, café".', f"She took a {word}.", word, 3.25 + item]
    for item in (1, 2)
    for name, word in (("afforded", "purée"), ("other", "null"))
]
RATINGS = [["participant", "item", "condition", "rating", "rt_ms"]] + [
    [person, item, "other", 2.5, 1234.5] for person in ("Zoë", "NA", "c") for item in (1, 2)
]


def encode_delimited(rows, delimiter=",", decimal=".", newline="\n", encoding="utf-8", **options):
    text = io.StringIO()
    rows = [
        [str(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row] for row in rows
    ]
    csv.writer(text, delimiter=delimiter, lineterminator=newline, **options).writerows(rows)
    return text.getvalue().encode(encoding)


def encode_workbook(rows, notes_first=False):
    book, file = openpyxl.Workbook(), io.BytesIO()
    sheet = book.active
    if notes_first:
        sheet.append(["Collected in May"])
        sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


FILE_FORMATS = {
    "semicolons and decimal commas": lambda rows: encode_delimited(rows, ";", ","),
    "semicolons and decimal points": lambda rows: encode_delimited(rows, ";"),
    "whole numbers with a point": lambda rows: encode_delimited(
        [[float(c) if isinstance(c, int) else c for c in row] for row in rows]
    ),
    "tabs": lambda rows: encode_delimited(rows, "\t"),
    "tabs and decimal commas": lambda rows: encode_delimited(rows, "\t", ","),
    "BOM": lambda rows: encode_delimited(rows, encoding="utf-8-sig"),
    "Windows-1252": lambda rows: encode_delimited(rows, ";", ",", "\r\n", "cp1252"),
    "UTF-16": lambda rows: encode_delimited(rows, "\t", encoding="utf-16"),
    "CRLF": lambda rows: encode_delimited(rows, newline="\r\n"),
    "all quoted": lambda rows: encode_delimited(rows, quoting=csv.QUOTE_ALL),
    "xlsx": encode_workbook,
    "xlsx with a title and a sheet of notes": lambda rows: encode_workbook(
        [["My data"], [], *rows], notes_first=True
    ),
    "a title": lambda rows: encode_delimited([["My data; May, 2024"], [], *rows]),
    "a padded title": lambda rows: encode_delimited([["My data", "", ""], *rows], ";", ","),
    "empty rows": lambda rows: encode_delimited([*rows[:2], [], ["", "", ""], *rows[2:], []]),
    "empty columns": lambda rows: encode_delimited([["", *row, ""] for row in rows]),
    "loose header": lambda rows: encode_delimited([[name.title() + " " for name in rows[0]], *rows[1:]]),
    "another order": lambda rows: encode_delimited([rows[0], *rows[:0:-1]]),
    "other columns first": lambda rows: encode_delimited([row[::-1] for row in rows]),
}


def read_content(kind, path):
    if kind == "relation":
        gold = read_gold(path)
        return gold.sources, gold.targets, gold.weights.tolist()
    if kind == "scenarios":
        return Scenarios(cache_dir=path.parent, path=path).digest()
    frame = pd.DataFrame(SCENARIOS[1:], columns=SCENARIOS[0])
    return Scenarios(cache_dir=path.parent, path=frame, ratings=path).digest()


def save_table(directory, data, name="table.csv"):
    (directory / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return directory / name


@pytest.mark.parametrize("file_format", FILE_FORMATS)
@pytest.mark.parametrize(
    ("kind", "rows"), [("relation", RELATION), ("scenarios", SCENARIOS), ("ratings", RATINGS)]
)
def test_every_file_format_gives_the_clean_result(tmp_path, kind, rows, file_format):
    other = save_table(
        tmp_path, FILE_FORMATS[file_format](rows), "other.xlsx" if "xlsx" in file_format else "other.csv"
    )
    assert read_content(kind, other) == read_content(kind, save_table(tmp_path, encode_delimited(rows)))


def test_clean_tables_have_the_expected_content(tmp_path):
    assert read_content("relation", save_table(tmp_path, encode_delimited(RELATION))) == (
        ["NA", "None", "crème brûlée", "nan", "null", "pen, blue"],
        ["Küche", "office"],
        [[0.25, 0], [2, 0], [0.97, 0], [0, 1], [0, 0.5], [0, 1]],
    )


@pytest.mark.parametrize(
    "file_format", [name for name in FILE_FORMATS if name not in ("loose header", "other columns first")]
)
@pytest.mark.parametrize("corner", ["", "source", "object"])
def test_matrix_is_the_same_relation(tmp_path, file_format, corner):
    sources, targets, weights = expected = read_content(
        "relation", save_table(tmp_path, encode_delimited(RELATION))
    )
    rows = [
        [corner, *targets],
        *([name, *(w or None for w in row)] for name, row in zip(sources, weights, strict=True)),
    ]
    assert (
        read_content(
            "relation",
            save_table(
                tmp_path, FILE_FORMATS[file_format](rows), "m.xlsx" if "xlsx" in file_format else "m.csv"
            ),
        )
        == expected
    )


def test_dataframes_long_and_wide(tmp_path):
    long = pd.DataFrame(RELATION[1:], columns=RELATION[0])
    wide = long.pivot(index="source", columns="target", values="weight")
    assert (
        read_content("relation", long)
        == read_content("relation", wide)
        == read_content("relation", save_table(tmp_path, encode_delimited(RELATION)))
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,weight\na,x,1\nb,y,1\n\na,x,2\n", "row 5: 'a', 'x' stands in row 2 too"),
        ("source,target,weight\na,x,1\nb,y,-1\n", "row 3: .* is negative"),
        ("source,target,weight\na,x,high\nb,y,1\n", "row 2: weight is 'high'"),
        ("source,target,weight\na,x,nan\nb,y,1\n", "row 2: weight is 'nan'"),
        ("source,target,weight\na,x,1\nb,y,\n", "row 3: weight is empty"),
        ("source,target,weight\na,x,1\n,y,1\n", "row 3: source is empty"),
        ("source,target,weight\na,x,0,5\nb,y,1\n", "row 2: there are 4 cells"),
        ('source,target,weight\na,x,"1,234"\nb,y,1\n', "row 2: .* is ambiguous"),
        ("source;target;weight\na;x;1.234\nb;y;0,5\n", "row 2: .* is ambiguous"),
        ('source,target\na,x\nb,"y\nc,x\nd,y\n', "open quote"),
        ("source,target,weight\na,x,1\nb,x,1\n", "only the target 'x'"),
        ("source,target,weight\na,x,1\nb,y,0\n", "all weights of 'b' are 0"),
        ("source,target,wieght\na,x,1\nb,y,0.5\n", "'wieght' holds numbers"),
        ("source,target\na,x\nb,X\nc,y\n", "more than one way: 'X', 'x'"),
        ("source,target\na,x\nb,x.\nc,y\n", "more than one way"),
        ("object,room,weight\na,x,1\nb,y,1\n", "no columns named 'source' and 'target'"),
        ("source,target,related\na,x,yes\nb,y,yes\nb,x,no\n", "yes and no"),
        ("source,target\na,x\na,y\nb,x\nb,y\n", "the same weight"),
        ('"x"\t"y"\n"a"\t2\t7\n"b"\t1\t3\n"c"\t4\t3\n', "give every column a name"),
        ("room,x,y\nFurniture,,\na,7,1\nb,2,3\nc,1,3\n", "all weights of 'Furniture'"),
        ("a,2,7\nb,1,3\nc,4,3\n", "header"),
        ("source\ttarget\tweight\na\tx\t987\nb\ty\t1.234\n", "row 3: .* is ambiguous"),
        ("source,target\na,x\n#NAME?,y\n", "spreadsheet error"),
        ("source,target,target\na,x,y\n", "'target' twice"),
        (
            "object,room\na,x\nb,y\n",
            "needs a header row with the columns 'source', 'target'.*'object', 'room'",
        ),
        ("object,x,y\na,1,n/a\nb,1,2\nc,0,1\n", "row 2: y is 'n/a'"),
        ("a,1,0\nb,0,1\nc,1,0\n", "header"),
        ("source,target\n", "no rows"),
        ("", "is empty"),
        (f"source,target\na,x\n{'b' * 201},y\n", "source that starts with 'bbb.* is longer than the limit"),
        (f"source,target\na,x\n{'b' * 20_001},y\n", "row 3: a cell is longer than the limit"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a text table"),
    ],
)
def test_bad_relations_are_rejected(tmp_path, text, message):
    with pytest.raises(ObjectloreError, match=message):
        read_gold(save_table(tmp_path, text))


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_TABLE_BYTES", 50), ("MAX_TABLE_ROWS", 3), ("MAX_PAIRS", 10)]
)
def test_input_limits_are_enforced(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ObjectloreError, match="limit"):
        read_gold(save_table(tmp_path, encode_delimited(RELATION)))


def test_damaged_workbook_or_a_missing_file(tmp_path):
    with pytest.raises(ObjectloreError, match=r"not a readable \.xlsx"):
        read_gold(save_table(tmp_path, encode_workbook(RELATION)[:300], "cut.xlsx"))
    with pytest.raises(ObjectloreError, match="no file"):
        read_gold(tmp_path / "absent.csv")


@given(
    st.lists(st.floats(0, 0.999).map(lambda x: round(x, 6)), min_size=1, max_size=5), st.sampled_from(",;\t")
)
def test_either_decimal_mark(values, delimiter):
    for mark in ".,":
        assert (
            parse_numbers([repr(value).replace(".", mark) for value in values], delimiter).tolist() == values
        )


def test_percentages_and_thousands():
    assert parse_numbers(["97%", "7,5 %"], ";").tolist() == [0.97, 0.075]
    assert parse_numbers(["1,234", "7"], ";").tolist() == [1.234, 7]
    with pytest.raises(NumberError):
        parse_numbers(["1,234.5"], ",")


@given(st.lists(st.text("=+-@'a1, \"", min_size=1), min_size=1, max_size=5))
def test_words_stay_text_in_csv(tmp_path_factory, words):
    path = save_table(
        tmp_path_factory.getbasetemp(), encode_csv(pd.DataFrame({"source": words, "score": -1.5}))
    )
    with path.open() as file:
        assert not any(row["source"][0] in "=+-@" or row["score"] != "-1.5" for row in csv.DictReader(file))
    assert read_csv(path, {"score"})["source"].tolist() == words


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("The {source} is red.", "no {target}"),
        ("The {object} is {target}.", "unknown slot {object}"),
        ("{source} {source} {target}", "{source} twice"),
        ("The {source is {target}.", "brace|unknown slot"),
        ("{source.__class__} {target}", "unknown slot"),
        ("{source!r} {target}", "formatting"),
        (5, "Give a sentence"),
    ],
)
def test_bad_template_is_rejected_before_any_model_is_looked_for(template, message):
    with pytest.raises(ObjectloreError, match=message):
        run("hf", "phrase", "rooms", {"model.name": "/no/such/model", "dataset.template": template})


def test_templates_from_a_file_and_from_the_command_line_agree(tiny_checkpoint, tmp_path):
    sentence = "{source} gehört ${{env:HOME}} in: {target}."
    settings = {
        "model.name": tiny_checkpoint("gpt2"),
        "dataset.path": ROOT / "examples/raeume.csv",
        "dataset.language": "de",
    }
    file = save_table(tmp_path, f'template: "{sentence}"\r\n'.encode("cp1252"), "t.yaml")
    a, b = (
        run("hf", "combined", "relations", settings | template_settings)
        for template_settings in ({"dataset.template": sentence}, {"dataset.template_file": file})
    )
    np.testing.assert_array_equal(a.scores["score"], b.scores["score"])
    with pytest.raises(ObjectloreError, match="no template 'phrases'"):
        run(
            "hf",
            "phrase",
            "relations",
            settings | {"dataset.template_file": save_table(tmp_path, "phrases: x", "u.yaml")},
        )
