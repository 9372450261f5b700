"""The content of run.json."""

from typing import Any, TypedDict


class Origin(TypedDict):
    """All inputs that determine a run's result. They are known before the model's weights load."""

    kind: str
    # Of the model, the measure and the dataset.
    names: dict[str, str]
    config: dict[str, Any]
    # The keys that the user set.
    changed: list[str]
    # Exactly which model it was, such as its revision.
    model: dict[str, str]
    data_sha256: str
    side_inputs: dict[str, str]
    templates: dict[str, list[str]]


class Record(Origin):
    """A run's `Origin`, with what the run found and the versions that computed it."""

    # The templates that the measure read. None in a record that is older than this key.
    templates_used: dict[str, list[str]] | None
    trained: bool
    headline: list[str]
    findings: list[str]
    # The rows of the table that the run printed.
    summary: list[dict[str, Any]]
    # How each input table was read: its layout, its columns' roles and its counts.
    reading: list[str]
    notes: list[str]
    left_out: list[str]
    published_dcor: float | None
    versions: dict[str, str]
    finished: str
    seconds: float
