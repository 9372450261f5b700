"""A kind of dataset may have its own `KindSection`, in a module here that is named after it."""

import pkgutil
from collections import Counter
from importlib import import_module

from ...core.formatting import make_natural_sort_key
from ..output import FileNames
from ..report_run import ReportRun, group_by_dataset
from ..section import Section

MEAN = "mean"
# The overview's own columns, whose names no dataset may have.
_RESERVED_NAMES = ("measure", "model", MEAN, "coverage")


def build_sections(runs: list[ReportRun]) -> list[Section]:
    """Return a section for each dataset of `runs`, with a unique name."""
    groups, stems = group_by_dataset(runs), FileNames()
    counts = Counter([*_RESERVED_NAMES, *(label for _, label in groups)])
    sections = []
    for (kind, label), dataset_runs in groups.items():
        name = label if counts[label] == 1 else f"{label} ({kind})"
        sections.append(_find_section_class(kind)(name, dataset_runs, stems.create(label)))
    return sorted(sections, key=lambda section: make_natural_sort_key(section.name))


def _find_section_class(kind: str) -> type[Section]:
    name = kind.replace(" ", "_")
    # A run directory may come from anyone, so its kind can name only these modules.
    if name in {module.name for module in pkgutil.iter_modules(__path__)}:
        section_class: type[Section] = import_module(f".{name}", __name__).KindSection
        return section_class
    return Section
