"""Values as text, and text as SVG or HTML that stays text."""

import html
import re
import unicodedata

INK, MUTED, RULE = "#1d2433", "#667085", "#e1e5ec"
FONTS = "FiraGO, system-ui, sans-serif"

# What XML forbids, line breaks, and the marks that would turn the surrounding text around.
_UNSHOWABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def shown(value: object, limit: int = 200) -> str:
    """One line for a person to read. Real numbers keep four significant digits, and all their whole ones."""
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    if isinstance(value, int):
        return f"{value:,}" if abs(value) >= 10_000 else str(value)
    if isinstance(value, float):
        return shown(round(value)) if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    line = _UNSHOWABLE.sub(" ", str(value)[: limit + 1])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def escaped(value: object, limit: int = 10_000) -> str:
    return html.escape(shown(value, limit))


def width_of(line: str, size: float) -> float:
    """An estimate, since the reader's machine chooses the font."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in line)
    broad = sum(character.isupper() or character in "mw@%" for character in line)
    return size * (0.54 * len(line) + 0.48 * wide + 0.14 * broad)


def fitted(value: object, size: float, width: float) -> str:
    line = shown(value)
    while len(line) > 2 and width_of(line, size) > width:
        line = line[:-2] + "…"
    return line


def text(x: float, y: float, line: str, size: float = 13, color: str = INK, anchor: str = "start") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size:g}" fill="{color}">{escaped(line)}</text>'


def svg(width: float, height: float, description: str, parts: list[str]) -> str:
    """It has no styles or scripts, so it shows under any content security policy."""
    size = f'viewBox="0 0 {width:.0f} {height:.0f}" width="{width:.0f}" height="{height:.0f}"'
    about = f'role="img" aria-label="{escaped(description)}" font-family="{FONTS}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {about}>{"".join(parts)}</svg>'
