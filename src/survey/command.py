"""The `objectlore-survey` command."""

import argparse
import sys
from pathlib import Path

from ..affordances.dataset import Scenarios
from ..core.errors import ObjectloreError
from ..runs.build import build_component, resolve_config
from ..runs.compose import compose_config
from ..runs.overrides import quote_override
from .lists import build_latin_lists
from .output import write_survey
from .settings import DEFAULTS, read_settings


def main() -> None:
    """Run the `objectlore-survey` command with the arguments in `sys.argv`."""
    description = "Write a web page on which people rate scenarios."
    parser = argparse.ArgumentParser(prog="objectlore-survey", description=description)
    parser.add_argument("scenarios", nargs="?", help="a table of scenarios, or a dataset such as affordances")
    parser.add_argument("overrides", nargs="*", metavar="dataset.KEY=VALUE", help="settings, as in a run")
    parser.add_argument("--out", type=Path, default=Path("survey"), metavar="DIR", help="default: survey")
    parser.add_argument("--items", type=int, metavar="N", help="how many a participant rates; default: all")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="your own texts and scale, in YAML")
    parser.add_argument("--show-settings", action="store_true", help="print the default settings, and stop")
    arguments = parser.parse_intermixed_args()
    if arguments.show_settings:
        print(DEFAULTS.read_text("utf-8"), end="")
        return
    if arguments.scenarios is None:
        parser.error("name a table of scenarios, or a dataset")
    try:
        _build_survey(arguments)
    except (ObjectloreError, OSError) as error:
        sys.exit(f"Error: {error}")


def _build_survey(arguments: argparse.Namespace) -> None:
    settings = read_settings(arguments.settings, arguments.items)
    dataset, out = _load_scenarios(arguments.scenarios, arguments.overrides), arguments.out.expanduser()
    scenarios = [(stimulus.item, stimulus.condition) for stimulus in dataset.stimuli]
    lists = build_latin_lists(scenarios, settings.items)
    write_survey(out, dataset.stimuli, lists, settings)
    design = f"{len(lists):,} lists of {len(lists[0]):,} items; attention checks: {settings.checks}"
    print(f"{out / 'index.html'}: {design}")
    notes = list(dataset.table.notes)
    if settings.consent == read_settings().consent:
        notes.append("the consent text is a placeholder; give your own with --settings")
    if settings.post_to is None:
        notes.append("post_to is not set, so unless it runs on JATOS each result is a download")
    for note in notes:
        print(f"  {note}")


def _load_scenarios(source: str, arguments: list[str]) -> Scenarios:
    path = Path(source).expanduser()
    is_table = path.is_file() or not source.isidentifier()
    overrides: dict[str, str | None] = {"dataset": "scenarios" if is_table else source}
    for argument in arguments:
        key, assigns, value = quote_override(argument).partition("=")
        if not (assigns and key.lstrip("+").startswith("dataset.")):
            raise ObjectloreError(f"{argument!r} cannot be used. After the table, use dataset.KEY=VALUE.")
        overrides[key] = value
    # The path is put in afterwards, as Hydra would look for its own grammar in it.
    config = resolve_config(compose_config(overrides | ({"dataset.path": "null"} if is_table else {}))[0])
    config["dataset"] |= {"path": path} if is_table else {}
    if not isinstance(dataset := build_component("dataset", config), Scenarios):
        raise ObjectloreError(f"{source} holds no scenarios. Name a table of them, or affordances.")
    return dataset
