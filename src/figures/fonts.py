"""Fonts for users' words in scripts that matplotlib's own font lacks."""

import logging
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

log = logging.getLogger(__name__)

_DEFAULT_FAMILY = "DejaVu Sans"


def use_system_fonts(figure: Figure) -> None:
    """Add fallback fonts to the texts of `figure`, for the characters that the default font lacks."""
    texts = figure.findobj(Text)
    characters = {character for text in texts for character in text.get_text() if not character.isspace()}
    missing = _find_missing_characters(font_manager.findfont(_DEFAULT_FAMILY), characters)
    if families := _find_font_families(frozenset(missing)) if missing else []:
        for text in texts:
            text.set_fontfamily([_DEFAULT_FAMILY, *families])


def _find_missing_characters(path: str, characters: set[str]) -> set[str]:
    font = FT2Font(path)
    return {character for character in characters if not font.get_char_index(ord(character))}


@cache
def _find_font_families(characters: frozenset[str]) -> list[str]:
    """Search the system, since matplotlib's font list omits fonts that were installed after it."""
    missing = set(characters)
    families: list[str] = []
    for path in sorted(font_manager.findSystemFonts(), key=lambda path: ("Regular" not in path, path)):
        with suppress(RuntimeError, OSError):  # a damaged font, or one that cannot be scaled
            still_missing = _find_missing_characters(path, missing)
            if still_missing != missing and "LastResort" not in path:
                font_manager.fontManager.addfont(path)
                missing, families = still_missing, [*families, FT2Font(path).family_name]
    if missing:
        log.warning(
            "No font here has %s, so the figures show boxes. Install the Noto fonts for that script, such as "
            "Noto Sans CJK (fonts-noto-cjk on Debian).",
            "".join(sorted(missing)[:5]),
        )
    return families
