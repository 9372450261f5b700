"""Tables of choices in every layout, and the ones that are refused."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectlore import ObjectloreError
from objectlore.choices.dataset import Choices
from objectlore.core import limits
from objectlore.data.sources import DATA_DIRECTORY
from objectlore.properties.typicality import TypicalityRatings
from tests.choices.support import QUIZ, build_long_frame, build_wide_frame


def read_items(source, **settings):
    return [
        (item.context, item.choices, item.correct_index) for item in Choices(path=source, **settings).items
    ]


def build_list_frame(format_choices, labels=(0, 1, 2)):
    rows = zip(QUIZ, labels, strict=True)
    return pd.DataFrame(
        {"question": item[0], "choices": format_choices(item[1]), "answer": label} for item, label in rows
    )


def format_as_arc(choices):
    return {"text": choices, "label": list("XYZ")[: len(choices)]}


LAYOUTS = {
    "long": build_long_frame(),
    "long without items": build_long_frame().drop(columns="item"),
    "long with ticks": build_long_frame().replace({"correct": {1: "x", 0: ""}}),
    "long with booleans": build_long_frame().astype({"correct": bool}),
    "long with merged cells": build_long_frame().pipe(
        lambda frame: frame.assign(context=frame["context"].mask(frame["item"].duplicated(), ""))
    ),
    "long and interleaved": build_long_frame().iloc[[0, 3, 5, 1, 4, 6, 2, 7]],
    "from 0": build_wide_frame(int),
    "from 1": build_wide_frame(lambda label: label + 1),
    "floats": build_wide_frame(float),
    "exponents": build_wide_frame("{:.2E}".format),
    "letters": build_wide_frame("abc".__getitem__),
    "letters in brackets": build_wide_frame(lambda label: f"({'ABC'[label]})"),
    "texts": build_wide_frame().assign(label=["A knife", "an  umbrella", "a short ladder"]),
    "headers": build_wide_frame(lambda label: f"option {label + 1}").rename(
        columns={"A": "option 1", "B": "option 2", "C": "option 3"}
    ),
    "JSON lists": build_list_frame(json.dumps),
    "lettered lists": build_list_frame(
        lambda texts: [f"{a}) {b}" for a, b in zip("ABC", texts, strict=False)]
    ),
    "lists": build_list_frame(list),
    "objects": build_list_frame(lambda choices: dict(zip("PQR", choices, strict=False)), "PQR"),
    "as ARC": build_list_frame(format_as_arc, "XYZ"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_items_in_every_format(layout, tmp_path):
    frame = LAYOUTS[layout]
    frame.to_csv(tmp_path / "a.csv", index=False, sep=";", encoding="utf-8-sig")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_csv(tmp_path / "a.csv.gz", index=False)
    for source in frame, *tmp_path.iterdir():
        assert read_items(source) == QUIZ, source
        assert Choices(path=source).digest() == Choices(path=LAYOUTS["long"]).digest()


def test_nested_choices_are_read_from_parquet(tmp_path):
    for name in "lists", "as ARC":
        LAYOUTS[name].to_parquet(tmp_path / "a.parquet")
        assert read_items(tmp_path / "a.parquet") == QUIZ


@given(
    st.lists(st.tuples(st.integers(2, 5), st.integers(0, 4)), min_size=1, max_size=6), st.sampled_from([0, 1])
)
def test_an_index_is_read_correctly_or_refused(shapes, base):
    items = [
        (f"q{i}", [f"c{j}" for j in range(size)], index % size) for i, (size, index) in enumerate(shapes)
    ]
    frame = pd.DataFrame(
        [(*item[:2], item[2] + base) for item in items], columns=["context", "choices", "label"]
    )
    assert read_items(frame, label_type=f"from_{base}") == items
    if all(0 < index + base < len(choices) for _, choices, index in items):
        with pytest.raises(ObjectloreError, match="count from 0 or count from 1"):
            read_items(frame)
    else:
        assert read_items(frame) == items


def test_a_label_that_could_be_an_index_or_a_text_is_refused():
    frame = pd.DataFrame(
        {"context": ["Legs of a tripod:", "Wheels:"], "A": [3, 4], "B": [1, 2], "C": [2, 3], "label": [3, 2]}
    )
    with pytest.raises(ObjectloreError, match=r"label_type=text or dataset\.label_type=from_1"):
        read_items(frame)
    assert [item[2] for item in read_items(frame, label_type="text")] == [0, 1]


def test_one_unmatched_text_does_not_turn_labels_into_indices():
    frame = pd.DataFrame(
        {"context": list("pqr"), "A": [2, 3, "2.0"], "B": [1, 1, "1.0"], "C": 4, "label": [2, 3, 1]}
    )
    with pytest.raises(ObjectloreError, match="label_type=text"):
        read_items(frame)


def test_a_gap_that_no_item_has_is_refused():
    with pytest.raises(ObjectloreError, match="which no item"):
        read_items(build_wide_frame(), gap="[X]")


def test_a_label_names_its_column_whatever_the_order_and_an_index_counts_empty_cells():
    items = read_items(build_wide_frame("ABC".__getitem__), choices=["C", "B", "A"])
    assert [choices[index] for _, choices, index in items] == [choices[index] for _, choices, index in QUIZ]
    frame = pd.DataFrame(
        {"context": ["p", "q"], "A": ["x", "x"], "B": ["", "y"], "C": ["z", "z"], "label": [2, 0]}
    )
    assert read_items(frame)[0] == ("p", ["x", "z"], 1)


def test_the_column_of_the_correct_answer_may_be_one_of_the_choices():
    frame = pd.DataFrame({"question": ["p", "q"], "distractor": ["x", "y"], "correct_answer": ["a", "b"]})
    items = read_items(frame, choices=["distractor", "correct_answer"])
    assert items == [("p", ["x", "a"], 1), ("q", ["y", "b"], 1)]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (build_long_frame().assign(correct=[1, 0, 0, 0, 0, 0, 0, 1]), "item '2' has no correct choice"),
        (build_long_frame().assign(correct=[1, 0, 0, 1, 1, 0, 0, 1]), "item '2' has 2 correct choices"),
        (build_long_frame().assign(correct=[1, 0, 0, 0, 2, 0, 0, 1]), "correct must be 1"),
        (build_long_frame().drop(3), "item '2' needs 2 to 100 choices, and has 1"),
        (build_long_frame().assign(context=list("aaabcddd")), "item '2' has more than one context"),
        (build_wide_frame().assign(label=["A", "", "C"]), "item '2' has no correct choice"),
        (build_wide_frame().assign(label=["A", "C", "C"]), "item '2' has no correct choice"),
        (build_wide_frame().assign(label=[0, -1, 2]), "item '2' has no correct choice"),
        (build_wide_frame().assign(label=["A", "A, B", "C"]), "item '2' has 2 correct choices"),
        (build_wide_frame().assign(label=["A", "AB", "C"]), "item '2' has no correct choice"),
        (build_wide_frame().assign(label=[[0], [0, 1], [2]]), "item '2' has 2 correct choices"),
        (build_wide_frame().assign(label=["A", "a fork", "C"]), "item '2' has no correct choice"),
        (build_wide_frame().assign(id=["p", "q", "p"]), "'p' stands in row 2 too"),
        (build_wide_frame().assign(question="Which one?"), "'question', which the model would not see"),
        (build_wide_frame().rename(columns={"context": "story"}), "'story', which the model would not see"),
        (build_wide_frame().rename(columns={"A": "left", "B": "right"}), "Name those that hold the choices"),
        (build_wide_frame().assign(context=["a", "", "c"]), "row 3: only other rows have a context"),
        (
            build_wide_frame().assign(article="It was a dark night."),
            "'article', which the model would not see",
        ),
        (build_wide_frame().drop(columns="context").assign(text="Cats chase"), "has no column 'context'"),
        (build_wide_frame().drop(columns="label"), "it needs the column 'label'"),
        (build_wide_frame().assign(context=["a", "[MASK] or ___", "c"]), "item '2' has 2 gaps"),
        (build_list_frame(", ".join), "choices of item '1' is not a JSON list"),
        (build_list_frame(lambda choices: [[choice] for choice in choices]), "holds a list or an object"),
        (build_list_frame(lambda choices: str(np.array(choices)), [0, 0, 0]), "is not a JSON list"),
    ],
)
def test_invalid_items_are_refused_by_name(frame, message):
    with pytest.raises(ObjectloreError, match=re.escape(message)):
        Choices(path=frame).digest()


@pytest.mark.parametrize(
    ("context", "template", "text", "scored", "masked"),
    [
        ("You use", None, "You use a {x}_y", "a {x}_y", "a {x}_y."),
        ("What?", r"Q: {context}\nA:", "Q: What?\nA: a {x}_y", "a {x}_y", "a {x}_y."),
        ("What ___?", "{topic}: {context} {choice}!", "tools: What ___? a {x}_y!", "a {x}_y!", "a {x}_y!"),
        ("Use ___ here", None, "Use a {x}_y here", "Use a {x}_y here", "a {x}_y"),
        ("[MASK] cuts.", "{{{context}}}", "{a {x}_y cuts.}", "{a {x}_y cuts.}", "a {x}_y"),
        ("", "{choice}", "a {x}_y", "a {x}_y", "a {x}_y."),
        ("我用__切。", None, "我用a {x}_y切。", "我用a {x}_y切。", "a {x}_y"),
    ],
)
def test_templates_frame_a_choice_and_leave_its_text_unchanged(context, template, text, scored, masked):
    frame = pd.DataFrame([{"context": context, "topic": "tools", "A": "a {x}_y", "B": "b", "label": "A"}])
    stimulus = Choices(path=frame, template=template).stimuli[0]
    assert stimulus.text == text
    assert [stimulus.build_scored_span(is_masked).covered for is_masked in (False, True)] == [scored, masked]


@pytest.mark.parametrize(
    ("template", "message"),
    [("{goal}", "has {goal}, but"), ("{context", "stray brace"), ("a/an {choice}", "a/an")],
)
def test_invalid_templates_are_refused(template, message):
    with pytest.raises(ObjectloreError, match=re.escape(message)):
        Choices(path=build_wide_frame(), template=template).digest()


def test_samples_are_nested_and_do_not_depend_on_the_order_or_the_template():
    frame = pd.DataFrame({"context": [f"q{i}" for i in range(60)], "A": "x", "B": "y", "label": "A"})
    frame["topic"] = ["rare"] * 4 + ["common"] * 56

    def draw_contexts(frame, count, **settings):
        return set(Choices(path=frame, sample=count, **settings).table.text("context"))

    assert len(small := draw_contexts(frame, 10)) == 10
    assert small < draw_contexts(frame, 20)
    assert small == draw_contexts(frame[::-1], 10, template="Q: {context}")
    assert draw_contexts(frame, 10, group_by="topic", average="groups") > {"q0", "q1", "q2", "q3"}


def test_compressed_files_are_limited_and_damaged_ones_refused(tmp_path, monkeypatch):
    content = gzip.compress(build_wide_frame().to_csv(index=False).encode() + b"\n" * 2**21)
    (path := tmp_path / "a.csv.gz").write_bytes(content[:-20])
    with pytest.raises(ObjectloreError, match="damaged gzip"):
        read_items(path)
    path.write_bytes(content)
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 2**20)
    with pytest.raises(ObjectloreError, match="exceeds the limit of 1 MB"):
        read_items(path)


def test_typicality_is_read_by_category_and_never_as_a_matrix(tmp_path):
    frame = pd.DataFrame({"item": ["robin", "emu", "doll", "mitt"], "category": ["bird"] * 2 + ["toy"] * 2})
    frame["typicality"] = [7, 3, 6, 2]
    assert TypicalityRatings(cache_dir=tmp_path, path=frame).gold.targets == ["bird", "toy"]
    with pytest.raises(ObjectloreError, match="target: NAME"):
        TypicalityRatings(cache_dir=tmp_path, path=frame.rename(columns={"category": "class"})).digest()


@pytest.mark.parametrize("name", ["piqa.csv", "prost.csv.gz", "typicality.csv"])
def test_bundled_tables_match_reference(name, shared):
    assert (DATA_DIRECTORY / name).read_bytes() == (shared / "tables/benchmarks" / name).read_bytes()
