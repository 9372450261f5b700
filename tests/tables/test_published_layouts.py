"""The layouts of published data files and of survey tools' exports."""

import shlex
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from objectlore import Incompatible, ObjectloreError, run
from objectlore.affordances.dataset import Scenarios
from objectlore.core import limits
from objectlore.core.setting_syntax import format_list_setting, format_mapping_setting
from objectlore.properties.dataset import Properties
from objectlore.relations.dataset import Relations
from objectlore.relations.gold import read_gold
from objectlore.runs.overrides import quote_override
from objectlore.runs.storage import read_run
from objectlore.tables.reading import read_table
from tests.affordances.test_studies import COLUMN_SETTINGS, build_ratings, build_scenarios
from tests.support import run_cli, write_toy_relation
from tests.tables.test_reading import RELATION, encode_delimited, read_content, save_table

WORDS = ["anvil", "axe", "feather", "knife", "piano", "spoon", "straw", "tank", "yarn"]
VALUES = [6.7, 5.1, 1.1, 2.4, 6.5, 1.6, 1.0, 7.0, 1.3]
PAIRS = pd.DataFrame(
    {
        "sentence_good": ["She cut the bread with a knife.", "He swept the floor with a broom."],
        "sentence_bad": ["She cut the bread with a sponge.", "He swept the floor with a lemon."],
    }
)
RATINGS = build_ratings().assign(rating=lambda rows: rows["rating"].round().clip(1, 7).astype(int))


def read_norms(source, **settings):
    return Properties(cache_dir=".", path=source, **settings)


def read_scenarios(source, **settings):
    return Scenarios(cache_dir=".", path=source, **settings)


def compute_rated_digest(ratings, **settings):
    return read_scenarios(build_scenarios(), ratings=ratings, **settings).digest()


@pytest.mark.downloads
@pytest.mark.parametrize("name", ["label-column", "one-word-choices"])
def test_collected_minimal_pairs_equal_their_clean_table(shared, name):
    table = pd.read_csv(shared / f"cases/{name}.csv").rename(columns={"context": "setting"})
    settings = {"dataset.path": shared / f"cases/{name}.csv"}
    result = run("gpt2", "sentence", "scenarios", settings)
    expected = run("gpt2", "sentence", table.drop(columns="sentence_type", errors="ignore"))
    assert set(result.scores["condition"]) == {"good", "bad"}
    assert result.metrics["accuracy"] == expected.metrics["accuracy"] == 1
    assert result.record["data_sha256"] == expected.record["data_sha256"]


@pytest.mark.parametrize(
    ("column", "conditions"),
    [
        ({"sentence_type": ["a simple active clause", "a clause in the past"]}, {"good", "bad"}),
        ({"sentence_length": ["7 words", "8 words"]}, {"good", "bad"}),
        ({"sentence_frame": ["simple active", "past tense"]}, {"good", "bad"}),
        ({"notes": ["Anna says that it is fine.", "We checked this one twice."]}, {"good", "bad"}),
        ({"related": [0, 1], "acceptable": [1, 1]}, {"good", "bad"}),
        ({"sentence_odd": PAIRS["sentence_bad"].str.replace("with", "on")}, {"good", "bad", "odd"}),
        ({"sentence_german": ["Sie schnitt das Brot damit.", "Er fegte den Boden damit."]}, None),
        ({"sentence_masked": PAIRS["sentence_good"].str.replace("the", "[MASK]")}, None),
        ({"sentence_lower": PAIRS["sentence_good"].str.lower()}, None),
        ({"sentence_start": PAIRS["sentence_good"].str[:-7]}, None),
    ],
)
def test_column_is_a_condition_only_if_that_is_certain(column, conditions):
    dataset = read_scenarios(PAIRS.assign(**column))
    if conditions is None:
        with pytest.raises(ObjectloreError, match=r"one more condition.*dataset\.conditions=\[good,bad,"):
            dataset.digest()
    else:
        assert set(dataset.rows["condition"]) == conditions


@pytest.mark.parametrize(
    "columns",
    [
        {"context": "She used a ___ to cut it."},
        {"context": "She used a MASK to cut it."},
        {"sentence": "He ate the"},
        {"context": "She cut it with a", "neutral": "spoon"},
        {"prefix": "She used a", "suffix": "on it."},
    ],
)
def test_choices_that_would_lose_a_part_of_their_item_are_rejected(columns):
    with pytest.raises(ObjectloreError, match=r"dataset\.columns\.setting"):
        read_scenarios(pd.DataFrame({"good": ["knife"], "bad": ["sponge"]} | columns)).digest()


def test_collected_norms_have_only_their_properties(shared):
    counts, grouped = (shared / f"cases/{name}.csv" for name in ("rater-counts", "grouped-header"))
    expected = pd.read_csv(counts, index_col=0).sort_index()[["Heavy.Mean.Sum"]]
    gold = read_norms(counts).gold
    assert (gold.targets, gold.weights.tolist()) == (["Heavy"], expected.to_numpy().tolist())
    expected = pd.read_csv(grouped, skiprows=1, index_col=0).sort_index()[["M.1", "M"]]
    for gold in read_norms(grouped).gold, read_gold(grouped):
        assert (gold.targets, gold.weights.tolist()) == (["Size", "Weight"], expected.to_numpy().tolist())


@pytest.mark.parametrize(
    ("header", "targets"),
    [
        ("V.Mean.Sum V.SD.Sum V.Rat.Sum A.Mean.Sum A.SD.Sum A.Rat.Sum", ["A.Mean.Sum", "V.Mean.Sum"]),
        ("OccurNum Rating.Mean Rating.SD", ["Rating.Mean"]),
        ("Q1 Q2", ["Q1", "Q2"]),
    ],
)
def test_header_that_is_no_word_is_not_put_into_a_sentence(tiny_checkpoint, header, targets):
    table = pd.DataFrame({"Word": WORDS} | dict.fromkeys(header.split(), VALUES))
    assert read_norms(table).gold.targets == targets
    settings = {"model.name": tiny_checkpoint("gpt2"), "dataset.path": table}
    settings["dataset.template"] = "A/An {source} is {target}."
    for measure in "phrase", "cosine", "combined":
        with pytest.raises(Incompatible, match=r"no word.*dataset\.targets=\{"):
            run("hf", measure, "properties", settings)
    assert f"auc/{targets[0]}" in run("hf", "ridge", "properties", settings).metrics
    renamed = run("hf", "phrase", "properties", settings | {"dataset.targets": {targets[0]: "heavy"}})
    assert set(renamed.scores["target"]) == {"heavy"}


def test_ids_and_statistics_are_left_out_and_named():
    table = pd.DataFrame({"No": range(9), "Item_no": range(9), "Word": WORDS, "N": 30})
    dataset = read_norms(table.assign(Weight=VALUES, Number=VALUES[::-1], eats_rat=VALUES))
    assert dataset.describe_input() == [
        "read 9 rows as a matrix (ids = 'No', 'Item_no'; source = 'Word'; statistics = 'N'; "
        "properties = 'Weight', 'Number', 'eats_rat'): sources 9, targets 3"
    ]


@pytest.mark.parametrize(
    ("header", "uncertain", "targets"),
    [
        ("Bigram Conc.M Conc.SD Unknown Total Percent_known", "'Bigram', 'Unknown'", ["Conc.M"]),
        ("OccurTotal OccurNum Rating.Mean Rating.SD Dunno", "'Dunno'", ["Rating.Mean"]),
        ("heavy_mean heavy_sd sharp", "'sharp'", ["heavy_mean"]),
        ("Vision L10.FREQ", "'L10.FREQ'", ["Vision"]),
        ("rating confidence", "'rating'", ["confidence"]),
    ],
)
def test_column_that_may_be_a_property_is_rejected(header, uncertain, targets):
    table = pd.DataFrame({"Word": WORDS} | dict.fromkeys(header.split(), VALUES))
    with pytest.raises(
        ObjectloreError, match=rf"{uncertain} may or may not.*dataset.targets=\[{targets[0]}\]"
    ):
        read_norms(table).digest()
    assert read_norms(table, targets=targets).gold.targets == targets


def test_statistics_are_told_from_phrases():
    headers = ["heavy", "heavy se", "heavy count", "can count", "is_mean", "total darkness"]
    table = pd.DataFrame({"Word": WORDS} | dict.fromkeys(headers, VALUES))
    assert read_norms(table).output.list_words()[:4] == sorted(["heavy", *headers[3:]])


def test_every_mean_with_statistics_is_a_property_and_can_be_selected_by_its_stem():
    table = pd.DataFrame(
        {"Word": WORDS} | dict.fromkeys(["AROU.M", "AROU.SD", "wet.N", "wet.M", "Freq.pm"], VALUES)
    )
    assert read_norms(table).gold.targets == ["AROU.M", "wet"]
    assert read_norms(table, targets=["wet"]).gold.targets == ["wet"]


def test_tables_that_pandas_saves_are_read(tmp_path):
    votes = pd.DataFrame({"word": WORDS * 2, "heavy": [*VALUES, *VALUES[::-1]]})
    expected = votes.groupby("word").mean()
    summary = votes.groupby("word").agg(["count", "mean", "std"])
    summary.to_excel(tmp_path / "summary.xlsx")
    sources = [summary, tmp_path / "summary.xlsx", save_table(tmp_path, summary.to_csv())]
    for source in *sources, expected.reset_index().set_index("word", drop=False):
        np.testing.assert_allclose(read_norms(source).gold.weights, expected)
    description = votes.groupby("word")["heavy"].describe()
    np.testing.assert_allclose(read_norms(description, targets={"mean": "heavy"}).gold.weights, expected)
    pairs = pd.DataFrame(RELATION[1:], columns=RELATION[0])
    pivot = pairs.pivot_table(["weight"], "source", "target").to_csv()
    assert read_content("relation", save_table(tmp_path, pivot)) == read_content("relation", pairs)


def test_row_of_data_is_not_taken_for_the_header(tmp_path):
    text = "stimulus,category,heavy\nanvil,tool,7\nfog,concept,NA\nknife,object,3\ndog,animal,4\n"
    assert read_norms(save_table(tmp_path, text)).gold.sources == ["anvil", "dog", "knife"]


def test_word_that_names_a_statistic_starts_no_grouped_header(tmp_path):
    assert read_gold(save_table(tmp_path, "source,target\nbully,mean\nnun,kind\n")).sources == [
        "bully",
        "nun",
    ]
    norms = save_table(tmp_path, "word,good,loud\nkind,y,n\nmean,n,n\nrude,n,y\n")
    assert read_norms(norms).gold.sources == ["kind", "mean", "rude"]


def test_homonyms_are_not_averaged_as_votes():
    table = pd.DataFrame({"word": [*WORDS[1:], "axe"], "heavy": VALUES, "subject": [*"abcdefghi"]})
    with pytest.raises(ObjectloreError, match="'axe' stands in row 2 too"):
        read_norms(table).digest()


def test_column_named_mean_is_left_out_only_if_it_is_the_mean():
    table = pd.DataFrame({"word": WORDS, "heavy": VALUES, "sharp": VALUES[::-1]})
    means = table[["heavy", "sharp"]].mean(axis=1).round(1)
    assert read_norms(table.assign(mean=means)).gold.targets == ["heavy", "sharp"]
    with pytest.raises(ObjectloreError, match=r"'mean' may or may not.*dataset\.targets"):
        read_norms(table.assign(mean=sorted(VALUES))).digest()
    dataset = read_norms(table.assign(mean=sorted(VALUES)), targets=["heavy", "sharp", "mean"])
    assert dataset.output.list_words()[:3] == ["heavy", "mean", "sharp"]


def test_ranks_are_a_property_unless_their_name_is_an_ids():
    table = pd.DataFrame({"word": WORDS, "heavy": range(1, 10), "item_id": range(1, 10)})
    gold = read_norms(table).gold
    assert (gold.targets, gold.weights[:, 0].tolist()) == (["heavy"], list(range(1, 10)))


def test_norms_with_a_row_for_each_rater_give_means_and_errors(shared):
    votes = pd.read_csv(shared / "cases/per-rater-norms.csv")
    ages = votes["participant"].map(lambda name: 20 + 7 * int(name[1:]))
    for source in (
        shared / "cases/per-rater-norms.csv",
        votes.assign(age=ages, rt=np.arange(len(votes)) * 9.5),
    ):
        gold, by_word = read_norms(source).gold, votes.groupby("word")[["heavy"]]
        assert gold.targets == ["heavy"]
        np.testing.assert_allclose(gold.weights, by_word.mean())
        np.testing.assert_allclose(gold.errors, by_word.sem())
    with pytest.raises(ObjectloreError, match="more than one way: 'Anvil', 'anvil'"):
        read_norms(votes.assign(word=["Anvil", *votes["word"][1:]])).digest()
    mixed = votes.rename(columns={"heavy": "rating"}).assign(scale=["weight", "size"] * (len(votes) // 2))
    with pytest.raises(ObjectloreError, match="several properties in one column"):
        read_norms(mixed).digest()


def test_tables_of_r_are_read(shared, tmp_path):
    path = shared / "cases/r-write-table.txt"
    expected = read_content("relation", pd.read_csv(path, sep=" "))
    tabs = save_table(tmp_path, path.read_text().replace('" ', '"\t'))
    assert read_content("relation", path) == read_content("relation", tabs) == expected
    matrix = save_table(tmp_path, '"a" "b"\n"the \\"x\\" one" 1 0\n"q" 0 0.5\n"r" 2 1\n')
    assert read_content("relation", matrix) == (
        ["q", "r", 'the "x" one'],
        ["a", "b"],
        [[0, 0.5], [2, 1], [1, 0]],
    )


def test_collected_qualtrics_export_equals_the_list_of_ratings(shared):
    digests = {
        read_scenarios(
            shared / "cases/small-study-scenarios.csv", ratings=shared / f"cases/{name}.csv"
        ).digest()
        for name in ("qualtrics-export", "small-study-ratings")
    }
    assert len(digests) == 1


def test_qualtrics_previews_are_left_out():
    wide = RATINGS.assign(column=RATINGS["item"].astype(str) + "_" + RATINGS["condition"] + "_1")
    wide = wide.pivot(index="participant", columns="column", values="rating").rename_axis("ResponseId")
    wide = wide.assign(StartDate="2026-03-02", Status="IP Address")
    wide.loc["R_preview"] = [*[4] * (wide.shape[1] - 2), "2026-03-01", "Survey Preview"]
    dataset = read_scenarios(build_scenarios(), ratings=wide.reset_index())
    assert dataset.digest() == compute_rated_digest(RATINGS[["participant", "item", "condition", "rating"]])


def test_mistyped_header_of_a_rating_is_rejected():
    table = pd.DataFrame({"ResponseId": [*"abc"], "1_afforded": [5, 6, 7], "1_nonaforded": [1, 2, 3]})
    with pytest.raises(ObjectloreError, match="'1_nonaforded' is not among the scenarios"):
        compute_rated_digest(table)


def test_spss_labels_for_yes_no_and_no_answer_override_their_codes(tmp_path):
    table = pd.DataFrame({"word": WORDS[:3], "sharp": [2.0, 1.0, 8.0]})
    labels = {"sharp": {1: "Yes", 2: "No", 8: "Don't know"}}
    pyreadstat.write_sav(table, tmp_path / "norms.sav", variable_value_labels=labels)
    assert read_norms(tmp_path / "norms.sav").gold.weights.tolist() == [[0], [1]]


def write_pcibex_export(path, ratings):
    common = ["Results reception time", "MD5 hash of participant's IP address", "Controller name", "Label"]
    common += ["PennElementType", "Parameter", "Value"]
    lines = []
    for participant, rows in ratings.groupby("participant"):
        start = f"17000000{participant:02},9f8e,PennController"  # all use the laboratory's computer
        lines += ["#", "# Results on Monday, 4 January", "# Columns below this comment are as follows:"]
        lines += [f"# {number}. {name}." for number, name in enumerate([*common, "Comments"], 1)]
        lines.append(f"{start},intro,TextInput,Final,{20 + participant},NULL")
        lines += ["# 8. item.", "# 9. condition.", "# 10. Comments."]
        for row in rows.itertuples():
            events = [("_Trial_", "Start"), ("Choice", row.rating), ("_Trial_", "End")]
            lines += [
                f"{start},test,Scale,{name},{value},{row.item},{row.condition},a%2Cb"
                for name, value in events
            ]
    path.write_text("\n".join(lines))
    return path


def test_pcibex_export_equals_the_list_of_ratings(tmp_path):
    path = write_pcibex_export(tmp_path / "results.csv", RATINGS)
    with pytest.raises(ObjectloreError, match=r"'Value'.*dataset\.columns=\{rating: NAME\}"):
        compute_rated_digest(path)
    expected = RATINGS[["participant", "item", "condition", "rating"]]
    expected = expected.assign(participant=expected["participant"].map("17000000{:02} 9f8e".format))
    assert compute_rated_digest(path, columns={"rating": "Value"}) == compute_rated_digest(expected)


def build_gorilla_export(ratings):
    trials = ratings.rename(columns={"participant": "Participant Private ID", "rating": "Response"})
    trials = trials[["Participant Private ID", "item", "condition", "Response"]].astype({"Response": object})
    events = [
        trials[:3].assign(item="", condition="", Response="25", **{"Zone Type": "response_text_entry"}),
        trials.assign(Response="", **{"Zone Type": "fixation"}),
        trials.assign(**{"Zone Type": "response_slider_endValue"}),
        trials.assign(Response="Next", **{"Zone Type": "continue_button"}),
    ]
    return pd.concat(events, ignore_index=True).rename_axis("Event Index").reset_index()


def test_gorilla_export_equals_the_list_of_ratings(tmp_path):
    export, columns = build_gorilla_export(RATINGS), {"rating": "Response"}
    path = save_table(tmp_path, export.to_csv(index=False) + "END OF FILE\n")
    expected = compute_rated_digest(RATINGS[["participant", "item", "condition", "rating"]])
    assert compute_rated_digest(path, columns=columns) == expected
    # A labelled end of the scale is a rating, and no other event.
    with pytest.raises(ObjectloreError, match=r"Response is '(Very good|Next)'"):
        compute_rated_digest(export.replace({"Response": {7: "Very good"}}), columns=columns)
    moves = export[export["Zone Type"] == "fixation"].assign(
        Response=4, **{"Zone Type": "response_slider_value"}
    )
    with pytest.raises(ObjectloreError, match=r"dataset\.ratings_where"):
        compute_rated_digest(pd.concat([export, moves]), columns=columns)
    where = {"Zone Type": "response_slider_endValue"}
    assert compute_rated_digest(pd.concat([export, moves]), columns=columns, ratings_where=where) == expected


def test_spss_file_gives_labels_as_names_and_codes_as_numbers(tmp_path):
    ratings = RATINGS[["participant", "item", "condition", "rating"]]
    coded = ratings.assign(condition=(ratings["condition"] == "afforded") + 1.0).rename(
        columns={"rating": "resp"}
    )
    coded.loc[0, "resp"] = -99
    labels = {"condition": {1: "nonafforded", 2: "afforded"}, "resp": {1: "nonsense", 7: "sensible"}}
    pyreadstat.write_sav(
        coded, tmp_path / "r.sav", variable_value_labels=labels, missing_ranges={"resp": [-99]}
    )
    assert compute_rated_digest(tmp_path / "r.sav", columns={"rating": "resp"}) == compute_rated_digest(
        ratings[1:]
    )


def test_parquet_file_equals_the_csv_file(tmp_path, monkeypatch):
    frame = pd.DataFrame(RELATION[1:], columns=RELATION[0])
    frame.assign(evidence=[["a", "b"]] * 5 + [None]).to_parquet(path := tmp_path / "train-00000.parquet")
    assert read_content("relation", path) == read_content(
        "relation", save_table(tmp_path, encode_delimited(RELATION))
    )
    pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64"), "x": 1}).to_parquet(tmp_path / "ids.parquet")
    assert read_table(tmp_path / "ids.parquet", ["id"]).text("id", optional=True) == [str(2**60 + 1), ""]
    monkeypatch.setattr(limits, "MAX_TABLE_ROWS", 3)
    with pytest.raises(ObjectloreError, match="more than 3 rows"):
        read_gold(path)


@pytest.mark.parametrize(("signature", "name"), [(b"PAR1", "Parquet"), (b"$FL2", "SPSS")])
def test_damaged_binary_file_is_rejected(tmp_path, signature, name):
    with pytest.raises(ObjectloreError, match=f"not a readable {name} file"):
        read_gold(save_table(tmp_path, signature + bytes(50)))


def test_ratings_of_other_conditions_and_of_fillers_are_left_out_and_counted():
    others, fillers = RATINGS[:5].assign(condition="odd"), RATINGS[:3].assign(item="f1", condition="filler")
    fillers["participant"] = range(3)
    settings = COLUMN_SETTINGS | {"dataset.ratings": pd.concat([RATINGS, others, fillers])}
    with pytest.raises(
        ObjectloreError, match=r"'odd' is not among.*dataset\.conditions=\[afforded,nonafforded\]"
    ):
        run(None, "column", build_scenarios(), settings)
    result = run(
        None, "column", build_scenarios(), settings | {"dataset.conditions": ["afforded", "nonafforded"]}
    )
    assert "8 rows rate other scenarios" in repr(result)
    assert result.record["data_sha256"] == compute_rated_digest(RATINGS)
    assert compute_rated_digest(pd.concat([RATINGS, fillers])) == compute_rated_digest(RATINGS)


@pytest.mark.parametrize("kind", [Relations, Properties])
@pytest.mark.parametrize("is_list", [False, True])
def test_sample_of_a_table_past_the_limit_is_read(monkeypatch, kind, is_list):
    weights = np.random.default_rng(0).random((40, 3))
    table = pd.DataFrame(
        weights, pd.Index([f"w{i}" for i in range(40)], name="source"), ["red", "tall", "wet"]
    )
    table = table.reset_index().melt("source", None, "target", "weight") if is_list else table
    expected = kind(cache_dir=".", path=table, sample=10)
    expected_digest = expected.digest()
    monkeypatch.setattr(limits, "MAX_PAIRS", 30)
    actual = kind(cache_dir=".", path=table, sample=10)
    assert (actual.digest(), actual.gold.notes) == (expected_digest, expected.gold.notes)
    with pytest.raises(ObjectloreError, match="limit"):
        kind(cache_dir=".", path=table, sample=11).digest()


@pytest.mark.parametrize("suffix", [None, ".xlsx", ".jsonl", ".parquet"])
def test_typed_values_are_not_parsed_again(tmp_path, suffix):
    source = pd.DataFrame({"word": WORDS[:3], "heavy": [1.125, 250.0, 30.0]})
    if suffix:
        frame, source = source, tmp_path / f"norms{suffix}"
        writers = {".xlsx": frame.to_excel, ".parquet": frame.to_parquet}
        writers.get(suffix, lambda path: frame.to_json(path, orient="records", lines=True))(source)
    assert read_norms(source).gold.weights[:, 0].tolist() == [1.125, 250, 30]


def test_names_stay_text():
    items = ["1,000", "1", "1.000", "007"]
    table = pd.concat([PAIRS, PAIRS], ignore_index=True).assign(item=items)
    assert set(read_scenarios(table).rows["item"]) == set(items)


def test_formula_gives_its_stored_result(tmp_path):
    book = openpyxl.Workbook()
    for row in ["source", "a", "b"], ["p", 1, '=IF(B2>0,"",1)'], ["q", None, 1], ["r", 2, 1]:
        book.active.append(row)
    book.save(tmp_path / "unsaved.xlsx")
    with pytest.raises(ObjectloreError, match="row 2: b holds a formula with no stored result"):
        read_gold(tmp_path / "unsaved.xlsx")
    # A spreadsheet stores an empty result with the type `str`.
    with (
        zipfile.ZipFile(tmp_path / "unsaved.xlsx") as old,
        zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<c r="C2">', b'<c r="C2" t="str">'))
    assert read_gold(tmp_path / "saved.xlsx").weights.tolist() == [[1, 0], [0, 1], [2, 1]]


def test_unused_columns_of_scenarios_are_carried_through(tmp_path):
    table = build_scenarios()
    extra = {
        "code": table["item"].map("00{}".format),
        "margin": "-1.50",
        "score": "=high",
        "gold": "yes",
        "lot": "1,000",
    }
    table = table.assign(**extra, pair=table["item"].astype(str) + table["condition"])[::-1]
    settings = COLUMN_SETTINGS | {"dataset.path": save_table(tmp_path, table.to_csv(index=False))}
    result = run(None, "column", "scenarios", settings, out=tmp_path / "run")
    for scores in result.scores, read_run(tmp_path / "run").scores:
        assert list(scores["pair"]) == list(scores["item"] + scores["condition"])
        assert list(scores["code"]) == list("00" + scores["item"])
        assert set(scores["lot"]) == {"1,000"}
        assert (set(scores["input_score"]), set(scores["input_gold"])) == ({"=high"}, {"yes"})
    assert "copied = 'given', 'code', 'margin'" in repr(result)
    assert set(pd.read_csv(tmp_path / "run/scores.csv")["margin"]) == {-1.5}
    assert result.metrics == run(None, "column", build_scenarios(), COLUMN_SETTINGS).metrics


def test_setting_in_a_refusal_settles_it_and_the_run_records_its_reading(tmp_path):
    vectors, pairs = write_toy_relation(tmp_path).values()
    matrix = pd.read_csv(pairs).assign(weight=1).pivot(index="source", columns="target", values="weight")
    path = save_table(tmp_path, matrix.assign(**{"year (est.)": 1990 + np.arange(24) % 7}).to_csv())
    with pytest.raises(ObjectloreError, match="may hold ids or counts") as error:
        read_gold(path)
    (setting,) = shlex.split(str(error.value).rpartition(": ")[2].removesuffix("."))
    arguments = ["model=vectors", f"model.path={vectors}", "measure=cosine", "dataset=relations"]
    output = run_cli(tmp_path, *arguments, f"dataset.path={path}", setting, "hydra.run.dir=r").stdout
    reading = "read 24 rows as a matrix (source; targets = 't0', 't1', 't2'; not used = 'year (est.)')"
    assert f"{reading}: sources 24, targets 3" in output
    assert read_run(tmp_path / "r").record["reading"] == [f"{reading}: sources 24, targets 3"]


@pytest.mark.parametrize("header", ["Conc.M", "length (m)", "a: b, [c]", "25%"])
def test_suggested_settings_are_parsed_as_they_are_printed(header):
    def parse(setting):
        (argument,) = shlex.split(setting)
        return OverridesParser.create().parse_override(quote_override(argument)).value()

    assert parse(format_mapping_setting("dataset.targets", {header: "long"})) == {header: "long"}
    assert parse(format_list_setting("dataset.targets", ["red", header, "Größe"])) == ["red", header, "Größe"]


def test_source_with_none_of_the_selected_targets_is_left_out():
    matrix = pd.DataFrame(np.eye(3), pd.Index(WORDS[:3], name="source"), ["red", "green", "blue"])
    gold = Relations(cache_dir=".", path=matrix, targets=["red", "green"]).gold
    assert (gold.sources, gold.weights.tolist()) == (WORDS[:2], [[0, 1], [1, 0]])
    assert "1 sources have none of dataset.targets" in gold.notes[-1]
