"""Any reply, arranged for a person: in a terminal or a notebook. Users' text stays text in both."""

import html
import os
import re
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from rich.cells import cell_len

Rows = Sequence[Mapping[str, Any]]

_UNSHOWN = ("success", "evidence", "total", "truncated")
_TIMES = ("created_at", "started_at", "finished_at", "expires_at")
_LONGEST_CELL = 400
_MOST_ITEMS = 30
_NARROWEST_WRAP = 24


def printable(text: str, keep: str = "") -> str:
    """Control characters are spelled out, so that no name can drive the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def cell(value: Any, name: str = "") -> str:
    if isinstance(value, float) and name in _TIMES:
        return f"{datetime.fromtimestamp(value):%Y-%m-%d %H:%M:%S}"
    text = _spelled(value)
    return printable(text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…")


def _spelled(value: Any, is_inner: bool = False) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.2f}".removesuffix(".00") if 1e4 <= abs(value) < 1e16 else f"{value:.6g}"
    if isinstance(value, Mapping):
        items = [f"{name}: {_spelled(item, True)}" for name, item in value.items() if not _is_empty(item)]
    elif isinstance(value, list):
        items = [_spelled(item, True) for item in value[:_MOST_ITEMS]] + ["…"] * (len(value) > _MOST_ITEMS)
    else:
        return "" if value is None else str(value)
    return f"({', '.join(items)})" if is_inner else ", ".join(items)


def _is_empty(value: Any) -> bool:
    return value is None or value in ([], {})


def _columns(rows: Rows) -> dict[str, bool]:
    """Whether each holds numbers."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {
        name: name not in _TIMES and any(type(row.get(name)) in (int, float) for row in rows)
        for name in names
    }


def _cells(rows: Rows, name: str) -> list[str]:
    """Plain reals get the same number of places, so that they line up."""
    texts = [cell(row.get(name), name) for row in rows]
    if not all(
        re.fullmatch(r"(-?\d+(\.\d+)?)?", text) and type(row.get(name)) is not str
        for text, row in zip(texts, rows, strict=True)
    ):
        return texts
    places = max(len(text.partition(".")[2]) for text in texts)
    return [
        f"{row[name]:.{places}f}" if text and type(row[name]) is float else text
        for text, row in zip(texts, rows, strict=True)
    ]


def _aligned(rows: Sequence[Sequence[str]], to_right: list[bool], width: int | None) -> list[str]:
    sizes = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    margin = sum(size + 2 for size in sizes[:-1])
    lines = []
    for row in rows:
        gaps = [" " * (size - cell_len(text)) for text, size in zip(row, sizes, strict=True)]
        padded = [
            gap + text if right else text + gap for text, gap, right in zip(row, gaps, to_right, strict=True)
        ]
        if width and row and margin + len(row[-1]) > width >= margin + _NARROWEST_WRAP and not to_right[-1]:
            padded[-1] = ("\n" + " " * margin).join(
                textwrap.wrap(row[-1], width - margin, break_long_words=False)
            )
        lines.append("  ".join(padded).rstrip())
    return lines


def evidence_line(evidence: Mapping[str, Any]) -> str:
    weights = evidence.get("weights", "none")
    parts = [
        f"version {evidence.get('graph_version')}",
        evidence.get("direction"),
        weights != "none" and f"weights as {weights}",
        evidence.get("exactness"),
        evidence.get("scope"),
        "stored answer" if evidence.get("cached") else f"{evidence.get('elapsed_ms', 0):,.1f} ms",
    ]
    return " · ".join(filter(None, parts))


@dataclass
class Layout:
    facts: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Rows] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, reply: Mapping[str, Any], most_rows: int | None = None) -> "Layout":
        layout = cls()
        layout._add({name: value for name, value in reply.items() if name not in _UNSHOWN}, "", most_rows)
        if "rows" in layout.tables:
            # Last, so that it stands above its count.
            layout.tables["rows"] = layout.tables.pop("rows")
        if "rows" in reply:
            shown = len(layout.tables.get("rows", ()))
            if shown < (total := reply.get("total", len(reply["rows"]))):
                layout.notes.append(f"{shown:,} of {total:,} rows.")
            elif not shown and len(layout.facts) <= 1:
                layout.notes.append("No rows.")
        if evidence := reply.get("evidence"):
            layout.notes += [evidence_line(evidence), *evidence.get("notes", ())]
        return layout

    def _add(self, fields: Mapping[str, Any], prefix: str, most_rows: int | None) -> None:
        for name, value in fields.items():
            if _is_empty(value):
                continue
            if isinstance(value, Mapping) and not prefix and len(value) <= _MOST_ITEMS:
                self._add(value, f"{name}.", most_rows)
            elif isinstance(value, list) and all(isinstance(row, Mapping) for row in value):
                self.tables[prefix + name] = value[:most_rows]
            else:
                self.facts[printable(prefix + name)] = cell(value, name)

    def text(self, heading: str = "", *, for_terminal: bool = False) -> str:
        """In a terminal it has emphasis, and the last column is wrapped to fit."""
        width = shutil.get_terminal_size().columns if for_terminal else None

        def styled(text: str, code: int) -> str:
            return f"\x1b[{code}m{text}\x1b[0m" if for_terminal and not os.environ.get("NO_COLOR") else text

        blocks = [_aligned(list(self.facts.items()), [False, False], width)] if self.facts else []
        for title, rows in self.tables.items():
            columns = _columns(rows)
            cells = list(zip(*([printable(name), *_cells(rows, name)] for name in columns), strict=True)) or [
                ()
            ]
            header, *lines = _aligned(cells, [*columns.values()], width)
            blocks.append([styled(printable(title), 1)] * (title != "rows") + [styled(header, 4), *lines])
        parts = [styled(heading, 1) if heading else "", "\n\n".join("\n".join(block) for block in blocks)]
        return "\n".join([*filter(None, parts), *(styled(printable(note), 2) for note in self.notes)])

    def html(self) -> str:
        def tagged(tag: str, text: str, is_number: bool = False) -> str:
            return f'<{tag} style="text-align:{"right" if is_number else "left"}">{html.escape(text)}</{tag}>'

        tables = [("", [tagged("th", name) + tagged("td", value) for name, value in self.facts.items()])]
        for title, rows in self.tables.items():
            columns = _columns(rows).items()
            lines = ["".join(tagged("th", printable(name), right) for name, right in columns)]
            lines += (
                "".join(tagged("td", cell(row.get(name), name), right) for name, right in columns)
                for row in rows
            )
            tables.append(("" if title == "rows" else tagged("caption", title), lines))
        parts = [f"<table>{top}<tr>{'</tr><tr>'.join(lines)}</tr></table>" for top, lines in tables if lines]
        parts += (f"<div><small>{html.escape(note)}</small></div>" for note in self.notes)
        # The classes keep a notebook from typesetting what lies between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
