"""The command line's pipeline, with no directories and no W&B unless they are asked for."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ..core.errors import ObjectloreError
from ..runs.build import Plan, build_component, make_plan, resolve_config, select_measure_config
from ..runs.compose import GROUPS, get_swept_groups
from ..runs.execute import execute
from ..runs.job import run_job
from ..runs.locking import lock_directory
from ..runs.result import Result
from ..runs.storage import is_finished
from .settings import compose_with_values

Groups = dict[str, str | None]


def run(
    model: str | None = None,
    measure: str | None = None,
    dataset: str | pd.DataFrame | None = None,
    settings: Mapping[str, object] | None = None,
    *,
    experiment: str | None = None,
    config_dir: str | Path | None = None,
    out: str | Path | None = None,
    wandb: bool = False,
) -> Result:
    """Run one model, measure and dataset. Each is a config's name, with the command line's default.

    `dataset` may be a DataFrame of the kind that the measure scores. `settings` takes the command line's
    keys, as in `{"model.layer": 8}`; a setting that names a table may be a DataFrame too. `out` saves
    a run directory there, and `wandb` also logs it. `config_dir` adds a directory of configs.

    Raises `Incompatible` if the three do not fit, and `ObjectloreError` for invalid input or if `out` holds
    another finished run.
    """
    if wandb and out is None:
        raise ObjectloreError("wandb=True needs out=DIRECTORY, where W&B keeps the run's files.")
    named = {group for group, name in zip(GROUPS, (model, measure, dataset), strict=True) if name is not None}
    if unnamed := sorted(get_swept_groups(experiment) - named):
        raise ObjectloreError(
            f"experiment={experiment} is several runs. Name the {' and the '.join(unnamed)} of one, or run "
            "them all from the command line."
        )
    values, groups = dict(settings or {}), {"model": model, "measure": measure, "experiment": experiment}
    if isinstance(dataset, pd.DataFrame):
        plan = _plan_for_frame(groups, values | {"dataset.path": dataset}, config_dir)
    else:
        plan = _build_plan(groups | {"dataset": dataset}, values, config_dir)
    if out is None:
        return execute(plan)
    with lock_directory(directory := Path(out).absolute()):
        was_finished = is_finished(directory)
        result, _ = run_job(plan, directory, plan.tracker if wandb else None)
    # A stored result has neither figures nor typed tables.
    return execute(plan) if was_finished else result


def _build_plan(groups: Groups, values: dict[str, object], config_dir: str | Path | None) -> Plan:
    frames = {key: value for key, value in values.items() if isinstance(value, pd.DataFrame)}
    cfg, choices = compose_with_values(groups, values | dict.fromkeys(frames, "DataFrame"), config_dir)
    frames = {key.removeprefix("dataset."): frame for key, frame in frames.items()}
    return make_plan(cfg, choices, values, frames)


def _plan_for_frame(groups: Groups, values: dict[str, object], config_dir: str | Path | None) -> Plan:
    """Return the plan for the first of the measure's kinds as which the DataFrame can be read.

    Raises `ObjectloreError` if there is none, or if the DataFrame could as well be of another kind.
    """
    measure_values = {key: value for key, value in values.items() if key.startswith("measure.")}
    config = resolve_config(compose_with_values(groups | {"model": None}, measure_values, config_dir)[0])
    measure = build_component("measure", select_measure_config(config, None))
    errors: dict[str, ObjectloreError] = {}

    def read_as(kind: str) -> Plan | None:
        try:
            plan = _build_plan(groups | {"dataset": _get_config_name(kind)}, values, config_dir)
            plan.dataset.digest()
        except ObjectloreError as error:
            errors[kind] = error
            return None
        return plan if plan.dataset.is_plausible() else None

    for kind in (*config["measure"].get("_kinds_", ()), measure.kind, *measure.other_kinds):
        if plan := read_as(kind):
            if other_kinds := list(filter(read_as, plan.dataset.confusable_kinds)):
                raise ObjectloreError(_describe_ambiguity([kind, *other_kinds]))
            return plan
    if len(errors) == 1:
        raise errors.popitem()[1]
    reasons = [f"As {kind}: {error}" for kind, error in errors.items()]
    raise ObjectloreError(" ".join(["The DataFrame cannot be used.", *reasons]))


def _get_config_name(kind: str) -> str:
    """The config for a user's own table is named after its kind, as `words` is after `relation words`."""
    return kind.split()[-1]


def _describe_ambiguity(kinds: list[str]) -> str:
    choices = " or ".join(f'dataset="{_get_config_name(kind)}"' for kind in kinds)
    return (
        f"The DataFrame could hold {' or '.join(kinds)}, which are scored differently. Name its kind as "
        f'{choices}, and pass it as settings={{"dataset.path": frame}}.'
    )
