"""What people do inside a spreadsheet gives the clean table's result or a refusal, and nothing else."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from objectlore import ObjectloreError, run
from objectlore.relations.gold import read_gold
from objectlore.runs.storage import read_run
from tests.support import run_cli, write_toy_relation
from tests.tables.test_reading import encode_delimited, encode_workbook, save_table

WORDS = [
    "apple",
    "bean",
    "cup",
    "drum",
    "egg",
    "fork",
    "gate",
    "hat",
    "ink",
    "jar",
    "key",
    "lamp",
    "mug",
    "nail",
    "oar",
    "pen",
    "quilt",
    "rope",
    "saw",
    "tent",
]
TARGETS = ["red", "green", "blue", "grey", "white"]


def draw_matrix(generator, kind, sources=12, targets=3):
    while True:
        if kind == "shares":
            values = generator.dirichlet(np.ones(targets) / 2, sources).round(2)
        elif kind == "counts":
            values = generator.poisson(generator.exponential(6, (sources, targets))).astype(float)
        else:
            values = np.eye(targets)[generator.integers(targets, size=sources)]
            values = np.maximum(values, (kind == "multi-label") * (generator.random(values.shape) < 0.3))
        if values.any(axis=1).all() and np.ptp(values, axis=0).all():
            return pd.DataFrame(values, WORDS[:sources], TARGETS[:targets])


def as_rows(matrix, corner="source"):
    return [
        [corner, *matrix.columns],
        *([name, *row] for name, row in zip(matrix.index, matrix.to_numpy().tolist(), strict=True)),
    ]


def assert_is(gold, matrix):
    clean = matrix.sort_index().sort_index(axis=1)
    assert (gold.sources, gold.targets) == (list(clean.index), list(clean.columns))
    np.testing.assert_allclose(gold.weights, clean)


def with_column(rows, index, name, cells):
    return [[*row[:index], cell, *row[index:]] for row, cell in zip(rows, [name, *cells], strict=True)]


def apply_variants(matrix, variants, generator):
    def choose(*options):
        return options[generator.integers(len(options))]

    shown = matrix.T.copy() if "turned" in variants else matrix.copy()
    sums = shown.sum(axis=1)
    if "mean column" in variants:
        shown[choose("Mean", "Average")] = shown.mean(axis=1).round(2)
    if "total column" in variants:
        shown.insert(choose(0, 1, shown.shape[1]), choose("N", "Row total", "Totaal", "Yhteensä"), sums)
    if "total row" in variants:
        total = shown.sum().to_frame(choose("Total", "All", "Összesen", "")).T
        shown = pd.concat(choose([shown, total], [total, shown]))
    rows = as_rows(shown.round(6), "target" if "turned" in variants else choose("source", "object", ""))
    if "marks" in variants and shown.isin([0, 1]).all(axis=None):
        yes, no = choose(
            ("x", ""), ("X", ""), ("TRUE", "FALSE"), ("yes", "no"), ("✓", ""), ("WAHR", "FALSCH")
        )
        rows[1:] = [[name, *(yes if cell else no for cell in cells)] for name, *cells in rows[1:]]
    if "blanks" in variants:
        rows = [[cell or "" for cell in row] for row in rows]
    if "ids" in variants:
        ids = choose(range(1, len(rows)), range(len(rows) - 1), 100 + generator.permutation(len(rows) - 1))
        rows = with_column(rows, choose(0, 1, len(rows[0])), choose("id", "No.", "item_id"), map(int, ids))
    if "remarks" in variants:
        remarks = ["ask Anna", *(choose("", "", "checked", "two senses") for _ in rows[2:])]
        rows = with_column(rows, len(rows[0]), choose("remarks", "Bemerkung"), remarks)
    if "second header" in variants:
        rows.insert(1, ["Which one?", *(f"How {name} is it?" for name in rows[0][1:])])
    if "title" in variants:
        rows = [["Table 1. Colours"], *[[]] * choose(0, 1), *rows]
    if "footnote" in variants:
        rows += [
            *[[]] * choose(0, 1),
            choose(["Source: survey", 2021], ["* rated by 20 people"], ["Smith et al.", 2019]),
        ]
    return rows


VARIANTS = [
    "turned", "mean column", "total column", "total row", "marks", "blanks", "ids", "remarks",
    "second header", "title", "footnote",
]  # fmt: skip
KINDS = ["shares", "counts", "one-hot", "multi-label"]
WRITERS = [
    encode_delimited,
    lambda rows: encode_delimited(rows, ";", ",", encoding="utf-8-sig"),
    encode_workbook,
]


@settings(max_examples=400)
@given(st.integers(0, 10**6), st.sampled_from(KINDS), st.sets(st.sampled_from(VARIANTS), max_size=5))
def test_any_mix_of_variants_gives_the_clean_table_or_an_error(tmp_path_factory, seed, kind, variants):
    generator = np.random.default_rng(seed)
    matrix = draw_matrix(generator, kind, generator.integers(6, 21), generator.integers(2, 6))
    content = WRITERS[seed % 3](apply_variants(matrix, variants, generator))
    path = save_table(tmp_path_factory.getbasetemp(), content, "habits")
    try:
        gold = read_gold(path)
    except ObjectloreError as error:
        assert str(path) in str(error)
        assert variants or matrix.size < 24
    else:
        assert_is(gold, matrix)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("habit", [h for h in VARIANTS if h not in ("second header", "footnote")])
def test_each_variant_alone_is_read(tmp_path, habit, kind):
    for seed in range(6):
        generator = np.random.default_rng(seed)
        matrix = draw_matrix(generator, kind)
        gold = read_gold(save_table(tmp_path, encode_delimited(apply_variants(matrix, {habit}, generator))))
        assert_is(gold, matrix)
        assert len(gold.notes) == (habit not in ("marks", "blanks", "title"))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["total", "N", "sum", "all", "id", "number", "mean", "x", "notes", "key"])
def test_real_target_or_source_that_resembles_an_extra_is_kept(tmp_path, kind, name):
    for seed in range(5):
        matrix = draw_matrix(np.random.default_rng(seed), kind).drop("key")
        for renamed in matrix.rename(columns={"blue": name}), matrix.rename(index={"lamp": name}):
            gold = read_gold(save_table(tmp_path, encode_delimited(as_rows(renamed))))
            assert_is(gold, renamed)
            assert not gold.notes


@pytest.mark.parametrize(
    "text",
    [
        "source,a,b,c\np,1,5,2\nq,2,0,7\nr,3,4,0\ns,4,1,1\n",  # a counts up
        "source,bird,fish,animal,tool\np,1,0,1,0\nq,0,1,1,0\nr,0,0,0,1\ns,1,0,1,0\nt,0,1,1,0\nu,0,0,0,1\n",
        "source,a,b,c\np,3,0,1\nq,2,1,1\nr,3,1,0\ns,0,1,0\n",
        "source,a,b\np,1,1\nq,2,2\nr,5,5\ns,3,3\n",
        "source,1,2,3\np,1,0,0\nq,0,1,0\nr,0,0,1\ns,0,1,0\n",
    ],
)
def test_real_numbers_that_resemble_an_extra_are_kept(tmp_path, text):
    assert_is(read_gold(save_table(tmp_path, text)), pd.read_csv(io.StringIO(text), index_col=0))


def test_totals_in_a_list_and_a_boolean_dataframe():
    matrix = draw_matrix(np.random.default_rng(0), "multi-label")
    assert_is(read_gold(matrix.astype(bool)), matrix)
    pairs = matrix.assign(Totaal=matrix.sum(axis=1)).stack().rename_axis(["source", "target"])
    assert_is(read_gold(pairs.reset_index(name="weight")), matrix)
    pairs = matrix.stack().rename_axis(["source", "target"]).reset_index(name="weight")
    assert_is(read_gold(pairs.assign(weight=pairs["weight"] > 0)), matrix)
    assert_is(read_gold(pairs.assign(weight=np.where(pairs["weight"], "x", ""))), matrix)
    for target in "", "All":
        total = pd.DataFrame([["Total", target, pairs["weight"].sum()]], columns=pairs.columns)
        assert_is(read_gold(pd.concat([pairs, total])), matrix)
    wider = pd.DataFrame(
        {"source": WORDS[:8] * 2, "target": ["bird", "fish"] * 4 + ["animal"] * 8, "weight": 1}
    )
    assert read_gold(wider).targets == ["animal", "bird", "fish"]


@pytest.mark.parametrize("name", ["All", "M", "Medel"])
def test_row_of_means_under_any_name(name):
    matrix = draw_matrix(np.random.default_rng(0), "shares", targets=4)
    assert_is(read_gold(pd.concat([matrix, matrix.mean().to_frame(name).T])), matrix)


def test_title_that_commas_split_and_sources_that_differ_in_capitals(tmp_path):
    gold = read_gold(save_table(tmp_path, f"Room survey,2021,wave 2\nsource,a,b\n{MATRIX}Apple,1,0\n"))
    assert (gold.targets, len(gold.sources)) == (["a", "b"], 9)
    assert "'Apple', 'apple' differ only in capitals" in gold.notes[0]


def test_second_header_under_a_named_corner_and_a_plain_footnote(tmp_path):
    matrix = draw_matrix(np.random.default_rng(0), "shares")
    header, *body = as_rows(matrix)
    rows = [header, ["Object", "How red?", "How green?", "How blue?"], *body, [], ["Note: 20 raters"]]
    gold = read_gold(save_table(tmp_path, encode_delimited(rows)))
    assert_is(gold, matrix)
    assert len(gold.notes) == 2


LIST = "".join(f"{word},{TARGETS[i % 2]}\n" for i, word in enumerate(WORDS[:8]))
MATRIX = "".join(f"{word},{i % 2},{1 - i % 2}\n" for i, word in enumerate(WORDS[:8]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"source,a,b\n{MATRIX}\nSource: survey, 2021\n", "row 11: .* footnote"),
        (f"object,a,b\nWhat?,Is it a?,Is it b?\n{MATRIX}", "rows 1 to 2: there is more than one header"),
        (f"source,target\n{LIST}Source: survey, 2021\n", "row 10: .* footnote"),
        (f"source,target\nWhich thing?,Which colour?\n{LIST}", "row 2: .* second header"),
        (
            f"source,target\n{LIST}apple,red\napple,green\n",
            "row 10: 'apple', 'red' stands in row 2 too.*'rater'",
        ),
        (f"source,target\n{LIST}zip\n", "row 10: target is empty"),
        (f"source,a,b\n{MATRIX}apple,0,1\n", "'apple' more than once"),
        ("source,a,b,N\np,3,9,20\nq,12,11,20\nr,0,5,19\n", "'N' may hold totals"),
        ("source,a,b,year\np,1,0,1999\nq,0,1,2004\nr,1,0,2004\ns,0,1,2010\n", "'year' may hold ids"),
        (f"source,target\nObject name,Usual room\n{LIST}", "row 2: .* second header"),
        (f"source,target\n{LIST}\nData from Smith, unpublished\n", "row 11: .* footnote"),
        (f"source,a,b\n{MATRIX}\nCollected in Berlin,1\n", "row 11: .* footnote"),
        (f"source,a,b\n{MATRIX}SD,0.53,0.53\n", "'SD' may hold a statistic"),
        (f"source,a,b\n{MATRIX}All,0.45,0.55\n", "'All' may hold means"),
        (f"source,target\n{LIST}apple.,green\n", "one source in more than one way"),
        (f"source,target\n{LIST}ink\x1b[0m,green\n", "row 10: source holds a control character"),
        (
            "source,a,b,Befragte\np,60,40,31\nq,10,90,44\nr,25,75,20\ns,100,0,44\n",
            "'Befragte' may hold counts",
        ),
        ("source,ItemID,a,b\np,11,9,40\nq,14,10,2\nr,22,25,7\ns,37,30,0\n", "'ItemID' may hold ids"),
        ("source,a,b,notebook\np,1,0,3\nq,0,1,n/a\n", "notebook is 'n/a'"),
        ("source,target,rater,weight\np,a,1,1\np,a,2,2\nq,b,1,3\nq,b,2,99\n", "row 5: the rating 99"),
        ("source,a,b,c\np,1,0,1\nq,0,1,1\nr,1,1,2\n", "'c' may hold totals"),
        ("source,a,b,c\np,1,0,?\nq,0,1,\nr,1,0,\n", r"row 2: c is '\?'"),
        ("source,a,b\np,0.5,x\nq,0.2,1\nr,1,0\n", "row 2: b is 'x', which is ambiguous"),
        ("source,a,b\np,✓,x\nq,x,✓\nr,✓,x\n", "ambiguous"),
        ("apple,TRUE,FALSE\nbean,FALSE,TRUE\ncup,TRUE,FALSE\n", "header"),
        (
            "Ding,Raum,Gewicht,Anzahl\np,Bad,1,4\nq,Flur,0.5,7\nr,Bad,1,2\n",
            "'Raum' holds words.*dataset.columns",
        ),
        ("sub,obj\np,a\nq,b\n", "nearest is 'sub', 'obj'.*dataset.columns={source: NAME, target: NAME}"),
        ("source,target,rater\np,a,P1\nq,b,p1\n", "one rater in more than one way"),
        ("source,target,rater\np,a,1\nq,b,1\np,a,1.0\n", "row 4: .* Keep one vote"),
        ("source,target,weight,se\np,a,1,0.1\nq,b,1,-1\n", "row 3: se is negative"),
        (
            '{"source": "p", "target": "a"}\n{"source": "q", "target": ["a", "b"]}\n',
            "row 2: target holds a list",
        ),
        ('{"source": "p", "target": "a"}\n\n{"source": "q", target}\n', "line 3: this is not JSON"),
    ],
)
def test_ambiguous_tables_are_rejected(tmp_path, text, message):
    with pytest.raises(ObjectloreError, match=message):
        read_gold(save_table(tmp_path, text))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("mac_roman", "Herd Küche Stift Büro Löffel Küche"),
        ("cp850", "Herd Küche Stift Büro Löffel Küche"),
        ("cp1252", "crème cuisine éponge évier théière cuisine"),
        ("cp1251", "ложка кухня мыло ванная вилка кухня"),
        ("cp1250", "lžíce kuchyně ručník koupelna nůž kuchyně"),
        ("cp1253", "κουτάλι κουζίνα πετσέτα μπάνιο"),
        ("cp1254", "kaşık mutfak havlu banyo bıçak mutfak"),
        ("gbk", "勺子 厨房 毛巾 浴室 肥皂 浴室"),
        ("shift_jis", "スプーン 台所 タオル 浴室"),
    ],
)
def test_legacy_encodings(tmp_path, encoding, words):
    sources, targets = words.split()[::2], words.split()[1::2]
    rows = [["source", "target"], *zip(sources, targets, strict=True)]
    gold = read_gold(save_table(tmp_path, encode_delimited(rows, encoding=encoding)))
    assert (gold.sources, gold.targets) == (sorted(sources), sorted(set(targets)))
    assert "read as" in gold.notes[0]


def test_merged_cells_fill_their_range_but_a_title_stays_a_title(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["My norms"],
        ["source", "target", "weight"],
        ["p", "a", 1],
        [None, "b", 2],
        ["q"],
        ["Note: x"],
    ):
        book.active.append(row)
    for cells in "A1:C1", "A3:A4", "B4:B5", "C4:C5", "A6:C6":
        book.active.merge_cells(cells)
    book.save(tmp_path / "merged.xlsx")
    assert read_gold(tmp_path / "merged.xlsx").weights.tolist() == [[1, 2], [0, 2]]


@pytest.mark.parametrize("as_list", [False, True])
def test_json_with_other_column_names(tmp_path, as_list):
    records = [
        {"uuid": i, "sub": word, "obj": TARGETS[i % 2], "source": "wiki", "evidence": [{}], "n": 3}
        for i, word in enumerate(WORDS[:4])
    ]
    path = save_table(
        tmp_path, json.dumps(records) if as_list else "\n".join(map(json.dumps, records)), "t.jsonl"
    )
    names = {"source": "sub", "target": "obj"}
    with pytest.raises(ObjectloreError, match=r"dataset\.columns\.weight=none"):
        read_gold(path, names)
    with pytest.raises(
        ObjectloreError, match=r"no column 'score', which dataset\.columns\.weight names.*'uuid'"
    ):
        read_gold(path, names | {"weight": "score"})
    gold = read_gold(path, names | {"weight": "none"})
    assert (gold.sources, gold.weights.tolist()) == (WORDS[:4], [[0, 1], [1, 0]] * 2)


def test_votes_are_averaged_over_raters():
    votes = pd.DataFrame({"source": "apple", "target": ["red"] * 9 + ["green"], "rater": range(10)})
    votes.loc[10], votes.loc[11] = ["pea", "green", 0], ["pea", "green", 1]
    gold = read_gold(votes)
    np.testing.assert_allclose(gold.weights, [[0.1, 0.9], [1, 0]])
    np.testing.assert_allclose(gold.errors, [[pd.Series([1] + [0] * 9).sem()] * 2, [0, 0]])

    generator = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [WORDS[:5], TARGETS[:3], range(6)], names=["source", "target", "rater"]
    )
    ratings = pd.Series(generator.integers(1, 8, len(index)), index, name="weight")
    for kept, table in (ratings[1::2], ratings[1::2]), (ratings[1:], ratings[1:].unstack("target")):
        gold, by_pair = read_gold(table.reset_index()), kept.groupby(["source", "target"])
        assert_is(gold, by_pair.mean().unstack())
        np.testing.assert_allclose(gold.errors, by_pair.sem().unstack())
    ratings.iloc[7] = 99
    for table in ratings, ratings.unstack("target"):
        with pytest.raises(ObjectloreError, match="the rating 99 is far off"):
            read_gold(table.reset_index())


def test_se_gives_the_ceiling(shared, glove):
    colours = pd.read_csv(shared / "tables/suite/colours.csv")
    actual = [
        run("vectors", "cosine", table, {"model.path": glove, "dataset.permutations": 1}).metrics
        for table in (colours, colours.assign(se=0), colours.drop(columns="se"))
    ]
    assert actual[0]["auc_ceiling"] == pytest.approx(0.965, abs=0.005)
    assert actual[1]["auc_ceiling"] == pytest.approx(1)
    assert "auc_ceiling" not in actual[2]


def test_command_takes_column_names_and_records_how_it_read(tmp_path):
    vectors, pairs = write_toy_relation(tmp_path).values()
    text = pairs.read_text().replace("source,target", "Gegenstände (alle),obj") + "Note: made up\n"
    arguments = ["model=vectors", f"model.path={vectors}", "measure=cosine", "dataset=relations"]
    arguments += [
        f"dataset.path={save_table(tmp_path, text)}",
        "dataset.columns={source: Gegenstände (alle), target: obj}",
    ]
    note = "the footnote from row 26 on is left out"
    assert note in run_cli(tmp_path, *arguments, "hydra.run.dir=r").stdout
    assert read_run(tmp_path / "r").record["notes"][1:] == [note]  # the first is on accuracy


@pytest.mark.parametrize("name", ["totals-first", "totals-last", "id-column", "transposed", "two-headers"])
def test_collected_files_are_read_or_rejected(shared, name):
    clean = pd.read_csv(shared / "cases/id-column.csv", index_col=0).drop(columns="id")
    assert_is(read_gold(shared / f"cases/{name}.csv"), clean)
