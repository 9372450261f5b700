"""Each run's result under each of its templates, and whether the wording changes the models' order."""

from collections import defaultdict
from itertools import combinations

from ..core.template_results import TEMPLATE_TABLE
from .section import Section
from .tables import Cell, Row, Table

_MAX_NAMED_PAIRS = 6
# By measure and model, and then by template.
_Results = dict[tuple[str, str], dict[str, float]]


def build_template_table(section: Section) -> Table:
    """Return a row for each measure and template, and a column for each model."""
    results = _collect_results(section)
    rows: dict[tuple[str, str], dict[str, Cell | str]] = {}
    for (measure, model), values in results.items():
        for template, value in values.items() if len(values) > 1 else ():
            row = rows.setdefault(
                (measure, template), {"measure": measure, "template": " ".join(template.split())}
            )
            row[f"{model} (model)" if model in ("measure", "template") else model] = Cell(value, ".3f")
    reversals = _describe_reversals(results)
    note = " ".join([f"The {section.metric} that each template gives alone.", *reversals])
    ordered_rows: list[Row] = [rows[key] for key in sorted(rows, key=lambda key: key[0])]
    return Table("templates", "each template alone", ordered_rows, note, collapsed=not reversals)


def _collect_results(section: Section) -> _Results:
    """Return the stored results of all runs. Those that differ only in their templates are merged."""
    results: _Results = defaultdict(dict)
    for run in section.runs:
        table = run.read_extra_table(TEMPLATE_TABLE, {section.metric})
        if table is not None and list(table) == ["template", section.metric]:
            label = run.group_labels["measure"]
            measure = label.format([key for key in label.settings if "template" in key])
            results[measure, run.labels["model"]] |= dict(table.to_numpy().tolist())
    return results


def _describe_reversals(results: _Results) -> list[str]:
    pairs = []
    for (first, first_values), (second, second_values) in combinations(results.items(), 2):
        differences = [
            first_values[text] - second_values[text] for text in first_values.keys() & second_values.keys()
        ]
        if first[0] == second[0] and differences and min(differences) < 0 < max(differences):
            pairs.append(f"{first[1]} and {second[1]} under {first[0]}")
    if not pairs:
        return []
    suffix = f"; and {len(pairs) - _MAX_NAMED_PAIRS:,} more pairs" if len(pairs) > _MAX_NAMED_PAIRS else ""
    return [
        f"The order of the models reverses with the template: {'; '.join(pairs[:_MAX_NAMED_PAIRS])}{suffix}."
    ]
