"""Which model a session's tools consult."""

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.registry.definitions import DEFAULT, Agent, Profile
from runtime.registry.resolution import SET_A_MODEL, ResolvedModel, View, read, resolve_model
from runtime.store import sessions
from runtime.tenancy.scope import SessionKey


def model_of(connection: sa.Connection, settings: Settings, session: SessionKey) -> ResolvedModel:
    """That of the session's agent, so that the user's text goes nowhere that their chat does not."""
    view = View(connection, settings, session.scope)
    name = read(Agent, view.get("agents", sessions.get(connection, session).agent_name)).profile
    if name == DEFAULT and not view.find("profiles", DEFAULT):
        raise CodedError("MODEL_NOT_CONFIGURED", SET_A_MODEL)
    return resolve_model(view, read(Profile, view.get("profiles", name)))
