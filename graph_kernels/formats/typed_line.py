"""Splits one typed line into cells. Each line may be separated in its own way."""

import re

from graph_kernels.formats.vocabulary import is_number

ONE_WAY = re.compile(r"-{1,2}>|→|(?<=\s)=>")
TWO_WAY = re.compile(r"<-+>|↔|(?<=\s)--?(?=\s)")

_ARROW = re.compile(f"{TWO_WAY.pattern}|{ONE_WAY.pattern}")
_QUOTED_NAME = re.compile(r"""(?<![^\s,;|>(])("(?:[^"]|"")*+"|'[^']*+'|“[^”“]*+”)(?![^\s,;|)-])""")
_COMMENT = re.compile(r"(?:^|\s)(?:#++|//)(?:\s|$)|^%|^```")
_TARGET_AND_WEIGHT = re.compile(r"([^\s,]+?):?\s+([-+.\d]\S*)|([^,\t]*[^\s,])\s*(?:[,\t]|: )\s*(\S+)")
_MAX_SEARCHED_CHARACTERS = 500
# Stands for a quoted name while the line is split.
_HELD = "\0"


def split_line(line: str) -> list[str]:
    """A cell that was quoted, or that holds a quotation mark, comes back in CSV's quoting."""
    pieces = _QUOTED_NAME.split(line)
    bare = _COMMENT.split(_HELD.join(pieces[::2]), 1)[0].rstrip(" \t,;")
    if bare.startswith(("- ", "* ", "• ")):
        bare = bare[2:]
    if bare.startswith("(") and bare.endswith(")") and bare.count("(") == 1:
        bare = bare[1:-1]
    cells = [cell.strip() for cell in _split(bare)]
    names = iter(pieces[1::2])
    for place, cell in enumerate(cells):
        if cell == _HELD:
            name = next(names)
            cells[place] = name if name[0] == '"' else _in_quotes(name[1:-1])
        elif _HELD in cell or '"' in cell or "\t" in cell:
            cells[place] = _in_quotes(re.sub(_HELD, lambda _: next(names), cell))
    return cells


def _split(line: str) -> list[str]:
    ends = [end.strip() for end in _ARROW.split(line)]
    if len(ends) == 2 and not re.search("[\t,]", ends[0]):
        weighted = len(ends[1]) < _MAX_SEARCHED_CHARACTERS and _TARGET_AND_WEIGHT.fullmatch(ends[1])
        return [ends[0], *filter(None, weighted.groups())] if weighted else ends
    if "\t" in line:
        return re.split("\t+", line)
    words = line.split()
    mark = next((mark for mark in ";,|" if mark in line), None)
    has_decimal_comma = (
        len(words) == 3 and is_number(words[2]) and not re.search("[,;|]", words[0] + words[1])
    )
    return words if mark is None or has_decimal_comma else line.split(mark)


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
