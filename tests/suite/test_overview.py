"""The table of models × datasets, and the interval of its mean."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import simulated_means
from benchmarks.simulated_relations import compute_rates
from objectlore import run
from objectlore.report.collect import collect_runs
from objectlore.report.overview import build_overviews
from objectlore.report.sections import build_sections
from objectlore.stats.intervals import compute_mean_interval
from tests.support import run_cli, write_toy_relation


def test_interval_of_a_mean_is_that_of_the_sum_of_the_units():
    generator = np.random.default_rng(0)
    units = generator.exponential(size=(80, 1)) + generator.exponential(size=(80, 3))
    values, half_widths = units.mean(axis=0), units.std(axis=0, ddof=1) / np.sqrt(80) * 1.96
    low, high = compute_mean_interval(
        values, np.column_stack([values - half_widths, values + half_widths]), units
    )
    expected = units.mean(axis=1).std(ddof=1) / np.sqrt(80) * 1.96
    assert (low, high) == pytest.approx((values.mean() - expected, values.mean() + expected))


def test_estimates_are_independent_only_if_their_units_show_it():
    values, intervals = np.array([0.8, 0.8]), np.array([[0.6, 0.9], [0.6, 0.9]])
    disjoint = np.array([[0, np.nan], [1, np.nan], [np.nan, 0], [np.nan, 1]])
    assert compute_mean_interval(values, intervals, disjoint) == pytest.approx(
        (0.8 - 0.2 / 2**0.5, 0.8 + 0.1 / 2**0.5)
    )
    for unknown in np.ones((4, 2)), np.empty((0, 2)):
        assert compute_mean_interval(values, intervals, unknown) == pytest.approx((0.6, 0.9))


def test_interval_covers_where_skewed_tables_share_their_sources():
    measured = compute_rates(
        [simulated_means.simulate("skewed", (40, 40, 80), True, seed) for seed in range(200)]
    )
    assert min(measured["covers 0.5"], measured["covers auc"]) >= 0.92


def build_overview(*directories):
    return build_overviews(build_sections(collect_runs(directories)[0]))[0]


@pytest.fixture
def runs(tmp_path):
    """`cosine` on two tables, of which one is named like a column, and `knn` on one."""
    settings = write_toy_relation(tmp_path, noise=2.5)
    pairs = pd.read_csv(settings["dataset.path"])
    pairs.loc[len(pairs)] = ["unheard of", "t0"]
    pairs[6:].to_csv(tmp_path / "mean.csv", index=False)
    other = settings | {"dataset.path": tmp_path / "mean.csv"}
    jobs = [("cosine", settings), ("cosine", other), ("knn", settings)]
    return [
        run("vectors", measure, "relations", overrides, out=tmp_path / f"runs/{i}").metrics
        for i, (measure, overrides) in enumerate(jobs)
    ]


def test_only_a_row_with_every_dataset_has_a_mean(runs, tmp_path):
    across = build_overview(tmp_path / "runs")
    cosine, knn = across.rows
    assert across.datasets == ["mean (relations)", "toy"]
    mean = cosine.cells["mean"]
    assert mean.value == pytest.approx((runs[0]["auc"] + runs[1]["auc"]) / 2)
    assert (runs[0]["auc_low"] + runs[1]["auc_low"]) / 2 < mean.interval[0] < mean.value < mean.interval[1]
    assert list(knn.cells) == ["toy"]
    assert across.to_table().rows[0]["coverage"].value == 0.94
    assert build_overview(tmp_path / "runs/0", tmp_path / "runs/2").columns == ["toy"]


def test_row_keeps_its_mean_beside_another_seed_but_not_beside_a_sample(runs, tmp_path):
    settings = write_toy_relation(tmp_path, noise=2.5)
    run("vectors", "cosine", "relations", settings | {"seed": 1}, out=tmp_path / "runs/seed")
    profiles = build_overview(tmp_path / "runs").rows
    assert [row.measure for row in profiles if "mean" in row.cells] == ["cosine (seed=0)"]
    run("vectors", "cosine", "relations", settings | {"dataset.sample": 12}, out=tmp_path / "runs/sample")
    assert not any("mean" in row.cells for row in build_overview(tmp_path / "runs").rows)


def test_rows_differ_by_the_models_and_measures_settings_but_not_by_each_datasets_own(tmp_path):
    settings = write_toy_relation(tmp_path, noise=2.5)
    pairs = pd.read_csv(settings["dataset.path"])
    for name, rows in ("a", pairs), ("b", pairs[6:]), ("copy", pairs):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        overrides = settings | {
            "dataset.path": tmp_path / f"{name}.csv",
            "dataset.template": f"{{source}} {name} {{target}}",
        }
        for seed in 0, 1:
            run(
                "vectors",
                "cosine",
                "relations",
                overrides | {"model.random": True, "seed": seed},
                out=tmp_path / name / str(seed),
            )
    across = build_overview(tmp_path / "a", tmp_path / "b")
    assert [(row.model, len(row.cells)) for row in across.rows] == [
        (f"toy.txt (random=True, seed={seed})", 3) for seed in (0, 1)
    ]
    assert not any("mean" in own.cells for own in build_overview(tmp_path).rows)


def test_reversed_dcor_is_marked_and_gets_no_mean(tmp_path):
    pairs = pd.read_csv((settings := write_toy_relation(tmp_path, targets=2, noise=0.1))["dataset.path"])
    for name, rows in ("a", pairs), ("b", pairs.replace({"t0": "t1", "t1": "t0"})):
        run(
            "vectors",
            "cosine",
            rows,
            {"model.path": settings["model.path"], "statistics": "henlein2022"},
            out=tmp_path / name,
        )
    (profile,) = build_overview(tmp_path).rows
    assert sorted(list(cell.remarks) for cell in profile.cells.values()) == [[], ["reversed"]]


@pytest.mark.slow
def test_sweep_in_which_a_dataset_failed_gives_no_mean(runs, tmp_path):
    jobs = [
        "model=vectors",
        "model.path=toy.txt",
        "dataset=relations",
        "dataset.path=toy.csv,mean.csv,gone.csv",
    ]
    done = run_cli(tmp_path, "-m", *jobs, "measure=cosine", "hydra.sweep.dir=s", ok=False)
    assert "gone" in done.stdout.splitlines()[-3]
    assert set(pd.read_csv(tmp_path / "s/overview.csv")["dataset"]) == {"toy", "mean (relations)"}
