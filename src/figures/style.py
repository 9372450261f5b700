"""The style of all figures, and their rendering to image files."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .fonts import use_system_fonts

# In inches: one column of a journal (84 mm), and both (174 mm).
COLUMN_WIDTH, PAGE_WIDTH = 3.3, 6.85
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^v<"
_STYLE = {
    # Users' words are never read as mathematics or LaTeX.
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 7,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    # Text stays text, in fonts that publishers accept.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "objectlore",
}
# Without a date in its metadata, a file is reproducible.
_SAVE_OPTIONS = {
    "png": {"dpi": 150, "pil_kwargs": {"compress_level": 3}},
    "pdf": {"dpi": 300, "metadata": {"CreationDate": None}},
    "svg": {"dpi": 150, "metadata": {"Date": None}},
}
_TITLE_CHARACTERS_PER_INCH = 14


def truncate_label(label: str, max_length: int = 32) -> str:
    """Return `label`, cut to `max_length` characters with an ellipsis if it is longer."""
    return label if len(label) <= max_length else label[: max_length - 1] + "…"


def render_figure(
    draw: Callable[[], Figure], title: str = "", formats: Sequence[str] = ("png",)
) -> dict[str, bytes]:
    """Call `draw` once under the common style, add `title`, and return the image in each of `formats`."""
    images = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw()
        if title:
            _add_title(figure, title)
        use_system_fonts(figure)
        for image_format in formats:
            image = io.BytesIO()
            figure.savefig(image, format=image_format, **_SAVE_OPTIONS[image_format])  # type: ignore[arg-type]
            figure.set_layout_engine("none")  # the layout is computed only once
            images[image_format] = image.getvalue()
    return images


def _add_title(figure: Figure, title: str) -> None:
    """Add `title` above the axes. The figure grows by the title's height."""
    width, height = figure.get_size_inches()
    lines = textwrap.wrap(title, int(_TITLE_CHARACTERS_PER_INCH * width), max_lines=4, placeholder="…")
    new_height = height + 0.08 + 0.13 * len(lines)
    figure.set_size_inches(width, new_height)
    text = figure.suptitle("\n".join(lines), fontsize=8)
    if figure.get_layout_engine() is None:
        text.set_y(1 - 0.05 / new_height)
        for axes in figure.axes:
            x, y, axes_width, axes_height = axes.get_position().bounds
            axes.set_position((x, y * height / new_height, axes_width, axes_height * height / new_height))


def add_axes_in_inches(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Add and return axes at the given position and size. This takes half the time of a layout engine."""
    figure_width, figure_height = figure.get_size_inches()
    return figure.add_axes(
        (left / figure_width, bottom / figure_height, width / figure_width, height / figure_height)
    )
