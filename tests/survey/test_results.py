"""The results here are made up by the tests."""

import json
import zipfile

import pandas as pd
import pytest

from objectlore import ObjectloreError
from objectlore.affordances.dataset import Scenarios
from tests.survey.support import write_scenarios


@pytest.fixture
def result(tmp_path):
    rows = pd.read_csv(write_scenarios(tmp_path)).drop(columns="given").to_dict("records")

    def make(name, failed=0, **changes):
        trials = [rows[3 * i + (i + len(name)) % 3] | {"rating": i + 1, "rt_ms": 900} for i in range(6)]
        session = {"objectlore_survey": 1, "participant": name, "started": "2027-01-01T10:00:00.000Z"}
        session |= {"seconds": 3600, "native": True, "scale": [1, 7], "trials": trials}
        session |= {"question": "How sensible?", "labels": [["1", "low"], ["7", "high"]]}
        session["checks"] = [{"asked": 2, "rating": 2 + (i < failed)} for i in range(3)]
        return json.dumps(session | changes)

    return make


def read(directory, lines=None, path="export.txt", **settings):
    if lines is not None:
        (directory / path).write_text("\n".join(lines))
    table = directory / "scenarios.csv"
    return Scenarios(cache_dir=directory, path=table, ratings=directory / path, **settings)._ratings


def test_each_exclusion_is_counted_once(tmp_path, result):
    ratings = read(
        tmp_path,
        [
            result("a", failed=3, started="2027-01-02T09:00:00Z"),
            *(result("a"), result("a"), result("bb", failed=1), result("ccc")),
            *(result("d", failed=2), result("e", seconds=3601), result("f", failed=3, native=False)),
        ],
    )
    assert ratings.exclusion_counts == {"repeats": 1, "non_native": 1, "over_an_hour": 1, "inattentive": 1}
    assert ratings.trials["participant"].value_counts().to_dict() == {"a": 6, "bb": 6, "ccc": 6}


def test_directory_and_both_exports_of_jatos_give_the_same(tmp_path, result):
    lines = [result(name) for name in ("a", "bb", "ccc", "dddd")]
    expected = read(tmp_path, lines).trials
    (directory := tmp_path / "results").mkdir()
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("metadata.json", '{"data": []}')
        for number, line in enumerate([*lines, ""]):
            archive.writestr(f"study_result_{number}/comp-result_{number}/data.txt", line)
    with zipfile.ZipFile(directory / "some.jrzip", "w") as archive:
        archive.writestr("1/data.txt", lines[0])
    (directory / "b.json").write_text(json.dumps({"body": json.loads(lines[1])}, indent=2, sort_keys=True))
    (directory / "2027-01-01T10.00.00.000Z").write_text(lines[2], "utf-16")
    (directory / "d.json").write_text(f"{lines[3]}{lines[0]}\r\n", "utf-8-sig")
    (directory / "._d.json").write_text(lines[3][:50])
    (tmp_path / "mixed.txt").write_text("\n".join(["another {component", *lines[::-1], '{"age": 3}']))
    for path in ("export.zip", "results", "mixed.txt"):
        pd.testing.assert_frame_equal(read(tmp_path, path=path).trials, expected)


def test_part_of_the_table_can_be_analysed(tmp_path, result):
    lines = [result(name) for name in ("a", "bb", "ccc")]
    lines.append(result("of another survey").replace('"item": "i', '"item": "other'))
    assert len(read(tmp_path, lines, conditions=["afforded", "related"]).trials) == 12


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda line: line.replace("Room 2", "Hall 2"), "other sentences: item 'i2'.*Hall 2.*Room 2"),
        (lambda line: line.replace('"i2"', '"i9"'), "no such scenario"),
        (lambda line: line[:-40], "cut off"),
        (lambda line: str(json.loads(line)), "cut off or changed"),
        (lambda line: line.replace('"low"', '"high"'), "different scales"),
        (json.dumps, "cut off or changed"),
        (lambda line: line.replace("[1, 7]", "[1, 9]"), "different scales"),
        (lambda line: line.replace('"rating": 6', '"rating": 66'), "off the scale"),
        (lambda line: line.replace('"native": true, ', ""), "native cannot be used"),
        (lambda line: line.replace("true", "false"), "fewer than three.*1 not native"),
    ],
)
def test_invalid_results_are_rejected(tmp_path, result, spoil, message):
    with pytest.raises(ObjectloreError, match=rf"export\.txt.*{message}"):
        read(tmp_path, [result("a"), spoil(result("bb")), result("ccc")])
