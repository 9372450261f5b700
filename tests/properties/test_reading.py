"""Tables of properties as people save them."""

import numpy as np
import pandas as pd
import pytest

from objectlore import ObjectloreError
from objectlore.properties.dataset import Properties

ROWS = ["anvil,7,-1", "axe,5,2.5", "feather,1,", "knife,2,3"]
EXPECTED = [[7, -1], [5, 2.5], [1, np.nan], [2, 3]]
LONG = [
    f"{row.split(',')[0]},{name},{value}"
    for row in ROWS
    for name, value in zip(("heavy", "sharp"), row.split(",")[1:], strict=True)
]


@pytest.fixture
def read(tmp_path):
    def read_lines(*lines, **settings):
        (tmp_path / "norms.csv").write_text("\n".join(lines) + "\n")
        return Properties(cache_dir=tmp_path, path=tmp_path / "norms.csv", **settings).gold

    return read_lines


@pytest.mark.parametrize(
    "lines",
    [
        ["word,heavy,sharp", *ROWS],
        ["Our norms", "", "item,heavy,sharp", *ROWS[::-1]],
        [",heavy,sharp", *(row.replace("1,", "1,NA") for row in ROWS)],
        ["word;heavy;sharp", *(row.replace(",", ";").replace(".", ",") for row in ROWS)],
        [",Word,heavy,sharp,heavy_SD,N,class", *(f"{i},{row},0.{i},2{i},noun" for i, row in enumerate(ROWS))],
        ["word,heavy,sharp", *ROWS, "Mean,3.8,1.5", "SD,2.75,2.18", "Max,7,3"],
        ["WORD,heavy,sharp", *map(str.upper, ROWS)],
        [
            "X,word,heavy,sharp,heavySD,Std. Dev.,source",
            *(f"{i},{row},1,2,Smith" for i, row in enumerate(ROWS)),
        ],
        ["word,heavy,sharp", *ROWS, "unrated,,"],
        ["source,target,weight", *LONG],
        ["source,target,weight", *(line for line in LONG if not line.endswith(","))],
        ["source,target,weight", *(line + "NA" * line.endswith(",") for line in LONG)],
    ],
)
def test_every_layout_gives_the_same_gold(read, lines):
    gold = read(*lines)
    assert (gold.sources, gold.targets) == (["anvil", "axe", "feather", "knife"], ["heavy", "sharp"])
    np.testing.assert_array_equal(gold.weights, EXPECTED)


def test_one_column_is_enough_and_gets_its_words(read):
    gold = read("Word,Mean,SD", "anvil,7,1", "axe,5,2", "feather,1,1", targets={"Mean": "heavy"})
    assert (gold.targets, gold.weights.tolist()) == (["heavy"], [[7], [5], [1]])
    assert read("word,heavy", "anvil,7", "axe,5", "feather,1").weights.tolist() == [[7], [5], [1]]


def test_values_that_resemble_ids_totals_or_codes_are_kept(read):
    rows = ["all,1,1,1,2", "ant,2,0,3,3", "bus,3,0,12000,12000", "count,4,1,99,100"]
    gold = read("word,rank,alive,grams,size", *rows)
    assert gold.weights.shape == (4, 4)
    assert not gold.notes


def test_empty_cell_among_ticks_is_no_and_among_yes_and_no_unknown(read):
    gold = read("word,sharp,soft", "axe,x,no", "knife,X,", "pillow,,yes", "saw,NA,no")
    np.testing.assert_array_equal(gold.weights, [[1, 0], [1, np.nan], [0, 1], [np.nan, 0]])


@pytest.mark.parametrize("yes", ["1", "1.0", "x", "TRUE"])
def test_target_that_no_rater_chose_is_0(read, yes):
    gold = read(
        "source,target,rater,weight", f"axe,sharp,p1,{yes}", f"axe,heavy,p2,{yes}", f"bus,heavy,p1,{yes}"
    )
    assert gold.weights.tolist() == [[0.5, 0.5], [1, 0]]


def test_votes_give_means_and_errors(read):
    votes = [
        f"{word},heavy,{value + rater},p{rater}"
        for word, value in (("axe", -1), ("bus", 1))
        for rater in (0, 1)
    ]
    gold = read("source,target,weight,rater", *votes)
    assert (gold.weights.tolist(), gold.errors.tolist()) == ([[-0.5], [1.5]], [[0.5], [0.5]])


@pytest.mark.parametrize(
    ("lines", "settings", "message"),
    [
        (["word,heavy,sharp", *ROWS, "bus,-99,1"], {}, "'heavy' has the value -99"),
        (["word,heavy,sharp", *ROWS, "axe,4,2"], {}, "row 6: 'axe' stands in row 3 too"),
        (["word,heavy,sharp", *ROWS, "bus,very,1"], {}, "row 6: heavy is 'very'"),
        (["word,imageable", "axe,600", "idea,100", "bus,-999"], {}, "the value -999"),
        (["word,heavy,sharp", *ROWS, "bus,-1,1"], {}, "'heavy' has the value -1"),
        (
            ["id,class,item,heavy,sharp", *(f"{i},tool,{row}" for i, row in enumerate(ROWS))],
            {},
            "holds the words",
        ),
        (["name,concept,heavy", "axe,tool,5", "bus,vehicle,7"], {}, "holds the words"),
        (["word,mean,sd", *ROWS], {}, "dataset.targets"),
        (["word,heavy,sharp", *ROWS], {"targets": ["heavy", "soft"]}, "no values for 'soft'"),
        (["word,heavy,sharp", *ROWS], {"opposites": {"large": "small"}}, "must name one of the properties"),
        (["source,target", "axe,sharp", "bus,heavy"], {}, "no column 'weight'"),
        (["source,target,weight", "axe,sharp,1", "saw,sharp,1"], {}, "write 0 where"),
        (["thing,feature,value", *LONG], {}, "if the table is a list"),
        (["target,axe,bus", "heavy,5,7", "sharp,7,1"], {}, "Give each source a row"),
    ],
)
def test_ambiguous_norms_are_rejected(read, lines, settings, message):
    with pytest.raises(ObjectloreError, match=message):
        read(*lines, **settings)


def test_sample_depends_on_the_names_alone_and_lies_within_a_larger_one(tmp_path):
    table = pd.DataFrame({"word": [f"w{i}" for i in range(60)], "size": np.arange(60) % 7})

    def sample(frame, count):
        return set(Properties(cache_dir=tmp_path, path=frame, sample=count).gold.sources)

    assert len(sample(table, 10)) == 10
    assert sample(table, 10) == sample(table[::-1].assign(size=np.arange(60) % 5), 10) < sample(table, 30)
    assert sample(table[table["word"].isin(sample(table, 30))], 10) == sample(table, 10)
