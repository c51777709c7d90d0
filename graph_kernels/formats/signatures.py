"""Recognises files that no reader takes yet, so that none is mistaken for an edge list."""

import re

from graph_kernels.errors import CodedError

_BY_EXTENSION = {
    extension: name
    for name, extensions in {
        "GML": "gml",
        "GraphML": "graphml graphmlz",
        "GEXF": "gexf",
        "XML": "xml html htm rdf owl",
        "Matrix Market": "mtx mm",
        "Pajek": "net paj pajek",
        "JSON": "json jsonl ndjson",
        "Parquet": "parquet pq",
        "Arrow": "arrow feather ipc",
        "Excel": "xls xlsx xlsm xlsb ods",
        "Graphviz": "dot gv",
        "RDF": "ttl nt nq n3",
        "SQL": "sql sqlite db",
        "pickle": "pkl pickle gpickle pt pth",
        "adjacency list": "adjlist adj metis",
        "graph exchange": "gdf tgf dl lgl gr g6 s6 sif yaml yml",
    }.items()
    for extension in extensions.split()
}

_BY_BYTES = {
    b"PK\x03\x04": "ZIP or Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"PAR1\x15": "Parquet",
    b"ARROW1\0": "Arrow",
    b"\xff\xff\xff\xff": "Arrow",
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

_BY_TEXT = {
    "Matrix Market": r"\A\s*%+\s*MatrixMarket",
    "XML (GraphML, GEXF, HTML)": r"\A\s*<(\?xml|!--|!doctype|graphml|gexf|graph[\s>]|html)",
    "JSON": r'\A\s*(\{\s*["}\']|\[\s*[\[{"(\]])',
    "GML": r"^ *graph\s*\[",
    "Pajek": r"^ *\*(vertices|network|arcs|edges)\b",
    "Graphviz": r"^ *(strict +)?(di)?graph\b[^\n{,;\t]*\s?\{",
    "Mermaid": r"\A\s*(```.*\s*)?(graph|flowchart) +(TD|TB|LR|RL|BT)\b",
    "RDF": r"^@prefix |^<[^\s>]+> +<[^\s>]+> .*\.\r?$",
    "DIMACS": r"^p +(sp|edge|col|max|min) +\d+ +\d+",
    "GDF or UCINET": r"\A\s*(nodedef>|dl +n *=)",
    "SQL": r"^(create table|insert into) [^\n,]*\(",
    "Markdown table": r"^\| *:?-{3,}:? *\|",
    "NetworkX's edge list with dictionaries": r"\A(#.*\n)*\S+ \S+ \{('|\})",
}


def unsupported(name: str) -> CodedError:
    message = f"This looks like a file in {name} format, which cannot be read. Save its edges as CSV or NPZ."
    return CodedError("UNSUPPORTED_FORMAT", message)


def refuse_other_extension(extension: str) -> None:
    if extension in _BY_EXTENSION:
        raise unsupported(_BY_EXTENSION[extension])


def refuse_other_bytes(opening: bytes) -> None:
    if opening[257:262] == b"ustar" and b"\0" in opening:
        raise unsupported("tar")
    for signature, name in _BY_BYTES.items():
        if opening.startswith(signature):
            raise unsupported(name)


def refuse_other_text(opening: str) -> None:
    for name, pattern in _BY_TEXT.items():
        if re.search(pattern, opening[:4096], re.IGNORECASE | re.MULTILINE):
            raise unsupported(name)
