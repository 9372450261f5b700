"""Which environment variables are blanked in a record."""

import pytest

from objectlore import run
from objectlore.runs.secrets import redact_secrets

SECRET_NAMES = """
    OPENAI_API_KEY HF_TOKEN HUGGING_FACE_HUB_TOKEN AWS_SECRET_ACCESS_KEY PGPASSWORD DB_PASSWD APIKEY apiKey
    GITHUB_TOKEN_2 OPENAI_API_KEYS API_KEY_PROD CLIENT_SECRET CACHE_PASSWORD CACHE_TOKEN GOOGLE_CREDENTIALS
    KEYPASS ACCESSKEYID TOKENVALUE DB_PASS TOKENIZER_API_KEY
"""
ORDINARY_NAMES = """
    TOKENIZER_NAME TOKENIZER TOKENIZERS_PARALLELISM MY_TOKENIZER_ID KEYBOARD_LAYOUT KEYWORDS MONKEY SORT_KEY
    BOS_TOKEN MAX_TOKENS HF_TOKEN_PATH TIKTOKEN_CACHE_DIR SECRET_NAME STOP_TOKEN
"""


@pytest.mark.parametrize("name", [*SECRET_NAMES.split(), *ORDINARY_NAMES.split()])
def test_only_secrets_are_redacted(monkeypatch, name):
    monkeypatch.setenv(name, "value-of-the-variable")
    expected = "a ***" if name in SECRET_NAMES.split() else "a value-of-the-variable"
    assert redact_secrets({"key": ["a value-of-the-variable"]}) == {"key": [expected]}


def test_tokenizer_name_variable_leaves_the_model_name_in_the_record(tiny_checkpoint, monkeypatch):
    monkeypatch.setenv("TOKENIZER_NAME", tiny_checkpoint("gpt2").name)
    record = run("hf", "cosine", "rooms", {"model.name": tiny_checkpoint("gpt2")}).record
    assert (record["names"]["model"], record["config"]["model"]["name"]) == (
        "tiny-gpt2",
        str(tiny_checkpoint("gpt2")),
    )
