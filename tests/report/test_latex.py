"""Any table fits A4."""

import re
import string

import numpy as np
import pytest

from objectlore.report.latex import format_latex_table
from objectlore.report.tables import Cell, Table
from tests.report.typesetting import compile_latex

ALPHABETS = [
    string.ascii_lowercase + "   ",
    "WM@%m",
    string.ascii_letters + string.punctuation + "  éß",
    "-'`!?",
]


def draw_table(generator):
    def draw_text():
        letters = list(ALPHABETS[generator.integers(len(ALPHABETS))])
        return "x" + "".join(generator.choice(letters, generator.choice([3, 12, 70])))

    heads = [f"{draw_text()}{i}" for i in range(generator.integers(1, 4))]
    columns = [f"{draw_text()}c{i}" for i in range(generator.choice([1, 5, 14]))]
    rows = []
    for _ in range(generator.choice([1, 25])):
        value = generator.normal() * 10.0 ** generator.integers(-8, 9)
        cell = Cell(
            value, generator.choice([".3g", ".2f"]), (-value, value), [draw_text()][: generator.integers(2)]
        )
        rows.append({name: draw_text() for name in heads} | dict.fromkeys(columns, cell))
    return Table("t", draw_text(), rows, " ".join(draw_text() for _ in range(4)))


@pytest.mark.parametrize("size", [10, 12])
def test_random_tables_fit(size, require_resource, tmp_path):
    generator = np.random.default_rng(size)
    tables = [draw_table(generator) for _ in range(8)]
    compile_latex(
        [format_latex_table(table.title, f"t{i}", table) for i, table in enumerate(tables)],
        require_resource,
        tmp_path,
        size,
    )


def test_table_in_parts_has_every_cell_once(require_resource, tmp_path):
    rows = [{"run": f"run{i}"} | {f"c{j}": Cell(1000 * i + j, "06d") for j in range(20)} for i in range(60)]
    text = compile_latex(
        [format_latex_table("a--b", "t", Table("t", "", rows, "A note."))], require_resource, tmp_path
    )
    assert sorted(re.findall(r"\d{6}", text)) == [f"{1000 * i + j:06d}" for i in range(60) for j in range(20)]
    assert re.search(r"a--b \(part 2 of \d+\). A note.", text)


def test_rows_without_numbers_and_comparison_signs_are_kept(require_resource, tmp_path):
    rows = [{"group": "≥2 tools", "auc": Cell(0.5)}, {"group": "empty", "auc": ""}]
    text = compile_latex([format_latex_table("t", "t", Table("t", "", rows))], require_resource, tmp_path)
    assert re.search(r"≥ ?2 tools 0.50 empty", text)
