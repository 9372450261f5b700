"""How much a run's headline depends on the wording of its templates, for every kind of dataset."""

from collections.abc import Mapping

import pandas as pd

from .types import Metrics

# The key in `Evaluation.tables` of a table with each template's text and the metric that it gives alone.
TEMPLATE_TABLE = "templates"


def summarise_templates(values: Mapping[str, float], metric: str) -> tuple[Metrics, dict[str, pd.DataFrame]]:
    """Return the range and the table of the `values` of `metric`, which are keyed by the templates' texts."""
    table = pd.DataFrame({"template": list(values), metric: list(values.values())})
    extremes = {f"{metric}_template_min": table[metric].min(), f"{metric}_template_max": table[metric].max()}
    return extremes if len(values) > 1 else {}, {TEMPLATE_TABLE: table} if values else {}


def describe_template_range(metrics: Metrics, metric: str) -> list[str]:
    """Return the verdict's line on the templates, or none if fewer than two were compared."""
    if f"{metric}_template_min" not in metrics:
        return []
    low, high = metrics[f"{metric}_template_min"], metrics[f"{metric}_template_max"]
    return [f"Wording: single templates give {metric} {low:.3f} to {high:.3f}; see templates.csv"]
