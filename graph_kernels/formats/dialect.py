"""What the opening of a delimited text says about the rest: its delimiter, direction and column names."""

import csv
import re

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.vocabulary import is_quantity

DIRECTIONS = {"directed": True, "asym": True, "undirected": False, "sym": False, "bip": False}

# Best first: commas often stand inside the cells of a file that is split by one of the others.
_DELIMITERS = "\t;,|"
_SAMPLE_LINES = 40
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
_COMMENT = re.compile(r"\s*([#%]|//\s|```)")
_ARROW = re.compile(r"[^\t;,|]*?(-+>|→|↔| (--?|<-|=>) )")
_TUPLE = re.compile(r"\s*\([^(),]+,[^()]+\),?\s*")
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
    lines = _sample_lines(opening)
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


def detect_table_delimiter(opening: str, *, named_as_csv: bool) -> str:
    """Unlike an edge list, a table may have a single column, and blanks within its cells."""
    if (delimiter := detect_delimiter(opening)) != " " or not (lines := _sample_lines(opening)):
        return delimiter
    rows = [line.split() for line in lines]
    half = (len(rows) + 1) // 2
    is_regular = all(len(row) == len(rows[-1]) > 1 for row in rows[half - 1 :])
    has_numbers = any(all(map(is_quantity, cells)) for cells in zip(*rows[half:], strict=False))
    is_under_one_word = len(rows[0]) == 1 and len(rows) > 1 and any(map(is_quantity, rows[1]))
    return " " if is_regular and (has_numbers or not named_as_csv) and not is_under_one_word else "\t"


def looks_typed(opening: str) -> bool:
    """Whether each line is such as `a -> b` or `(a, b)`."""
    if not (lines := _sample_lines(opening)):
        return False
    has_arrows = all(map(_ARROW.match, lines)) and detect_delimiter(opening) == " "
    return has_arrows or all(map(_TUPLE.fullmatch, lines))


def _sample_lines(opening: str) -> list[str]:
    lines = [line for line in re.split(r"[\r\n]+", _QUOTED_CELL.sub("x", opening)) if line.strip()]
    return ([line for line in lines if not _COMMENT.match(line)] or lines[-1:])[:_SAMPLE_LINES]


def _is_split_by_blanks(lines: list[str], marked: list[str]) -> bool:
    """No CSV library knows edge lists, in which a mark may be there without separating the two ends."""
    return (
        len(marked) <= sum(" " in line.strip() for line in lines if line not in marked) // 2
        # `1 2<tab>5`
        or any(re.fullmatch(r"\s*\d+ +\d+\t[-+.\deE\s]+", line) for line in lines)
        # `a b 1,5`
        or all(re.fullmatch(r"\s*[^\s,;|]+ +[^\s,;|]+ +-?\d+(,\d+)?\s*", line) for line in lines)
    )
