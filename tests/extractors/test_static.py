"""Vector files, against gensim's own loaders, and their downloads."""

import bz2
import gzip
import hashlib
import zipfile

import numpy as np
import pandas as pd
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import load_facebook_vectors, save_facebook_model

from objectlore import ObjectloreError, run
from objectlore.core.types import Span
from objectlore.extractors.static import StaticVectors
from tests.support import write_vectors

WORDS = ["towel", "living", "room", "küche", "kitchen", "office", "pot", "pen"]
VALUES = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)


def look_up(path, *words, **options):
    return StaticVectors(path=path, cache_dir=path.parent / "cache", **options).embed(
        [Span.whole(w) for w in words]
    )


def save_vectors(path, **options):
    vectors = KeyedVectors(6)
    vectors.add_vectors(WORDS, VALUES)
    vectors.save_word2vec_format(path, **options)
    return path


def compress_file(path, suffix):
    target = path.with_name(path.name + suffix)
    if suffix == ".zip":
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(path, path.name)
    elif suffix:
        target.write_bytes({".gz": gzip, ".bz2": bz2}[suffix].compress(path.read_bytes()))
    return target


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".zip"])
@pytest.mark.parametrize(
    ("name", "options"), [("a.vec", {}), ("a.txt", {"write_header": False}), ("a.bin", {"binary": True})]
)
def test_each_format_loads(tmp_path, name, options, suffix):
    np.testing.assert_array_equal(
        look_up(compress_file(save_vectors(tmp_path / name, **options), suffix), *WORDS), VALUES
    )


@pytest.mark.parametrize("suffix", ["", ".gz", ".zip"])
def test_fasttext_binary(tmp_path, suffix):
    model = FastText([WORDS] * 5, vector_size=6, min_count=1, bucket=500, workers=1)
    save_facebook_model(model, str(tmp_path / "model.bin"))
    actual = look_up(compress_file(tmp_path / "model.bin", suffix), *WORDS, "zzqx")
    np.testing.assert_allclose(actual[:-1], load_facebook_vectors(tmp_path / "model.bin")[WORDS], atol=1e-7)
    assert np.isnan(actual[-1]).all()


def test_text_file_saved_on_windows(tmp_path):
    path = save_vectors(tmp_path / "a.txt", write_header=False)
    path.write_bytes(
        b"\xef\xbb\xbf" + path.read_bytes().replace(b" ", b"\t").replace(b"\n", b" \r\n") + b"\r\n"
    )
    np.testing.assert_array_equal(look_up(path, *WORDS), VALUES)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("header", [[], ['"V1" "V2" "V3" "V4" "V5" "V6"'], ["8 6"]])
def test_file_from_r(tmp_path, end, header):
    rows = [f'"{word}" {" ".join(map(str, row))}' for word, row in zip(WORDS, VALUES, strict=True)]
    (tmp_path / "r.txt").write_bytes(end.join([*header, *rows, ""]).encode())
    np.testing.assert_array_equal(look_up(tmp_path / "r.txt", *WORDS), VALUES)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("key", ["/c/en/{word}", "{word}_NOUN"])
def test_keys_that_hold_more_than_the_word(tmp_path, key, binary):
    vectors = KeyedVectors(6)
    vectors.add_vectors([key.format(word=word) for word in WORDS], VALUES)
    vectors.save_word2vec_format(path := tmp_path / ("a.bin" if binary else "a.txt"), binary=binary)
    with pytest.raises(ObjectloreError, match=rf"keys look like .*{key.format(word='pen')}.*model\.key="):
        look_up(path, "towel", "pen")
    np.testing.assert_array_equal(look_up(path, "Towel", "pen", key=key), VALUES[[0, 7]])


def test_static_bert_says_how_to_make_its_file():
    with pytest.raises(ObjectloreError, match=r"model\.path=FILE.*convert_bin_to_w2v"):
        run("static_bert", "cosine")


def test_keys_with_spaces_and_repeated_keys(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text(
        ". . . 9 9\nat name@x.com 8 8\nat 1 2\nnew\u00a0york 3 4\nliving room 5 6\nat 7 7\nroute 66 2 1\n",
        "utf-8",
    )
    assert look_up(path, "at", "new york", "living room", "route 66").tolist() == [
        [1, 2],
        [3, 4],
        [5, 6],
        [2, 1],
    ]


def test_phrase_is_its_own_vector_or_the_mean_of_its_known_words(tmp_path):
    path = write_vectors(
        tmp_path / "a.txt", {"living": [1, 0], "room": [0, 3], "Room": [5, 5], "dining_room": [7, 7]}
    )
    actual = look_up(path, "living room", "dining room", "zzqx room", "Living,", "Room")
    assert actual.tolist() == [[0.5, 1.5], [7, 7], [0, 3], [1, 0], [5, 5]]


@pytest.mark.parametrize("measure", ["cosine", "pearson", "mahalanobis", "svm", "ridge", "combined"])
def test_unknown_source_is_named_and_left_out(tmp_path, measure):
    settings = {"model.path": save_vectors(tmp_path / "a.vec")}
    pairs = pd.DataFrame(
        {
            "source": ["towel", "living room", "pot", "pen", "zzqx"],
            "target": ["kitchen", "office"] * 2 + ["office"],
        }
    )
    without, result = (run("vectors", measure, frame, settings) for frame in (pairs[:4], pairs))
    assert result.metrics == without.metrics | {"coverage": 0.8}
    assert "'zzqx'" in repr(result)


@pytest.mark.parametrize("measure", ["cosine", "kendall", "combined"])
def test_unknown_target_is_rejected(tmp_path, measure):
    pairs = pd.DataFrame({"source": ["towel", "pot", "pen"], "target": ["kitchen", "zzqx", "office"]})
    with pytest.raises(ObjectloreError, match="does not know the target 'zzqx'"):
        run("vectors", measure, pairs, {"model.path": save_vectors(tmp_path / "a.vec")})


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.vec", {}, "row 9 is cut"),
        ("a.txt", {"write_header": False}, "row 8 is cut"),
        ("a.bin", {"binary": True}, "row 8 of 8 is cut"),
    ],
)
def test_truncated_file_raises_even_after_the_requested_rows(tmp_path, name, options, message):
    path = save_vectors(tmp_path / name, **options)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ObjectloreError, match=message):
        look_up(path, "towel")


def test_other_damage_is_rejected(tmp_path):
    cut = compress_file(save_vectors(tmp_path / "a.txt"), ".gz")
    cut.write_bytes(cut.read_bytes()[:-30])
    (tmp_path / "short.txt").write_text("3 2\ntowel 1 2\n")
    (tmp_path / "nan.txt").write_text("towel nan 2\n")
    KeyedVectors(3).save(str(tmp_path / "pickled.kv"))
    cases = {
        "a.txt.gz": "cut off|ended",
        "short.txt": "promises 3",
        "nan.txt": "NaN",
        "pickled.kv": "Pickled",
    }
    for name, message in cases.items():
        with pytest.raises(ObjectloreError, match=message):
            look_up(tmp_path / name, "towel")


def test_zip_of_several_files_needs_a_member(tmp_path):
    archive = compress_file(save_vectors(tmp_path / "a.vec"), ".zip")
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr("b.txt", "towel 1 2\n")
    with pytest.raises(ObjectloreError, match=r"model\.member"):
        look_up(archive, "towel")
    assert look_up(archive, "towel", member="b.txt").tolist() == [[1, 2]]


def test_changed_file_is_read_again(tmp_path):
    for value in (1, 2):
        assert look_up(write_vectors(tmp_path / "a.txt", {"towel": [value, 5]}), "towel")[0, 0] == value


@pytest.mark.parametrize(
    ("model", "inner", "suffix"),
    [
        ("word2vec", "a.bin", ".gz"),
        ("glove", "a.txt", ".zip"),
        ("levy", "a.words", ".bz2"),
        ("fasttext", "crawl-300d-2M-subword.vec", ".zip"),
    ],
)
def test_named_vectors_download_once(tmp_path, file_server, capsys, model, inner, suffix):
    source = compress_file(save_vectors(tmp_path / inner, binary=model == "word2vec"), suffix)
    url, requests = file_server(tmp_path)
    pairs = pd.DataFrame({"source": ["pot", "pen"], "target": ["kitchen", "office"]})
    settings = {"cache_dir": tmp_path / "cache", "model.download.url": f"{url}/{source.name}"}
    if key := {"word2vec": "md5", "glove": "sha256"}.get(model):
        with pytest.raises(ObjectloreError, match="hash of downloaded file"):
            run(model, "pearson", pairs, settings)
        requests.clear()
        settings[f"model.download.{key}"] = hashlib.new(key, source.read_bytes()).hexdigest()
    for _ in range(2):
        score = run(model, "pearson", pairs, settings).scores["score"][0]
        assert score == pytest.approx(np.corrcoef(VALUES[[7, 4]])[0, 1])
    assert len(requests) == 1
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("dataset", "key", "file"),
    [
        ("rooms_released", "released", "SpatialAssociationsInLM/room-object.csv"),
        ("verbs_released", "released", "SpatialAssociationsInLM/verb-object.csv"),
        ("glenberg", "download", "affordances/stimuli_analysed.csv"),
    ],
)
def test_released_files_are_checked(shared, glove, tmp_path, file_server, dataset, key, file):
    url, _ = file_server(shared / "released")

    def run_dataset(name):
        settings = {"model.path": glove, "cache_dir": tmp_path, f"dataset.{key}.url": f"{url}/{name}"}
        return run("vectors", "cosine_sentences" if dataset == "glenberg" else "cosine", dataset, settings)

    for name, message in (
        ("absent", "404.*save it as .*downloads"),
        ("affordances/stimuli.csv", "SHA256"),
        ("", "web page"),
    ):
        with pytest.raises(ObjectloreError, match=message):
            run_dataset(name)
        assert not list((tmp_path / "downloads").iterdir())
    first = run_dataset(file)
    assert run_dataset("absent").metrics == first.metrics
    (tmp_path / "downloads" / file.split("/")[1]).write_text("changed")
    assert run_dataset(file).metrics == first.metrics
