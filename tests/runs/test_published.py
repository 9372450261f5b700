"""Where Henlein & Mehler's figure is shown."""

import pytest

from objectlore import run


@pytest.mark.parametrize(
    ("experiment", "settings", "figure"),
    [
        ("henlein2022", {}, 0.54),
        ("henlein2022", {"measure.neighbours": 5, "seed": 1, "dataset.permutations": 9}, 0.54),
        (None, {}, None),
        (None, {"statistics": "henlein2022"}, None),
        ("henlein2022", {"model.layer": 0}, None),
        ("henlein2022", {"measure.folds": 5}, None),
        ("henlein2022", {"dataset.templates.source": "A {source}."}, None),
    ],
)
def test_papers_figure_is_shown_only_with_the_papers_settings(experiment, settings, figure):
    result = run("bert", "knn", "rooms", settings, experiment=experiment)
    assert result.record["published_dcor"] == figure
    (total_row,) = (line for line in repr(result).splitlines() if line.startswith("  all "))
    assert total_row.endswith("0.540") == bool(figure)
    is_default = experiment is None and not settings
    assert repr(result).splitlines()[1].split()[0] == ("auc" if is_default else "dcor")


def test_papers_figure_is_shown_only_for_the_papers_model(tiny_checkpoint):
    result = run("bert", "knn", "rooms", {"model.name": tiny_checkpoint("bert")}, experiment="henlein2022")
    assert result.record["published_dcor"] is None
