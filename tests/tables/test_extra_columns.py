"""Each layout, with any extra columns and in any format, gives the clean result. Only a doubt refuses."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from objectlore import ObjectloreError
from objectlore.affordances.dataset import Scenarios
from objectlore.properties.dataset import Properties
from objectlore.relations.dataset import Relations
from tests.affordances.test_studies import build_scenarios
from tests.tables.test_reading import encode_delimited, encode_workbook, save_table
from tests.tables.test_table_variants import WORDS, draw_matrix

PROPERTIES = ["heavy", "sharp", "easy to grasp"]


def encode_parquet(rows):
    frame = pd.DataFrame(rows[1:], columns=rows[0]).replace("", None).infer_objects()
    frame.to_parquet(file := io.BytesIO())
    return file.getvalue()


WRITERS = [
    encode_delimited,
    lambda rows: encode_delimited(rows, ";", ",", "\r\n", "cp1252"),
    lambda rows: encode_delimited([["Table 1"], [], *rows], "\t", encoding="utf-16"),
    encode_workbook,
    encode_parquet,
]


def build_relation(generator):
    matrix = draw_matrix(generator, "shares", generator.integers(8, 21), 3).rename_axis("source")
    return matrix.reset_index(), matrix.reset_index().melt("source", None, "target", "weight")


def build_norms(generator):
    values = generator.integers(10, 71, (12, 3)) / 10
    return pd.DataFrame(values, pd.Index(WORDS[:12], name="word"), PROPERTIES).reset_index()


def build_votes(generator):
    index = pd.MultiIndex.from_product([["p1", "p2", "p3", "p4"], WORDS[:9]], names=["participant", "word"])
    return pd.DataFrame(generator.integers(1, 8, (36, 3)), index, PROPERTIES).reset_index()


def build_ratings(generator):
    rows = build_scenarios()[["item", "condition"]].merge(pd.Series(range(5), name="participant"), "cross")
    return rows.assign(rating=generator.integers(1, 8, len(rows)))


def build_case(layout, generator):
    """Return the dataset's class, a table in `layout`, its clean equivalent and its statistics' stem."""
    if layout in ("matrix", "list"):
        matrix, pairs = build_relation(generator)
        return Relations, matrix if layout == "matrix" else pairs, pairs, "red"
    if layout in ("norms", "means"):
        norms = build_norms(generator)
        headers = {name: f"{name}.Mean" for name in PROPERTIES if layout == "means"}
        clean = norms.melt("word", None, "target", "weight").rename(columns={"word": "source"})
        return Properties, norms.rename(columns=headers), clean, "heavy"
    if layout == "votes":
        votes = build_votes(generator)
        clean = votes.melt(["participant", "word"], None, "target", "weight")
        return Properties, votes, clean.rename(columns={"word": "source", "participant": "rater"}), "heavy"
    if layout in ("ratings", "participants"):
        ratings = build_ratings(generator)
        wide = ratings.assign(column=ratings["item"].astype(str) + "_" + ratings["condition"])
        wide = wide.pivot(index="participant", columns="column", values="rating").reset_index()
        return None, ratings if layout == "ratings" else wide, ratings, "rating"
    choices = pd.DataFrame({"item": range(9), "good": WORDS[:9], "bad": WORDS[9:18]})
    long = choices.melt("item", None, "condition", "critical").assign(setting="She cut it with a")
    if layout == "choices":
        return Scenarios, choices.assign(context="She cut it with a"), long, "rating"
    long = long.assign(critical=long.pop("setting") + " " + long["critical"] + ".")
    pairs = long.pivot(index="item", columns="condition", values="critical").add_prefix("sentence_")
    return Scenarios, pairs.reset_index() if layout == "pairs" else long, long, "rating"


def add_extra_column(table, sort, stem, generator):
    def choose(*options):
        return options[generator.integers(len(options))]

    count = len(table)
    name, cells = {
        "labels": (
            choose("category", "sentence_type", "Gruppe"),
            generator.choice(["hand tool", "toy"], count),
        ),
        "counts": (stem + choose(".N", "_raters", " (n)", ".Rat"), generator.integers(18, 25, count)),
        "SDs": (stem + choose(".SD", "_sd", " SD", "_se"), generator.integers(5, 200, count) / 100),
        "ids": (choose("id", "No.", "row_id"), 1 + np.arange(count)),
        "remarks": (
            choose("remarks", "Notes"),
            ["ask Anna", *generator.choice(["", "2 senses", "ok"], count - 1)],
        ),
    }[sort]
    # A matrix has no header for its sources but its first column.
    table.insert(int(generator.integers(sort != "ids", table.shape[1] + 1)), name, cells)


def compute_digest(kind, source):
    if kind is None:
        return Scenarios(cache_dir=".", path=build_scenarios(), ratings=source).digest()
    return kind(cache_dir=".", path=source).digest()


LAYOUTS = ["matrix", "list", "norms", "means", "votes", "ratings", "participants", "choices", "pairs", "long"]


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sets(st.sampled_from(["labels", "counts", "SDs", "ids", "remarks"])))
def test_extra_columns_do_not_change_the_result(tmp_path_factory, layout, seed, sorts):
    generator = np.random.default_rng(seed)
    kind, table, clean, stem = build_case(layout, generator)
    table = table.copy()
    for sort in sorted(sorts):
        add_extra_column(table, sort, stem, generator)
    rows = [list(table.columns), *table.astype(object).to_numpy().tolist()]
    path = save_table(tmp_path_factory.getbasetemp(), WRITERS[seed % len(WRITERS)](rows), "extras")
    assert compute_digest(kind, path) == compute_digest(kind, clean)


@pytest.mark.parametrize(
    ("layout", "name", "cell", "setting"),
    [
        ("matrix", "raters", 20, "targets"),
        ("matrix", "year", 1999, "targets"),
        ("norms", "average", 9.5, "targets"),
        ("norms", "concept", None, "columns.source"),
        ("pairs", "paraphrase", "It was cut by her with that.", "conditions"),
        ("pairs", "context", "It was late.", "columns.setting"),
        ("long", "story", "It was late at night.", "columns.setting"),
    ],
)
def test_uncertain_column_that_could_change_the_result_is_rejected(layout, name, cell, setting):
    kind, table, _, _ = build_case(layout, np.random.default_rng(0))
    cells = table.iloc[:, 0] + "s" if cell is None else cell
    with pytest.raises(ObjectloreError, match=f"(?s){name}.*dataset.{setting}"):
        compute_digest(kind, table.assign(**{name: cells}))
