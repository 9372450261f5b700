"""Labels that tell runs apart: by the settings that differ or, if none does, by a hash."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from ..core.formatting import make_natural_sort_key
from ..core.hashing import data_digest
from ..runs.identity import format_setting, get_setting_group, to_json
from .report_run import Label, ReportRun, group_by_dataset, group_runs

# Too long for a label, unless nothing else differs.
_LONG_SETTINGS = re.compile(r"^dataset\.(templates\.|tie_order|ratings)")
_MAX_EXTRA_SETTINGS = 2
Labels = dict[ReportRun, dict[str, Label]]
Settings = Mapping[str, Any]


def add_labels(runs: list[ReportRun]) -> None:
    """Set the `group_labels` of each of `runs`, so that no two runs on a dataset have the same title."""
    _label_group(runs, "dataset")
    for dataset_runs in group_by_dataset(runs).values():
        _label_group(dataset_runs, "model")
        _label_group(dataset_runs, "measure")
        for same_title in group_runs(dataset_runs, lambda run: run.title).values():
            variants = [[run] for run in same_title]
            _add_distinguishing_settings(variants, "measure", _get_versions)
            _add_hashes(variants, "measure", _get_fingerprint)


def build_overview_labels(runs: list[ReportRun]) -> Labels:
    """Return labels that are consistent across the datasets of `runs`, for the rows of an overview.

    A dataset-specific setting, such as a template, is shown only if it differs among that dataset's runs.
    """
    copies = {run: ReportRun.from_stored(run) for run in runs}
    for run, copy in copies.items():
        copy.settings = {key: value for key, value in run.settings.items() if not _is_dataset_specific(key)}
    for group in "model", "measure":
        _label_group(list(copies.values()), group)
    for dataset_runs in group_by_dataset(runs).values():
        for peers in group_runs(dataset_runs, lambda run: copies[run].labels["measure"]).values():
            for run in peers:
                copies[run].group_labels["measure"].settings.update(_find_nondefault_settings(run, peers))
        for same_title in group_runs(dataset_runs, lambda run: copies[run].title).values():
            for run in same_title if len(same_title) > 1 else ():
                copies[run].group_labels = run.group_labels
    return {run: copy.group_labels for run, copy in copies.items()}


def _is_dataset_specific(key: str) -> bool:
    is_input_digest = key.endswith(".content") and key != "model.content"
    # A measure's config may name a class for each kind of dataset.
    return is_input_digest or key in ("device", "measure._target_") or key.startswith("dataset.")


def _find_nondefault_settings(run: ReportRun, peers: list[ReportRun]) -> dict[str, str]:
    """Return the dataset-specific, non-default settings in the label of `run` that vary among `peers`."""
    label, texts = run.group_labels["measure"], {}
    for key in filter(_is_dataset_specific, label.settings):
        values = {peer: to_json(peer.settings.get(key)) for peer in peers}
        unset = {value for peer, value in values.items() if key not in peer.identity.changed_keys}
        if len(set(values.values())) > 1 and unset != {values[run]}:
            texts[key] = label.settings[key]
    return texts | ({"mark": f"#{label.digest}"} if label.digest else {})


def make_label_sort_key(text: str) -> str:
    """A sort key that puts layer 2 before layer 10, and the layers from the end after both."""
    text = re.sub(r"layer=-(\d+)", lambda match: f"layer={10**6 - int(match[1])}", text)
    return make_natural_sort_key(text)


def _label_group(runs: list[ReportRun], group: str) -> None:
    """Label the `group` of each run with its name, and with its settings that were changed or that vary."""
    for peers in group_runs(runs, lambda run: run.settings[group]).values():
        # A run that is older than a setting does not differ in it.
        values = defaultdict(set)
        for run in peers:
            run.group_labels[group] = Label(run.settings[group], {})
            for key, value in run.settings.items():
                if get_setting_group(key) == group:
                    values[key].add(to_json(value))
        varied = [key for key in values if len(values[key]) > 1]
        shown = {*varied, *(key for run in peers for key in run.identity.changed_keys)}
        for key in values:
            if key in shown and not key.endswith(".content") and not _LONG_SETTINGS.match(key):
                _add_setting(peers, group, key, [run.settings.get(key) for run in peers])
        _separate_variants(peers, group, varied)


def _separate_variants(runs: list[ReportRun], group: str, varied: list[str]) -> None:
    """Extend each label of `group` that is shared by runs which differ in the `varied` settings."""

    def get_variant(run: ReportRun) -> list[object]:
        return [run.settings.get(key) for key in varied]

    def get_other_settings(run: ReportRun) -> Settings:
        keys = varied
        if group == "dataset":  # such as the path, or the columns that were read
            keys = [key for key in run.settings if key.startswith("dataset.") and "template" not in key]
        return {
            key: value for key, value in run.settings.items() if key in keys and not key.endswith(".content")
        }

    for peers in group_runs(runs, lambda run: run.labels[group]).values():
        variants = list(group_runs(peers, lambda run: to_json(get_variant(run))).values())
        _add_distinguishing_settings(variants, group, get_other_settings)
        _add_hashes(variants, group, get_variant)


def _add_distinguishing_settings(
    variants: list[list[ReportRun]], group: str, get_settings: Callable[[ReportRun], Settings]
) -> None:
    """Show a few of the settings that are constant in each variant and differ between them."""
    if len(variants) < 2:
        return
    runs = [run for variant in variants for run in variant]
    settings = {run: get_settings(run) for run in runs}
    keys = []
    for key in settings[runs[0]]:
        values = [{to_json(settings[run].get(key)) for run in variant} for variant in variants]
        if all(len(variant) == 1 for variant in values) and len(set().union(*values)) > 1:
            keys.append(key)
    for key in keys[:_MAX_EXTRA_SETTINGS]:
        if len({run.labels[group] for run in runs}) < len(variants):
            _add_setting(runs, group, key, [settings[run].get(key) for run in runs])


def _add_hashes(
    variants: list[list[ReportRun]], group: str, get_content: Callable[[ReportRun], object]
) -> None:
    labels = [variant[0].labels[group] for variant in variants]
    for variant, label in zip(variants, labels, strict=True):
        if labels.count(label) > 1:
            for run in variant:
                digest = data_digest(to_json(get_content(run)))[:6]
                run.group_labels[group] = run.group_labels[group]._replace(digest=digest)


def _add_setting(runs: list[ReportRun], group: str, key: str, values: list[Any]) -> None:
    """Values that would look alike are shown with more digits, or from where they start to differ."""
    texts = [format_setting(key, value) for value in values]
    if len(set(texts)) < len(set(map(to_json, values))):
        full_texts = [str(value) for value in values]
        texts = [format_setting(key, "") + part for part in _extract_differences(full_texts)]
    for run, value, text in zip(runs, values, texts, strict=True):
        if value is not None:
            run.group_labels[group].settings[key] = text


def _extract_differences(texts: list[str], before: int = 8, length: int = 28) -> list[str]:
    if max(map(len, texts)) <= length:
        return texts
    start = max(0, len(os.path.commonprefix(texts)) - before)  # noqa: RUF071
    prefix, end = "…" if start else "", start + length
    return [prefix + " ".join(text[start:end].split()) + ("…" if text[end:] else "") for text in texts]


def _get_fingerprint(run: ReportRun) -> list[object]:
    """Only the scores can distinguish two versions of a user's code."""
    content = [run.settings, run.record["versions"]]
    return [*content, run.files["scores.csv"]] if run.identity.uses_external_code else [*content]


def _get_versions(run: ReportRun) -> Settings:
    versions = run.record["versions"]
    return {f"versions.{name}": versions[name] for name in sorted(versions, key="objectlore".__ne__)}
