"""Opens the model that an agent was resolved to. Slow to import, so only its users do."""

import os
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakSet

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.outbound import LIMITS, UNCOMPRESSED, Outbound, at_most, tls_context
from runtime.registry.definitions import Profile
from runtime.registry.resolution import NO_MODEL, ResolvedModel
from runtime.sealing import unseal
from runtime.tenancy.scope import Scope

_VENDOR_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
# The SDKs add keys, ids and headers from the operator's environment. Only these of theirs are sent.
_SDK_HEADERS = frozenset(
    {"host", "accept", "content-type", "content-length", "user-agent"}
    | {"anthropic-version", "anthropic-beta"}
)
# Keeps an SDK from looking for a key of its own.
_PLACEHOLDER_KEY = "unused"
_KEPT_CLIENTS = 256
# A stream spends a few hundred bytes on each token.
_MAX_RESPONSE_BYTES = 64 * 2**20


class _Endpoint(NamedTuple):
    type: str
    url: str
    headers: tuple[tuple[str, str], ...]
    # None for the operator's, which all tenants share.
    tenant: str | None


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._outbound = Outbound(settings.allowed_outbound_hosts)
        self._guarded = self._outbound.transport()
        self._provider_at = lru_cache(_KEPT_CLIENTS)(self._connect)
        self._clients: WeakSet[httpx2.AsyncClient] = WeakSet()

    async def close(self) -> None:
        for client in list(self._clients):
            await client.aclose()

    async def open(self, scope: Scope, resolved: ResolvedModel | None) -> Model:
        if resolved is None:
            raise CodedError("MODEL_NOT_CONFIGURED", NO_MODEL)
        kind = resolved.provider.type
        url = resolved.provider.base_url or _VENDOR_URLS[kind]
        tenant = None if resolved.is_trusted else scope.tenant
        if tenant is not None:
            # The connection is checked too, but the SDK would report that refusal as a network fault.
            await self._outbound.check(url)
        provider = self._provider_at(_Endpoint(kind, url, tuple(self._headers(resolved).items()), tenant))
        name, settings = resolved.profile.model, _model_settings(resolved.profile)
        if kind == "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel

            return AnthropicModel(name, provider=provider, settings=settings)
        from pydantic_ai.models.openai import OpenAIChatModel

        return OpenAIChatModel(name, provider=provider, settings=settings)

    def without_secrets(self, resolved: ResolvedModel | None, text: str) -> str:
        """A server's refusal may quote the request."""
        for value in self._headers(resolved).values() if resolved else ():
            text = text.replace(value.removeprefix("Bearer ") or "***", "***")
        return text

    def _headers(self, resolved: ResolvedModel) -> dict[str, str]:
        secrets = unseal(self._settings, resolved.sealed) if resolved.sealed else {}
        key, variable = secrets.get("api_key"), resolved.provider.api_key_env
        if variable and resolved.is_trusted and not (key := os.environ.get(variable, "").strip()):
            message = f"The model has no key. Set {variable}, or GRAPHRAY_MODEL_API_KEY for GRAPHRAY_MODEL."
            raise CodedError("MODEL_NOT_CONFIGURED", message)
        own = {name.lower(): value for name, value in secrets.get("headers", {}).items()}
        return {"authorization": f"Bearer {key}", **own} if key else own

    def _connect(self, endpoint: _Endpoint) -> Any:
        async def set_headers(request: httpx2.Request) -> None:
            for name in set(request.headers) - _SDK_HEADERS:
                del request.headers[name]
            request.headers.update(dict(endpoint.headers) | UNCOMPRESSED)

        # It follows no redirect, so the key goes to this URL alone.
        client = httpx2.AsyncClient(
            transport=None if endpoint.tenant is None else self._guarded,
            limits=LIMITS,
            verify=tls_context(),
            event_hooks={"request": [set_headers], "response": [at_most(_MAX_RESPONSE_BYTES)]},
        )
        self._clients.add(client)
        options: dict[str, Any] = {"api_key": _PLACEHOLDER_KEY, "base_url": endpoint.url, "max_retries": 0}
        if endpoint.type == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.providers.anthropic import AnthropicProvider

            sdk = AsyncAnthropic(**options, http_client=client, open_telemetry=False)
            return AnthropicProvider(anthropic_client=sdk)
        from openai import AsyncOpenAI
        from pydantic_ai.providers.openai import OpenAIProvider
        from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

        openai = AsyncOpenAI(**options, http_client=client)
        if endpoint.url == _VENDOR_URLS["openai"]:
            return OpenAIProvider(openai_client=openai)
        return OpenAICompatibleProvider("openai-compatible", openai_client=openai)


def _model_settings(profile: Profile) -> ModelSettings:
    chosen: Any = profile.model_dump(include={"temperature", "top_p", "seed"}, exclude_none=True)
    settings: ModelSettings = chosen | {"timeout": profile.timeout_seconds}
    if profile.max_output_tokens:
        settings["max_tokens"] = profile.max_output_tokens
    return settings
