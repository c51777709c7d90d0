"""A document's text, from plain text, Markdown, HTML, PDF or DOCX. Offsets count characters of that text."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graph_kernels.errors import CodedError
from graph_kernels.formats.limits import check_limit
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.source import Source, unpacked_source
from graph_kernels.formats.xml_scan import Tag, scan
from graph_kernels.search.markup import html_text

MAX_CHARACTERS = 1 << 24
MAX_DOCUMENT_BYTES = 1 << 28
MAX_PAGES = 20_000

_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"{\\rtf": "an RTF file",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"GIF8": "an image",
}
_HTML_OPENING = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype\s+html|html)\b", re.I | re.S)
_HTML_CHARSET = re.compile(rb"""<meta[^>]*charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_WORD_PARTS = re.compile(r"word/(document\d*|footnotes|endnotes)\.xml")


class Document(NamedTuple):
    text: str
    format: str
    # Where each page of a PDF begins.
    page_starts: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()


def read_document(path: Path, filename: str, encoding: str | None = None) -> Document:
    """`filename` is what the user calls the file at `path`. Its content counts for more than its name."""
    source = unpacked_source(path, ReadOptions(encoding=encoding))
    check_limit(len(source.content), MAX_DOCUMENT_BYTES, "bytes in a document")
    opening = source.content[:2048].tobytes()
    for signature, kind in _UNREADABLE.items():
        if opening.startswith(signature):
            raise _unsupported(kind)
    if opening.startswith(b"PK\x03\x04"):
        return _checked(Document(_docx_text(source), "docx"))
    if b"%PDF-" in (opening if _extension(filename) == "pdf" else opening[:5]):
        return _checked(_read_pdf(source))
    declared = _HTML_CHARSET.search(opening)
    if declared and not encoding and _is_html(opening.decode(errors="ignore"), filename):
        source.options = ReadOptions(encoding=_declared_encoding(source, declared[1].decode()))
    # Without the line feed that decoding adds.
    document = typed_document(source.utf8()[:-1].decode(), filename)
    return document._replace(notes=tuple(source.reading.notes))


def typed_document(content: str, filename: str) -> Document:
    """Plain text and Markdown stay as they are, so that offsets point into the user's own copy."""
    if _is_html(content[:2048], filename):
        check_limit(len(content), 4 * MAX_CHARACTERS, "characters of HTML")
        return _checked(Document(html_text(content), "html"))
    return _checked(Document(content, "markdown" if _extension(filename) in ("md", "markdown") else "text"))


def _extension(filename: str) -> str:
    return Path(filename.lower().removesuffix(".gz")).suffix[1:]


def _is_html(opening: str, filename: str) -> bool:
    return _extension(filename) in ("html", "htm", "xhtml") or bool(_HTML_OPENING.match(opening))


def _declared_encoding(source: Source, name: str) -> str | None:
    """An editor that saves a page as UTF-8 leaves its old declaration in place."""
    try:
        str(source.content.data, "utf-8")
    except UnicodeDecodeError:
        # As browsers read these names.
        return {"iso-8859-1": "cp1252", "gb2312": "gb18030", "utf-8": None}.get(name.lower(), name)
    return None


def _checked(document: Document) -> Document:
    check_limit(len(document.text), MAX_CHARACTERS, "characters in a document")
    if not document.text or document.text.isspace():
        way_out = " If its pages are scanned images, run OCR on it first." if document.format == "pdf" else ""
        raise CodedError("INVALID_FILE", f"The document has no text.{way_out}")
    return document


def _unsupported(kind: str) -> CodedError:
    message = f"This looks like {kind}, which cannot be read. Save it as text, Markdown, HTML, PDF or DOCX."
    return CodedError("UNSUPPORTED_FORMAT", message)


def _read_pdf(source: Source) -> Document:
    import pypdfium2

    pages, length = [], 0
    try:
        with pypdfium2.PdfDocument(source.content.tobytes()) as pdf:
            check_limit(len(pdf), MAX_PAGES, "pages")
            for page in pdf:
                # PDFium marks the hyphen of a word that is broken over two lines.
                text = re.sub("[\x00\x02\ufffe]", "", page.get_textpage().get_text_range())
                pages.append(text.replace("\r\n", "\n").strip() + "\n\n")
                page.close()
                check_limit(length := length + len(text), MAX_CHARACTERS, "characters in a document")
    except pypdfium2.PdfiumError as error:
        problem = "needs a password" if "password" in str(error).lower() else "is damaged or cut short"
        raise CodedError("INVALID_FILE", f"The PDF {problem}. Save a plain copy, and upload that.") from None
    blank = sum(page.isspace() for page in pages)
    notes = (f"{blank} of {len(pages)} pages have no text. Scanned pages need OCR first.",) if blank else ()
    return Document("".join(pages).rstrip(), "pdf", (0, *accumulate(map(len, pages[:-1]))), notes)


def _docx_text(source: Source) -> str:
    """The body as it reads with tracked changes accepted, and then its notes."""
    pieces: list[str] = []
    # How many are open of the elements that repeat text which stands elsewhere, and of table cells.
    depth = {"repeat": 0, "cell": 0}

    def put(text: str) -> None:
        if not depth["repeat"]:
            pieces.append(text)

    def nest(kind: str, step: int, text: str = "") -> None:
        depth[kind] += step
        put(text)

    def tab(tag: Tag) -> None:
        # One with attributes only sets a tab stop.
        put("" if tag else "\t")

    opens = {
        "t": lambda _: put,
        "tab": tab,
        "noBreakHyphen": lambda _: put("-"),
        "tc": lambda _: nest("cell", 1),
        **dict.fromkeys(("br", "cr"), lambda _: put("\n")),
        **dict.fromkeys(("Fallback", "moveFrom"), lambda _: nest("repeat", 1)),
    }
    closes = {
        "p": lambda: put(" " if depth["cell"] else "\n\n"),
        "tc": lambda: nest("cell", -1, "\t"),
        **dict.fromkeys(("tr", "tbl"), lambda: put("\n")),
        **dict.fromkeys(("Fallback", "moveFrom"), lambda: nest("repeat", -1)),
    }
    for part in _docx_parts(source):
        scan(Source(np.frombuffer(part, np.uint8), ReadOptions(), Reading(format="docx")), opens, closes)
    return re.sub(r"\n{3,}", "\n\n", "".join(pieces).replace(" \t", "\t").replace("\t\n", "\n")).strip()


def _docx_parts(source: Source) -> Iterator[bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(source.content.data)) as archive:
            parts = [part for part in archive.infolist() if _WORD_PARTS.fullmatch(part.filename)]
            if not parts:
                raise _unsupported("an archive that is no Word document")
            check_limit(sum(part.file_size for part in parts), MAX_DOCUMENT_BYTES, "unpacked bytes")
            yield from map(archive.read, sorted(parts, key=lambda part: part.filename))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise CodedError("INVALID_FILE", "The DOCX file is damaged or cut short. Upload it again.") from None
