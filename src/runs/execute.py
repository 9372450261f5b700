"""The pipeline of a run: validate, score and evaluate. It writes only to the cache."""

import json
import math
import platform
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from numbers import Integral

import pandas as pd
from pandas.api.types import is_integer_dtype

from ..core.errors import Incompatible, NotAnswering, ObjectloreError, format_names
from ..core.types import ALL_LAYERS, Ability, Evaluation, Extractor, Scores
from ..extractors.cache.eviction import limit_cache_size
from .build import Plan
from .check import build_incompatibility_error, validate_plan
from .published import find_published_dcor
from .record import Origin, Record
from .result import Result
from .secrets import redact_secrets

_MODEL_PACKAGES = ("torch", "transformers", "tokenizers", "pytorch-lightning", "gensim")
_STATISTICS_PACKAGES = ("scikit-learn", "scipy", "numpy", "dcor", "mixedlm", "wordfreq", "simplemma")


def build_origin(plan: Plan) -> Origin:
    """Validate `plan`, and return the inputs that determine its result. No weights are loaded."""
    validate_plan(plan)
    identity = plan.model.identity() if plan.measure.uses_model else {}
    # The record holds the dtype that `auto` resolves to.
    dtype = {"dtype": identity["dtype"]} if "dtype" in identity and "dtype" in plan.config["model"] else {}
    return Origin(
        kind=plan.dataset.kind,
        names=plan.names,
        config=plan.config | {"model": plan.config["model"] | dtype},
        changed=plan.changed,
        model=identity,
        data_sha256=plan.dataset.digest(),
        side_inputs=plan.dataset.side_inputs(),
        templates=redact_secrets(plan.dataset.wording()),
    )


def execute(plan: Plan) -> Result:
    """Return the result of `plan`. Raises `Incompatible` if its model, measure and dataset do not fit."""
    try:
        with limit_cache_size(plan.shared.cache_dir, plan.shared.cache_limit_gb):
            return _execute(plan)
    except MemoryError as error:
        hint = "Give it more, or take a part of the data with dataset.sample."
        raise ObjectloreError(f"The run ran out of memory. {error} {hint}") from None


def _execute(plan: Plan) -> Result:
    started = time.monotonic()
    origin = build_origin(plan)
    try:
        scores, evaluation = (
            _evaluate_layers(plan) if _should_evaluate_layers(plan) else _evaluate(plan, plan.model)
        )
    except Incompatible as error:
        # No measure fits a model that can only answer, and does not.
        is_unusable = isinstance(error, NotAnswering) and plan.model.abilities() == {Ability.ANSWERS}
        raise build_incompatibility_error(plan, str(error), suggest=not is_unusable) from error
    published = find_published_dcor(plan.names, origin["config"])
    summary = _build_summary(evaluation)
    if published is not None:
        summary = summary.assign(paper=[math.nan] * (len(summary) - 1) + [published])
    record = Record(
        **origin,
        templates_used=redact_secrets(plan.dataset.wording_used()),
        trained=scores.trained,
        headline=evaluation.headline,
        findings=evaluation.findings,
        summary=json.loads(summary.to_json(orient="records", double_precision=15)),
        reading=redact_secrets(plan.dataset.describe_input()),
        notes=redact_secrets(evaluation.notes),
        left_out=evaluation.left_out,
        published_dcor=published,
        versions=_get_versions(),
        finished=datetime.now(UTC).isoformat(),
        seconds=round(time.monotonic() - started, 2),
    )
    return Result(evaluation, record, scores.loss_curve)


def _should_evaluate_layers(plan: Plan) -> bool:
    reads_vectors = not plan.measure.needs or Ability.VECTORS in plan.measure.needs
    return reads_vectors and plan.config["model"].get("layer") == ALL_LAYERS


def _evaluate_layers(plan: Plan) -> tuple[Scores, Evaluation]:
    from .selection import evaluate_layers  # the command's other uses of this module need no SciPy

    return evaluate_layers(plan.model, partial(_evaluate, plan))


def _evaluate(plan: Plan, model: Extractor) -> tuple[Scores, Evaluation]:
    """Return the scores of `model`, and their evaluation with the measure's metrics, notes and tables."""
    scores = plan.dataset.scored_by(plan.measure, model)
    evaluation = plan.dataset.evaluate(scores)
    metrics: dict[str, float] = {}
    for key, value in (evaluation.metrics | scores.metrics).items():
        metrics[key] = int(value) if isinstance(value, Integral) else float(value)
    headline = evaluation.headline or list(metrics)[:1]
    if not headline or not set(headline) <= set(metrics):
        names = format_names(metrics)
        raise ObjectloreError(f"The evaluation's headline {headline} must name its metrics: {names}.")
    if evaluation.units is not None and not evaluation.units.index.is_unique:
        raise ObjectloreError("Each of the evaluation's units needs a name of its own, in their index.")
    notes = [*evaluation.notes, *scores.notes, *(plan.model.notes() if plan.measure.uses_model else [])]
    tables = evaluation.tables | scores.tables
    return scores, replace(evaluation, metrics=metrics, headline=headline, notes=notes, tables=tables)


def _build_summary(evaluation: Evaluation) -> pd.DataFrame:
    """Return the evaluation's summary with its row labels as columns or, if it has none, its headline."""
    if evaluation.summary is None:
        return pd.DataFrame([{key: evaluation.metrics[key] for key in evaluation.headline}])
    summary = pd.DataFrame(evaluation.summary)  # a Series becomes one column
    if summary.columns.nlevels > 1:
        summary = summary.set_axis([" ".join(map(str, levels)).strip() for levels in summary.columns], axis=1)
    has_labels = any(summary.index.names) or not is_integer_dtype(summary.index)
    return summary.reset_index(drop=set(summary.index.names) <= set(summary)) if has_labels else summary


@cache
def _get_versions() -> dict[str, str]:
    """Return the version of Python, and of each installed package that can affect a result."""
    versions = {"python": platform.python_version()}
    for name in ("objectlore", "hydra-core", *_MODEL_PACKAGES, *_STATISTICS_PACKAGES):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
