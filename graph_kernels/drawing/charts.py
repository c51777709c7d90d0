"""Bar charts and histograms as SVG."""

from collections.abc import Sequence

from graph_kernels.drawing.markup import MUTED, RULE, escaped, fitted, shown, svg, text, width_of
from graph_kernels.drawing.styles import PALETTE

_WIDTH = 440
_ROW = 24
_COLUMN_HEIGHT = 180


def bar_chart(title: str, labels: Sequence[str], values: Sequence[float], colors: Sequence[str]) -> str:
    names = [fitted(label, 13, 150) for label in labels]
    left = max(width_of(name, 13) for name in names) + 14
    low, high = min(0, *values) / 2, max(0, *values) / 2
    room = _WIDTH - left - 74

    def place(value: float) -> float:
        return left + (value / 2 - low) / (high - low or 1) * room

    parts = []
    for row, (name, value) in enumerate(zip(names, values, strict=True)):
        (start, end), y = sorted([place(0), place(value)]), row * _ROW + 4
        bar = f'x="{start:.1f}" y="{y}" width="{max(end - start, 1):.1f}" height="16" rx="3"'
        parts += [
            text(left - 8, y + 13, name, anchor="end"),
            f'<rect {bar} fill="{escaped(colors[row] if colors else PALETTE[0])}"/>',
            text(end + 6, y + 13, shown(value), 12, MUTED),
        ]
    return svg(_WIDTH, len(values) * _ROW + 4, title, parts)


def histogram(title: str, bounds: Sequence[float], counts: Sequence[float]) -> str:
    """Column i spans `bounds[i]` to `bounds[i + 1]`."""
    left, base = 28, _COLUMN_HEIGHT + 24
    width = (_WIDTH - 2 * left) / len(counts)
    parts = [f'<path d="M{left} {base}H{_WIDTH - left}" stroke="{RULE}"/>']
    for column, count in enumerate(counts):
        height, x = max(count / max(counts) * _COLUMN_HEIGHT, 1.5), left + column * width
        if count:
            bar = f'x="{x + 1:.1f}" y="{base - height:.1f}" width="{width - 2:.1f}" height="{height:.1f}"'
            parts.append(f'<rect {bar} rx="2" fill="{PALETTE[0]}"/>')
            parts.append(text(x + width / 2, base - height - 5, shown(count), 11, MUTED, "middle"))
    for column in range(0, len(bounds), 2):
        parts.append(text(left + column * width, base + 17, shown(bounds[column]), 11, MUTED, "middle"))
    return svg(_WIDTH, base + 26, title, parts)
