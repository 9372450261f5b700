"""Users' tables of similarity."""

import numpy as np
import pandas as pd
import pytest

from objectlore import ObjectloreError
from objectlore.data.sources import DATA_DIRECTORY
from objectlore.similarity.dataset import Similarity
from tests.similarity.support import NAMES, build_matrix, list_pairs, list_trials

MATRIX = build_matrix()
PAIRS = list_pairs(MATRIX)
LOWER_MASK = np.tri(len(NAMES), k=-1, dtype=bool)
MELTED = MATRIX.stack().rename_axis(["word1", "word2"]).reset_index(name="rating")


def read_gold(tmp_path, frame, index=True, **settings):
    frame.to_csv(path := tmp_path / "gold.csv", index=index and not isinstance(frame.index, pd.RangeIndex))
    return Similarity(path=path, **settings).gold


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (PAIRS, {}),
        (PAIRS[::-1].rename(columns={"a": "b", "b": "a"}), {}),
        (PAIRS.set_axis(["Word 1", "Word 2", "Human (mean)"], axis=1), {"scale": "similarity"}),
        (PAIRS.set_axis(list("xyz"), axis=1), {"columns": {"a": "x", "b": "y", "similarity": "z"}}),
        (MELTED, {}),
        (MATRIX, {}),
        (MATRIX, {"index": False}),
        (MATRIX.iloc[::-1], {}),
        (MATRIX.rename(columns=str.upper), {}),
        (MATRIX.where(LOWER_MASK), {"scale": "similarity"}),
        (MATRIX.where(LOWER_MASK.T, "NA").rename_axis("Similarity"), {}),
        (MATRIX.where(LOWER_MASK, "NA"), {"scale": "similarity"}),
        (MATRIX.where(LOWER_MASK, "NaN"), {"scale": "similarity", "index": False}),
        (MATRIX.where(LOWER_MASK, 0), {"scale": "similarity"}),
        (MATRIX.where(LOWER_MASK).iloc[1:, :-1], {"scale": "similarity"}),
        (MATRIX.set_axis(list(range(14))), {}),
        (PAIRS[["a", "b"]].assign(P1=PAIRS["similarity"], P2=PAIRS["similarity"]), {"scale": "similarity"}),
    ],
)
def test_every_layout_gives_the_same_pairs(tmp_path, frame, settings):
    gold = read_gold(tmp_path, frame, **settings)
    assert np.take(gold.sources, gold.members).tolist() == PAIRS[["a", "b"]].to_numpy().tolist()
    assert gold.similarities.tolist() == PAIRS["similarity"].tolist()


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        ((9 - MATRIX).rename_axis("distance"), {}),
        ((9 - MATRIX).where(LOWER_MASK), {"scale": "distance"}),
        (list_pairs(9 - MATRIX).rename(columns={"similarity": "Dissimilarity"}), {}),
    ],
)
def test_distances_are_reversed_with_a_note(tmp_path, frame, settings):
    gold = read_gold(tmp_path, frame, **settings)
    np.testing.assert_allclose(gold.similarities, PAIRS["similarity"] - 9)
    assert "read as distances" in gold.notes[-1]


def replace_cell(frame, row, column, value):
    frame = frame.astype(object)
    frame.loc[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (MATRIX.where(LOWER_MASK), "does not say whether"),
        (MATRIX.replace(9, 0), "does not say whether"),
        (PAIRS.rename(columns={"similarity": "rating"}).assign(distance=1), "needs one column of values"),
        (PAIRS.assign(odd=[1, 2, 3, 1, 2, 3, 1] * 13), "look like positions"),
        (MATRIX.where(MATRIX.lt(9) & MATRIX.gt(4), 0), "does not say whether"),
        (PAIRS.rename(columns={"similarity": "rating"}), "does not say whether"),
        ((9 - MATRIX).rename_axis("similarity"), "says similarity, but"),
        (replace_cell(MATRIX, "s02", "s05", 1.5), "row 4: .* 's02' has 1.5 in the column 's05'"),
        (MATRIX.rename(index={"s03": "s3"}), "differ in 's03', 's3'"),
        (replace_cell(PAIRS, 91, ["a", "b", "similarity"], ["s01", "s00", 2]), "row 93: .* in row 2"),
        (replace_cell(PAIRS, 4, "similarity", "high"), "row 6: similarity is 'high'"),
        (replace_cell(PAIRS, 4, "similarity", 999), "code for no answer"),
        (PAIRS.assign(similarity=3), "the same value"),
        (PAIRS[:2], "has 2 pairs"),
        (PAIRS.set_axis(["a", "b", "anna"], axis=1).assign(ben=1), "number their columns"),
        (PAIRS.assign(odd=PAIRS["a"]), "row 2: a trial needs three different"),
        (PAIRS.assign(c="cup", odd="mug"), "'mug' is none of"),
    ],
)
def test_an_invalid_table_is_refused_with_its_cause(tmp_path, frame, message):
    with pytest.raises(ObjectloreError, match=message):
        read_gold(tmp_path, frame.reset_index(drop=True) if "a" in frame else frame)


def test_a_matrix_may_have_sources_that_are_named_like_the_columns_of_a_list(tmp_path):
    names = ["a", "b", "odd", "distance"]
    gold = read_gold(tmp_path, pd.DataFrame(MATRIX.to_numpy()[:4, :4], names, names))
    assert (gold.sources, gold.members.shape) == (sorted(names), (6, 2))


def test_each_rater_counts_once_in_a_pair():
    rows = [
        ("x", "y", "p1", 1),
        ("y", "x", "p1", 3),
        ("x", "y", "p2", 5),
        ("x", "z", "p2", 4),
        ("y", "z", "p1", 2),
    ]
    table = pd.DataFrame([*rows, ("y", "z", "p2", "NA")], columns=["a", "b", "Participant", "similarity"])
    assert Similarity(path=table).gold.similarities.tolist() == [3.5, 4, 2]


@pytest.mark.parametrize("codes", [None, "123", "012", "ABC"])
def test_trials_are_the_same_in_any_order_and_with_a_third_column(tmp_path, codes):
    trials = list_trials(MATRIX)
    shown = pd.DataFrame(np.random.default_rng(0).permuted(trials.to_numpy(), axis=1), columns=list("abc"))
    positions = shown.eq(trials["odd"], axis=0).to_numpy().argmax(axis=1)
    shown["odd"] = trials["odd"] if codes is None else np.take(list(codes), positions)
    shown.loc[len(shown)] = ["cup", "mug", "pan", "NA"]
    first, second = (read_gold(tmp_path, frame) for frame in (trials, shown[::-1]))
    assert first.compute_digest() == second.compute_digest()
    assert np.take(first.sources, first.members).tolist() == sorted(trials.to_numpy().tolist())
    assert "1 rows have no answer" in second.notes[0]


def test_a_sample_of_repeated_trials_covers_their_triples():
    gold = Similarity(path=pd.concat([list_trials(MATRIX, 20)] * 20, ignore_index=True), sample=50).gold
    assert len(np.unique(gold.members, axis=0)) >= 15


def test_samples_are_nested_and_keep_their_ratings():
    table = pd.concat(
        [PAIRS.assign(rater=name, similarity=PAIRS["similarity"] + i) for i, name in enumerate("xy")]
    )
    golds = [Similarity(path=table.reset_index(drop=True), sample=count).gold for count in (5, 20)]
    small, large = ({*map(tuple, np.take(gold.sources, gold.members))} for gold in golds)
    assert (len(small), len(large)) == (5, 20) and small < large
    np.testing.assert_allclose(golds[0].ratings.groupby(level=0).mean(), golds[0].similarities)


def test_bundled_tables_match_reference(shared):
    for name in "triplets.csv", "definitions.csv":
        assert (DATA_DIRECTORY / name).read_bytes() == (shared / "tables/benchmarks" / name).read_bytes()
