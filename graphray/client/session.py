"""A session: its graph, its files and its agent."""

import os
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Mapping
from contextlib import AsyncExitStack, aclosing, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

from graphray.client import sources, transfers
from graphray.client.errors import GraphrayError, is_interruption
from graphray.client.jobs import AsyncJob, Call, CallOptions
from graphray.client.progress import is_notebook
from graphray.client.results import AsyncResult
from graphray.client.tools import Tools
from graphray.client.transport import Value
from graphray.client.turns import AsyncTurn, Decide, Event, PendingCall, decision_on, follow, pending_calls
from graphray.client.wire import Fields, Wire, new_token, route, to_json

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    import pyarrow as pa
    from torch_geometric.data import Data

# Stored results, by the name of the property that each becomes.
Results = Mapping[str, Mapping[str, Any]]
Decisions = Iterable[Mapping[str, Any]]

_PICTURES = ("image/png", "image/svg+xml")


class AsyncSession(Tools[Coroutine[Any, Any, AsyncResult]]):
    """Each tool is a method. A session stays on the server until it is deleted."""

    def __init__(self, wire: Wire, session_id: str, options: CallOptions = CallOptions()) -> None:  # noqa: B008
        self.id = session_id
        self.wire = wire
        self.path = route("sessions", session_id)
        self._options = options

    def __repr__(self) -> str:
        return f"<Session {self.id}>"

    async def call(self, tool: str, /, **arguments: Any) -> AsyncResult:
        """Any tool, waited for to its end. Interrupting this cancels it. A `Path` is uploaded first."""
        result = await (await self._prepared(tool, arguments)).answer()
        if result.get("media_type") in _PICTURES and is_notebook():
            # Fetched now, since a notebook cannot await while it renders.
            result.picture = await transfers.fetch(
                self.wire, self.path + route("artifacts", result.artifact_id)
            )
        return result

    async def start(self, tool: str, /, **arguments: Any) -> AsyncJob:
        """Any tool, without waiting for it."""
        return await (await self._prepared(tool, arguments)).start()

    def job(self, job_id: str) -> AsyncJob:
        return AsyncJob(self, job_id)

    def using(self, *, use_cache: bool = True, deadline_seconds: float | None = None) -> Self:
        """The same session, for calls that compute afresh or must end in time."""
        return type(self)(self.wire, self.id, CallOptions(use_cache, deadline_seconds))

    async def _prepared(self, tool: str, arguments: Fields) -> Call:
        paths = sources.paths_in(arguments)
        for name, path in paths.items():
            await self.upload(path, name)
        names = {
            name: sources.with_names(value) for name, value in arguments.items() if sources.names_files(name)
        }
        return Call(self, tool, arguments | names, self._options)

    async def info(self) -> Fields:
        return await self.wire.json("GET", self.path)

    async def update(self, /, **details: Any) -> Fields:
        """Sets `title` or `metadata`."""
        return await self.wire.json("PATCH", self.path, details)

    async def delete(self) -> None:
        """Stops its work, and removes its files, graphs and results."""
        await self.wire.json("DELETE", self.path)

    async def load(
        self, /, source: Any, *, nodes: Any = None, directed: bool | None = None, **options: Any
    ) -> AsyncResult:
        """Makes a graph, as a new version.

        source: A path, an open file, a DataFrame, an Arrow table, a list of edges, a NetworkX graph, or a
        PyG Data.

        nodes: A table of nodes and their properties, as a path, a DataFrame or an Arrow table.

        options: Those of `load_graph_from_upload`, such as `append` or `weight_column`.
        """
        async with AsyncExitStack() as cleanup:
            source, nodes, options = await self.wire.transport.compute(
                sources.as_files, source, nodes, options
            )
            arguments = {**options, "directed": directed}
            for argument, given in (("filename", source), ("nodes_filename", nodes)):
                if given is not None:
                    name, file = cleanup.enter_context(transfers.opened(given))
                    name = f"nodes-{name}" if name == arguments.get("filename") else name
                    arguments[argument] = (await self.upload(file, name))["filename"]
                    if not isinstance(given, str | os.PathLike):
                        cleanup.push_async_callback(self._discard, "files", name)
            return await self.call("load_graph_from_upload", **arguments)

    async def upload(
        self, source: transfers.PathLike | bytes | IO[Any], filename: str | None = None
    ) -> Fields:
        """Stores a file of any size in the session, under its own name unless another is given."""
        with transfers.opened(source) as upload:
            upload = upload._replace(filename=filename or upload.filename)
            return await transfers.upload(self.wire, self.path + route("files", upload.filename), upload)

    async def files(self) -> list[Fields]:
        return list((await self.wire.json("GET", f"{self.path}/files"))["files"])

    async def artifacts(self) -> list[Fields]:
        return await self.wire.listing(f"{self.path}/artifacts", "artifacts")

    async def download(self, artifact_id: str, path: transfers.PathLike) -> Path:
        return await transfers.save(self.wire, self.path + route("artifacts", artifact_id), path)

    async def _discard(self, kind: str, name: str) -> None:
        """What is left after a failure here goes with the session."""
        with suppress(GraphrayError):
            await self.wire.json("DELETE", self.path + route(kind, name), once=True)

    async def to_arrow(
        self, *, results: Results | None = None, graph_version: int | None = None
    ) -> "sources.Tables[pa.Table]":
        """The graph as (edges, nodes), which `load` takes back. Each of `results` becomes a column."""
        return await self._exported("parquet", results, graph_version, sources.read_tables)

    async def to_pandas(
        self, *, results: Results | None = None, graph_version: int | None = None
    ) -> "sources.Tables[pd.DataFrame]":
        """The graph as (edges, nodes), which `load` takes back. Each of `results` becomes a column."""
        return await self._exported("parquet", results, graph_version, sources.read_frames)

    async def to_networkx(
        self,
        *,
        nodetype: Callable[[str], Any] = str,
        results: Results | None = None,
        graph_version: int | None = None,
    ) -> "nx.Graph":
        """A multigraph only if edges are parallel. Names are text, unless `nodetype` converts them."""
        from graphray.client.networkx_graphs import read

        return await self._exported("json", results, graph_version, lambda content: read(content, nodetype))

    async def to_pyg(self, *, results: Results | None = None, graph_version: int | None = None) -> "Data":
        """With features, labels, masks and splits. An undirected edge is listed both ways, as PyG expects."""
        from graphray.client.pyg_data import read

        return await self._exported("npz", results, graph_version, read)

    async def _exported(
        self, file_format: str, results: Results | None, graph_version: int | None, read: Callable[..., Value]
    ) -> Value:
        export = await self.call(
            "export_graph",
            format=file_format,
            graph_version=graph_version,
            result_ids=[result["result_id"] for result in (results or {}).values()],
            property_names=list(results or ()),
        )
        ids = list(filter(None, (export["artifact_id"], export["nodes_artifact_id"])))
        try:
            contents = [
                await transfers.fetch(self.wire, self.path + route("artifacts", each)) for each in ids
            ]
        finally:
            for artifact_id in ids:
                await self._discard("artifacts", artifact_id)
        return await self.wire.transport.compute(read, *contents)

    async def chat(
        self,
        content: str | Mapping[str, Any],
        *,
        decide: Decide | None = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> AsyncTurn:
        """Sends a message to the agent, and waits for its answer. Interrupting this cancels the turn.

        decide: Is asked about each call that needs approval. Without it, the turn stops at such a call.

        on_event: Sees each event as it comes.
        """
        return await self._turn(self.stream(content), decide, on_event)

    async def resume(
        self,
        decisions: Decisions,
        *,
        decide: Decide | None = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> AsyncTurn:
        """Decides on the calls that wait, and goes on as `chat` does."""
        return await self._turn(self._said("resume", decisions=list(decisions)), decide, on_event)

    def stream(self, content: str | Mapping[str, Any]) -> AsyncGenerator[Event, None]:
        """Sends a message, and yields the turn's events. Leaving the loop cancels nothing."""
        return self._said("messages", content=content)

    def events(self, after_seq: int = 0) -> AsyncGenerator[Event, None]:
        """The session's events so far, and then each new one."""
        return follow(self.wire, f"{self.path}/events", None, after_seq)

    async def pending(self) -> list[PendingCall]:
        """The agent's calls that wait for a decision."""
        found = await self.wire.json("GET", f"{self.path}/tasks?status=input_required")
        return [call for task in found["tasks"] for call in pending_calls(task)]

    async def messages(self) -> list[Fields]:
        return await self.wire.listing(f"{self.path}/messages", "messages")

    async def cancel(self) -> Fields:
        """Ends the agent's open task and its jobs."""
        return await self.wire.json("POST", f"{self.path}/cancel")

    def _said(self, where: str, **fields: Any) -> AsyncGenerator[Event, None]:
        return follow(self.wire, f"{self.path}/{where}", to_json({**fields, "message_id": new_token()}), None)

    async def _turn(
        self,
        stream: AsyncGenerator[Event, None],
        decide: Decide | None,
        on_event: Callable[[Event], object] | None,
    ) -> AsyncTurn:
        events: list[Event] = []
        try:
            while True:
                async with aclosing(stream):
                    async for event in stream:
                        events.append(event)
                        if on_event:
                            on_event(event)
                if events[-1].type == "error":
                    raise GraphrayError.of(events[-1].data)
                if not (decide and (pending := pending_calls(events[-1].data))):
                    return AsyncTurn(events, self)
                stream = self._said("resume", decisions=[decision_on(call, decide) for call in pending])
        except BaseException as error:
            if is_interruption(error):
                with suppress(GraphrayError):
                    await self.wire.json("POST", f"{self.path}/cancel", once=True)
            raise
