import gzip
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_kernels.errors import CodedError
from graph_kernels.search.chunks import chunk_spans, estimated_token_starts
from graph_kernels.search.readers import read_document
from tests.support.documents import docx_of, paragraph, pdf_of

PROSE = "Zoë founded the café in Orléans, à côté de la gare.\r\nIt closed in 1999.\r\n"


@pytest.fixture
def read(tmp_path):
    def read(filename, content, **options):
        (tmp_path / "file").write_bytes(content)
        return read_document(tmp_path / "file", filename, **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_stays_as_it_was_written(read, encoding):
    assert read("notes.md", PROSE.encode(encoding))[:2] == (PROSE, "markdown")
    assert read("notes.txt.gz", gzip.compress(PROSE.encode(encoding)))[:2] == (PROSE, "text")


def test_html_gives_what_a_reader_sees(read):
    page = """<!DOCTYPE html><html><head><meta charset="gb2312"><title>Title</title><style>p {}</style></head>
    <body><script>var x = "<p>";</script><h1>北京</h1><p>One <b>bo</b>ld\n  &amp; <i>true</i><br>line<p>Two
    <!-- no --><span hidden>no</span><div style="display: none">no</div><ul><li>a<li>b</ul>
    <table><tr><th>k<th>v<tr><td>1<td>2</table><pre>if x:\n    y</pre>"""
    text = "Title\n\n北京\n\nOne bold & true\nline\n\nTwo\n\na\nb\n\nk\tv\n1\t2\n\nif x:\n    y"
    for encoding in ("gbk", "utf-8", "utf-8-sig", "utf-16"):
        assert read("page", page.encode(encoding))[:2] == (text, "html")
    assert read("deep.html", b"<span>" * 5000 + b"x").text == "x"


def test_a_pdf_gives_its_pages_and_mends_broken_words(read):
    document = read("paper", pdf_of(["Graphs are every-", "where you look."], [], ["The end."]))
    assert document.text == "Graphs are everywhere you look.\n\n\n\nThe end."
    assert document.text[document.page_starts[2] :] == "The end."
    assert "1 of 3 pages" in document.notes[0]


def test_a_docx_reads_as_with_its_changes_accepted(read):
    body = (
        '<w:p><w:pPr><w:tabs><w:tab w:pos="1"/></w:tabs></w:pPr><w:r><w:t>Sp</w:t></w:r><w:r><w:t>lit</w:t>'
        "<w:tab/></w:r><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:t>new</w:t></w:r>"
        "</w:ins><w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom></w:p>"
        f"<w:tbl><w:tr><w:tc>{paragraph('a')}</w:tc><w:tc>{paragraph('b &amp; c')}</w:tc></w:tr></w:tbl>"
    )
    document = read("memo.docx", docx_of(body, footnotes=paragraph("Note.")))
    assert document[:2] == ("Split\tnew\n\na\tb & c\n\nNote.", "docx")


@pytest.mark.parametrize(
    ("filename", "content", "cause"),
    [
        ("a.txt", b"", "no text"),
        ("a.html", b"<script>x</script>", "no text"),
        ("a.pdf", pdf_of([]), "OCR"),
        ("a.pdf", pdf_of(["Cut"])[:60], "damaged"),
        ("a.docx", docx_of(paragraph("Cut"))[:60], "damaged"),
        ("a.doc", b"\xd0\xcf\x11\xe0....", "Office"),
        ("a.png", b"\x89PNG....", "image"),
        ("a.txt", "图数据库用节点和边来保存数据。".encode("gbk") * 5, "`encoding`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(read, filename, content, cause):
    with pytest.raises(CodedError, match=cause):
        read(filename, content)


PIECES = ["word ", "End. ", "\n\n", "\r\n", "图", "。", "x" * 50, " " * 90, "😀", "12", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=120).map("".join), st.integers(2, 40))
def test_chunks_are_bounded_and_cover_the_text(text, max_tokens):
    spans = list(chunk_spans(text, max_tokens))
    covered = {place for start, end in spans for place in range(start, end)}
    assert all(place in covered for place, character in enumerate(text) if not character.isspace())
    assert [span.start for span in spans] == sorted({span.start for span in spans})
    for start, end in spans:
        chunk = text[start:end]
        assert chunk == chunk.strip() != ""
        assert len(estimated_token_starts(chunk)) <= max_tokens
        assert len(chunk.encode()) <= 8 * max_tokens


@pytest.mark.parametrize("sentence", ["Fact number {} is here. ", "第{}个事实就在这里。"])
def test_chunks_hold_whole_sentences_and_overlap(sentence):
    text = "".join(sentence.format(number) for number in range(200))
    spans = list(chunk_spans(text, 100))
    assert all(text[start] == sentence[0] and text[end - 1] == sentence.strip()[-1] for start, end in spans)
    assert all(later.start < earlier.end for earlier, later in pairwise(spans))
