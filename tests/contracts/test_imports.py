"""Which part of the source may import which."""

import ast
from graphlib import TopologicalSorter

from tests.support import ROOT

SOURCE = ROOT / "src"
BASE = {"core", "compute", "data", "figures", "word_frequency"}
TOOLS = {*BASE, "asking", "definitions", "lemmas", "probes", "stats", "tables", "templates"}
KINDS = {"relations", "properties", "relation_words", "affordances", "choices", "similarity"}
MAY_IMPORT = {
    "core": set(),
    **{part: {"core"} for part in BASE - {"core"}},
    **dict.fromkeys(("asking", "extractors", "lemmas", "probes", "stats", "tables", "templates"), BASE),
    "definitions": {*BASE, "tables"},
    "relations": TOOLS,
    "affordances": TOOLS,
    "choices": {*TOOLS, "affordances"},
    "relation_words": {*TOOLS, "relations"},
    "properties": {*TOOLS, "relations"},
    "similarity": {*TOOLS, "relations", "properties", "choices"},
    "runs": {*BASE, "stats"},
    "cli": {*BASE, "stats", "runs", "report"},
    "api": {*BASE, "runs"},
    "report": {*BASE, "runs", "stats"},
    "survey": {"core", "templates", "affordances", "runs"},
    "__init__": {"core", "api"},
    "main": set(),
}
# The only outer modules that may know a kind of dataset.
KNOW_A_KIND = ("runs.format1", "report.sections.", "api.model")
# The outer packages apply the cache's size limit. They reach a model only through `Extractor`.
CACHE_EVICTION = "extractors.cache.eviction"
ONLY_IN = {
    "hydra": ("runs.", "cli."),
    "omegaconf": ("runs.", "cli.", "api"),
    "wandb": ("runs.wandb_upload",),
    "pytorch_lightning": ("probes.ffn.",),
    "transformers": ("extractors.transformer.",),
    "objectlore": ("main",),
    "hydra_plugins": ("cli.command",),
}
MODULES = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.rglob("*.py")}


def iter_nodes(name):
    return ast.walk(ast.parse(MODULES[name].read_text()))


def iter_internal_imports(name):
    """Those inside functions and those for the type checker count too."""
    for node in iter_nodes(name):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = [*name.split(".")[: -node.level], *filter(None, [node.module])]
            for alias in node.names:
                candidates = (".".join([*base, *last]) for last in ([alias.name], [], ["__init__"]))
                yield next(candidate for candidate in candidates if candidate in MODULES)


def test_imports_run_one_way():
    assert set(MAY_IMPORT) == {name.split(".")[0] for name in MODULES}
    TopologicalSorter(MAY_IMPORT).prepare()
    for name in MODULES:
        part = name.split(".")[0]
        allowed = {
            part,
            *MAY_IMPORT[part],
            *({*KINDS, "stats"} if name.startswith(KNOW_A_KIND) else ()),
        }
        imported = set(iter_internal_imports(name)) - {CACHE_EVICTION}
        assert {module.split(".")[0] for module in imported} <= allowed, name


def test_there_is_no_cycle():
    order = TopologicalSorter({name: set(iter_internal_imports(name)) for name in MODULES}).static_order()
    assert set(order) == set(MODULES)


def test_frameworks_are_imported_only_by_their_packages():
    for name in MODULES:
        for node in iter_nodes(name):
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                for module in (
                    [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                ):
                    assert name.startswith(ONLY_IN.get(module.split(".")[0], "")), (name, module)


def test_outer_layers_name_no_kind_of_dataset():
    for name in MODULES:
        if name.startswith(("runs", "cli", "api", "report")) and not name.startswith(KNOW_A_KIND):
            constants = {node.value for node in iter_nodes(name) if isinstance(node, ast.Constant)}
            assert not constants & {"relations", "scenarios", "relation words", "auc"}, name
