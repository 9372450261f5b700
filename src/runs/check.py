"""Whether a model, a measure and a dataset are compatible, checked before any weights load."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ..core.errors import Incompatible
from ..core.types import Measure
from .build import Plan, build_component, resolve_config, select_measure_config
from .compose import compose_config

# The measures that an error may suggest, best first.
_RELATION_MEASURES = ("typicality", "combined", "phrase", "ridge", "cosine")
_OTHER_MEASURES = ("surprisal", "sentence", "ask", "cosine_sentences", "relation_word")


def validate_plan(plan: Plan) -> None:
    """Raise `ObjectloreError` if the data of `plan` is invalid, or `Incompatible` if its parts do not fit."""
    plan.dataset.wording()
    plan.dataset.digest()
    plan.dataset.side_inputs()
    if reason := _find_incompatibility(plan.measure, plan):
        raise build_incompatibility_error(plan, reason)


def build_incompatibility_error(plan: Plan, reason: str, suggest: bool = True) -> Incompatible:
    """Return the error for `reason`. With `suggest`, it names up to three measures that can run."""
    suggestions = islice(_iter_compatible_measures(plan), 3 if suggest else 0)
    names = ", ".join(f"measure={name}" for name in suggestions)
    subject = "{measure} cannot run on {model} and {dataset}".format_map(plan.names)
    return Incompatible(f"{subject}: {reason}." + (f" What fits: {names}." if names else ""))


def _find_incompatibility(measure: Measure, plan: Plan) -> str | None:
    if plan.dataset.kind not in (measure.kind, *measure.other_kinds):
        return f"it scores {measure.kind}, and this dataset holds {plan.dataset.kind}"
    try:
        measure.check(plan.dataset)
        if measure.needs and not measure.needs & plan.model.abilities():
            needs = " or ".join(sorted(ability.value for ability in measure.needs))
            return f"it needs {needs}, which the model lacks"
    except Incompatible as error:
        return str(error)
    return None


def _iter_compatible_measures(plan: Plan) -> Iterator[str]:
    for name in _RELATION_MEASURES + _OTHER_MEASURES:
        # A failure here, such as an unreachable model, must not hide the original error.
        with suppress(Exception):
            config = resolve_config(compose_config({"measure": name})[0])
            measure = build_component("measure", select_measure_config(config, plan.dataset.kind))
            if name != plan.names["measure"] and not _find_incompatibility(measure, plan):
                yield name
