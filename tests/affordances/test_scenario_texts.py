"""The text that a scenario's row becomes, and conditions that cannot be compared."""

import pandas as pd
import pytest

from objectlore import Incompatible, ObjectloreError, run
from objectlore.affordances.dataset import Scenarios

QUESTION = "Question: What cuts bread?\nAnswer:"


def build_pairs(good, bad, **columns):
    return pd.DataFrame({"sentence_good": good, "sentence_bad": bad, **columns})


def read_first_text(source, tmp_path):
    return Scenarios(cache_dir=tmp_path, path=source).stimuli[0].text


@pytest.mark.downloads
def test_line_break_in_a_setting_is_scored():
    result = run("gpt2", "sentence", build_pairs(["A knife."], ["A sponge."], setting=QUESTION))
    assert result.scores.set_index("condition")["score"]["good"] == pytest.approx(18.4715, abs=1e-3)
    assert "line breaks, which are kept: 2 of 2" in repr(result)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_line_breaks_survive_every_file_format(tmp_path, suffix, line_break, layout):
    setting, answers = QUESTION.replace("\n", line_break), [f"A{line_break}sponge.", "A knife."]
    table = build_pairs(answers[1:], answers[:1], setting=setting)
    if layout == "long":
        table = pd.DataFrame(
            {"item": 1, "condition": ["bad", "good"], "setting": setting, "critical": answers}
        )
    path = tmp_path / f"scenarios{suffix}"
    if suffix == ".csv":
        table.to_csv(path, index=False, lineterminator="\r\n")
    elif suffix == ".xlsx":
        table.to_excel(path, index=False)
    else:
        table.to_json(path, orient="records", lines=True)
    assert read_first_text(path, tmp_path) == f"{QUESTION} A\nsponge."


@pytest.mark.parametrize(
    ("setting", "critical", "expected"),
    [
        ("She ate with a spoon", ", not a fork.", "She ate with a spoon, not a fork."),
        ("What cuts bread?\n", "A sponge.", "What cuts bread?\nA sponge."),
        ("\n She was wet. ", " She used a brick.\n", "She was wet. She used a brick."),
        ("她渴了。", "她喝沙子。", "她渴了。她喝沙子。"),
    ],
)
def test_setting_and_critical_sentence_are_joined_by_the_rule(tmp_path, setting, critical, expected):
    table = build_pairs(["Another text."], [critical], setting=setting)
    assert read_first_text(table, tmp_path) == expected


def test_concept_is_located_after_a_join_without_a_space(tmp_path):
    table = pd.DataFrame({"condition": ["good", "bad"], "distinguishing_word": ["fork", "brick"]})
    table = table.assign(item=1, setting="Use a spoon", critical=",\nnot a " + table["distinguishing_word"])
    concepts = Scenarios(cache_dir=tmp_path, path=table).get_concepts()
    assert [(span.text, span.covered) for span in concepts] == [
        (f"Use a spoon,\nnot a {word}", word) for word in ("brick", "fork")
    ]


@pytest.mark.parametrize("measure", ["sentence", "cosine_sentences"])
def test_conditions_identical_in_every_item_are_rejected(tiny_checkpoint, measure):
    table = build_pairs(
        ["We saw Paris.", "It is a café."], ["We saw paris.", "It is a cafe."], setting="Look."
    )
    with pytest.raises(ObjectloreError, match=r"'bad' and 'good' are the same input .* in every item"):
        run("hf", measure, table, {"model.name": tiny_checkpoint("bert")})
    assert "identical_items" not in run("hf", measure, table, {"model.name": tiny_checkpoint("gpt2")}).metrics


def test_conditions_identical_in_some_items_are_counted(tiny_checkpoint):
    table = build_pairs(
        ["We saw Paris.", "A cat sleeps.", "A café."], ["We saw paris.", "A cat sleep.", "A cafe."]
    )
    result = run("hf", "sentence", table, {"model.name": tiny_checkpoint("bert")})
    assert result.metrics["identical_items"] == 2
    assert "and so tie: 2 ('1', '3')" in repr(result)


def build_scored_pairs():
    """The reference has the higher surprisal in every item."""
    rows = [
        (item, name, "A text.", score) for item in range(4) for name, score in (("good", 2), ("related", 1))
    ]
    return pd.DataFrame(rows, columns=["item", "condition", "critical", "given"])


def test_condition_named_related_counts_in_accuracy():
    table = build_scored_pairs()
    table = pd.concat([table, table.query("condition == 'good'").assign(condition="bad", given=3)])
    assert run(None, "column", table, {"measure.column": "given"}).metrics["accuracy"] == 0
    result = run(None, "column", table, {"measure.column": "given", "dataset.expect_lower": ["related"]})
    assert result.metrics["accuracy"] == 1
    assert "accuracy leaves out related" in repr(result)


def test_bundled_scenarios_expect_related_to_score_lower():
    result = run(None, "column", "affordances", {"measure.column": "glove_similarity"})
    assert "accuracy leaves out related" in repr(result)


def test_column_of_a_table_with_a_row_for_each_item_is_rejected():
    table = build_pairs(["A cat sleeps.", "A dog eats."], ["A cat sleep.", "A dog eat."], given=[1.5, 2.5])
    with pytest.raises(Incompatible, match=r"a row for each item, so measure\.column=given"):
        run(None, "column", table, {"measure.column": "given"})
