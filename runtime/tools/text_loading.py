"""From prose to a graph version, by way of a model."""

import asyncio
import math
from collections import Counter
from typing import Self

from pydantic import Field, model_validator

from graph_kernels.errors import CodedError
from runtime.sessions.manifest import Manifest
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Cost, Estimate, tool
from runtime.tools.fields import Filename
from runtime.tools.loading import Appendable, base_graph, load_estimate
from runtime.tools.paging import Row, fitting
from runtime.tools.versions import ActiveGraph, active_graph

MAX_CHARACTERS = 2_000_000
_LIST_BYTES = 1500
_CAVEAT = "A model extracted edges from text. Their quotations are in the text, but it may have misread them."


class TextArguments(Appendable):
    text: str | None = None
    filename: Filename | None = None
    extraction_goal: str | None = Field(None, max_length=2000)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.text is None) == (self.filename is None):
            raise ValueError("give either text or filename")
        return self


class Extracted(ActiveGraph):
    model: str
    model_tokens: int
    chunks: int
    triples: int = Field(description="The edges added.")
    rejected: dict[str, int] = Field(description="Triples that failed a check, by reason.")
    merged: list[Row] = Field(description="The first names that were taken for another.")
    unread: list[Row] = Field(description="The first stretches of text for which no reply was usable.")


def _estimate(arguments: TextArguments, manifest: Manifest) -> Estimate:
    # A wait for a model must not hold a worker of the small lane.
    return load_estimate(MAX_CHARACTERS, arguments, manifest)._replace(work=math.inf)


@tool(
    Cost.TASK,
    reads=("file:{filename}",),
    writes=(GRAPH,),
    estimate=_estimate,
    background=True,
    starts_session=True,
    needs_model=lambda arguments: True,
)
def load_graph_from_text(context: Context, arguments: TextArguments) -> Extracted:
    """Has the model extract a graph from `text` or an uploaded document. Each edge has its quotation."""
    from graph_kernels.extraction.fact_graph import parts_of_findings
    from graph_kernels.formats.limits import check_limit
    from graph_kernels.graph.assembly import assemble, check_appendable
    from graph_kernels.search.readers import read_document, typed_document
    from runtime.consulting.consultant import Consultant
    from runtime.consulting.reading import read_text

    filename, onto = arguments.filename, base_graph(context, arguments)
    check_appendable(onto)
    document = (
        read_document(context.file(filename), filename)
        if filename
        else typed_document(arguments.text or "", "")
    )
    check_limit(len(document.text), MAX_CHARACTERS, "characters for a model to read")
    consultant = Consultant(context, "load_graph_from_text")
    context.report(0.05, "Asking the model")
    read = asyncio.run(read_text(consultant, document.text, arguments.extraction_goal, context.report))

    rejected = sum((found.rejected for found in read.findings), Counter[str]())
    if not any(found.facts for found in read.findings):
        reasons = "".join(f" Rejected, {reason}: {count:,}." for reason, count in rejected.items())
        message = f"The model found no fact that the text bears out, so nothing was loaded.{reasons}"
        raise CodedError("NOTHING_EXTRACTED", message)
    parts, merged = parts_of_findings(read.findings, document, filename, onto.names if onto else None)
    gap = (
        f"The model gave no usable reply for {len(read.unread):,} stretches of text, whose facts are missing."
    )
    parts.notes = (_CAVEAT, gap) if read.unread else (_CAVEAT,)
    graph, _ = assemble(parts, onto=onto)
    version = context.stage_version(graph, "load_graph_from_text")
    loaded = active_graph(context, graph, version, *document.notes)
    loaded["evidence"] = loaded["evidence"].model_copy(update={"exactness": "approximate"})
    unread = [{**span._asdict(), "problem": str(read.unread[span])} for span in sorted(read.unread)]
    return Extracted(
        **loaded,
        model=consultant.model_name,
        model_tokens=consultant.tokens,
        chunks=read.chunks,
        triples=len(parts.sources),
        rejected=rejected,
        merged=fitting([{"name": name, "into": into} for name, into in merged.items()], _LIST_BYTES),
        unread=fitting(unread, _LIST_BYTES),
    )
