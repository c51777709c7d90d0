"""Look-ups that need no owner.

Versions never change and a look-up writes nothing. So while a session has no unfinished job, what the store
holds at one moment is all that its owner would know.
"""

from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from graph_kernels.errors import CodedError, NeedsWorker
from runtime.config import Settings
from runtime.jobs.records import Call
from runtime.jobs.request import Request
from runtime.replies import Reply
from runtime.sessions.graphs import OpenGraphs
from runtime.sessions.manifest import Manifest
from runtime.store import jobs, manifests
from runtime.store.blobs import Blobs
from runtime.store.database import Database
from runtime.tenancy.scope import SessionKey
from runtime.tools.catalog import CATALOG
from runtime.tools.context import Context


def look_up(request: Request, context: Context) -> Reply | None:
    """None if it is too much for an actor."""
    with suppress(NeedsWorker):
        return Reply.of(request.tool.function(context, request.arguments))
    return None


def glance(
    settings: Settings, database: Database, blobs: Blobs, asked: Sequence[tuple[SessionKey, Call]]
) -> list[Reply | None]:
    """None for each call that must go to its session's owner, as must every one that fails."""
    with database.transaction(writes=False) as connection:
        settled = [_settled(connection, session) for session, _ in asked]

    def answer(session: SessionKey, call: Call, manifest: Manifest) -> Reply | None:
        # The version may have been discarded since.
        with suppress(CodedError, OSError):
            graphs = OpenGraphs(blobs.at_hand(), may_build=False)
            context = Context(graphs, session.id, manifest, settings=settings)
            return look_up(Request.of(call, CATALOG), context)
        return None

    return [
        answer(*each, manifest) if manifest else None for each, manifest in zip(asked, settled, strict=True)
    ]


def _settled(connection: sa.Connection, session: SessionKey) -> Manifest | None:
    with suppress(CodedError):
        manifest = manifests.load(connection, session)
        return None if jobs.unfinished(connection, session) else manifest
    return None
