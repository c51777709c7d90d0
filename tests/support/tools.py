"""Calls tools as a worker would, without Ray or a session's owner."""

import copy
import tempfile
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from runtime.ids import new_token
from runtime.replies import Reply, parse
from runtime.sessions.graphs import OpenGraphs
from runtime.sessions.manifest import Manifest
from runtime.store import assets
from runtime.store.blobs import Blobs
from runtime.store.schema import metadata
from runtime.tenancy.scope import Scope
from runtime.tools.catalog import CATALOG
from runtime.tools.context import Context
from runtime.tools.stored import open_result


class AssetDatabase:
    """Made on first use, since most benches hold no data set or model."""

    def __init__(self, path):
        self.path = path

    @contextmanager
    def transaction(self, *, writes):
        is_new = not self.path.exists()
        with sa.create_engine(f"sqlite:///{self.path}", poolclass=sa.NullPool).begin() as connection:
            if is_new:
                metadata.create_all(connection, [assets.assets, assets.revisions])
            yield connection


class Bench:
    """One session in a folder. A refusal is raised as a CodedError."""

    def __init__(self, folder, graph=None):
        root = Path(tempfile.mkdtemp(dir=folder))
        self.graphs = OpenGraphs(Blobs(root, root / "cache"), may_build=True)
        self.manifest = Manifest()
        self.artifacts = {}
        self.settings = None
        self.store = (AssetDatabase(root / "assets.db"), Scope("tenant", "user"))
        if graph is not None:
            self._change(lambda context: context.stage_version(graph, "test"))

    def call(self, name, /, **arguments):
        tool = CATALOG[name]
        return Reply.of(
            self._change(lambda context: tool.function(context, parse(tool.arguments, arguments)))
        ).json()

    def upload(self, filename, content):
        content = content.encode() if isinstance(content, str) else content
        self._change(lambda context: context.stage_file(filename, content))
        return filename

    def another_session(self, user="user", tenant="tenant"):
        other = copy.copy(self)
        other.manifest, other.store = Manifest(), (self.store[0], Scope(tenant, user))
        return other

    def table(self, reply):
        table, _ = open_result(self.graphs.blobs, "session", reply["result_id"])
        return table.take(table.first_rows(len(table))).to_pylist()

    def artifact_path(self, artifact_id):
        return self.graphs.blobs.path("session", self.artifacts[artifact_id].blob)

    def _change(self, work):
        context = Context(
            self.graphs, "session", self.manifest, new_token(), store=self.store, settings=self.settings
        )
        result = work(context)
        if change := context.changes.asset:
            with self.store[0].transaction(writes=True) as connection:
                assets.apply(connection, self.store[1], change)
            self.graphs.blobs.remove_folders(change.freed_folders)
        self.manifest = self.manifest.after(context.changes, 50, set())
        self.artifacts |= {artifact.artifact_id: artifact for artifact in context.changes.artifacts}
        return result
