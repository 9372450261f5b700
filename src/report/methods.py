"""A draft of a paper's methods, made from the runs' records."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath

import yaml

from ..runs.identity import format_setting
from .labels import make_label_sort_key
from .report_run import ReportRun
from .section import Section
from .tables import floor_coverage

_HOLM = "Those p-values were corrected by Holm's method, over all pairs of runs on a dataset."
_SELECTION = (
    "With model.layer=all, the best layer is reported. The bias of that choice was estimated by Gaussian "
    "data thinning and subtracted, and p-values and intervals have Šidák's correction for the effective "
    "number of layers."
)
_MAX_LISTED_VALUES = 6
# The data and the templates have sentences of their own.
_DESCRIBED_SETTINGS = r"template|\.opposites\.|\.(pairs|words|ratings|permutations)$"
_LIBRARIES = ("objectlore", "torch", "transformers")


@cache
def load_glossary() -> dict[str, dict[str, str]]:
    """Return the content of glossary.yaml."""
    return dict(yaml.safe_load(Path(__file__).with_name("glossary.yaml").read_bytes()))


def describe_measures(runs: list[ReportRun]) -> dict[str, str]:
    """Return the definition of each built-in measure among `runs`, by its name."""
    definitions = load_glossary()["measures"]
    names = sorted({run.names["measure"] for run in runs})
    return {name: definitions[name] for name in names if name in definitions}


def write_methods(sections: list[Section], compared: list[Section]) -> list[str]:
    """Return a paragraph on the runs and one on their templates. `compared` sections have paired tests."""
    runs = [run for section in sections for run in section.runs]
    models = _deduplicate(_describe_model(run) for run in runs if run.record["model"])
    described = describe_measures(runs)
    user_measures = [run.names["measure"] for run in runs if run.names["measure"] not in described]
    sentences = [
        f"We used {_describe_software(runs)}{f' to evaluate {_join_names(models)}' if models else ''}."
    ]
    sentences.append(f"The data were {_join_names([_describe_dataset(section) for section in sections])}.")
    sentences += [f"The measure {name} is {meaning}." for name, meaning in described.items()]
    sentences += [f"[Describe the measure {name}.]" for name in user_measures]
    sentences += [_describe_settings(runs), *map(_describe_coverage, sections)]
    sentences += [sentence for section in sections for sentence in section.describe_methods()]
    sentences += [section.describe_related_units() for section in sections]
    sentences += [section.describe_definitions() for section in sections]
    if any("selection_bias" in run.metrics for run in runs):
        sentences.append(_SELECTION)
    for section in compared:
        sentences.append(f"Runs were compared in “{section.metric}” by {section.describe_paired_test()}.")
    if compared:
        sentences.append(_HOLM)
    paragraphs = _deduplicate(sentences), filter(None, map(_describe_templates, sections))
    return list(filter(None, map(" ".join, paragraphs)))


def _describe_software(runs: list[ReportRun]) -> str:
    versions = {name: _deduplicate(run.record["versions"][name] for run in runs) for name in _LIBRARIES}
    first, *libraries = (f"{name} {' and '.join(texts)}" for name, texts in versions.items())
    return f"{first} ({', '.join(libraries)})"


def _describe_model(run: ReportRun) -> str:
    """Return the model's name and revision, without an absolute path, which may hold a user name."""
    identity, label = run.record["model"], run.names["model"]
    name = identity.get("name", label)
    details = [] if name == label or PurePath(name).is_absolute() else [name]
    details += ["random weights"] if run.settings.get("model.random") else []
    if revision := identity.get("revision"):
        details.append("revision " + re.sub(r"([0-9a-f]{12})[0-9a-f]+", r"\1", revision))
    details += [identity["dtype"]] if identity.get("dtype", "float32") != "float32" else []
    return f"{label} ({', '.join(details)})" if details else label


def _describe_dataset(section: Section) -> str:
    settings, changed = section.best_covered_run.settings, section.best_covered_run.record["changed"]
    is_user_data = settings.get("dataset.path") or "dataset.pairs" in changed
    name = settings.get("dataset.bundled") or settings["dataset"]
    credit = None if is_user_data else load_glossary()["credits"].get(name)
    return f"{section.name} ({'; '.join(section.list_details())}; {credit or '[cite its source]'})"


def _describe_settings(runs: list[ReportRun]) -> str:
    values = defaultdict(list)
    for run in runs:
        for key in run.identity.changed_keys:
            if key in run.settings and not re.search(_DESCRIBED_SETTINGS, key):
                values[key].append(format_setting(key, run.settings[key]).partition("=")[2])
    parts = []
    for key in sorted(values):
        texts = sorted(_deduplicate(values[key]), key=make_label_sort_key)
        listed = _join_names(texts, "or") if len(texts) <= _MAX_LISTED_VALUES else f"{len(texts)} values"
        parts.append(f"{key} to {listed}")
    is_everywhere = all(len(texts) == len(runs) for texts in values.values())
    return f"{'We' if is_everywhere else 'In some runs we'} set {'; '.join(parts)}." if parts else ""


def _describe_coverage(section: Section) -> str:
    min_coverages: dict[str, float] = {}
    for run in sorted(section.runs, key=lambda run: -run.coverage):
        min_coverages[run.names["model"]] = run.coverage
    parts = [f"{name} on {floor_coverage(value):.0%}" for name, value in min_coverages.items() if value < 1]
    if not parts:
        return ""
    return f"On {section.name}, a model was judged on the part that it knows: {_join_names(parts)}."


def _describe_templates(section: Section) -> str:
    """A run that does not say which templates it read is taken to have read all that it had."""
    by_use: dict[str, list[str]] = defaultdict(list)
    is_exact = True
    for run in section.runs:
        record = run.record
        used = record["templates_used"]
        if used is None and record["model"]:
            used, is_exact = record["templates"], False
        for use, texts in (used or {}).items():
            by_use[use] += ["“" + " ".join(text.split()) + "”" for text in texts]
    parts = [f"For {use}: {', '.join(_deduplicate(texts))}." for use, texts in sorted(by_use.items())]
    verb = "were these" if is_exact else "were among these"
    return f"The templates for {section.name} {verb}. {' '.join(parts)}" if parts else ""


def _deduplicate(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def _join_names(texts: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))
