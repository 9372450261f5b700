"""The report's figures, each drawn once for the page and for a paper."""

import base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Self

import joblib
from matplotlib.figure import Figure

from ..core.progress import track_progress
from ..figures.style import render_figure
from .output import FIGURE_DIRECTORY, FileNames
from .report_run import ReportRun
from .section import Section

# The figures of more runs would take minutes to draw and make the page slow.
MAX_DRAWN_RUNS = 24
# With fewer, starting a process costs more than it saves.
_MIN_FIGURES_PER_WORKER = 5
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}


@dataclass(frozen=True)
class RenderedFigure:
    """A figure's images. `name` is the stem of their files, and `description` their alternative text."""

    name: str
    description: str
    # By format. The page shows the first.
    images: dict[str, bytes]

    @classmethod
    def render(cls, name: str, description: str, draw: Callable[[], Figure], title: str = "") -> Self:
        """Return the figure that `draw` creates, as SVG and PDF."""
        return cls(name, description, render_figure(draw, title, ("svg", "pdf")))

    @property
    def files(self) -> dict[str, bytes]:
        return {f"{FIGURE_DIRECTORY}/{self.name}.{suffix}": image for suffix, image in self.images.items()}

    @property
    def data_url(self) -> str:
        """As an image, an SVG can neither run anything nor reach the rest of the page."""
        suffix, content = next(iter(self.images.items()))
        return f"data:{_MEDIA_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"


def select_runs_to_draw(rankings: list[list[ReportRun]], draw_all: bool) -> set[ReportRun]:
    """Return each ranking's first run, then each one's second, and so on, up to the limit or `draw_all`."""
    interleaved = [run for run in chain(*zip_longest(*rankings)) if run is not None]
    return set(interleaved if draw_all else interleaved[:MAX_DRAWN_RUNS])


def render_run_figures(
    sections: list[Section], runs: set[ReportRun]
) -> dict[ReportRun, list[RenderedFigure]]:
    """Return the figures of each of `runs`. Each takes about half a second, so many are drawn in parallel."""
    jobs = []
    for section in sections:
        names = FileNames()
        for run in (run for run in section.runs if run in runs):
            stem = f"{section.stem}-{names.create(run.title)}"
            jobs += [(run, render) for render in _iter_renderers(section, run, stem)]
    worker_count = max(1, min(joblib.cpu_count(), len(jobs) // _MIN_FIGURES_PER_WORKER))
    tasks = (joblib.delayed(render)() for _, render in jobs)
    rendered = joblib.Parallel(worker_count, return_as="generator")(tasks)
    figures: dict[ReportRun, list[RenderedFigure]] = {run: [] for run in runs}
    with track_progress(len(jobs), "Drawing the runs' figures") as advance:
        for (run, _), figure in zip(jobs, rendered, strict=True):
            figures[run].append(figure)
            advance(1)
    return figures


def _iter_renderers(section: Section, run: ReportRun, stem: str) -> Iterator[Callable[[], RenderedFigure]]:
    """A figure that the directory's tables do not determine is shown as the run saved it."""
    drawers, names = section.get_figures(run), FileNames()
    for path in (run.directory / Path(name).name for name in run.files if name.endswith(".png")):
        name, description = f"{stem}-{names.create(path.stem[:10])}", f"{path.stem} of {run.title}"
        if path.name in drawers:
            title = f"{run.title} on {section.name}"
            yield partial(RenderedFigure.render, name, description, drawers[path.name], title)
        elif path.is_file():
            yield partial(RenderedFigure, name, description, {"png": path.read_bytes()})
