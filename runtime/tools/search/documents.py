"""Documents that are kept beside the graph, and the passages of them that bear on a question."""

import hashlib

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from graph_kernels.errors import listed
from graph_kernels.search.passages import best_passages
from runtime.ids import digest
from runtime.replies import not_found
from runtime.sessions.indexes import DOCUMENTS
from runtime.sessions.manifest import Manifest
from runtime.tools.context import Context
from runtime.tools.datasets import ListingArguments
from runtime.tools.declaration import Arguments, Cost, Estimate, Result, tool
from runtime.tools.files import FileArguments
from runtime.tools.paging import Row, page_of
from runtime.tools.search.arguments import Query, TopK, within_a_reply
from runtime.tools.search.library import DOCUMENT, Library
from runtime.tools.search.models import INLINE_CHARACTERS, RERANKED, meaning_of, reranked, vector_to_rank_by
from runtime.tools.search.vectors import build_later

# Embedding a byte of text costs about as much as reading this many edges.
_WORK_A_BYTE = 20


class DocumentArguments(FileArguments):
    content: str | None = Field(None, description="Left out: the uploaded file of this name.")
    encoding: str | None = None


class Uploaded(Result):
    doc_id: str
    filename: str
    format: str
    num_characters: int
    num_chunks: int
    replaced: bool
    semantic_enabled: bool
    notes: list[str]


def _estimate(arguments: DocumentArguments, manifest: Manifest) -> Estimate:
    size = manifest.file(arguments.filename).size if arguments.content is None else len(arguments.content)
    return Estimate(size * _WORK_A_BYTE, size * 8)


@tool(Cost.TASK, reads=("file:{filename}",), writes=(DOCUMENTS,), estimate=_estimate, starts_session=True)
def upload_document(context: Context, arguments: DocumentArguments) -> Uploaded:
    """Indexes a text, Markdown, HTML, PDF or DOCX document for retrieve_context, replacing one so named."""
    from graph_kernels.search.readers import read_document, typed_document

    filename = arguments.filename
    if arguments.content is None:
        document = read_document(context.file(filename), filename, arguments.encoding)
    else:
        document = typed_document(arguments.content, filename)
    notes = list(document.notes)
    meaning = meaning_of(context.settings, notes)
    doc_id = f"doc_{digest(filename, hashlib.sha256(document.text.encode()).hexdigest())[:16]}"
    row = {"doc_id": doc_id, "filename": filename, **document._asdict()}
    num_chunks, replaced = Library(context, meaning).add(pa.Table.from_pylist([row], DOCUMENT))
    return Uploaded(
        doc_id=doc_id,
        filename=filename,
        format=document.format,
        num_characters=len(document.text),
        num_chunks=num_chunks,
        replaced=replaced,
        semantic_enabled=meaning is not None,
        notes=notes,
    )


class RetrieveArguments(Arguments):
    query: Query = Field(pattern=r"\S")
    top_k: TopK = 5
    rerank: bool = False


class Retrieved(Result):
    rows: list[Row] = Field(
        description="`offset` is the chunk's ordinal in its document; `start` and `end` count characters."
    )
    semantic_enabled: bool = Field(description="Whether meaning was used, as well as words.")
    reranked: bool = False
    notes: list[str]


@tool(Cost.TASK, reads=(DOCUMENTS,))
def retrieve_context(context: Context, arguments: RetrieveArguments) -> Retrieved:
    """The passages of the uploaded documents that best match a question, by words and meaning, with their
    places. Text alone does not establish an edge."""
    query, notes, vector = arguments.query, list[str](), None
    if not Library(context).batches:
        return Retrieved(
            rows=[], semantic_enabled=False, notes=["There are no documents. Call upload_document."]
        )
    meaning = meaning_of(context.settings, notes, query)
    library = Library(context, meaning)
    if sum(batch.documents.size for batch in library.stale()) > INLINE_CHARACTERS:
        build_later(context, notes, DOCUMENTS)
    elif meaning:
        for batch in library.stale():
            library.rebuild(batch)
        vector = vector_to_rank_by(meaning, query, notes)
    count = max(arguments.top_k, RERANKED * arguments.rerank)
    rows = [_cited(row) for row in best_passages(list(library.indexed()), query, vector, count)]
    if arguments.rerank:
        rows = reranked(context.settings, query, rows, [row["text"] for row in rows])
    rows = within_a_reply(rows[: arguments.top_k], arguments, 7500, notes)
    return Retrieved(rows=rows, semantic_enabled=vector is not None, reranked=arguments.rerank, notes=notes)


def _cited(chunk: Row) -> Row:
    cited = {"doc_id": None, "filename": None, "chunk_id": f"{chunk['doc_id']}:{chunk['offset']}"} | chunk
    return {name: value for name, value in cited.items() if value is not None}


class Documents(Result):
    rows: list[Row]
    total: int
    truncated: bool


@tool(Cost.TASK, reads=(DOCUMENTS,))
def list_documents(context: Context, arguments: ListingArguments) -> Documents:
    """The indexed documents, oldest first."""
    every = _all_documents(Library(context))
    shown = every.slice(arguments.offset, arguments.page_size)
    lengths = pc.utf8_length(shown["text"])
    rows = shown.select(["doc_id", "filename", "format"]).append_column("num_characters", lengths).to_pylist()
    return Documents(**page_of(rows, len(every), arguments.offset, arguments))


class Deleted(Result):
    filename: str


@tool(Cost.TASK, writes=(DOCUMENTS,), needs_approval=True)
def delete_document(context: Context, arguments: FileArguments) -> Deleted:
    """Removes a document from the index."""
    library = Library(context)
    if not library.remove(arguments.filename):
        names = listed(_all_documents(library)["filename"][:21].to_pylist())
        raise not_found("document", arguments.filename, f"The documents are: {names}.")
    return Deleted(filename=arguments.filename)


def _all_documents(library: Library) -> pa.Table:
    return pa.concat_tables([DOCUMENT.empty_table(), *map(library.documents, library.batches)])
