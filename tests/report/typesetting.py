import shutil
import subprocess

from pypdf import PdfReader


def compile_latex(pieces, require_resource, directory, size=10):
    """The text of an A4 article that loads only the documented packages. Everything must fit."""
    program = require_resource(shutil.which("pdflatex"), "pdflatex is not installed")
    start = rf"\documentclass[a4paper,{size}pt]{{article}}\usepackage{{booktabs,adjustbox}}\begin{{document}}"
    (directory / "paper.tex").write_text("\n\\clearpage\n".join([start, *pieces, r"\end{document}"]))
    command = [program, "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    for fault in "Overfull", "Float too large", "multiply defined":
        assert fault not in done.stdout, done.stdout
    pages = PdfReader(directory / "paper.pdf").pages
    return " ".join(" ".join(page.extract_text() for page in pages).split())
