"""Cuts a SQL dump into statements, and respells MySQL's and PostgreSQL's literals as SQLite's."""

import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from graph_kernels.errors import CodedError

_ESCAPED_TEXT = r"'(?:[^'\\]++|\\.|'')*+'"
_PLAIN_TEXT = r"'(?:[^']++|'')*+'"
_NAME = r'"(?:[^"]++|"")*+"|`(?:[^`]++|``)*+`|\[[^\]\n]*+\]'
_COMMENT = r"--[^\n]*+|/\*.*?\*/"
_DOLLAR_QUOTE = re.compile(r"(?<![\w$])\$[A-Za-z_]*\$")
_MYSQL = re.compile(r"\)\s*ENGINE\s*=|^/\*M?!\d|^-- (MySQL|MariaDB)|\sAUTO_INCREMENT\b", re.I | re.M)
# Also psql's guards and connections, and the routines that mysqldump sets between DELIMITER lines.
_BETWEEN = re.compile(
    rf"(?:\s++|;|{_COMMENT}|#[^\n]*+|\\(?:(?:un)?restrict|c|connect|set)\b[^\n]*+"
    r"|DELIMITER\s+(?:;\s|.*?\nDELIMITER\s+;\s))*+",
    re.I | re.S,
)
_TRIGGER = re.compile(r"CREATE\s+(?:TEMP\w*\s+)?TRIGGER\b[^;]*?\bBEGIN\b", re.I)
_COPY = re.compile(r"COPY\b[^;]*\bFROM\s+stdin\s*$", re.I)
_END_OF_COPY = re.compile(r"\n\\\.\r?$", re.M)
_ESCAPES = {"0": "\0", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "Z": "\x1a"}


class Statement(NamedTuple):
    start: int
    sql: str
    # The lines that follow a COPY.
    rows: str | None = None


class Script:
    def __init__(self, text: str) -> None:
        self._text = text
        opening = text[: 1 << 16]
        self._is_mysql = bool(_MYSQL.search(opening)) and not opening.startswith("PRAGMA")
        quoted_text = rf"(?<!\w)[Ee]{_ESCAPED_TEXT}|{_PLAIN_TEXT}"
        if self._is_mysql:
            quoted_text = _ESCAPED_TEXT + "|" + _ESCAPED_TEXT.replace("'", '"')
        units = rf"{quoted_text}|{_NAME}|{_COMMENT}"
        self._statement = re.compile(rf"""(?:[^;'"`\[\-/$Ee]++|{units}|[\[\-Ee]|/(?!\*))*+""", re.S)
        self._token = re.compile(rf"{units}|-?\d+\.\d+|-?\d+\b|[\w$]+|\S", re.S)
        self._literal = re.compile(
            rf"(?:(?<!\w)(?:N|_[a-z0-9]+ ?))?(?P<text>{quoted_text})|{_NAME}|{_COMMENT}"
            r"|\b0x(?P<hex>[0-9A-Fa-f]+)|(?<![\w.])(?P<long>-?[\d.]{16,}+)(?![Ee])|\b[bB]'(?P<bits>[01]+)'",
            re.S,
        )

    def statements(self) -> Iterator[Statement]:
        text, position = self._text, 0
        while (start := _end_of(_BETWEEN, text, position)) < len(text):
            position = self._end_of_statement(start)
            # A trigger's body holds statements of its own.
            while _TRIGGER.match(text, start) and position < len(text):
                if sqlite3.complete_statement(text[start : position + 1].replace("\0", " ")):
                    break
                position = self._end_of_statement(position + 1)
            sql = text[start:position]
            if not _COPY.match(sql):
                yield Statement(start, sql)
            elif end := _END_OF_COPY.search(text, position):
                yield Statement(start, sql, text[text.index("\n", position) + 1 : end.start() + 1])
                position = end.end()
            else:
                raise self.fault(start, "has no end to its rows. The file may be cut short")

    def tokens(self, sql: str) -> list[str]:
        found = (match[0] for match in self._token.finditer(sql))
        return [token for token in found if not token.startswith(("--", "/*"))]

    def for_sqlite(self, sql: str, *, exact: bool = False) -> str:
        """`exact` quotes long numbers, which would otherwise pass through a float."""

        def respell(match: re.Match[str]) -> str:
            if text := match["text"]:
                if text[0] == "'" and not (self._is_mysql and "\\" in text):
                    return text
                mark = text[-1]
                plain = unescaped(text[text.index(mark) + 1 : -1], mark)
                return "'" + plain.replace("'", "''").replace("\0", "'||char(0)||'") + "'"
            if match["hex"] and self._is_mysql:
                return f"X'{match['hex']}'"
            if match["bits"]:
                return str(int(match["bits"], 2))
            return f"'{match[0]}'" if match["long"] and exact else match[0]

        is_plain = not (self._is_mysql or exact or "N'" in sql or "E'" in sql or "e'" in sql)
        return sql if is_plain else self._literal.sub(respell, sql)

    def fault(self, start: int, problem: str) -> CodedError:
        line = self._text.count("\n", 0, start) + 1
        return CodedError("INVALID_FILE", f"The statement on line {line:,} {problem}.")

    def _end_of_statement(self, start: int) -> int:
        text = self._text
        end = _end_of(self._statement, text, start)
        while text.startswith("$", end):
            if not (quote := _DOLLAR_QUOTE.match(text, end)):
                end = _end_of(self._statement, text, end + 1)
            elif (close := text.find(quote[0], quote.end())) >= 0:
                end = _end_of(self._statement, text, close + len(quote[0]))
            else:
                break
        if text[end : end + 1] not in (";", ""):
            raise self.fault(start, "has a quotation or comment that never ends. The file may be cut short")
        return end


def unescaped(text: str, quote: str = "") -> str:
    """Undoes backslash escapes, and the doubling of `quote`."""
    pattern = rf"\\(.)|{quote * 2}" if quote else r"\\(.)"
    return re.sub(pattern, lambda match: _ESCAPES.get(match[1], match[1] or quote), text, flags=re.S)


def unquoted(name: str) -> str:
    if name[0] not in "\"`'[":
        return name
    return name[1:-1].replace(name[-1] * 2, name[-1])


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
