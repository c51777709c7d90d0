"""The text that a reader of an HTML page sees, with a blank line between blocks."""

import re
from typing import Any

_UNSEEN = frozenset({"script", "style", "template", "noscript", "svg", "iframe", "object", "-comment"})
_BLOCKS = (
    "address article aside blockquote caption details dialog div dl fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 header hr main nav ol p pre section summary table title ul"
)
# What sets an element apart from its neighbours, weakest first.
_GAPS = ("", " ", "\t", "\n", "\n\n")
_GAP_OF = {
    **dict.fromkeys(("button", "option"), 1),
    **dict.fromkeys(("td", "th"), 2),
    **dict.fromkeys(("br", "dd", "dt", "li", "tr"), 3),
    **dict.fromkeys(_BLOCKS.split(), 4),
}
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def html_text(html: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    pieces: list[str] = []
    gap = 0
    # Nodes still to visit, each with whether it lies in <pre>. A number is the gap after an element.
    pending: list[tuple[Any, bool]] = [(LexborHTMLParser(html).root, False)]
    while pending:
        node, is_verbatim = pending.pop()
        if isinstance(node, int):
            gap = max(gap, node)
        elif node.is_text_node:
            text = node.text_content.replace("\xad", "")
            if words := text.strip("\n") if is_verbatim else " ".join(text.split()):
                pieces += [_GAPS[max(gap, text[0].isspace())] if pieces else "", words]
                gap = 0
            gap = max(gap, text[-1:].isspace())
        elif node.tag not in _UNSEEN and not _is_hidden(node.attributes):
            own = _GAP_OF.get(node.tag, 0)
            gap = max(gap, own)
            children = [(child, is_verbatim or node.tag == "pre") for child in node.iter(include_text=True)]
            pending += [(own, False), *reversed(children)]
    return "".join(pieces)


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    return "hidden" in attributes or bool(_NOT_DISPLAYED.search(attributes.get("style") or ""))
