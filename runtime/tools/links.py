"""Links by which large files and reports pass through a chat."""

import secrets
import time
from typing import Literal, Self

from pydantic import Field, model_validator

from runtime.jobs.desk import JobDesk
from runtime.store import links
from runtime.tools.declaration import Arguments, Cost, Result, tool
from runtime.tools.fields import Filename, Real

_WEEK = 7 * 24 * 3600


class LinkArguments(Arguments):
    filename: Filename | None = None
    artifact_id: str | None = None
    expires_in: Real = Field(3600, gt=0, le=_WEEK, description="Seconds.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.filename is None) == (self.artifact_id is None):
            raise ValueError("give either filename, to upload, or artifact_id, to download")
        return self


class LinkId(Arguments):
    link_id: str


class ClosedLink(Result):
    link_id: str


class NewLink(ClosedLink):
    url: str = Field(description="Whoever has it can use it. A browser can open either kind.")
    method: Literal["PUT", "GET"]
    expires_at: float


@tool(Cost.CONTROL, starts_session=True)
async def create_link(desk: JobDesk, arguments: LinkArguments) -> NewLink:
    """An expiring URL that needs no key: to upload `filename` once, by PUT or in a browser, or to download
    `artifact_id`. Give it to the user for a file too large for the chat."""
    secret, expires_at = secrets.token_urlsafe(32), time.time() + arguments.expires_in
    target = (arguments.filename, arguments.artifact_id)
    link_id = await desk.database.write(links.create, desk.session, secret, *target, expires_at)
    url = f"{desk.settings.base_url}{links.PATH_PREFIX}{secret}"
    return NewLink(
        link_id=link_id, url=url, method="PUT" if arguments.filename else "GET", expires_at=expires_at
    )


@tool(Cost.CONTROL)
async def revoke_link(desk: JobDesk, arguments: LinkId) -> ClosedLink:
    """Ends a link before it expires."""
    await desk.database.write(links.close, desk.session, arguments.link_id, "revoke_link")
    return ClosedLink(link_id=arguments.link_id)
