import copy
import functools
import gc
import http.server
import importlib
import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from objectlore.core.files import write_bytes
from objectlore.core.hashing import hash_bytes
from tests import forked
from tests.support import SHARED, build_tiny_checkpoint, start_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

UNIT_TEST_PATHS = (
    "tests/affordances/",
    "tests/choices/test_reading.py",
    "tests/choices/test_statistics.py",
    "tests/compute/",
    "tests/contracts/test_imports.py",
    "tests/controls/",
    "tests/extractors/test_batching.py",
    "tests/extractors/test_chat_server.py",
    "tests/extractors/test_static.py",
    "tests/probes/test_ffn.py",
    "tests/probes/test_shared_vectors.py",
    "tests/properties/test_reading.py",
    "tests/references/test_small_studies.py",
    "tests/report/test_comparisons.py",
    "tests/report/test_methods.py",
    "tests/runs/test_secrets.py",
    "tests/similarity/test_reading.py",
    "tests/similarity/test_statistics.py",
    "tests/stats/",
    "tests/survey/test_results.py",
    "tests/tables/",
    "tests/templates/",
)
# These run pretrained models against references, or build the wheel.
INTEGRATION_TEST_PATHS = (
    "tests/api/test_model.py",
    "tests/api/test_words.py",
    "tests/asking/test_ask.py::test_ask_matches_a_plain_forward_pass",
    "tests/choices/test_benchmarks.py",
    "tests/e2e/test_docs.py",
    "tests/e2e/test_installed.py",
    "tests/references/test_own.py",
    "tests/references/test_papers.py",
    "tests/report/test_report.py",
    "tests/runs/test_published.py",
    "tests/runs/test_stored.py::test_old_and_a_new_run",
    "tests/stats/test_auc.py::test_p_value_detects_real_signal",
)
# The tests of one group run in one worker, which then pays only once for what they share.
WORKER_GROUPS = {
    "tokenizers and tiny checkpoints": ("tests/asking/", "tests/contracts/", "tests/extractors/"),
    "the fork server": ("tests/cli/", "tests/e2e/", "tests/runs/", "tests/suite/"),
}


def pytest_xdist_auto_num_workers():
    """One more than the cores, as many tests wait for a server or a lock."""
    return os.cpu_count() + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if is_unit_test(item):
            item.add_marker(pytest.mark.unit)
        if item.nodeid.startswith(INTEGRATION_TEST_PATHS):
            item.add_marker(pytest.mark.integration)
        groups = (name for name, prefixes in WORKER_GROUPS.items() if item.nodeid.startswith(prefixes))
        # Any other file is a group of its own, so that its module's fixtures are built once.
        item.add_marker(pytest.mark.xdist_group(next(groups, item.path.stem)))


def is_unit_test(item):
    needs_model = "tiny_checkpoint" in item.fixturenames or item.get_closest_marker("downloads")
    return item.nodeid.startswith(UNIT_TEST_PATHS) and not needs_model and not item.get_closest_marker("slow")


def pytest_collection_finish(session):
    """The libraries' millions of objects are never freed, so the garbage collector may skip them."""
    if not all(map(is_unit_test, session.items)):
        for module in forked.LIBRARIES:
            importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_unconfigure():
    """Or Triton would report its objects as leaked."""
    gc.unfreeze()


@pytest.fixture(scope="session", autouse=True)
def cache_dir(tmp_path_factory):
    """One cache for each worker, and a W&B that has no login and reaches no server.

    Two workers could write one entry at once, with different rounding. A test that expects a cached result
    to equal the first one exactly would then fail now and then.
    """
    directory = tmp_path_factory.getbasetemp() / "cache"
    home = tmp_path_factory.mktemp("wandb")
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        del os.environ[name]
    os.environ |= {
        "OBJECTLORE_CACHE": str(directory),
        "WANDB_MODE": "disabled",
        "WANDB_BASE_URL": "http://127.0.0.1:9",
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_CONFIG_DIR": str(home),
        "WANDB_CACHE_DIR": str(home),
        "NETRC": str(home / "netrc"),
    }
    return directory


@pytest.fixture(scope="session", autouse=True)
def memoise_tokenizers(request):
    """Parse each distinct tokenizer once. Most tiny checkpoints share one, and parsing takes up to 5 s."""
    if all(map(is_unit_test, request.session.items)):
        yield
        return
    import transformers

    load, tokenizers = transformers.AutoTokenizer.from_pretrained, {}

    def load_memoised(pretrained_model_name_or_path, config=None, trust_remote_code=False, **options):
        directory = Path(pretrained_model_name_or_path)
        arguments = options | {"config": config, "trust_remote_code": trust_remote_code}
        is_complete = all((directory / name).is_file() for name in ("tokenizer.json", "config.json"))
        if options or trust_remote_code or not is_complete:
            return load(pretrained_model_name_or_path, **arguments)
        paths = sorted(path for path in directory.iterdir() if path.suffix in (".json", ".jinja", ".txt"))
        files = [(path.name, hash_bytes(path.read_bytes())) for path in paths if path.name != "config.json"]
        key = repr((json.loads((directory / "config.json").read_bytes()).get("model_type"), files))
        if key not in tokenizers:
            tokenizers[key] = load(pretrained_model_name_or_path, **arguments)
        return copy.copy(tokenizers[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transformers.AutoTokenizer, "from_pretrained", load_memoised)
        yield


@pytest.fixture(scope="session")
def require_resource():
    """Skip a test whose data or program is missing, except in CI, where that is a failure."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
        return present

    return check


@pytest.fixture(scope="session")
def shared(require_resource):
    require_resource(SHARED.is_dir(), f"the third-party reference data is not in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def released(shared, cache_dir):
    """The authors' files, put where a machine with no network would have them."""
    for path in shared.glob("released/*/*.csv"):
        write_bytes(cache_dir / "downloads" / path.name, path.read_bytes())


@pytest.fixture(scope="session")
def glove(shared):
    return shared / "vectors" / "glove.6B.50d.excerpt.txt.gz"


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """The directory of a small random model of an architecture, with a real tokenizer."""
    root = tmp_path_factory.mktemp("models")
    return functools.cache(lambda family: build_tiny_checkpoint(family, root / f"tiny-{family}"))


@pytest.fixture
def file_server():
    def start(directory: Path):
        class Files(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *args):
                requests.append(self.path)

        return start_server(functools.partial(Files, directory=directory)), requests

    requests = []
    return start
