"""The content of a report, and its files."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

from ..core.csv_files import encode_csv
from .comparisons import (
    Comparison,
    build_best_run_table,
    build_comparison_frame,
    compare_runs,
    count_tests,
    rank_runs,
)
from .curves import iter_curves
from .figures import RenderedFigure, render_run_figures, select_runs_to_draw
from .formats import escape_markdown, format_csv, format_markdown
from .latex import escape_latex, format_latex_table
from .methods import write_methods
from .output import FileNames
from .overview import Overview, build_overview_frame, build_overviews
from .overview_figure import draw_overview
from .report_run import ReportRun
from .section import Section
from .sections import build_sections
from .tables import Table, build_run_frame
from .template_table import build_template_table


@dataclass
class SectionResult:
    """A section's comparisons, tables and curves."""

    section: Section
    comparisons: list[Comparison]
    # The runs, best first.
    ranking: list[ReportRun]
    tables: list[Table]
    curves: list[RenderedFigure]


@dataclass
class Report:
    """Everything that the page and the exported files show."""

    runs: list[ReportRun]
    overviews: list[tuple[Overview, RenderedFigure]]
    results: list[SectionResult]
    # Only for the runs whose figures are drawn.
    figures: dict[ReportRun, list[RenderedFigure]]
    methods: list[str]


def build_report(runs: list[ReportRun], all_figures: bool = False) -> Report:
    """Return the report on the labelled `runs`. Without `all_figures`, only the best runs' are drawn."""
    sections, names = build_sections(runs), FileNames()
    results = [_build_section_result(section) for section in sections]
    overviews: list[tuple[Overview, RenderedFigure]] = []
    for overview in build_overviews(sections):
        # The first with one metric has the plain name. No dataset's files have the others' form.
        is_first = all(previous.is_mixed for previous, _ in overviews)
        suffix = "headlines" if overview.is_mixed else "" if is_first else overview.metric
        name = names.create(f"overview {suffix}".strip())
        draw = partial(draw_overview, overview)
        overviews.append((overview, RenderedFigure.render(name, f"{overview.metric} on each dataset", draw)))
    drawn_runs = select_runs_to_draw([result.ranking for result in results], all_figures)
    compared = [result.section for result in results if count_tests(result.comparisons)]
    methods = write_methods(sections, compared)
    return Report(runs, overviews, results, render_run_figures(sections, drawn_runs), methods)


def _build_section_result(section: Section) -> SectionResult:
    comparisons, names = compare_runs(section), FileNames()
    tables = [
        *section.build_tables(),
        build_template_table(section),
        build_best_run_table(section, comparisons),
    ]
    curves = []
    for description, draw in iter_curves(section):
        name = f"{section.stem}-{names.create(description)}"
        curves.append(RenderedFigure.render(name, description, draw, section.name))
    ranking = rank_runs(section, comparisons)
    return SectionResult(section, comparisons, ranking, [table for table in tables if table.rows], curves)


def build_exports(report: Report) -> dict[str, bytes]:
    """Return the content of each file of `report` but the page, by its path in the output directory."""
    comparisons = {result.section: result.comparisons for result in report.results}
    latex_paragraphs = [rf"{{\sloppy {escape_latex(text)}\par}}" + "\n" for text in report.methods]
    files = {
        "runs.csv": encode_csv(build_run_frame(report.runs)),
        "overview.csv": encode_csv(build_overview_frame([overview for overview, _ in report.overviews])),
        "comparisons.csv": encode_csv(build_comparison_frame(comparisons)),
        "methods.md": "\n".join(f"{escape_markdown(text)}\n" for text in report.methods).encode(),
        "methods.tex": "\n".join(latex_paragraphs).encode(),
    }
    for overview, figure in report.overviews:
        files |= _format_documents(figure.name, "Overview", overview.to_table()) | figure.files
    for result in report.results:
        for table in result.tables:
            name = f"{result.section.stem}-{table.name}"
            files |= {f"{name}.csv": format_csv(table)} | _format_documents(name, result.section.name, table)
    for figure in chain(*(result.curves for result in report.results), *report.figures.values()):
        files |= figure.files
    return files


def _format_documents(name: str, heading: str, table: Table) -> dict[str, bytes]:
    title = f"{heading}: {table.title}"
    markdown, latex = format_markdown(title, table), format_latex_table(title, name, table)
    return {f"{name}.md": markdown.encode(), f"{name}.tex": latex.encode()}
