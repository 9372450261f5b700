"""Tables and text as LaTeX, with users' text escaped. The tables need `booktabs` and `adjustbox`."""

import re
from itertools import chain
from textwrap import wrap

from .tables import Table, partition_evenly

_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "…": r"\ldots{}",
    "×": r"$\times$",
    "−": "$-$",
    "χ": r"$\chi$",
    "ρ": r"$\rho$",
    **{
        symbol: rf"$\{name}$"
        for symbol, name in zip("≤≥≠≈→", ("le", "ge", "ne", "approx", "to"), strict=True)
    },
    "²": "$^2$",
    # In braces, none of these can join its neighbour in a ligature or end a command's argument.
    **{character: f"{{{character}}}" for character in "[]*`"},
    **{character: "\\" + character for character in "&%$#_{}"},
}
_LIGATURES = re.compile(r"(?<=-)(?=-)|(?<=')(?=')")
# In characters. A longer word may break anywhere, and a longer line of a cell is wrapped.
_MAX_WORD_LENGTH, _MAX_CELL_WIDTH = 20, 24
# A table with more lines is split into parts. Each is scaled down if it still exceeds these limits.
_MAX_LINES = 36
_SIZE_LIMITS = r"max width=\linewidth, max totalheight=0.6\textheight"
# LaTeX stops if too many floats are pending.
_MAX_PENDING_FLOATS = 4


def escape_latex(text: str) -> str:
    """Return `text` as LaTeX that prints it unchanged."""
    words = []
    for word in text.split():
        separator = r"\allowbreak{}" if len(word) > _MAX_WORD_LENGTH else ""
        words.append(_LIGATURES.sub("{}", separator.join(_ESCAPES.get(char, char) for char in word)))
    return " ".join(words)


def format_latex_table(title: str, label: str, table: Table) -> str:
    """Return `table` as one or more floats, with `title` in the caption and the label `tab:<label>`."""
    header, *body = (list(map(_wrap_cell, row)) for row in (table.header, *table.format_lines()))
    widths = [max(map(len, chain(*column))) for column in zip(header, *body, strict=True)]
    parts = []
    for row_indices, columns in table.split(widths):
        part_header, *rows = ([row[i] for i in columns] for row in (header, *(body[i] for i in row_indices)))
        for indices in partition_evenly([max(map(len, row)) for row in rows], _MAX_LINES):
            parts.append((part_header, [rows[i] for i in indices]))
    lines = []
    for number, (part_header, rows) in enumerate(parts, 1):
        part = f" (part {number} of {len(parts)})" if len(parts) > 1 else ""
        lines += [
            r"\begin{table*}\centering",
            rf"\caption{{{escape_latex(f'{title}{part}. {table.note}')}}}",
            rf"\label{{tab:{label}{f'-{number}' if number > 1 else ''}}}",
            rf"\smallskip\footnotesize\begin{{adjustbox}}{{{_SIZE_LIMITS}}}",
            rf"\begin{{tabular}}{{{'l' * len(part_header)}}}\toprule",
            _format_row(part_header) + r" \midrule",
            *map(_format_row, rows),
            r"\bottomrule\end{tabular}\end{adjustbox}",
            r"\end{table*}" + ("" if number % _MAX_PENDING_FLOATS else r"\clearpage") + "\n",
        ]
    return "\n".join(lines)


def _wrap_cell(lines: list[str]) -> list[str]:
    return [part for line in lines for part in wrap(line, _MAX_CELL_WIDTH, break_on_hyphens=False)] or [""]


def _format_row(cells: list[list[str]]) -> str:
    texts = []
    for lines in cells:
        text = r" \\ ".join(map(escape_latex, lines))
        texts.append(rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{text}\end{{tabular}}" if lines[1:] else text)
    return " & ".join(texts) + r" \\"
