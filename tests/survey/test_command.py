from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from objectlore import ObjectloreError
from objectlore.survey.lists import build_latin_lists
from objectlore.survey.settings import DEFAULTS, read_settings
from tests.survey.support import write_scenarios, write_survey


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(1, 5), st.integers(0, 40), st.data())
def test_over_the_lists_each_item_is_in_each_condition_equally_often(conditions, more, data):
    items = conditions + more
    size = data.draw(st.integers(conditions, items))
    pairs = data.draw(st.permutations([(str(i), str(c)) for i in range(items) for c in range(conditions)]))
    lists = [[pairs[index] for index in indices] for indices in build_latin_lists(pairs, size)]
    counts = Counter(pair for scenario_list in lists for pair in scenario_list)
    assert set(counts) == set(pairs)
    assert len(set(counts.values())) == 1
    for scenario_list in lists:
        assert len({item for item, _ in scenario_list}) == len(scenario_list) == size
        seen = Counter(condition for _, condition in scenario_list)
        assert len(seen) == conditions
        assert max(seen.values()) - min(seen.values()) <= 1


def test_item_that_lacks_a_condition_is_in_its_others_equally_often():
    pairs = [(str(item), condition) for item in range(9) for condition in "abc"][1:]
    counts = Counter(pairs[index] for indices in build_latin_lists(pairs) for index in indices)
    assert [counts[pair] for pair in pairs] == [3, 3, *[2] * 24]
    with pytest.raises(ObjectloreError, match="never see the condition"):
        build_latin_lists(pairs, 2)


def test_bundled_dataset_and_a_second_survey_into_the_same_directory(tmp_path, capsys):
    page = write_survey(tmp_path, "affordances", "--items", 18)
    assert (
        "30 lists of 18 items; attention checks: 3\n  the consent text is a placeholder"
        in capsys.readouterr().out
    )
    assert "MIT" in (page.parent / "vendor/LICENSE.txt").read_text()
    write_survey(tmp_path, write_scenarios(tmp_path), settings="consent: Ours.")
    assert "placeholder" not in capsys.readouterr().out
    page.write_text("mine")
    with pytest.raises(SystemExit, match=r"would overwrite 'index\.html'"):
        write_survey(tmp_path, "affordances")
    assert page.read_text() == "mine"


def test_printed_settings_are_the_defaults(tmp_path):
    (tmp_path / "copy.yaml").write_text(DEFAULTS.read_text(), "utf-16")
    assert read_settings(tmp_path / "copy.yaml") == read_settings()


@pytest.mark.parametrize(
    ("source", "text", "message"),
    [
        ("rooms", "checks: 1", "holds no scenarios"),
        ("lost.csv", "checks: 1", "There is no file"),
        ("affordances", "items: 61", "only 60"),
        ("affordances", "consnet: Ours.", "no setting 'consnet'"),
        ("affordances", "consent:", "consent cannot be used: it is empty"),
        ("affordances", "check: Choose 3.", "must hold {rating}"),
        ("affordances", "scale: {1: low, 100: high}", "2 to 11 points"),
        ("affordances", "completion_link: javascript:alert(1)", "must start with https"),
        ("affordances", "post_to: https://me:secret@example.org/", "no password"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, source, text, message):
    with pytest.raises(SystemExit, match=message):
        write_survey(tmp_path, source, settings=text)
    assert not (tmp_path / "site").exists()
