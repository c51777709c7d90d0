"""What the opening of a delimited text says about the rest: its delimiter, direction and column names."""

import csv
import re

from graph_kernels.errors import CodedError, quoted

DIRECTIONS = {"directed": True, "asym": True, "undirected": False, "sym": False, "bip": False}

# Best first: commas often stand inside the cells of a file that is split by one of the others.
_DELIMITERS = "\t;,|"
_SAMPLE_LINES = 40
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
_COMMENT = re.compile(r"\s*([#%]|//\s|```)")
_DECLARATION = re.compile(
    r"[#%]+\s*(?:(?P<konect>sym|asym|bip)\s+[a-z]*(?:weighted|positive|signed|dynamic)\b"
    r"|(?P<bare>sym|asym)\s*$|(?P<plain>(?:un)?directed)(?:\s+(?:\w+\s+)?(?:graph|network)|\s*$))",
    re.IGNORECASE,
)


def leading_comments(opening: str) -> list[str]:
    comments = []
    for line in filter(str.strip, opening.splitlines()):
        if not _COMMENT.match(line):
            break
        comments.append(line.strip())
    return comments


def declaration(comments: list[str]) -> str | None:
    """SNAP's `directed` or `undirected`, or KONECT's `sym`, `asym` or `bip`."""
    for match in filter(None, map(_DECLARATION.match, comments)):
        return (match["konect"] or match["bare"] or match["plain"]).lower()
    return None


def detect_delimiter(opening: str) -> str:
    """A space stands for any run of blanks."""
    lines = [line for line in re.split(r"[\r\n]+", _QUOTED_CELL.sub("x", opening)) if line.strip()]
    lines = ([line for line in lines if not _COMMENT.match(line)] or lines[-1:])[:_SAMPLE_LINES]
    # The sniffer wants equal counts on all lines, and edge lists are ragged, so it sees each mark once.
    marks = {line: "".join(mark for mark in _DELIMITERS if mark in line.strip()) for line in lines}
    marked = [line for line in lines if marks[line]]
    if _is_split_by_blanks(lines, marked):
        return " "
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff("\n".join(marks[line] for line in marked), _DELIMITERS).delimiter
    except csv.Error:
        odd = next((line for line in marked if marks[line] != marks[marked[0]]), marked[-1])
        message = (
            f"Lines such as {quoted(marked[0])} and {quoted(odd)} are separated differently. "
            "Pass `delimiter`, or `skip_lines` to pass over a title."
        )
        raise CodedError("AMBIGUOUS_FILE", message) from None


def _is_split_by_blanks(lines: list[str], marked: list[str]) -> bool:
    """No CSV library knows edge lists, in which a mark may be there without separating the two ends."""
    return (
        len(marked) <= sum(" " in line.strip() for line in lines if line not in marked) // 2
        # `1 2<tab>5`
        or any(re.fullmatch(r"\s*\d+ +\d+\t[-+.\deE\s]+", line) for line in lines)
        # `a b 1,5`
        or all(re.fullmatch(r"\s*[^\s,;|]+ +[^\s,;|]+ +-?\d+(,\d+)?\s*", line) for line in lines)
    )
