"""Tells formats apart, and refuses those that no reader takes, so that none is mistaken for an edge list."""

import re

from graph_kernels.arrays import Bytes
from graph_kernels.errors import CodedError


def _by_word(groups: dict[str, str]) -> dict[str, str]:
    return {word: name for name, words in groups.items() for word in words.split()}


# What `format` or a file's extension may say.
FORMAT_NAMES = _by_word(
    {
        "delimited": "delimited csv tsv txt edgelist edge_list triples snap konect",
        "parquet": "parquet pq",
        "arrow": "arrow feather ipc arrows",
        "excel": "excel xlsx xlsm xls",
        "json": "json jsonl ndjson graph_data.v1 node_link node-link cyjs",
        "npz": "npz pt pth",
        "graphml": "graphml graphmlz",
        "gexf": "gexf",
        "gml": "gml",
        "pajek": "pajek net paj",
        "mtx": "mtx mm matrix_market",
    }
)
BINARY_FORMATS = ("parquet", "arrow", "excel", "npz")
STREAMED_FORMATS = ("delimited", "parquet", "arrow", "npz", "mtx")

_BY_BYTES = {
    b"\xd0\xcf\x11\xe0": "excel",
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
}
_XML_PROLOGUE = r"\A\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+"
_BY_TEXT = {
    "mtx": r"\A\s*%+\s*MatrixMarket",
    "graphml": _XML_PROLOGUE + r"<(!doctype\s+)?(\w+:)?graphml\b",
    "gexf": _XML_PROLOGUE + r"<(!doctype\s+)?(\w+:)?gexf\b",
    "json": r'\A\s*(\{\s*["}]|\[\s*(\[\s*["\d-]|\{|\]\s*\Z))',
    "gml": r'\A(\s+|#[^\r\n]*|(?!graph\b)\w+\s+("[^"]*"|[\d.]+))*+graph\s*\[',
    "pajek": r"(\A|[\r\n])[ \t]*\*(vertices|network|arcs|edges)\b",
    "networkx": r"\A\s*(#[^\r\n]*\s+)*+[^\s,;|]+( [^\s,;|]+)+ \{['}]",
}

_OTHER_EXTENSIONS = _by_word(
    {
        "HTML": "html htm",
        "OpenDocument or binary Excel": "ods xlsb",
        "Graphviz": "dot gv",
        "RDF": "ttl nt nq n3 rdf owl",
        "SQL": "sql sqlite db",
        "pickle": "pkl pickle gpickle",
        "adjacency list": "adjlist adj metis",
        "graph exchange": "gdf tgf dl lgl gr g6 s6 sif yaml yml",
    }
)
_OTHER_BYTES = {
    b"SQLite format 3\0": "SQLite",
    b"\x93NUMPY": "NPY",
    b"\x89HDF": "HDF5",
    b"\x89PNG": "image",
    b"\xff\xd8\xff": "image",
    b"%PDF-": "PDF",
    b"BZh91AY": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"7z\xbc\xaf": "7-Zip",
    b"\x1f\x8b": "doubly compressed",
    **{bytes([0x80, protocol]): "pickle" for protocol in range(2, 6)},
}
_OTHER_TEXT = {
    "XML or HTML": r"\A\s*<(\?xml|!--|!doctype|graph[\s>]|html|table)",
    "Python": r"\A\s*(\{\s*'|\[\s*[\"(]|\[[^\[\]\n,]+,[^\[\]\n]+\],?\s*\[)",
    "Graphviz": r"^ *(strict +)?(di)?graph\b[^\n{,;\t]*\s?\{",
    "Mermaid": r"\A\s*(```.*\s*)?(graph|flowchart) +(TD|TB|LR|RL|BT)\b",
    "RDF": r"^@prefix |^<[^\s>]+> +<[^\s>]+> .*\.\r?$",
    "DIMACS": r"^p +(sp|edge|col|max|min) +\d+ +\d+",
    "GDF or UCINET": r"\A\s*(nodedef>|dl +n *=)",
    "SQL": r"^(create table|insert into) [^\n,]*\(",
    "Markdown table": r"^\| *:?-{3,}:? *\|",
}


def unsupported(name: str) -> CodedError:
    way_out = (
        "construct_graph makes a graph of its tables."
        if name in ("SQLite", "SQL")
        else "Save it as CSV, Parquet, Excel, JSON, GraphML or NPZ."
    )
    message = f"This looks like a file in {name} format, which cannot be read. {way_out}"
    return CodedError("UNSUPPORTED_FORMAT", message)


def by_extension(extension: str) -> str | None:
    if extension in _OTHER_EXTENSIONS:
        raise unsupported(_OTHER_EXTENSIONS[extension])
    return FORMAT_NAMES.get(extension)


def by_bytes(content: Bytes) -> str | None:
    opening = content[:512].tobytes()
    if opening.startswith(b"PK\x03\x04"):
        # An archive's directory stands at its end.
        return "excel" if b"xl/workbook.xml" in content[-(1 << 20) :].tobytes() else "npz"
    if opening[257:262] == b"ustar" and b"\0" in opening:
        raise unsupported("tar")
    for signature, name in _OTHER_BYTES.items():
        if opening.startswith(signature):
            raise unsupported(name)
    return next((name for signature, name in _BY_BYTES.items() if opening.startswith(signature)), None)


def by_text(opening: str) -> str | None:
    for name, pattern in _BY_TEXT.items():
        if re.search(pattern, opening[: 4096 if name == "pajek" else None], re.IGNORECASE | re.DOTALL):
            return name
    for name, pattern in _OTHER_TEXT.items():
        if re.search(pattern, opening[:4096], re.IGNORECASE | re.MULTILINE):
            raise unsupported(name)
    return None
