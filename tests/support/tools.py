"""Calls tools as a worker would, with neither Ray nor a database."""

import tempfile
from pathlib import Path

from runtime.ids import new_token
from runtime.replies import Reply, parse
from runtime.sessions.graphs import OpenGraphs
from runtime.sessions.manifest import Manifest
from runtime.store.blobs import Blobs
from runtime.tools.catalog import CATALOG
from runtime.tools.context import Context
from runtime.tools.stored import open_result


class Bench:
    """One session in a folder. A refusal is raised as a CodedError."""

    def __init__(self, folder, graph=None):
        root = Path(tempfile.mkdtemp(dir=folder))
        self.graphs = OpenGraphs(Blobs(root, root / "cache"), may_build=True)
        self.manifest = Manifest()
        self.artifacts = {}
        if graph is not None:
            self._change(lambda context: context.stage_version(graph, "test"))

    def call(self, name, /, **arguments):
        tool = CATALOG[name]
        return Reply.of(
            self._change(lambda context: tool.function(context, parse(tool.arguments, arguments)))
        ).json()

    def table(self, reply):
        table, _ = open_result(self.graphs.blobs, "session", reply["result_id"])
        return table.take(table.first_rows(len(table))).to_pylist()

    def artifact_path(self, artifact_id):
        return self.graphs.blobs.path("session", self.artifacts[artifact_id].blob)

    def _change(self, work):
        context = Context(self.graphs, "session", self.manifest, new_token())
        result = work(context)
        self.manifest = self.manifest.after(context.changes, 50, set())
        self.artifacts |= {artifact.artifact_id: artifact for artifact in context.changes.artifacts}
        return result
