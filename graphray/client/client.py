"""The connection to a server: sessions, tools and keys."""

import os
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, Self

import httpx2

from graphray.client.jobs import WAIT_SECONDS
from graphray.client.progress import OnProgress, Progress
from graphray.client.session import AsyncSession
from graphray.client.transport import AsyncTransport
from graphray.client.wire import Fields, Wire, route
from graphray.target import Home, Target


class AsyncClient:
    _open_transport = staticmethod(AsyncTransport.opened)

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        data_dir: str | os.PathLike[str] | None = None,
        start_server: bool = False,
        progress: bool | OnProgress | None = None,
        retry_seconds: float = 60,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Connects on first use.

        url, api_key: Left out: GRAPHRAY_URL and GRAPHRAY_API_KEY, or else this machine's server, found
        through `data_dir`.

        start_server: Starts that server if it is not running. It stops when its last client has gone.

        progress: Whether to show bars, or a function of (work, share done, message). Left out: in a terminal
        or a notebook.

        retry_seconds: For how long a request is repeated while the server is away or busy.
        """
        target = Target(Home.configured(data_dir), url, api_key)
        transport = self._open_transport(
            headers=headers,
            # The server answers every wait, and speaks on every stream, well within this.
            timeout=httpx2.Timeout(3 * WAIT_SECONDS, connect=10, pool=None),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
            # No proxy should see the local key.
            trust_env=not (target.is_local or target.is_loopback),
        )
        self._wire = Wire(target, transport, Progress(progress), retry_seconds, start_server)

    def __repr__(self) -> str:
        return f"<Client {self._wire.target.url()}>"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Sessions and their jobs stay on the server."""
        await self._wire.close()

    async def create_session(
        self,
        title: str | None = None,
        *,
        agent_name: str = "analyst",
        metadata: Mapping[str, Any] | None = None,
    ) -> AsyncSession:
        details = {"title": title, "agent_name": agent_name, "metadata": metadata or {}}
        return self.session((await self.request("POST", "/sessions", details))["session_id"])

    def session(self, session_id: str) -> AsyncSession:
        """One that exists."""
        return AsyncSession(self._wire, session_id)

    async def sessions(self) -> list[Fields]:
        return await self._wire.listing("/sessions", "sessions")

    async def tools(self) -> list[Fields]:
        """The server's tools, with their schemas."""
        return list((await self.request("GET", "/tools"))["tools"])

    async def tool(self, name: str) -> Fields:
        """One tool, with every argument described."""
        return dict((await self._wire.json("GET", "/tools", params={"name": name}))["tools"][0])

    async def create_key(
        self,
        tenant: str | None = None,
        user: str | None = None,
        *,
        role: Literal["member", "tenant_admin", "metrics"] = "member",
        gateway: bool = False,
        expires_at: datetime | str | None = None,
    ) -> Fields:
        """The `key` is shown only here."""
        wanted = {"tenant": tenant, "user": user, "role": role, "gateway": gateway, "expires_at": expires_at}
        return await self.request("POST", "/keys", wanted)

    async def keys(self) -> list[Fields]:
        return await self._wire.listing("/keys", "keys")

    async def revoke_key(self, key_id: str) -> None:
        await self.request("DELETE", route("keys", key_id))

    async def sign_in_link(self) -> str:
        """An address that opens the console once, within 15 minutes. Only the admin key can make one."""
        path: str = (await self.request("POST", "/sign-in-links"))["path"]
        return self._wire.target.url() + path

    async def request(self, method: str, path: str, body: object = None) -> Fields:
        """Any other route, such as `/tenants/acme`, with the same retries."""
        return await self._wire.json(method.upper(), "/" + path.lstrip("/"), body)
