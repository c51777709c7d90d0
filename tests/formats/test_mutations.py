"""Every reader, on good files that have been damaged at random: it gives a result or a coded error."""

import gzip
import io
import random
import re
import zipfile
from contextlib import suppress

import networkx as nx
import openpyxl
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.formats.export import export
from graph_kernels.formats.graph_sets import read_graph_set
from graph_kernels.formats.load import read_graph
from graph_kernels.formats.options import ReadOptions
from graph_kernels.search.readers import read_document
from tests.construction.test_databases import MYSQL, POSTGRES, SQLITE
from tests.formats.test_npz import FULL
from tests.support.documents import docx_of, paragraph, pdf_of
from tests.support.learning_data import rings_and_stars, zip_of
from tests.support.scale import SCALE
from tests.support.tables import construct
from tests.support.tools import Bench

TOKEN = re.compile(rb"[\w.+-]+|\s+|.", re.DOTALL)
ODD_TOKENS = (
    *(b"-1 0 1e999 nan 4294967296 99999999999999999999 1.5 null true [] {} [[1]] 2024-02-30".split()),
    *(b'" \' "" < > & &#0; &#xD800; \\ \\ud800 ( ) [ ] , ; * % # \0 \xff \xc3\xa9 \xc2\xb2'.split(b" ")),
    *(b"", b"\n", b"\r", b"\t"),
)
TABLE = "source,target,weight,type,day,paid\na,b,1.5,owes,2024-01-02,true\nb,é,2,knows,2024-02-03,false\n"


def mutated(content, generator):
    """An archive stays whole, with one of its members damaged."""
    if content.startswith(b"PK") and generator.random() < 0.9:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        victim = generator.choice(sorted(members))
        return zip_of(members | {victim: mutated(members[victim], generator)})
    tokens = TOKEN.findall(content) or [b""]
    for _ in range(generator.choice([1, 1, 2, 3])):
        at, other = (generator.randrange(len(tokens) + 1) for _ in range(2))
        choices = [[generator.choice(ODD_TOKENS)]] * 3 + [
            tokens[other : other + 1],
            tokens[other : other + 9],
        ]
        tokens[at : at + generator.choice([0, 1, 1, 1, 6])] = generator.choice(choices)
    return b"".join(tokens)[: generator.randrange(len(content) * 20 + 1)]


def exported(name):
    def write(load, path):
        graph, _ = load(FULL) if name in ("npz", "json") else load(TABLE)
        export(graph, name)[0][0].write(path)
        return path.read_bytes()

    return write


def by_networkx(generate):
    graph = nx.MultiDiGraph([("a", "b", {"weight": 1.5, "kind": "x"}), ("b", "c", {"weight": 2})])
    graph.nodes["a"]["size"] = "3"
    return "\n".join(generate(graph)).encode()


def workbook(load, path):
    book = openpyxl.Workbook()
    for line in TABLE.splitlines():
        book.active.append(line.split(","))
    book.save(path)
    return path.read_bytes()


def tensors(load, path):
    torch = pytest.importorskip("torch")
    torch.save({"edge_index": torch.tensor([[0, 1], [1, 2]]), "x": torch.ones(3, 2)}, path)
    return path.read_bytes()


def as_graph(path, name):
    read_graph(path, name, ReadOptions())


def as_tables(path, name):
    construct(Bench(path.parent), {name: path.read_bytes()})


def as_graph_set(path, name):
    read_graph_set(path)


NODE_LINK = b"""{"directed": true, "multigraph": false, "nodes": [{"id": "a", "size": 1}, {"id": 2}],
"links": [{"source": "a", "target": 2, "weight": 1.5, "tags": ["x"]}]}"""
FILES = {
    **{
        f"export.{name}": (as_graph, exported(name))
        for name in ("csv", "parquet", "arrow", "json", "npz", "graphml", "gexf")
    },
    "g.gml": (as_graph, by_networkx(nx.generate_gml)),
    "g.net": (as_graph, by_networkx(nx.generate_pajek)),
    "g.edgelist": (as_graph, by_networkx(nx.generate_edgelist)),
    "g.mtx": (as_graph, b"%%MatrixMarket matrix coordinate real symmetric\n% x\n3 3 2\n2 1 1.5\n3 2 2\n"),
    "node-link.json": (as_graph, NODE_LINK),
    "g.jsonl": (
        as_graph,
        b'{"source": "a", "target": "b", "w": 1}\n{"source": "b", "target": 3, "w": 2.5}\n',
    ),
    "g.csv.gz": (as_graph, gzip.compress(TABLE.encode(), mtime=0)),
    "g.xlsx": (as_graph, workbook),
    "g.pt": (as_graph, tensors),
    "set.zip": (as_graph_set, lambda *_: rings_and_stars(3)),
    "sqlite.sql": (as_tables, SQLITE.encode()),
    "postgres.sql": (as_tables, POSTGRES.encode()),
    "mysql.sql": (as_tables, MYSQL.encode()),
    "table.csv": (as_tables, TABLE.encode()),
    "d.pdf": (read_document, pdf_of(["Graphs are every-", "where."], ["The end."])),
    "d.docx": (read_document, docx_of(paragraph("One") + paragraph("Two"), footnotes=paragraph("Note"))),
    "d.html": (read_document, b'<!DOCTYPE html><meta charset="latin1"><p>a &amp; <b>b</b><table><tr><td>1'),
}


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_a_result_or_a_coded_error(load, tmp_path, name):
    (read, content), path, generator = FILES[name], tmp_path / "file", random.Random(name)
    content = content(load, path) if callable(content) else content
    path.write_bytes(content)
    read(path, name)
    for _ in range(10 * SCALE**2):
        # The last file may still be mapped.
        path.unlink()
        path.write_bytes(mutated(content, generator))
        with suppress(CodedError):
            read(path, name)
