"""What runs in each Ray Serve replica."""

import sys

from starlette.types import ASGIApp, Receive, Scope, Send

from actors.agent_runners import RunnerSignals
from actors.glances import Glances
from actors.installation import SWITCH_SECONDS, Installation
from actors.ray_private import prepare_replica
from actors.router import Router
from runtime.agents.turns import Turns
from runtime.calls import ToolCaller
from runtime.data_folder import admin_key
from runtime.store.database import Database, database_url
from runtime.telemetry import start_telemetry
from runtime.tenancy.authentication import Authenticator
from runtime.tools.catalog import catalog_for
from serve_app.app import create_app
from serve_app.backend import Backend
from serve_app.departures import outlasting_clients
from serve_app.metrics import Metrics


async def replica_app(installation: Installation) -> ASGIApp:
    installation = installation.on_this_machine()
    settings = installation.settings
    if not settings.address:
        prepare_replica()
    start_telemetry(settings)
    sys.setswitchinterval(SWITCH_SECONDS)
    database, router = Database(database_url(settings)), Router(Glances(installation))
    tools = ToolCaller(settings, database, router, catalog_for(settings.graph_storage_backend))
    turns = Turns(settings, database, tools, RunnerSignals(settings.agent_runners))
    authenticator = Authenticator(settings, database, admin_key(settings))
    app = create_app(
        Backend(
            settings,
            database,
            installation.blobs,
            router,
            tools,
            turns,
            authenticator,
            Metrics(),
            router.figures,
        )
    )

    # A port that answers is one that can do the work.
    await router.wait_until_warm()

    # Shown a FastAPI application, Serve would match each request's route a second time for its own metrics.
    async def opaque(scope: Scope, receive: Receive, send: Send) -> None:
        await app(scope, receive, send)

    return outlasting_clients(app) if settings.address else opaque
